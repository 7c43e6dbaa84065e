"""The reasons to hold an export that is one part of its date, such as a missing company code."""

from collections.abc import Collection, Iterator
from datetime import date

import polars as pl

from hr_platform.adp.export import Export
from hr_platform.adp.parts import COMPANY, companies_named
from hr_platform.ingest.exports.neighbours import Neighbour, Neighbours
from hr_platform.lake.receipts import Receipt

_NO_COMPANY = (
    "no Payroll Company Code says which of the `parts` it is (add that column or, if it has the "
    "whole workforce, release it)"
)
# Fewer rows of a company than this may be miscoded.
_SEVERAL = 3


def faults_as_a_part(
    receipt: Receipt,
    export: Export,
    companies: Collection[str],
    expected: Collection[str],
    neighbours: Neighbours,
) -> Iterator[str]:
    """The reasons to hold a file of `companies`, whose date is made of the `expected` parts."""
    day = receipt.snapshot_date
    if not (day and expected):
        return
    if not companies:
        yield _NO_COMPANY
        return
    named = companies_named(receipt.name, expected)
    for company in companies if len(companies) > 1 else ():
        rows = export.rows.filter(company == COMPANY).height
        if rows < _SEVERAL and _is_stray(company, rows, day, named, neighbours):
            yield (
                f"it has only {rows} of {company}'s positions, and would replace them all (is a "
                "row coded to the wrong payroll company?)"
            )
    if set(companies).issuperset(expected):
        return
    if unlisted := len(set(companies).difference(expected)):
        yield (
            f"{unlisted:,} of its payroll companies {'is' if unlisted == 1 else 'are'} not among "
            f"its date's parts, {', '.join(expected)} (add to `parts` in hr.toml, or release it)"
        )
    for other in neighbours.other_parts(day, companies):
        yield from _beside(export, other)


def _is_stray(company: str, rows: int, day: date, named: set[str], neighbours: Neighbours) -> bool:
    """Whether a company's few rows are miscoded, and not all of it.

    The company's size in the snapshot before decides or, without one, the file's name.
    """
    if before := next(neighbours.until(day, [company]), None):
        is_theirs = pl.col("company").str.to_uppercase() == company
        if size := before.roster.stated.filter("employed", is_theirs).height:
            return size >= max(2 * rows, _SEVERAL)
    return bool(named) and company not in named


def _beside(export: Export, other: Neighbour) -> Iterator[str]:
    """Where a part and another of its date contradict each other."""
    (file,) = other.files
    theirs = other.roster.stated["PositionID"].implode()
    if shared := export.rows["PositionID"].is_in(theirs).sum():
        yield f"{shared:,} of its Position IDs are also in {file.name}"
    if (proven := export.proven_date_order) and file.contents:
        guessed = None if file.contents.proven_date_order else file.contents.options.date_order
        if guessed not in (None, proven):
            yield (
                f"its dates are {proven}, but those of {file.name} were taken as {guessed} "
                "(withdraw that file and release it, to have both read alike)"
            )

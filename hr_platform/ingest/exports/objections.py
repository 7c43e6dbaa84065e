"""Compares an export with all the files around it, and gathers the reasons to hold it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import date
from itertools import chain

import polars as pl

from hr_platform.adp.comparison import Comparer, are_parts
from hr_platform.adp.export import Export
from hr_platform.adp.pairs import Roster
from hr_platform.adp.parts import COMPANY, companies_of
from hr_platform.ingest.exports.neighbours import Neighbour, Neighbours
from hr_platform.ingest.exports.part_faults import faults_as_a_part
from hr_platform.installation import Installation
from hr_platform.lake.dates import expected_parts
from hr_platform.lake.receipts import TAKEN_OUT, Changes, Receipt

_ONE_PART = (
    "another file of its date has other people, so both are only parts of the workforce (list "
    "the payroll companies as `parts` under [reading] in hr.toml, or export them in one file)"
)
_BASELINE_GONE = "what it was held against has been taken out, so only a release loads it"


@dataclass(frozen=True)
class Objections:
    """What the comparison found. With no reason, the file may load."""

    reasons: list[str]
    # The dates of the snapshots that gave the reasons, by their files' IDs.
    against: dict[str, date]
    lost_columns: set[str]
    changes: Changes
    # The payroll companies that the file is the part for, and all that its date needs.
    parts: tuple[str, ...] = ()
    expected_parts: tuple[str, ...] = ()


def compare(
    installation: Installation, receipt: Receipt, export: Export, neighbours: Neighbours
) -> Objections:
    """Compare a file with the snapshot before it, the one after it, and its date's other files."""
    day = receipt.snapshot_date
    assert day
    comparer = Comparer(installation.schema, export, day, installation.config.holds)
    companies, expected = _companies(installation, export, neighbours, day)
    parts = () if set(companies).issuperset(expected) else tuple(companies)
    found: list[tuple[str, Neighbour | None]] = [
        (reason, None)
        for reason in faults_as_a_part(receipt, export, companies, expected, neighbours)
    ]
    others = set(expected) - set(parts) if parts else set()
    earlier = _without(others, comparer.file, neighbours.until(day, parts))
    baselines = [next(earlier, None)]
    # What the warehouse has for the date of an old script's file may be this same partial file.
    if receipt.is_legacy and baselines[0] and baselines[0].roster.day == day:
        baselines[:0] = filter(None, [next(earlier, None)])
    comparisons = [
        comparer.with_earlier(_roster(each), neighbours.older(day, export.rows.height))
        for each in baselines
    ]
    baseline, first = baselines[0], comparisons[0]
    found += [
        (reason, each)
        for each, comparison in zip(baselines, comparisons, strict=True)
        for reason in comparison.reasons
    ]
    following = _without(others, comparer.file, neighbours.after(day, parts))
    if not found and (later := next(following, None)):
        found += [(each, later) for each in comparer.with_later(later.roster, _roster(baseline))]
    if not expected and (found or not baseline):
        for other in chain(filter(None, baselines), neighbours.undecided(day)):
            if other.roster.day == day and are_parts(comparer.file, other.roster):
                found.append((_ONE_PART, other))

    reasons = list(dict.fromkeys(reason for reason, _ in found))
    against = {
        key: each.roster.day
        for _, each in found
        if each
        for key in [file.id for file in each.files if set(file.parts).isdisjoint(others)] or [""]
    }
    gone = _lost_baselines(receipt, neighbours, baseline)
    if gone and not reasons:
        reasons = [receipt.reason.removesuffix(f"; {_BASELINE_GONE}"), _BASELINE_GONE]
    files = baseline.files if baseline else ()
    changes = Changes(
        since=baseline.roster.day if baseline else None,
        joined=first.joined,
        left=first.left,
        vanished=first.vanished,
        rewrites=first.rewrites,
        is_unchanged=any(receipt.checksum in each.checksums for each in files),
    )
    lost = {column for each in comparisons for column in each.lost_columns}
    return Objections(reasons, against | gone, lost, changes, parts, expected if parts else ())


def _companies(
    installation: Installation, export: Export, neighbours: Neighbours, day: date
) -> tuple[list[str], tuple[str, ...]]:
    """The file's payroll companies, and the parts that its date needs. Both are empty without any.

    A date keeps the parts that it was accepted under, and takes on one that has been listed since.
    """
    dated = (each for each in neighbours.others.values() if each.snapshot_date == day)
    listed = installation.config.reading.parts
    own = expected_parts(dated) or listed
    companies = companies_of(export.rows) if own else []
    added = (each for each in listed if each in companies)
    return companies, tuple(dict.fromkeys([*own, *added]))


def _lost_baselines(
    receipt: Receipt, neighbours: Neighbours, baseline: Neighbour | None
) -> dict[str, date]:
    """The files that a held file was held against, and that are gone with no successor."""
    return {
        key: day
        for key, day in receipt.held_against.items()
        if not _stands(neighbours.others.get(key), day) and not _succeeds(baseline, day, receipt)
    }


def _without(
    others: Collection[str], file: Roster, neighbours: Iterator[Neighbour]
) -> Iterator[Neighbour]:
    """The snapshots without the rows of the `others` companies, which this part need not list."""
    if not others:
        yield from neighbours
        return
    is_listed = pl.col("PositionID").is_in(file.stated["PositionID"].implode())
    for each in neighbours:
        is_own = ~COMPANY.is_in([*others, ""])
        # A position that has moved here brings no company with it.
        company = pl.when(is_own).then("PayrollCompanyCode").otherwise(pl.lit(""))
        rows = each.roster.rows.filter(is_listed | is_own).with_columns(company)
        # A date that was released without this part says nothing about it.
        if (roster := replace(each.roster, rows=rows)).stated.height:
            yield replace(each, roster=roster)


def _stands(file: Receipt | None, day: date) -> bool:
    """Whether a file still has that date, and has not been withdrawn."""
    return bool(file and file.state not in TAKEN_OUT and file.snapshot_date == day)


def _succeeds(baseline: Neighbour | None, day: date, held: Receipt) -> bool:
    """Whether `baseline` is newer than what `day` had, and not what it has fallen back to."""
    if baseline and baseline.roster.day == day:
        return not baseline.files or any(e.arrived_at > held.arrived_at for e in baseline.files)
    return bool(baseline and baseline.roster.day > day)


def _roster(neighbour: Neighbour | None) -> Roster | None:
    return neighbour.roster if neighbour else None

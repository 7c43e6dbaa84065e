"""Compares a file with the snapshot before it, so a partial export cannot pass for a layoff."""

from dataclasses import dataclass
from datetime import date

import polars as pl

from hr_platform.adp.export import Export
from hr_platform.config import Holds
from hr_platform.schema.employment import is_employed
from hr_platform.schema.tables import Schema

# Without one of these, headcount is wrong and not just less detailed.
VITAL_COLUMNS = ("AssociateID", "PositionStatus", "HireDate", "RehireDate", "TerminationDate")
BASELINE_COLUMNS = ("PositionID", "PayrollCompanyCode", *VITAL_COLUMNS)
_MOST_NAMED = 5


@dataclass(frozen=True)
class Baseline:
    """The snapshot that a file is compared with."""

    snapshot_date: date
    # At least BASELINE_COLUMNS, with one row for each position.
    rows: pl.DataFrame
    # ADP's headers that its file had.
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Comparison:
    """The reasons to hold a file, if any, and how the people in it differ from the baseline."""

    reasons: tuple[str, ...]
    lost_columns: tuple[str, ...]
    # People. One who left is still listed; one who vanished is not.
    joined: int
    left: int
    vanished: int


def compare(
    schema: Schema, export: Export, snapshot_date: date, baseline: Baseline | None, holds: Holds
) -> Comparison:
    """Count who joined, left and vanished, and find what is missing beyond `holds`."""
    now = _positions(export.rows, snapshot_date)
    employed_now = now.filter("employed")
    if baseline is None:
        return Comparison((), (), employed_now["person"].n_unique(), 0, 0)
    before = _positions(baseline.rows, baseline.snapshot_date)
    employed_before = before.filter("employed")
    was, now_is = pl.col("employed"), pl.col("employed_now")
    # Null stands for a position that the snapshot does not list.
    changes = (
        before.lazy()
        .join(now.lazy(), on="PositionID", how="full", suffix="_now")
        .filter(was.fill_null(False) != now_is.fill_null(False))
        .collect()
    )
    departures, arrivals = changes.filter(was), changes.filter(now_is)
    gone, new = departures["employed_now"].null_count(), arrivals["employed"].null_count()

    lost = tuple(header for header in baseline.columns if header not in export.columns)
    reasons = [_lost_columns_reason(lost, export.ignored)] if lost else []
    if schema.headers["PayrollCompanyCode"] in export.columns:
        reasons += _missing_companies(employed_before, now, holds)
    reasons += _missing_positions(gone, new, employed_before.height, baseline, holds)

    joiners = _not_among(arrivals["person_now"], employed_before["person"])
    leavers = _not_among(departures["person"], employed_now["person"])
    vanished = _not_among(leavers, departures.drop_nulls("employed_now")["person"]).len()
    return Comparison(tuple(reasons), lost, joiners.len(), leavers.len() - vanished, vanished)


def _positions(rows: pl.DataFrame, day: date) -> pl.DataFrame:
    """Each position's person and company, and whether it is held when `day` ends."""
    return rows[list(BASELINE_COLUMNS)].select(
        "PositionID",
        company="PayrollCompanyCode",
        person=pl.when(pl.col("AssociateID") != "").then("AssociateID").otherwise("PositionID"),
        employed=is_employed(rows, day),
    )


def _not_among(people: pl.Series, others: pl.Series) -> pl.Series:
    """The distinct `people` not in `others`. Only the shorter list is put in a hash table."""
    if people.len() < others.len():
        others = others.filter(others.is_in(people.implode()))
    return people.filter(~people.is_in(others.implode())).unique()


def _lost_columns_reason(lost: tuple[str, ...], ignored: tuple[str, ...]) -> str:
    subject = f"column {lost[0]} is" if len(lost) == 1 else f"columns {', '.join(lost)} are"
    reason = (
        f'{subject} gone; if a header was renamed, add "{lost[0]}" = "its new name" under '
        "[columns] in hr.toml"
    )
    if 0 < len(ignored) <= _MOST_NAMED:
        reason += f" (not loaded from this file: {', '.join(ignored)})"
    return reason


def _missing_companies(employed: pl.DataFrame, now: pl.DataFrame, holds: Holds) -> list[str]:
    present = now["company"].unique().str.to_uppercase().append(pl.Series([""]))
    codes = employed["company"].unique()
    absent = codes.filter(~codes.str.to_uppercase().is_in(present.implode()))
    if absent.is_empty():
        return []
    missing = (
        employed.filter(pl.col("company").is_in(absent.implode()))
        .group_by("company")
        .agg(people=pl.col("person").n_unique())
        .filter(pl.col("people") >= holds.company_min_people)
        .sort("people", "company", descending=[True, False])
    )
    reasons = [
        f"payroll company {company}, {people:,} {'person' if people == 1 else 'people'}, is missing"
        for company, people in missing.head(_MOST_NAMED).rows()
    ]
    if missing.height > _MOST_NAMED:
        reasons.append(f"{missing.height:,} payroll companies are missing in all")
    return reasons


def _missing_positions(
    gone: int, new: int, employed: int, baseline: Baseline, holds: Holds
) -> list[str]:
    too_many = any(
        loss >= holds.min_positions_gone and loss / employed > share
        for loss, share in ((gone - new, holds.max_net_loss), (gone, holds.max_share_gone))
    )
    if not too_many:
        return []
    return [
        f"{gone:,} of the {employed:,} positions employed on {baseline.snapshot_date} "
        f"({gone / employed:.0%}) are missing, and {new:,} {'is' if new == 1 else 'are'} new"
    ]

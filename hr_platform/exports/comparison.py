"""A file beside the snapshot before it: a partial export must not pass for a mass layoff."""

from dataclasses import dataclass
from datetime import date

import polars as pl

from hr_platform.config import Holds
from hr_platform.exports.headers import DIMENSION_DESCRIPTIONS, HEADERS
from hr_platform.exports.reader import Export
from hr_platform.exports.statuses import ENDED, normalise_statuses

_TEXTS = ("PositionID", "AssociateID", "PayrollCompanyCode", "PositionStatus")
_DATES = ("HireDate", "RehireDate", "TerminationDate")
BASELINE_COLUMNS = (*_TEXTS, *_DATES)
# Without one of these, headcount is wrong and not just less detailed.
VITAL_COLUMNS = tuple(HEADERS[name] for name in ("AssociateID", "PositionStatus", *_DATES))
_MOST_NAMED = 5


@dataclass(frozen=True)
class Baseline:
    snapshot_date: date
    # At least BASELINE_COLUMNS. They may be the old script's: untrimmed, null or doubled.
    rows: pl.DataFrame
    # ADP's headers that its file had. A warehouse does not know them, and gives `filled`: the
    # snapshot's columns that have any value there.
    columns: tuple[str, ...] | None = None
    filled: tuple[str, ...] = ()


@dataclass(frozen=True)
class Comparison:
    reasons: tuple[str, ...]
    lost_columns: tuple[str, ...]
    # People. One who left is still listed; one who vanished is not.
    joined: int
    left: int
    vanished: int


def compare(
    export: Export, snapshot_date: date, baseline: Baseline | None, holds: Holds
) -> Comparison:
    now = _positions(export.rows, snapshot_date)
    employed_now = now.filter("employed")
    if baseline is None:
        return Comparison((), (), employed_now["person"].n_unique(), 0, 0)
    before = _positions(_tidied(baseline.rows), baseline.snapshot_date)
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

    lost = tuple(header for header in _headers(baseline) if header not in export.columns)
    reasons = [_lost_columns_reason(lost, export.ignored)] if lost else []
    if HEADERS["PayrollCompanyCode"] in export.columns:
        reasons += _missing_companies(employed_before, now, holds)
    reasons += _missing_positions(gone, new, employed_before.height, baseline, holds)

    joiners = _not_among(arrivals["person_now"], employed_before["person"])
    leavers = _not_among(departures["person"], employed_now["person"])
    vanished = _not_among(leavers, departures.drop_nulls("employed_now")["person"]).len()
    return Comparison(tuple(reasons), lost, joiners.len(), leavers.len() - vanished, vanished)


def _tidied(rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows[list(BASELINE_COLUMNS)].select(
        pl.col(_TEXTS).cast(pl.String).fill_null("").str.strip_chars(), pl.col(_DATES).cast(pl.Date)
    )
    position = pl.col("PositionID")
    return rows.filter((position != "") & position.is_last_distinct()).with_columns(
        normalise_statuses(rows["PositionStatus"])
    )


def _positions(rows: pl.DataFrame, day: date) -> pl.DataFrame:
    """Each position's person and company, and whether it is held when `day` ends."""
    start = pl.max_horizontal("HireDate", "RehireDate").fill_null(date.min)
    termination = pl.col("TerminationDate")
    # Dates decide. The status counts only where there is no usable Termination Date.
    has_ended = (
        pl.when(termination >= start)
        .then(termination <= day)
        .otherwise(pl.col("PositionStatus").is_in(ENDED))
    )
    return rows[list(BASELINE_COLUMNS)].select(
        "PositionID",
        company="PayrollCompanyCode",
        person=pl.when(pl.col("AssociateID") != "").then("AssociateID").otherwise("PositionID"),
        employed=(start <= day) & ~has_ended,
    )


def _not_among(people: pl.Series, others: pl.Series) -> pl.Series:
    """The distinct `people` not in `others`. Only the shorter list is put in a hash table."""
    if people.len() < others.len():
        others = others.filter(others.is_in(people.implode()))
    return people.filter(~people.is_in(others.implode())).unique()


def _headers(baseline: Baseline) -> tuple[str, ...]:
    if baseline.columns is not None:
        return baseline.columns
    # A warehouse's descriptions need not have come from any export.
    filled = set(baseline.filled) - DIMENSION_DESCRIPTIONS
    return tuple(header for name, header in HEADERS.items() if name in filled)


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

"""Two snapshots side by side, with a row for each position that either of them lists."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import polars as pl

from hr_platform.schema.employment import HAS_DATED_EXIT, START, has_leavers_status, is_employed

DATES = ("HireDate", "RehireDate", "TerminationDate")
# Without one of these, headcount is wrong and not just less detailed.
VITAL_COLUMNS = ("AssociateID", "PositionStatus", *DATES)
_READ = ("PositionID", "PayrollCompanyCode", "LastName", "TerminationReasonCode", *VITAL_COLUMNS)
# Tables that others filled write "no date" as a day before the first of these, or after the last.
_REAL_DAYS = (date(1900, 1, 2), date(9998, 12, 31))
# A blank, a mask, or an error of Excel's.
_NO_CODE = r"^(?:[Xx*]{4,}|#N/A|#[A-Z/0]+[!?])?$"


@dataclass(frozen=True)
class Roster:
    """What one file, or one date of the warehouse, says about each position."""

    day: date
    # The snapshot's columns, with one row for each position.
    rows: pl.LazyFrame
    # ADP's headers that its file had.
    columns: tuple[str, ...]

    @cached_property
    def stated(self) -> pl.DataFrame:
        """Who holds each position, when they started and left, and whether they are employed."""
        rows = self.rows.select(_READ).with_columns(map(_real, DATES)).collect()
        associate = pl.when(pl.col("AssociateID") != "").then("AssociateID")
        return rows.select(
            "PositionID",
            *DATES,
            associate=associate,
            person=pl.coalesce(associate, "PositionID"),
            name="LastName",
            company="PayrollCompanyCode",
            reason="TerminationReasonCode",
            start=START,
            exit=pl.when(HAS_DATED_EXIT).then("TerminationDate"),
            says_left=has_leavers_status(rows),
            employed=is_employed(rows, self.day),
        )

    @cached_property
    def lists_leavers(self) -> bool:
        return self.stated.select((pl.col("says_left") | (pl.col("exit") <= self.day)).any()).item()

    def filled(self, names: Collection[str]) -> pl.DataFrame:
        """For each of these columns, as `NAME is filled`, whether each row has a value in it."""
        kinds = self.rows.collect_schema()

        def has_value(name: str) -> pl.Expr:
            if kinds[name] != pl.String:
                return (_real(name) if kinds[name] == pl.Date else pl.col(name)).is_not_null()
            if name.endswith("Code"):
                return ~pl.col(name).str.contains(_NO_CODE)
            return pl.col(name).fill_null("") != ""

        return self.rows.select(has_value(e).alias(f"{e} is filled") for e in names).collect()


@dataclass(frozen=True)
class Pair:
    """A file and a snapshot beside it, whose columns in `rows` end in `_b`."""

    file: Roster
    baseline: Roster
    # The columns that the file leaves blank often enough to have emptied them.
    watched: tuple[str, ...] = ()

    @cached_property
    def rows(self) -> pl.DataFrame:
        """`employed` is null on the side that does not list the position."""
        ours, theirs = (
            each.stated.hstack(each.filled(self.watched).get_columns()).lazy()
            for each in (self.file, self.baseline)
        )
        return ours.join(theirs, "PositionID", "full", suffix="_b", coalesce=True).collect()

    def people(self, condition: pl.Expr) -> int:
        """The number of people with a position that meets `condition`."""
        chosen = self.rows.lazy().filter(condition)
        return chosen.select(pl.coalesce("person_b", "person").n_unique()).collect().item()


def _real(name: str) -> pl.Expr:
    return pl.when(pl.col(name).is_between(*_REAL_DAYS)).then(name)


def baseline(name: str) -> pl.Expr:
    """A column of `Pair.rows` as the baseline states it."""
    return pl.col(f"{name}_b")


IS_LISTED = pl.col("employed").is_not_null()
IS_IN_BASELINE = baseline("employed").is_not_null()

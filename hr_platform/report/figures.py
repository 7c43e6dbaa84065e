"""Reads the marts and picks out the figures that one month's report may show.

It defines no metric, so that every number comes from the dbt project.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Any

import polars as pl

from hr_platform.errors import PlatformError

# Returns the mart of a given name.
ReadMart = Callable[[str], pl.DataFrame]

# A reason for leaving is shown only for at least this many people.
SMALLEST_GROUP = 5
# The columns that lead from a month's opening headcount to its closing one.
BRIDGE = ("opening_headcount", "hires", "appeared", "separations", "vanished", "closing_headcount")

_MONTH = pl.col("month_start")
_COUNTS = " ".join(BRIDGE)
_RATES = "average_headcount turnover_rate"
_MONTHLY: dict[type[pl.DataType], str] = {pl.Date: "month_start"}

# The columns that are read from each mart, by type. No ID, name or contact detail is among
# them, so none can reach a report.
_COLUMNS: dict[str, dict[type[pl.DataType], str]] = {
    "fct_workforce_month": _MONTHLY
    | {
        pl.Int64: f"{_COUNTS} rehires first_reported_headcount",
        pl.Float64: f"{_RATES} retention_rate",
        pl.Boolean: "is_complete is_reconstructed exits_known",
    },
    "fct_workforce_group_month": _MONTHLY
    | {
        pl.String: "group_type group_code group_name",
        pl.Int64: f"{_COUNTS} moves_in moves_out",
        pl.Float64: _RATES,
    },
    "fct_turnover": {
        pl.Date: "month_start period_start",
        pl.String: "period_type",
        pl.Int64: "months_covered exits",
        pl.Float64: f"{_RATES} voluntary_rate involuntary_rate",
        pl.Boolean: "is_full_period",
    },
    "fct_exit_reason_month": _MONTHLY
    | {pl.String: "exit_type reason_name reason_class", pl.Int64: "exits leavers"},
    "fct_tenure_month": _MONTHLY | {pl.String: "tenure_band", pl.Int64: "band_order headcount"},
    "fct_early_attrition_month": _MONTHLY
    | {pl.Int64: "hires_observed early_exits", pl.Float64: "early_attrition_rate"},
    "fct_span_of_control_month": _MONTHLY | {pl.Int64: "direct_reports managers"},
    "fct_restatement_month": _MONTHLY | {pl.String: "cause", pl.Int64: "people headcount_change"},
    "fct_fix_count": {pl.String: "problem", pl.Int64: "positions"},
    "dim_snapshot": {
        pl.Date: "snapshot_date",
        pl.String: "file_name checksum",
        pl.Int64: "position_rows",
    },
}


@dataclass(frozen=True)
class Figures:
    """Everything that a report may show. Series by month end with `month`, oldest first.

    A figure that the exports cannot show is None.
    """

    month: date
    months: pl.DataFrame
    groups: pl.DataFrame
    # By period type. The split into voluntary and involuntary is in `reasons` alone.
    turnover: dict[str, dict[str, Any]]
    # The quarter's separations with small groups folded, if this month closes it. No other
    # report has them, because subtracting two would reveal the few leavers in only one.
    reasons: pl.DataFrame | None
    tenure: pl.DataFrame
    early_attrition: pl.DataFrame
    spans: pl.DataFrame
    restatements: pl.DataFrame
    problems: pl.DataFrame
    snapshots: pl.DataFrame
    # Whether every snapshot is of the sample company.
    is_invented: bool

    @property
    def current(self) -> dict[str, Any]:
        """The report month's row of `months`."""
        return self.months.row(-1, named=True)

    @property
    def newest_snapshot(self) -> date:
        return self.snapshots["snapshot_date"][-1]

    @property
    def months_without_snapshot(self) -> list[date]:
        covered = self.snapshots["snapshot_date"].dt.month_start()
        every = pl.date_range(covered[0], covered[-1], "1mo", eager=True)
        return every.filter(~every.is_in(covered.implode())).to_list()

    @property
    def headline(self) -> dict[str, int | float]:
        """The month's main numbers, without those that are undefined."""
        current = self.current
        numbers = {
            "headcount": current["closing_headcount"],
            "hires": current["hires"],
            "separations": current["separations"],
            "vanished": current["vanished"],
            "turnover_rate": current["turnover_rate"],
            "rolling_turnover_rate": self.turnover["rolling_12_months"]["turnover_rate"],
        }
        return {name: number for name, number in numbers.items() if number is not None}


def gather_figures(read_mart: ReadMart, month: date | None = None) -> Figures:
    """The figures for `month`: by default the newest complete month, or else the newest."""
    marts = _read_marts(read_mart)
    marts |= _without_unknown_zeros(marts)
    month = _choose_month(marts["fct_workforce_month"], month)

    def in_month(mart: str) -> pl.DataFrame:
        return marts[mart].filter(month_start=month)

    def up_to_month(mart: str) -> pl.DataFrame:
        return marts[mart].filter(month >= _MONTH).sort(_MONTH)

    periods = in_month("fct_turnover")
    quarter = periods.row(by_predicate=pl.col("period_type") == "quarter_to_date", named=True)
    closes_quarter = month.month % 3 == 0 and in_month("fct_workforce_month")["is_complete"].item()
    snapshots = marts["dim_snapshot"].sort("snapshot_date")
    return Figures(
        month=month,
        months=up_to_month("fct_workforce_month"),
        groups=in_month("fct_workforce_group_month"),
        turnover=periods.drop("voluntary_rate", "involuntary_rate").rows_by_key(
            "period_type", named=True, unique=True
        ),
        reasons=_separations_by_reason(up_to_month("fct_exit_reason_month"), quarter)
        if closes_quarter
        else None,
        tenure=in_month("fct_tenure_month").sort("band_order"),
        early_attrition=up_to_month("fct_early_attrition_month"),
        spans=in_month("fct_span_of_control_month"),
        restatements=up_to_month("fct_restatement_month"),
        problems=marts["fct_fix_count"].filter(pl.col("positions") > 0),
        # File names are left out, because one may name a person.
        snapshots=snapshots.drop("file_name"),
        is_invented=snapshots["file_name"].fill_null("").str.starts_with("InventedEmployees").all(),
    )


def _read_marts(read_mart: ReadMart) -> dict[str, pl.DataFrame]:
    return {name: _cast_columns(read_mart(name), types) for name, types in _COLUMNS.items()}


def _cast_columns(mart: pl.DataFrame, types: dict[type[pl.DataType], str]) -> pl.DataFrame:
    """Select the listed columns in the listed types, because each warehouse returns its own."""
    return mart.select(pl.col(names.split()).cast(dtype) for dtype, names in types.items())


def _without_unknown_zeros(marts: dict[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """The marts that count exits, with no count where a month's are unknown and none was seen.

    The marts themselves keep a 0 there, so that their bridges add up.
    """
    unknown = marts["fct_workforce_month"].filter(~pl.col("exits_known"))["month_start"]
    counts = pl.col("^(separations|vanished|exits)$")
    is_shown = (counts > 0) | ~_MONTH.is_in(unknown.implode())
    return {
        name: marts[name].with_columns(pl.when(is_shown).then(counts))
        for name in ("fct_workforce_month", "fct_workforce_group_month", "fct_turnover")
    }


def _choose_month(months: pl.DataFrame, wanted: date | None) -> date:
    known = months["month_start"].sort().to_list()
    if not known:
        raise PlatformError("There is nothing to report yet. Load an export: `hr-platform load`.")
    if wanted is None:
        return max(months.filter("is_complete")["month_start"], default=known[-1])
    if wanted.replace(day=1) not in known:
        raise PlatformError(
            f"There are no figures for {wanted:%Y-%m}. "
            f"Choose a month from {known[0]:%Y-%m} to {known[-1]:%Y-%m}."
        )
    return wanted.replace(day=1)


def _separations_by_reason(exits: pl.DataFrame, period: dict[str, Any]) -> pl.DataFrame:
    # The vanished must not count towards a group's size, because a reader can subtract them.
    separations = exits.filter(period["period_start"] <= _MONTH, exit_type="separation")
    rates = {kind: period[f"{kind}_rate"] for kind in ("voluntary", "involuntary")}
    return fold_reasons(separations).with_columns(
        class_rate=pl.col("reason_class").replace_strict(
            rates, default=None, return_dtype=pl.Float64
        )
    )


def fold_reasons(separations: pl.DataFrame) -> pl.DataFrame:
    """Add up exits by class and reason, hiding small groups so that no leaver can be identified.

    A hidden label is null. Every row, and every class's total, has at least `SMALLEST_GROUP`
    people; if the whole has fewer, one row without labels is left. The rows add up to the whole,
    so subtraction reveals nothing.
    """
    by_reason = separations.group_by("reason_class", "reason_name").agg(pl.sum("exits", "leavers"))
    classes = by_reason.group_by("reason_class").agg(pl.sum("exits", "leavers"))
    shown = classes.sort("leavers", "reason_class").filter(_is_large_enough())["reason_class"]
    kind = pl.col("reason_class")
    return (
        by_reason.with_columns(pl.when(kind.is_in(shown.implode())).then(kind))
        .sort("leavers", "reason_name")
        .with_columns(pl.when(_is_large_enough().over(kind)).then("reason_name"))
        .group_by(kind, "reason_name")
        .agg(pl.sum("exits"))
    )


def _is_large_enough() -> pl.Expr:
    """Whether each group, sorted by size, keeps its own label.

    While the small groups together are still too few, the next largest is folded in with them.
    """
    people = pl.col("leavers")
    smaller = people.cum_sum() - people
    is_smallest = pl.int_range(pl.len()) == 0
    return (people >= SMALLEST_GROUP) & (is_smallest | (smaller >= SMALLEST_GROUP))

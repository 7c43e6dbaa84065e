"""Picks one month's figures out of the marts. It defines no metric of its own."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import polars as pl

from hr_platform.errors import PlatformError
from hr_platform.report.folding import fold_reasons
from hr_platform.report.marts import ReadMart, read_marts

_MONTH = pl.col("month_start")


@dataclass(frozen=True)
class Figures:
    """Everything that a report may show. Series by month end with `month`, oldest first."""

    month: date
    months: pl.DataFrame
    groups: pl.DataFrame
    # By period type. The split into voluntary and involuntary is in `reasons` alone.
    turnover: dict[str, dict[str, Any]]
    # Separations of the rolling twelve months, folded. Reasons are given for this one period
    # only: a second, overlapping one would give away the few leavers between the two.
    reasons: pl.DataFrame
    tenure: pl.DataFrame
    early_attrition: pl.DataFrame
    spans: pl.DataFrame
    restatements: pl.DataFrame
    problems: pl.DataFrame
    snapshots: pl.DataFrame
    is_invented: bool

    @property
    def current(self) -> dict[str, Any]:
        return self.months.row(-1, named=True)

    @property
    def newest_snapshot(self) -> date:
        return self.snapshots["snapshot_date"][-1]

    @property
    def months_without_snapshot(self) -> list[date]:
        taken = self.snapshots["snapshot_date"].dt.month_start()
        every = pl.date_range(taken[0], taken[-1], "1mo", eager=True)
        return every.filter(~every.is_in(taken.implode())).to_list()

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
    marts = read_marts(read_mart)
    month = _choose_month(marts["fct_workforce_month"], month)

    def in_month(mart: str) -> pl.DataFrame:
        return marts[mart].filter(month_start=month)

    def up_to_month(mart: str) -> pl.DataFrame:
        return marts[mart].filter(month >= _MONTH).sort(_MONTH)

    periods = in_month("fct_turnover")
    rolling = periods.row(by_predicate=pl.col("period_type") == "rolling_12_months", named=True)
    snapshots = marts["dim_snapshot"].sort("snapshot_date")
    months = up_to_month("fct_workforce_month")
    problems = marts["fct_fix_count"].filter(pl.col("positions") > 0)
    if "no_start_date" in problems["problem"]:
        # An export without hire dates shows nobody before its own day. Nobody reported that zero.
        months = months.with_columns(pl.col("first_reported_headcount").replace(0, None))
    return Figures(
        month=month,
        months=months,
        groups=in_month("fct_workforce_group_month"),
        turnover=periods.drop("voluntary_rate", "involuntary_rate").rows_by_key(
            "period_type", named=True, unique=True
        ),
        reasons=_reasons(up_to_month("fct_exit_reason_month"), rolling),
        tenure=in_month("fct_tenure_month").sort("band_order"),
        early_attrition=up_to_month("fct_early_attrition_month"),
        spans=in_month("fct_span_of_control_month"),
        restatements=up_to_month("fct_restatement_month"),
        problems=problems,
        # A file's name is free text, and may name a person.
        snapshots=snapshots.drop("file_name"),
        is_invented=snapshots["file_name"].fill_null("").str.starts_with("InventedEmployees").all(),
    )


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


def _reasons(exits: pl.DataFrame, period: dict[str, Any]) -> pl.DataFrame:
    # The bridge shows how many vanished, so they could be subtracted: they must not pad a fold.
    separations = exits.filter(period["period_start"] <= _MONTH, exit_type="separation")
    rates = {kind: period[f"{kind}_rate"] for kind in ("voluntary", "involuntary")}
    return fold_reasons(separations).with_columns(
        class_rate=pl.col("reason_class").replace_strict(
            rates, default=None, return_dtype=pl.Float64
        )
    )

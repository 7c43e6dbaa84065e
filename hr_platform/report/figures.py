"""Asks gold for the figures that one month's report may show.

Small groups are folded here, and no ID or name is read, so neither can reach a page or a pack.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import polars as pl

from hr_platform.config import Metrics
from hr_platform.errors import PlatformError
from hr_platform.lake.lake import Lake
from hr_platform.lake.receipts import State
from hr_platform.marts.cuts import Cut, measure
from hr_platform.marts.queries import PublishedMarts
from hr_platform.report.groups import group_figures, last_weekday, protected_months
from hr_platform.report.protection import SMALLEST_GROUP, fold_table, pool_cohorts
from hr_platform.report.reasons import Reasons, gather_reasons
from hr_platform.sample import INVENTED

# The columns that lead from a month's opening headcount to its closing one.
BRIDGE = ("opening_headcount", "hires", "appeared", "separations", "vanished", "closing_headcount")

_MONTH = pl.col("month_start")
# By the fewest direct reports in each.
_SPANS = {1: "1 to 3", 4: "4 to 6", 7: "7 to 9", 10: "10 to 14", 15: "15 or more"}
_CLASSIFY = (
    "No exit is classed as voluntary or involuntary. To split them, list ADP's reason codes as "
    "voluntary_reasons and involuntary_reasons under [metrics] in hr.toml."
)


@dataclass(frozen=True)
class Setting:
    """What a report states besides the marts' figures: the rules, held exports and its day."""

    metrics: Metrics
    # The snapshot dates of the exports that are held.
    held_dates: Collection[date] = ()
    # Set where the marts were built from the snapshots up to this day alone.
    as_of: date | None = None

    @classmethod
    def of(cls, lake: Lake, metrics: Metrics, as_of: date | None = None) -> "Setting":
        held = (each for each in lake.exports.ledger.read().values() if each.state == State.HELD)
        days = frozenset(each.snapshot_date for each in held if each.snapshot_date)
        return cls(metrics, days, as_of)


@dataclass(frozen=True)
class CompanyFigures:
    """What only the whole company's report has. A leader's could be subtracted from it."""

    # None unless the month closes a fiscal quarter.
    reasons: Reasons | None
    cohorts: pl.DataFrame
    spans: pl.DataFrame
    restatements: pl.DataFrame
    problems: pl.DataFrame


@dataclass(frozen=True)
class Figures:
    """Everything that a report may show. Series by month end with `month`, oldest first.

    A figure that the exports cannot show is None.
    """

    month: date
    setting: Setting
    # In a leader's report, `company` is None, and this is their job title if they have one.
    leader_title: str | None
    company: CompanyFigures | None
    months: pl.DataFrame
    # By fct_turnover's period type. The voluntary split is in the company's `reasons` alone.
    turnover: dict[str, dict[str, Any]]
    groups: dict[str, pl.DataFrame]
    tenure: pl.DataFrame
    snapshots: pl.DataFrame
    # For whoever runs the report, and not for its readers.
    advice: list[str]

    @property
    def current(self) -> dict[str, Any]:
        """The report month's row of `months`."""
        return self.months.row(-1, named=True)

    @property
    def change(self) -> int | None:
        """The change in headcount since last month's close, or None in the first month."""
        now = self.current
        # Where exits are unknown, the opening headcount lacks the month's leavers.
        if not now["exits_known"] or now["reorganised"] is None:
            return None
        return now["closing_headcount"] - now["opening_headcount"] + now["reorganised"]

    @property
    def is_complete(self) -> bool:
        return self.current["is_complete"]

    @property
    def is_invented(self) -> bool:
        """Whether every snapshot is of the sample company."""
        return self.snapshots["file_name"].fill_null("").str.starts_with(INVENTED).all()

    @property
    def newest_snapshot(self) -> date:
        return self.snapshots["snapshot_date"][-1]

    @property
    def own_snapshot(self) -> dict[str, Any]:
        """The snapshot that first reported the month or, while it is incomplete, the newest."""
        closing = _closing_snapshots(self.snapshots, self.current["month_end"])
        in_month = closing.filter(pl.col("snapshot_date") <= self.current["month_end"])
        choices = pl.concat([in_month.tail(1), closing.head(1), self.snapshots.tail(1)])
        return choices.row(0, named=True)

    @property
    def months_without_snapshot(self) -> list[date]:
        """A snapshot of the 1st to the 3rd counts for the month before, unless that was closed."""
        day = pl.col("snapshot_date")
        earlier = day - pl.duration(days=3)
        counts_for = pl.when(day.shift() < last_weekday(earlier)).then(earlier).otherwise(day)
        covered = self.snapshots.select(counts_for.dt.month_start()).to_series()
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


def gather_figures(
    marts: PublishedMarts, month: date | None = None, *, leader: str | None = None, setting: Setting
) -> Figures:
    """The figures for `month`: by default the newest complete month, or else the newest.

    With the person_id of a `leader`, they are of that person's whole organisation.
    """
    calendar = marts.read("dim_month").sort(_MONTH)
    month = choose_month(calendar, month)
    months = _months(marts, calendar, Cut(calendar["month_start"][0], month, leader=leader))
    now = months.row(-1, named=True)
    turnover = _turnover(marts, Cut(months["month_start"][0], month, leader=leader))
    year = Cut(turnover["rolling_12_months"]["period_start"], month, leader=leader)
    groups = protected_months(marts, year)
    snapshots = marts.query(
        "SELECT snapshot_date, position_rows, file_name FROM dim_snapshot ORDER BY snapshot_date"
    )
    company = None
    if leader is None:
        company = CompanyFigures(
            _reasons(marts, now, turnover["quarter_to_date"], snapshots, groups),
            _cohorts(marts.read("fct_early_attrition_month").filter(month >= _MONTH)),
            _spans(marts.read("fct_span_of_control_month").filter(month_start=month)),
            marts.read("fct_restatement_month"),
            marts.read("fct_fix_count"),
        )
    is_unclassified = months["separations"].sum() and not calendar["voluntary_exits_known"].any()
    return Figures(
        month=month,
        setting=setting,
        leader_title=leader and _job_title(marts, leader, now["closing_day"]),
        company=company,
        months=months,
        turnover=turnover,
        groups={
            kind: group_figures(rows, year.first_month, month) for kind, rows in groups.items()
        },
        tenure=_tenure(marts, replace(year, first_month=month)),
        snapshots=snapshots,
        advice=[_CLASSIFY] if is_unclassified else [],
    )


def choose_month(months: pl.DataFrame, wanted: date | None) -> date:
    known = months["month_start"].to_list()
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


def _without_voluntary(marts: PublishedMarts, cut: Cut) -> pl.DataFrame:
    """A cut without its voluntary exits, which two overlapping periods would give away."""
    return measure(marts, cut).drop("voluntary_exits", "voluntary_rate")


def _months(marts: PublishedMarts, calendar: pl.DataFrame, history: Cut) -> pl.DataFrame:
    of_company = pl.col("retention_rate", "first_reported_headcount")
    with_fte = pl.col("closing_headcount") - pl.col("without_fte")
    months = (
        _without_voluntary(marts, replace(history, monthly=True))
        .join(calendar, "month_start")
        .join(
            marts.read("fct_workforce_month").select(_MONTH, "is_reconstructed", of_company),
            "month_start",
        )
        .with_columns(pl.when(with_fte >= SMALLEST_GROUP).then("fte"))
        .sort(_MONTH)
    )
    if history.leader is None:
        return months.with_columns(reorganised=0)
    opens_small = pl.col("opening_headcount").is_between(1, SMALLEST_GROUP - 1)
    is_too_small = opens_small | (pl.col("closing_headcount") < SMALLEST_GROUP)
    # The history begins after the last month in which the organisation was too small.
    months = months.filter(is_too_small.cum_sum(reverse=True) == 0)
    if months.is_empty():
        raise PlatformError(
            f"That leader's organisation has fewer than {SMALLEST_GROUP} people in "
            f"{history.last_month:%B %Y}, so a report could not protect them. "
            "Choose the leader above, or another month."
        )
    # People count all month in the organisation that they end it in, so moves fall between months.
    reorganised = pl.col("opening_headcount") - pl.col("closing_headcount").shift()
    # The company's own columns are emptied, since they say nothing of this organisation.
    return months.with_columns(pl.when(False).then(of_company), reorganised=reorganised)


def _turnover(marts: PublishedMarts, history: Cut) -> dict[str, dict[str, Any]]:
    """The periods of fct_turnover, cut short where a leader's history is shorter."""
    periods = marts.query(
        "SELECT period_type, period_start, is_full_period FROM fct_turnover WHERE month_start = ?",
        [history.last_month],
    )
    turnover, last = {}, history.last_month
    for kind, start, is_full in periods.iter_rows():
        first = max(start, history.first_month)
        totals = _without_voluntary(marts, replace(history, first_month=first)).row(0, named=True)
        turnover[kind] = totals | {
            "period_start": first,
            "months_covered": 12 * (last.year - first.year) + last.month - first.month + 1,
            "is_full_period": is_full and first == start,
        }
    return turnover


def _closing_snapshots(snapshots: pl.DataFrame, month_end: date) -> pl.DataFrame:
    return snapshots.filter(pl.col("snapshot_date") >= last_weekday(pl.lit(month_end)))


def _reasons(
    marts: PublishedMarts,
    month: dict[str, Any],
    quarter: dict[str, Any],
    snapshots: pl.DataFrame,
    groups: dict[str, pl.DataFrame],
) -> Reasons | None:
    if month["fiscal_month"] % 3 or not month["is_complete"]:
        return None
    first, last = quarter["period_start"], month["month_end"]
    closed_on = _closing_snapshots(snapshots, last)["snapshot_date"][0]
    in_quarter = {kind: rows.filter(first <= _MONTH) for kind, rows in groups.items()}
    return gather_reasons(marts, first, last, closed_on, in_quarter)


def _tenure(marts: PublishedMarts, month: Cut) -> pl.DataFrame:
    order = marts.read("fct_tenure_month").select("tenure_band", "band_order").unique()
    bands = measure(marts, replace(month, by=["tenure_band"])).join(order, "tenure_band")
    in_use = bands.filter(pl.col("closing_headcount") > 0).sort("band_order")
    return fold_table(in_use, "tenure_band", "closing_headcount")


def _spans(teams: pl.DataFrame) -> pl.DataFrame:
    reports = pl.col("direct_reports")
    band = pl.coalesce(
        pl.when(reports >= least).then(pl.lit(label)) for least, label in reversed(_SPANS.items())
    )
    return fold_table(teams.sort(reports).with_columns(band=band), "band", "managers")


def _cohorts(months: pl.DataFrame) -> pl.DataFrame:
    """Each month's hires, with the next month's where they are too few.

    Early exits are null until the whole cohort has had its 90 days, since two counts before then
    would differ by a few people. The newest cohort's hires are null too while they are too few.
    """
    months = months.filter(pl.col("hires") > 0).sort(_MONTH)
    pools = pl.Series("pool", pool_cohorts(months["hires"]), pl.Int64)
    is_enough = pl.sum("hires") >= SMALLEST_GROUP
    is_observed = pl.sum("hires_observed") == pl.sum("hires")
    return (
        months.with_columns(pools)
        .group_by("pool", maintain_order=True)
        .agg(
            first=_MONTH.min(),
            last=_MONTH.max(),
            hires=pl.when(is_enough).then(pl.sum("hires")),
            early_exits=pl.when(is_enough & is_observed).then(pl.sum("early_exits")),
        )
        .with_columns(share=pl.col("early_exits") / pl.col("hires"))
    )


def _job_title(marts: PublishedMarts, leader: str, day: date) -> str | None:
    return marts.query(
        "SELECT arg_max(job_title, valid_from) FROM fct_assignment "
        "WHERE person_id = ? AND valid_from <= ?",
        [leader, day],
    ).item()

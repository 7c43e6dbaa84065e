"""Checks the marts against the facts, and against the people behind their figures."""

from collections.abc import Iterator

import polars as pl

from hr_platform.ingest.findings import Finding, reload_date
from hr_platform.ingest.plan import Plan
from hr_platform.installation import Installation


def mart_findings(installation: Installation, plan: Plan) -> Iterator[Finding]:
    """The monthly headcounts against the employments behind them, and the snapshots in force."""
    warehouse = installation.warehouse
    if plan.stale_marts:
        yield Finding("marts", "they await a refresh, which `hr-platform load` gives them")
    if plan.stale_marts or not (days := warehouse.snapshot_dates()):
        return
    snapshots, months, employments = (
        warehouse.find_table(name, in_marts=True)
        for name in ("dim_snapshot", "fct_workforce_month", "fct_employment")
    )
    if snapshots is None or months is None or employments is None:
        yield Finding("marts", "a table is missing", reload_date(days[-1]))
    elif sorted(snapshots.rename(str.lower)["snapshot_date"]) != days:
        yield Finding("marts", "they have other snapshots than the facts", reload_date(days[-1]))
    elif wrong := _miscounted_months(months.rename(str.lower), employments.rename(str.lower)):
        yield Finding(
            "marts", f"{wrong:,} months do not add up to their people", reload_date(days[-1])
        )


def _miscounted_months(months: pl.DataFrame, employments: pl.DataFrame) -> int:
    """How many months' flows differ from the employments that start and end in them."""
    flows = months.select(
        "month_start",
        starts=pl.col("hires") + pl.col("appeared"),
        ends=pl.col("separations") + pl.col("vanished"),
        growth=pl.col("closing_headcount") - pl.col("opening_headcount"),
        complete=pl.col("is_complete").cast(pl.Boolean),
    )
    for flow, column in (("starts", "start_date"), ("ends", "end_date")):
        counted = employments.group_by(month_start=pl.col(column).dt.month_start()).len(
            f"{flow}_of"
        )
        flows = flows.join(counted, "month_start", "left").fill_null(0)
    starts, ends = pl.col("starts"), pl.col("ends")
    differs = (starts != pl.col("starts_of")) | (ends != pl.col("ends_of"))
    return flows.filter((pl.col("growth") != starts - ends) | (pl.col("complete") & differs)).height

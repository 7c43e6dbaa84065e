"""Checks gold's files, and the marts against the facts and the people behind their figures."""

from collections.abc import Iterator

import polars as pl

from hr_platform.ingest.plan import Plan
from hr_platform.ingest.verify.findings import LOAD, Finding, reload_date
from hr_platform.installation import Installation
from hr_platform.lake.gold import Gold


def mart_findings(installation: Installation, plan: Plan) -> Iterator[Finding]:
    """The monthly headcounts against the employments behind them, and the snapshots in force."""
    warehouse = installation.warehouse
    yield from _gold_findings(installation, plan)
    if plan.stale_marts:
        yield Finding("marts", "they await a refresh, which `hr-platform load` gives them")
    if plan.has_stale_own_models:
        yield Finding("marts", "your own models await a build, which `hr-platform load` gives them")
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


def _gold_findings(installation: Installation, plan: Plan) -> Iterator[Finding]:
    """Each published file against its checksum. One that is gone only awaits a refresh."""
    gold = Gold(installation.lake)
    if not (refresh := gold.current()):
        return
    files, days = gold.files(), installation.warehouse.snapshot_dates()
    cure = reload_date(days[-1]) if days and not plan.stale_marts else LOAD
    for mart, file in refresh.marts.items():
        if gold.path_of(file) not in files:
            yield Finding("gold", f"the file of {mart} is gone")
        elif not gold.has_checksum(file):
            yield Finding("gold", f"the file of {mart} is not as it was published", cure)
    if leftovers := gold.leftovers(refresh, files):
        yield Finding("gold", f"{len(leftovers):,} files of other refreshes await deletion")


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

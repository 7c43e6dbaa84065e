"""The assets that are partitioned by snapshot date, from the silver layer to the archive."""

import warnings
from collections.abc import Iterator
from typing import Any

import dagster as dg
import polars as pl

from hr_platform.defs.checks import FACT_CHECKS, fact_check_results
from hr_platform.defs.intake import export_intake
from hr_platform.defs.partitions import days_of, snapshot_dates
from hr_platform.defs.steps import step
from hr_platform.errors import PlatformError
from hr_platform.loading.installation import Installation
from hr_platform.loading.settling import archive_committed
from hr_platform.loading.snapshots import Snapshot, winning_snapshots
from hr_platform.star.members import members_of
from hr_platform.star.tables import (
    DIM_DATE,
    DIMENSIONS,
    EMPLOYEE_SNAPSHOT,
    FACT_EMPLOYEE,
    Dimension,
    Table,
)

# Dagster says this once for every asset that loads many dates in one run.
warnings.filterwarnings("ignore", "Parameter `backfill_policy`", dg.BetaWarning)

BY_DATE: dict[str, Any] = {
    "partitions_def": snapshot_dates,
    "backfill_policy": dg.BackfillPolicy.single_run(),
}


def _declared(table: Table) -> dict[str, Any]:
    columns = [dg.TableColumn(each.name, each.kind, each.header) for each in table.columns]
    return BY_DATE | {
        "name": table.name,
        "description": table.grain,
        "metadata": {"dagster/column_schema": dg.TableSchema(columns)},
    }


def _show_rows(context: dg.AssetExecutionContext, snapshots: list[Snapshot]) -> None:
    for snapshot in snapshots:
        context.add_asset_metadata(
            {"dagster/partition_row_count": snapshot.receipt.rows, "file": snapshot.receipt.name},
            partition_key=str(snapshot.day),
        )


@dg.asset(
    **_declared(EMPLOYEE_SNAPSHOT),
    deps=[export_intake],
    group_name="lake",
    kinds={"parquet", "silver"},
    io_manager_key="silver_io",
)
def employee_snapshot(
    context: dg.AssetExecutionContext, installation: dg.ResourceParam[Installation]
) -> list[Snapshot]:
    with step():
        installation.lake.ledger.refresh()
        snapshots = winning_snapshots(installation.lake, days_of(context.partition_keys))
        if not snapshots:
            raise PlatformError("No accepted file has these dates, so they are left alone.")
    _show_rows(context, snapshots)
    return snapshots


@dg.asset(**_declared(DIM_DATE), group_name="star", kinds={"table"}, io_manager_key="date_io")
def dim_date(employee_snapshot: list[Snapshot]) -> pl.DataFrame:
    days = [snapshot.day for snapshot in employee_snapshot]
    return pl.DataFrame({"TransactionDate": days}, schema={"TransactionDate": pl.Date})


def _dimension_asset(dimension: Dimension) -> dg.AssetsDefinition:
    @dg.asset(
        **_declared(dimension.table), group_name="star", kinds={"table"}, io_manager_key="member_io"
    )
    def members(employee_snapshot: list[Snapshot]) -> pl.DataFrame:
        with step():
            return members_of(dimension, pl.concat(each.mentions for each in employee_snapshot))

    return members


dimensions = [_dimension_asset(dimension) for dimension in DIMENSIONS]


@dg.asset(
    **_declared(FACT_EMPLOYEE),
    deps=[dim_date, *dimensions],
    group_name="star",
    kinds={"table"},
    io_manager_key="fact_io",
    check_specs=FACT_CHECKS,
)
def fact_employee(
    context: dg.AssetExecutionContext,
    employee_snapshot: list[Snapshot],
    installation: dg.ResourceParam[Installation],
) -> Iterator[dg.Output[list[Snapshot]] | dg.AssetCheckResult]:
    _show_rows(context, employee_snapshot)
    # The IO manager commits during this yield, so the checks read what it stored.
    yield dg.Output(employee_snapshot)
    with step():
        results = fact_check_results(installation, employee_snapshot)
    yield from results


@dg.asset(
    **BY_DATE,
    deps=[fact_employee],
    group_name="archive",
    kinds={"file"},
    description="Each accepted file of a snapshot date, moved to processed/ after the commit.",
)
def archived_exports(
    context: dg.AssetExecutionContext, installation: dg.ResourceParam[Installation]
) -> None:
    with step(), installation.warehouse:
        archive_committed(installation, days_of(context.partition_keys), context.run.run_id)


snapshot_assets = [employee_snapshot, dim_date, *dimensions, fact_employee, archived_exports]

load_snapshots = dg.define_asset_job(
    "load_snapshots",
    snapshot_assets,
    description="Loads one or many snapshot dates, from waiting files or out of the archive.",
)

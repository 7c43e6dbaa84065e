"""The star schema's assets. DimDate and the dimensions give keys, and FactEmployee joins them.

The dimensions have no partitions: a key belongs to no date, and an event for each would be slow.
"""

from collections.abc import Iterator
from typing import Any

import dagster as dg
import polars as pl

from hr_platform.defs.assets.ingestion import show_rows, table_docs
from hr_platform.defs.partition_status import show_newest
from hr_platform.defs.partitions import BY_DATE, days_of, snapshots_of
from hr_platform.defs.runs import redact_errors
from hr_platform.errors import PlatformError
from hr_platform.ingest.exports.snapshots import ByDate, SnapshotFrames
from hr_platform.installation import Installation
from hr_platform.lake.dates import Snapshot
from hr_platform.lake.silver import Silver
from hr_platform.schema.members import Facts, Members, join_keys, require_keys
from hr_platform.schema.tables import DIM_DATE, Schema, Table
from hr_platform.warehouse.legacy import DateKeys
from hr_platform.warehouse.warehouse import Warehouse

IN_THE_STAR: dict[str, Any] = {
    "group_name": "star",
    "kinds": {"table"},
    "io_manager_key": "warehouse_io",
}
# A key never changes, so new members must not make Dagster call the older facts out of date.
KEYS_ONLY_GROW = dg.DataVersion("keys only grow")
MOST_DATES_LISTED = 20


@dg.asset(name=DIM_DATE.name, **table_docs(DIM_DATE), **IN_THE_STAR)
def dim_date(
    context: dg.AssetExecutionContext,
    employee_snapshot: SnapshotFrames,
    installation: dg.ResourceParam[Installation],
) -> dg.MaterializeResult:
    with redact_errors():
        frames = _in_this_run(context, employee_snapshot, installation)
        installation.warehouse.add_dates(frames.days_with_rows)
        return _materialised(installation.warehouse, DIM_DATE)


def dimension_assets(schema: Schema) -> dg.AssetsDefinition:
    outs = {
        each.table.name: dg.AssetOut(
            dagster_type=dg.Nothing, is_required=False, **table_docs(each.table), **IN_THE_STAR
        )
        for each in schema.dimensions
    }

    @dg.multi_asset(outs=outs, can_subset=True)
    def dimensions(
        context: dg.AssetExecutionContext,
        employee_snapshot: SnapshotFrames,
        installation: dg.ResourceParam[Installation],
    ) -> Iterator[dg.MaterializeResult]:
        warehouse = installation.warehouse
        chosen = [
            one
            for one in schema.dimensions
            if dg.AssetKey(one.table.name) in context.selected_asset_keys
        ]
        with redact_errors():
            frames = _in_this_run(context, employee_snapshot, installation)
            if codes := [frames.codes(day) for day in frames.days_with_rows]:
                warehouse.add_members(chosen, pl.concat(codes))
            results = [_materialised(warehouse, each.table) for each in chosen]
        yield from results

    return dimensions


def fact_asset(schema: Schema) -> dg.AssetsDefinition:
    ins = {each.subject: dg.AssetIn(each.table.name) for each in schema.dimensions}

    @dg.asset(
        name=schema.facts.name,
        **table_docs(schema.facts),
        **BY_DATE,
        **IN_THE_STAR,
        ins={"employee_snapshot": dg.AssetIn(), "dates": dg.AssetIn(DIM_DATE.name), **ins},
        check_specs=_fact_checks(schema),
    )
    def fact_employee(
        context: dg.AssetExecutionContext,
        installation: dg.ResourceParam[Installation],
        employee_snapshot: SnapshotFrames,
        dates: pl.DataFrame,
        **dimensions: pl.DataFrame,
    ) -> Iterator[dg.Output | dg.AssetCheckResult]:
        members, known_dates = Members.of(dimensions), DateKeys(dates.drop_nulls().iter_rows())
        date_keys, codes = {}, {}
        # Every date's keys are looked up first, so that a missing one fails before any write.
        with redact_errors():
            snapshots_of(context.partition_keys, employee_snapshot.snapshots)
            for day in employee_snapshot.days_with_rows:
                if (key := known_dates.to_write(day)) is None:
                    raise PlatformError(
                        f"{day} has no key in DimDate, so no facts were written. Materialise "
                        "DimDate first, or run `hr-platform load`."
                    )
                date_keys[day] = key
                codes[day] = require_keys(employee_snapshot.codes(day), members)

        def facts(snapshot: Snapshot) -> Facts:
            day = snapshot.day
            # With the restricted attributes, which only the IO manager gets to see.
            rows = employee_snapshot.make(snapshot)
            return join_keys(schema, rows, date_keys[day], codes[day])

        show_rows(context, employee_snapshot)
        # The IO manager commits during this yield, so the checks read what it stored.
        yield dg.Output(ByDate(employee_snapshot.snapshots, facts))
        with redact_errors():
            # Before the checks, since Dagster shows only those that follow the latest event.
            show_newest(context.instance, installation.warehouse.current_loads())
            results = _check_results(installation.warehouse, employee_snapshot)
        yield from results

    return fact_employee


def _in_this_run(
    context: dg.AssetExecutionContext, frames: SnapshotFrames, installation: Installation
) -> SnapshotFrames:
    """The dates that the run is loading or, in a run without dates, all that have a silver file."""
    if context.has_partition_key or context.has_partition_key_range:
        return frames.only(set(days_of(context.partition_keys)))
    return frames.only(Silver(installation.lake).dates())


def _materialised(warehouse: Warehouse, table: Table) -> dg.MaterializeResult:
    metadata = {"dagster/row_count": warehouse.count_rows(table)}
    return dg.MaterializeResult(
        asset_key=table.name, metadata=metadata, data_version=KEYS_ONLY_GROW
    )


def _fact_checks(schema: Schema) -> list[dg.AssetCheckSpec]:
    descriptions = {
        "one_row_per_position": "No Position ID occurs twice on a date.",
        "no_orphan_keys": "Every key has its row in its dimension.",
        "no_duplicate_keys": "No key in use stands for two members or two dates.",
        "rows_loaded_equal_rows_accepted": "Each date has as many rows as intake accepted.",
    }
    return [
        # Duplicates that the old script left must not keep new files from the archive.
        dg.AssetCheckSpec(
            name, asset=schema.facts.name, description=text, blocking=name != "no_duplicate_keys"
        )
        for name, text in descriptions.items()
    ]


def _check_results(warehouse: Warehouse, frames: SnapshotFrames) -> list[dg.AssetCheckResult]:
    audits, in_force = warehouse.audit(frames.days_with_rows), warehouse.current_loads()
    # Where another machine has since loaded a later file, or none, its own log is the measure.
    accepted = {each.snapshot_date: each.rows_logged or 0 for each in audits} | {
        day: frames.count_rows(day)
        for day, snapshot in frames.snapshots.items()
        if day in in_force and in_force[day].receipt_id == snapshot.id
    }
    at_fault = {
        "one_row_per_position": [each for each in audits if each.repeated_positions],
        "no_orphan_keys": [each for each in audits if each.orphan_keys],
        "no_duplicate_keys": [each for each in audits if each.duplicate_keys],
        "rows_loaded_equal_rows_accepted": [
            each for each in audits if each.rows != accepted[each.snapshot_date]
        ],
    }
    return [
        dg.AssetCheckResult(
            check_name=name,
            passed=not found,
            metadata={
                "dates checked": len(audits),
                "dates at fault": ", ".join(
                    str(e.snapshot_date) for e in found[:MOST_DATES_LISTED]
                ),
            },
        )
        for name, found in at_fault.items()
    ]

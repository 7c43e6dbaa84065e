"""The assets that handle files: intake, the silver layer, the archive, and each feed."""

from contextlib import suppress
from dataclasses import asdict
from datetime import date
from functools import partial
from typing import Any

import dagster as dg

from hr_platform.defs.held_files import HELD_COUNT, none_held
from hr_platform.defs.partition_status import ARCHIVE, ROWS
from hr_platform.defs.partitions import BY_DATE, days_of, snapshots_of
from hr_platform.defs.runs import redact_errors
from hr_platform.errors import SomeFilesError, WarehouseError, first_few
from hr_platform.ingest.archive import archive_dates
from hr_platform.ingest.exports.export_source import ExportSource
from hr_platform.ingest.exports.snapshots import SnapshotFrames, reparse_files
from hr_platform.ingest.feeds.feed_origin import add_source_columns
from hr_platform.ingest.feeds.feed_source import FeedSource
from hr_platform.ingest.intake import run_intake
from hr_platform.ingest.verify.verification import verify
from hr_platform.ingest.views import current_plan
from hr_platform.ingest.work import Span
from hr_platform.installation import Installation
from hr_platform.lake.receipts import HELD_STATES
from hr_platform.schema.tables import Schema, Table
from hr_platform.warehouse.feed_tables import describe_table

INTAKE = "export_intake"
MOST_FAILURES_LISTED = 3
MOST_FINDINGS_LISTED = 200


class IntakeConfig(dg.Config):
    # The sensor names the files that have stopped growing. Without a list, all are taken.
    settled: list[str] | None = None
    # A backfill's first and last date.
    rebuild: list[str] | None = None
    # Whether a backfill reads the exports under today's rules, and not their own.
    reread: bool = False

    @property
    def backfill(self) -> Span | None:
        if not self.rebuild:
            return None
        first, last = map(date.fromisoformat, self.rebuild)
        return first, last


def described(table: Table) -> dict[str, Any]:
    """An asset's description and column schema, from its table's declaration."""
    columns = [dg.TableColumn(each.name, each.kind, each.header) for each in table.columns]
    return {
        "description": table.grain,
        "metadata": {"dagster/column_schema": dg.TableSchema(columns)},
    }


def show_rows(context: dg.AssetExecutionContext, frames: SnapshotFrames) -> None:
    """Note each date's file and number of rows on its partition."""
    for day, snapshot in frames.snapshots.items():
        context.add_asset_metadata(
            {
                ROWS: frames.count_rows(day),
                "file": snapshot.name or "withdrawn",
            },
            partition_key=str(day),
        )


@dg.asset(
    name=INTAKE,
    group_name="lake",
    kinds={"csv", "excel"},
    description="One receipt for each file that arrives in unprocessed/. Files are read oldest "
    "first, and each is accepted or held with its reason.",
    check_specs=[
        dg.AssetCheckSpec(
            "no_file_held", asset=INTAKE, description="No file waits in held/ for a decision."
        )
    ],
)
def export_intake(
    config: IntakeConfig, installation: dg.ResourceParam[Installation]
) -> dg.MaterializeResult:
    source = ExportSource(installation, reread=config.reread)
    with redact_errors():
        _raise_if_any(run_intake(source, config.settled, config.backfill))
        for name in installation.config.feeds:
            # The exports do not wait for a feed's table. Its own next load reports the error.
            with suppress(WarehouseError):
                add_source_columns(installation, name)
        receipts = source.area.ledger.read().values()
    held = [each for each in receipts if each.state in HELD_STATES]
    return dg.MaterializeResult(
        metadata={
            "dagster/row_count": len(receipts),
            "files to load": sum(each.is_pending for each in receipts),
            HELD_COUNT: len(held),
        },
        check_results=[none_held(held)],
    )


def held_at_last_intake(instance: dg.DagsterInstance) -> object:
    """How many files the check `no_file_held` shows as held."""
    event = instance.get_latest_materialization_event(export_intake.key)
    materialisation = event and event.asset_materialization
    count = materialisation.metadata.get(HELD_COUNT) if materialisation else None
    return count.value if count else 0


def silver_asset(schema: Schema) -> dg.AssetsDefinition:
    @dg.asset(
        name=schema.snapshot.name,
        **described(schema.snapshot),
        **BY_DATE,
        deps=[export_intake],
        group_name="lake",
        kinds={"parquet", "silver"},
        io_manager_key="silver_io",
    )
    def employee_snapshot(
        context: dg.AssetExecutionContext, installation: dg.ResourceParam[Installation]
    ) -> SnapshotFrames:
        with redact_errors():
            snapshots = snapshots_of(context.partition_keys, current_plan(installation).snapshots)
        # The frames are lazy. Intake has staged a new file's rows, so only a reload parses again.
        frames = SnapshotFrames(snapshots, partial(reparse_files, installation), schema)
        show_rows(context, frames)
        return frames

    return employee_snapshot


def archive_asset(schema: Schema) -> dg.AssetsDefinition:
    @dg.asset(
        key=ARCHIVE,
        **BY_DATE,
        deps=[schema.facts.name],
        group_name="archive",
        kinds={"file"},
        description="Each accepted file of a snapshot date, moved to processed/ after the commit.",
    )
    def archived_exports(
        context: dg.AssetExecutionContext, installation: dg.ResourceParam[Installation]
    ) -> None:
        with redact_errors():
            archive_dates(installation, set(days_of(context.partition_keys)))

    return archived_exports


@dg.asset_check(
    asset=ARCHIVE,
    name="verify",
    description="The warehouse is exactly what the files say. It reads the whole archive, so no "
    "load runs it: launch the job verify_warehouse.",
)
def verify_check(installation: dg.ResourceParam[Installation]) -> dg.AssetCheckResult:
    with redact_errors():
        result = verify(installation)
    listed = [*result.differences, *(each for each in result.findings if not each.cure)]
    records = [dg.TableRecord(asdict(each)) for each in listed[:MOST_FINDINGS_LISTED]]
    schema = dg.TableSchema([dg.TableColumn(name) for name in ("subject", "text", "cure")])
    return dg.AssetCheckResult(
        passed=not result.differences,
        metadata={
            "differences": len(result.differences),
            "dates checked": result.dates,
            "findings": dg.MetadataValue.table(records, schema),
        },
    )


def feed_step_name(feed: str) -> str:
    """The name of a feed's step. The prefix keeps it apart from our own and Python's words."""
    return f"feed_{feed}"


def feed_asset(table: Table) -> dg.AssetsDefinition:
    out = dg.AssetOut(
        key=table.name,
        dagster_type=dg.Nothing,
        group_name="feeds",
        kinds={"table"},
        description=table.grain,
        io_manager_key="warehouse_io",
    )
    check = dg.AssetCheckSpec(
        "batch_not_held", asset=table.name, description="No row was at fault."
    )

    @dg.multi_asset(name=feed_step_name(table.name), outs={"table": out}, check_specs=[check])
    def feed(
        context: dg.AssetExecutionContext,
        config: IntakeConfig,
        installation: dg.ResourceParam[Installation],
    ) -> dg.MaterializeResult:
        source = FeedSource(installation, table.name)
        with redact_errors(), source.keeping_rows():
            failures = run_intake(source, config.settled, config.backfill)
            written = source.load(context.run.run_id, config.settled)
            _raise_if_any(failures)
            columns, rows = describe_table(installation.warehouse, table.name)
            batched = [each for each in source.area.ledger.read().values() if each.batch]
        last = max((each.batch for each in batched if each.batch), default=None)
        return dg.MaterializeResult(
            asset_key=table.name,
            metadata={
                "files": len(written),
                "dagster/row_count": rows,
                "dagster/column_schema": dg.TableSchema.from_name_type_dict(columns),
            },
            check_results=[
                none_held([e for e in batched if e.batch == last and e.state in HELD_STATES])
            ],
        )

    return feed


def _raise_if_any(failures: list[str]) -> None:
    if failures:
        raise SomeFilesError(first_few(failures, MOST_FAILURES_LISTED, "\n"))

"""Keeps what Dagster shows of each date true.

Dagster goes by its own events: a partition stays green when the warehouse is lost, and "latest" is
whichever date it heard of last.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import date

import dagster as dg

from hr_platform.defs.partitions import NAME, days_of, snapshot_dates
from hr_platform.installation import Installation
from hr_platform.lake.dates import winners
from hr_platform.lake.lake import Lake
from hr_platform.lake.receipts import State
from hr_platform.lake.silver import Silver
from hr_platform.lake.store import ChangedError
from hr_platform.warehouse.facts import Load

SILVER, FACTS, ARCHIVE = map(dg.AssetKey, ("employee_snapshot", "FactEmployee", "archived_exports"))
ROWS = "dagster/partition_row_count"
UNFINISHED = (dg.AssetPartitionStatus.FAILED, dg.AssetPartitionStatus.IN_PROGRESS)
AS_FOUND = "What the warehouse holds, as the last run found it."


def show_warehouse(instance: dg.DagsterInstance, installation: Installation) -> None:
    """Make FactEmployee green only for loaded dates, and the newest of them the latest."""
    days = days_of(instance.get_dynamic_partitions(NAME))
    # Dagster first: whatever it calls green was committed before the warehouse is asked.
    statuses = _statuses(instance, FACTS, days)
    loads = installation.warehouse.current_loads()
    green = {day for day in days if statuses[day] == dg.AssetPartitionStatus.MATERIALIZED}
    if not green <= loads.keys() or (not loads and _latest(instance, FACTS)):
        # Dagster cannot forget one partition, so it forgets all and is told the others again.
        instance.wipe_assets([FACTS])
        statuses = dict.fromkeys(days)
    if not loads:
        return
    newest = max(loads)
    for day in days:
        if statuses[day] is None and day in loads and day != newest:
            _report(instance, FACTS, day, _metadata(loads[day]))
    show_newest(instance, loads)
    current = {str(day) for day in (newest, *days) if day >= newest}
    for asset in (SILVER, ARCHIVE):
        latest = _latest(instance, asset)
        is_current = latest and latest.partition in current
        if not is_current and (event := _latest(instance, asset, newest)):
            instance.report_runless_asset_event(event)


def show_newest(instance: dg.DagsterInstance, loads: Mapping[date, Load]) -> None:
    """Make FactEmployee's latest event the newest date's, and have it say what is loaded."""
    if not loads:
        return
    newest = max(loads)
    summary = {
        "dates loaded": f"{len(loads):,}, from {min(loads)} to {newest}",
        "newest date": f"{newest}, with {loads[newest].rows:,} rows",
        "dagster/row_count": sum(each.rows for each in loads.values()),
        **_metadata(loads[newest]),
    }
    latest = _latest(instance, FACTS)
    if not latest or {name: each.value for name, each in latest.metadata.items()} != summary:
        _report(instance, FACTS, newest, summary)


def resume_dates(instance: dg.DagsterInstance, lake: Lake, days: Collection[date]) -> None:
    """Have the next run finish the dates of a killed or interrupted one.

    A backfill from the UI is on no receipt, so the planner would not know of it.
    """
    unwritten, unarchived = _unfinished(instance, FACTS, days), _unfinished(instance, ARCHIVE, days)
    unwritten |= _unfinished(instance, SILVER, days)
    area = lake.exports
    silver = Silver(lake)
    for day, snapshot in winners(area.ledger.read().values()).items():
        if any(each.is_pending for each in snapshot.files):
            continue
        # A date that has nothing left to be loaded from would fail the others for ever.
        if day in unwritten and all(
            area.locate(each) or silver.scan(each) is not None for each in snapshot.files
        ):
            for file in snapshot.files:
                with suppress(ChangedError):
                    area.ledger.replace(file, file.changed(state=State.RELOADING))
        elif day in unarchived - unwritten:
            _report(instance, ARCHIVE, day, {})


def _metadata(load: Load) -> dict[str, str | int]:
    return {ROWS: load.rows, "file": load.file_name}


def _report(
    instance: dg.DagsterInstance, asset: dg.AssetKey, day: date, metadata: Mapping[str, str | int]
) -> None:
    # The tags hold the data version. A new one would make all that is downstream look stale.
    before = _latest(instance, asset, day)
    instance.report_runless_asset_event(
        dg.AssetMaterialization(asset, AS_FOUND, metadata, str(day), before and before.tags)
    )


def _latest(
    instance: dg.DagsterInstance, asset: dg.AssetKey, day: date | None = None
) -> dg.AssetMaterialization | None:
    wanted = dg.AssetRecordsFilter(asset, asset_partitions=[str(day)] if day else None)
    records = instance.fetch_materializations(wanted, limit=1).records
    return records[0].asset_materialization if records else None


def _unfinished(
    instance: dg.DagsterInstance, asset: dg.AssetKey, days: Collection[date]
) -> set[date]:
    statuses = _statuses(instance, asset, days)
    return {day for day in days if statuses[day] in UNFINISHED}


def _statuses(
    instance: dg.DagsterInstance, asset: dg.AssetKey, days: Collection[date]
) -> dict[date, dg.AssetPartitionStatus | None]:
    found = instance.get_status_by_partition(asset, list(map(str, days)), snapshot_dates) or {}
    return {day: found.get(str(day)) for day in days}

"""Looks at the lake and at the warehouse, and hands the planner a view of each."""

from collections.abc import Collection
from contextlib import suppress
from datetime import UTC

from pydantic import ValidationError

from hr_platform.config import Config
from hr_platform.extend.model_files import files_mark
from hr_platform.ingest.exports.legacy_archive import legacy_receipts
from hr_platform.ingest.plan import Plan, make_plan
from hr_platform.ingest.restores import OlderLakeError, copy_receipts, lake_lacks
from hr_platform.ingest.work import LakeView, SourceView, Span, WarehouseView
from hr_platform.installation import Installation
from hr_platform.lake.gold import Gold
from hr_platform.lake.lake import Area, Lake
from hr_platform.lake.store import MissingError
from hr_platform.lake.uploads import arrivals
from hr_platform.marts.project import build_mark
from hr_platform.privacy.finishing import unfinished_in_lake
from hr_platform.warehouse.facts import latest
from hr_platform.warehouse.feed_tables import read_feed_log
from hr_platform.warehouse.mart_tables import MartTables
from hr_platform.warehouse.own_tables import OwnTables
from hr_platform.warehouse.records import read_headings

# The record in which each run leaves the warehouse's view, for the sensor.
LAST_SEEN = "warehouse-as-last-seen"


def current_plan(
    installation: Installation, settled: Collection[str] | None = None, backfill: Span | None = None
) -> Plan:
    """The plan for the lake and the warehouse as they are now.

    Raises OlderLakeError where the warehouse knows more, since no plan is safe then.
    """
    # The lake first: whatever it calls loaded was committed before the warehouse is asked.
    config = installation.config
    lake, warehouse = view_lake(installation.lake, config, settled), view_warehouse(installation)
    if lake_lacks(lake, warehouse):
        # Another machine may have been at work between the two looks.
        lake = view_lake(installation.lake, config, settled)
        if lacking := lake_lacks(lake, warehouse):
            raise OlderLakeError(lacking)
    own = own_project_mark(installation.lake, config)
    return make_plan(lake, warehouse, config, build_mark(config), backfill, own)


def plan_from_last_seen(
    lake: Lake, config: Config, settled: Collection[str] | None = None, backfill: Span | None = None
) -> Plan:
    """The plan for the warehouse as the last run saw it, made without connecting to it.

    This only chooses the next job. That job plans again, from the warehouse itself.
    """
    last_seen = read_last_seen(lake) or WarehouseView()
    view, own = view_lake(lake, config, settled), own_project_mark(lake, config)
    return make_plan(view, last_seen, config, build_mark(config), backfill, own)


def read_last_seen(lake: Lake) -> WarehouseView | None:
    """The warehouse as the last run saw it, unless that note is missing or damaged."""
    with suppress(MissingError, ValidationError):
        note = lake.store.read(lake.record_path(LAST_SEEN))
        return _with_gold(WarehouseView.model_validate_json(note), lake)
    return None


def note_warehouse(installation: Installation) -> None:
    """Leave the warehouse's view in the lake for the sensor, and the receipts in the warehouse."""
    lake, view = installation.lake, _view_tables(installation)
    copy_receipts(installation, view.ever_loaded.union(*view.feed_files.values()))
    lake.store.write(lake.record_path(LAST_SEEN), view.model_dump_json().encode(), replace=True)


def view_lake(lake: Lake, config: Config, settled: Collection[str] | None = None) -> LakeView:
    """List each source's files and receipts. `settled` limits the new files to those IDs."""
    areas = lake.areas(config)
    return {name: _view_area(lake, area, config, settled) for name, area in areas.items()}


def view_warehouse(installation: Installation) -> WarehouseView:
    return _with_gold(_view_tables(installation), installation.lake)


def own_project_mark(lake: Lake, config: Config) -> str | None:
    """It changes with each edit of the user's models, and each refresh of ours."""
    refresh = Gold(lake).current() if config.extend.dbt_models else None
    return f"{files_mark(config.extend)} {refresh.id}" if refresh else None


def _with_gold(view: WarehouseView, lake: Lake) -> WarehouseView:
    """The marts count as built only while gold has that very build, whole."""
    if view.marts_built_from and view.marts_built_from != Gold(lake).built_from():
        return view.model_copy(update={"marts_built_from": None})
    return view


def _view_tables(installation: Installation) -> WarehouseView:
    with installation.warehouse as warehouse, warehouse.inspected() as layout:
        entries = warehouse.load_log()
        loads = {day: load.receipt_ids for day, load in latest(entries).items()}
        feed_logs = {name: read_feed_log(warehouse, name) for name in installation.config.feeds}
        times = {key: each.loaded_at for each in entries.values() for key in each.receipt_ids}
        for log in feed_logs.values():
            times.update(log.select("ReceiptID", "LoadedAt").sort("LoadedAt").iter_rows())
        has_own = installation.config.extend.dbt_models
        return WarehouseView(
            capacity=layout.capacity(),
            loads=loads,
            ever_loaded=frozenset().union(*(each.receipt_ids for each in entries.values())),
            last_load_id=max(entries, default=0),
            script_dates=frozenset(warehouse.snapshot_dates(besides=loads)),
            feed_files={name: frozenset(log["ReceiptID"]) for name, log in feed_logs.items()},
            committed_at={key: at.replace(tzinfo=UTC) for key, at in times.items() if at},
            copies=tuple(read_headings(warehouse)),
            marts_built_from=MartTables(warehouse).built_from(),
            own_models_built_from=OwnTables(warehouse.database).built_from() if has_own else None,
        )


def _view_area(
    lake: Lake, area: Area, config: Config, settled: Collection[str] | None
) -> SourceView:
    # Files first, so that one which another loader has just moved is found with its receipt.
    waiting = area.waiting_files()
    archived = [] if area.feed else area.store.files(area.processed)
    receipts = area.ledger.read().values()
    new = arrivals(lake, area, config, waiting, receipts)
    ready = [each for each in new if settled is None or each.id in settled]
    growing = {each.path for each in new} - {each.path for each in ready}
    return SourceView(
        receipts=tuple(receipts),
        taken_away=frozenset(each.id for each in receipts if area.is_taken_away(each)),
        arrivals=tuple(ready),
        # An export that stays empty must not keep the marts waiting. A feed's batch does wait.
        is_receiving=any(each.path in growing and (each.size or area.feed) for each in waiting),
        legacy=legacy_receipts(archived, receipts, config),
        unfinished_erasures="" if area.feed else unfinished_in_lake(lake, config),
    )

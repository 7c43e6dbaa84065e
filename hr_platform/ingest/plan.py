"""The planner: from a view of the lake and one of the warehouse to the work between them.

The lake holds the desired state, and the plan is what the warehouse lacks of it. A crash, a restore
and a withdrawal each leave such a difference, so none needs handling of its own.
Nothing here reads or writes anything.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

from hr_platform.config import Config
from hr_platform.ingest.feeds.feed_plan import plan_feed
from hr_platform.ingest.work import (
    ALL_DATES,
    FeedWrite,
    LakeView,
    SourceView,
    Span,
    WarehouseView,
    Work,
    without_taken_away,
)
from hr_platform.lake.dates import Snapshot, winners
from hr_platform.lake.receipts import (
    EXPORTS,
    GOOD,
    HELD_STATES,
    TAKEN_OUT,
    Receipt,
    digest_of,
)
from hr_platform.schema.attributes import as_declared, attributes_of


@dataclass(frozen=True)
class Step:
    """One job to run. Two steps are equal if running the second would only repeat the first."""

    kind: Literal["intake", "load", "feed", "marts", "own models"]
    fingerprint: str = ""
    feed: str = ""
    days: tuple[date, ...] = ()


@dataclass(frozen=True)
class Plan:
    lake: LakeView
    warehouse: WarehouseView
    backfill: Span | None
    # A digest of all that decides whether an export is held.
    rules_digest: str
    work: Mapping[str, Work]
    # What each date with an accepted or withdrawn export should hold.
    snapshots: Mapping[date, Snapshot]
    feed_writes: Mapping[str, FeedWrite]
    # The LoadID and the build mark that the marts should be built from, if they are not.
    stale_marts: tuple[int, str] | None
    # What the user's own models should be built from. None while our marts are not built.
    own_models_mark: str | None

    @property
    def has_stale_own_models(self) -> bool:
        return self.own_models_mark not in (None, self.warehouse.own_models_built_from)

    @property
    def days_to_load(self) -> list[date]:
        work = self.work[EXPORTS]
        waiting = {each.snapshot_date for each in work.load if each.snapshot_date}
        return sorted(waiting.union(work.misdated))

    @property
    def partitions(self) -> set[date]:
        """The dates that have a good file, and those that are still to be taken out."""
        return {day for day, each in self.snapshots.items() if each.files} | {*self.days_to_load}

    @property
    def steps(self) -> list[Step]:
        """The jobs that carry the plan out, in order."""
        steps = []
        for name, work in self.work.items():
            files = [each for group in (*work.validate, *work.reopen) for each in group]
            files += [*work.forget, *work.archive, *work.load]
            fingerprint = digest_of(
                f"{self.rules_digest}{work.erasures} {[(each.id, each.state) for each in files]}"
            )
            if name != EXPORTS and (work.needs_intake or work.load):
                steps.append(Step("feed", fingerprint, feed=name))
            if name == EXPORTS and work.needs_intake:
                steps.append(Step("intake", fingerprint))
            if name == EXPORTS and self.days_to_load:
                steps.append(Step("load", fingerprint, days=tuple(self.days_to_load)))
        if self.stale_marts and not self.lake[EXPORTS].is_receiving:
            steps.append(Step("marts", str(self.stale_marts)))
        if self.has_stale_own_models:
            steps.append(Step("own models", str(self.own_models_mark)))
        return steps


def make_plan(
    lake: LakeView,
    warehouse: WarehouseView,
    config: Config,
    build_mark: str,
    backfill: Span | None = None,
    own_project_mark: str | None = None,
) -> Plan:
    """Work out what would make the warehouse agree with the lake.

    `build_mark` stands for today's dbt project. With `backfill`, the dates in that span
    are loaded again even where the two agree. `own_project_mark` stands for the user's models,
    if there are any, and the refresh of ours that they read.
    """
    exports = lake[EXPORTS]
    # A release or a withdrawal changes what held files are compared with.
    decided = sum(each.corrections for each in exports.receipts)
    rules = digest_of(f"{config.validation_rules} {warehouse.capacity.model_dump_json()} {decided}")
    export_work, snapshots = _plan_exports(exports, warehouse, rules, backfill)
    # Intake gives these files today's attributes before it plans, and then finds them reread.
    attributes = attributes_of(config)
    reopened = {each.id for group in export_work.reopen for each in group}
    export_work.reopen += [
        (each,)
        for snapshot in snapshots.values()
        for each in snapshot.files
        if each.id not in reopened and as_declared(each.attributes, attributes) != each.attributes
    ]

    work, feed_writes = {EXPORTS: export_work}, {}
    for name in config.feeds:
        work[name], write = plan_feed(lake[name], warehouse, config, name, backfill == ALL_DATES)
        if write:
            feed_writes[name] = write

    wanted = (warehouse.last_load_id, build_mark)
    is_stale = (warehouse.loads or warehouse.script_dates) and warehouse.marts_built_from != wanted
    stale_marts = wanted if is_stale else None
    own = None
    if own_project_mark and warehouse.marts_built_from == wanted:
        own = digest_of(f"{own_project_mark} {_feed_commits(warehouse)}")
    return Plan(lake, warehouse, backfill, rules, work, snapshots, feed_writes, stale_marts, own)


def _feed_commits(warehouse: WarehouseView) -> list[str]:
    """Each file in a feed's table and when it went in, so any load or rebuild changes this."""
    return sorted(
        f"{name} {key} {warehouse.committed_at.get(key)}"
        for name, keys in warehouse.feed_files.items()
        for key in keys
    )


def _plan_exports(
    view: SourceView, warehouse: WarehouseView, rules: str, backfill: Span | None
) -> tuple[Work, dict[date, Snapshot]]:
    work, receipts = without_taken_away(view, set().union(*warehouse.loads.values()))
    work.erasures = view.unfinished_erasures
    by_date = defaultdict(list)
    for receipt in receipts:
        by_date[receipt.snapshot_date].append(receipt)
    dates = {each.id: each.snapshot_date for each in receipts}
    work.misdated = [
        day
        for day, ids in warehouse.loads.items()
        if any(dates.get(key, day) != day for key in ids)
    ]

    snapshots = {day: Snapshot(day) for day in work.misdated}
    for day, files in by_date.items():
        if day and any(each.state in GOOD | TAKEN_OUT for each in files):
            snapshots[day] = _plan_date(work, day, files, warehouse, backfill)
    waiting = {each.id for each in work.load}
    work.archive = [each for each in receipts if each.is_pending and each.id not in waiting]

    # The old script's files are read only when their date is about to change.
    changing = {
        each.snapshot_date
        for each in receipts
        if each.is_pending and each.state in GOOD | TAKEN_OUT
    }
    queue = [
        *view.arrivals,
        *(each for each in receipts if each.state in HELD_STATES and each.rules != rules),
        *(
            one
            for one in view.legacy
            if one.snapshot_date in changing or _within(one.snapshot_date, backfill)
        ),
    ]
    work.validate = [(each,) for each in sorted(queue, key=lambda each: each.rank)]
    return work, snapshots


def _plan_date(
    work: Work, day: date, files: Sequence[Receipt], warehouse: WarehouseView, backfill: Span | None
) -> Snapshot:
    """Add the work for one date's `files`, and return what the date should hold."""
    wanted, loaded = winners(files).get(day, Snapshot(day)), warehouse.loads.get(day)
    outgoing = [
        each
        for each in files
        if each.state in TAKEN_OUT
        and (each.origin == "loaded by script" if loaded is None else each.id in loaded)
    ]
    work.reopen += [(each,) for each in outgoing if not each.is_pending]

    is_on_its_way = any(each.is_pending for each in wanted.files)
    differs = loaded != wanted.ids or any(map(warehouse.has_old_reading, wanted.files))
    is_behind = differs and not is_on_its_way and (backfill is None or outgoing)
    finished = tuple(each for each in wanted.files if not each.is_pending)
    if finished and (is_behind or _within(day, backfill)):
        work.reopen.append(finished)

    if is_on_its_way or any(each.is_pending for each in outgoing):
        incoming = {each.id for each in files if each.is_pending and each.state in GOOD}
        waiting = [
            each
            for each in files
            if each.is_pending and (each in outgoing or {each.id, each.repeat_of} & incoming)
        ]
        work.load += waiting
        if wanted.files and not differs:
            work.committed += waiting
    # If the file to fall back to is lost, intake leaves it finished. Withdrawn rows still go.
    return wanted if is_on_its_way or not outgoing else Snapshot(day)


def _within(day: date | None, span: Span | None) -> bool:
    return bool(day and span and span[0] <= day <= span[1])

"""The planner: from a view of the lake and one of the warehouse to the work between them.

The lake holds the desired state, and the plan is what the warehouse lacks of it. A crash, a restore
and a withdrawal each leave such a difference, so none needs handling of its own.
Nothing here reads or writes anything.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import Literal

from pydantic import BaseModel, Field

from hr_platform.config import Config
from hr_platform.lake.lake import as_sent
from hr_platform.lake.receipts import (
    EXPORTS,
    GOOD,
    HELD_STATES,
    TAKEN_OUT,
    Receipt,
    State,
    digest_of,
    winners,
)
from hr_platform.readers.file_names import snapshot_time
from hr_platform.schema.tables import Capacity
from hr_platform.warehouse.records import Heading

Files = tuple[Receipt, ...]
# The first and the last date of a backfill. One of all dates rebuilds the feeds too.
Span = tuple[date, date]
ALL_DATES: Span = (date.min, date.max)


@dataclass(frozen=True)
class SourceView:
    """What the lake has of one source."""

    # Oldest first.
    receipts: Files = ()
    # The IDs of those whose file somebody removed while it waited or was held.
    taken_away: frozenset[str] = frozenset()
    # New files that have stopped growing, and whether others have not yet.
    arrivals: Files = ()
    is_receiving: bool = False
    # What the old script archived and we have not validated.
    legacy: Files = ()


LakeView = Mapping[str, SourceView]


class WarehouseView(BaseModel, frozen=True):
    """What the warehouse has committed."""

    capacity: Capacity = Capacity()
    # The receipt behind each date that we have written, blank where we took the date out.
    loads: dict[date, str] = {}
    # The receipts that are anywhere in LoadLog, in force or not.
    ever_loaded: frozenset[str] = frozenset()
    last_load_id: int = 0
    # The dates whose facts the old script loaded, and we have never written.
    script_dates: frozenset[date] = frozenset()
    # The receipts that each feed has committed.
    feed_files: dict[str, frozenset[str]] = {}
    # Its copies of the lake's receipts.
    copies: tuple[Heading, ...] = Field((), exclude=True)
    # The LoadID and the build mark in `mart_refresh`: the one record of the marts' freshness.
    marts_built_from: tuple[int, str] | None = None


@dataclass(frozen=True)
class Snapshot:
    """A date, and the files that its rows come from. With none, the date is to be taken out."""

    day: date
    files: Files


@dataclass(frozen=True)
class FeedWrite:
    """One transaction on a feed's table."""

    # The files whose rows go in, oldest first, and all that FeedLog is to list for them.
    read: Files
    log: Files
    # Whether the feed's earlier loads are undone first.
    rebuild: bool


@dataclass
class Work:
    """What is to be done with one source's files, in the order of doing it."""

    # Receipts to drop, since their files were taken away before any commit.
    forget: list[Receipt] = field(default_factory=list)
    # Groups of files that stand or fall together: one export, or a feed's batch.
    validate: list[Files] = field(default_factory=list)
    # Groups of finished files that the warehouse does not reflect, so that they are pending again.
    reopen: list[Files] = field(default_factory=list)
    # Pending files that need nothing more of the warehouse.
    archive: list[Receipt] = field(default_factory=list)
    # Pending files that wait for a load, and those of them that the warehouse has by now.
    load: list[Receipt] = field(default_factory=list)
    committed: list[Receipt] = field(default_factory=list)
    # Dates that the warehouse has from a file which has since been given another date.
    misdated: list[date] = field(default_factory=list)

    @property
    def needs_intake(self) -> bool:
        return any((self.forget, self.validate, self.reopen, self.archive))


@dataclass(frozen=True)
class Step:
    """One job to run. Two steps are equal if running the second would only repeat the first."""

    kind: Literal["intake", "load", "feed", "marts"]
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
                f"{self.rules_digest} {[(each.id, each.state) for each in files]}"
            )
            if name != EXPORTS and (work.needs_intake or work.load):
                steps.append(Step("feed", fingerprint, feed=name))
            if name == EXPORTS and work.needs_intake:
                steps.append(Step("intake", fingerprint))
            if name == EXPORTS and self.days_to_load:
                steps.append(Step("load", fingerprint, days=tuple(self.days_to_load)))
        if self.stale_marts and not self.lake[EXPORTS].is_receiving:
            steps.append(Step("marts", str(self.stale_marts)))
        return steps


def make_plan(
    lake: LakeView,
    warehouse: WarehouseView,
    config: Config,
    build_mark: str,
    backfill: Span | None = None,
) -> Plan:
    """Work out what would make the warehouse say what the lake says.

    `build_mark` stands for today's dbt project. With `backfill`, the dates in that span
    are loaded again even where the two agree.
    """
    exports = lake[EXPORTS]
    # A release or a withdrawal changes what held files are compared with.
    decided = sum(each.corrections for each in exports.receipts)
    rules = digest_of(f"{config.validation_rules} {warehouse.capacity.model_dump_json()} {decided}")
    export_work, snapshots = _plan_exports(exports, warehouse, rules, backfill)

    work, feed_writes = {EXPORTS: export_work}, {}
    for name in config.feeds:
        committed = warehouse.feed_files.get(name, frozenset())
        work[name], write = _plan_feed(lake[name], committed, config, name, backfill == ALL_DATES)
        if write:
            feed_writes[name] = write

    wanted = (warehouse.last_load_id, build_mark)
    is_stale = (warehouse.loads or warehouse.script_dates) and warehouse.marts_built_from != wanted
    stale_marts = wanted if is_stale else None
    return Plan(lake, warehouse, backfill, rules, work, snapshots, feed_writes, stale_marts)


def _plan_exports(
    view: SourceView, warehouse: WarehouseView, rules: str, backfill: Span | None
) -> tuple[Work, dict[date, Snapshot]]:
    work, receipts = _without_taken_away(view, set(warehouse.loads.values()))
    by_date = defaultdict(list)
    for receipt in receipts:
        by_date[receipt.snapshot_date].append(receipt)
    dates = {each.id: each.snapshot_date for each in receipts}
    work.misdated = [day for day, key in warehouse.loads.items() if dates.get(key, day) != day]

    snapshots = {day: Snapshot(day, ()) for day in work.misdated}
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
    winner, loaded = winners(files).get(day), warehouse.loads.get(day)
    outgoing = [
        each
        for each in files
        if each.state in TAKEN_OUT
        and (each.id == loaded or (loaded is None and each.origin == "loaded by script"))
    ]
    work.reopen += [(each,) for each in outgoing if not each.is_pending]

    if winner and winner.state == State.LOADED:
        is_behind = loaded != winner.id
        if _within(day, backfill) or (is_behind and (backfill is None or outgoing)):
            work.reopen.append((winner,))

    if any(each.is_pending for each in filter(None, [winner, *outgoing])):
        incoming = {each.id for each in files if each.is_pending and each.state in GOOD}
        waiting = [
            each
            for each in files
            if each.is_pending and (each in outgoing or {each.id, each.repeat_of} & incoming)
        ]
        work.load += waiting
        if winner and loaded == winner.id:
            work.committed += waiting
    # If the file to fall back to is lost, intake leaves it finished. Withdrawn rows still go.
    is_usable = winner and (winner.is_pending or not outgoing)
    return Snapshot(day, (winner,) if winner and is_usable else ())


def _plan_feed(
    view: SourceView, committed: Collection[str], config: Config, name: str, is_backfill: bool
) -> tuple[Work, FeedWrite | None]:
    """A feed's table should be its good files, applied in order. Where it is not, it is rebuilt."""
    if view.is_receiving:
        return Work(), None
    work, receipts = _without_taken_away(view, committed)
    files = in_feed_order(receipts, config)
    batches = _batches_to_validate(files, view.arrivals, committed)
    work.validate = [in_feed_order(batch, config) for batch in batches]

    wanted = files_in_force(files, committed, config.feeds[name].mode)
    behind = tuple(
        each for each in wanted if each.state == State.LOADED and each.id not in committed
    )
    outgoing = [each for each in files if each.state in TAKEN_OUT and each.id in committed]
    finished = tuple(each for each in outgoing if not each.is_pending)
    work.reopen = list(filter(None, [wanted if is_backfill else behind, finished]))

    incoming = [
        each
        for each in files
        if each.state == State.RELOADING
        or (each.state == State.ACCEPTED and each.id not in committed)
    ]
    work.load = [*incoming, *(each for each in outgoing if each.is_pending)]
    work.committed = [each for each in incoming if each.id in committed]
    waiting = {each.id for each in work.load}
    work.archive = [each for each in files if each.is_pending and each.id not in waiting]
    if not work.load:
        return work, None
    # Files can be added at the end. Any other change means starting again.
    newest = max((place for place, each in enumerate(files) if each.id in committed), default=-1)
    rebuild = any(each.id in waiting for each in files[: newest + 1])
    read = tuple(each for each in wanted if rebuild or each.id in waiting)
    log = tuple({each.id: each for each in (*read, *incoming)}.values())
    return work, FeedWrite(read, log, rebuild)


def files_in_force(files: Sequence[Receipt], committed: Collection[str], mode: str) -> Files:
    """Those of a feed's `files`, which are in order, that its table should be made of."""
    good = [
        each
        for each in files
        if each.state in GOOD or (each.state == State.DISCARDED and each.id in committed)
    ]
    if mode == "replace":
        last = next((each.batch_time for each in reversed(good) if each.rows), None)
        return tuple(each for each in good if each.batch_time == last)
    if mode == "upsert":
        return tuple(good)
    # Under format 1 a new warehouse was filled by sending files again, so one can be here twice.
    first_with: dict[tuple[str, str], Receipt] = {}
    for each in good:
        if (each.name, each.checksum) not in first_with:
            first_with |= dict.fromkeys(identities(each), each)
    return tuple(each for each in good if first_with[each.name, each.checksum] is each)


def identities(receipt: Receipt) -> list[tuple[str, str]]:
    """The names and checksums under which a feed's file is the same file, if it is sent again."""
    names = (receipt.name, as_sent(receipt.path.rpartition("/")[2]))
    return [(name, checksum) for name in names for checksum in receipt.checksums]


def _batches_to_validate(
    files: Sequence[Receipt], arrivals: Files, committed: Collection[str]
) -> list[list[Receipt]]:
    """The new files as a batch, and each earlier batch that was released or left unfinished."""
    undecided = [
        each
        for each in files
        if each.state in HELD_STATES | {State.WAITING}
        or (each.state == State.ACCEPTED and each.id not in committed)
    ]
    unfinished = {each.batch for each in undecided if each.state != State.HELD}
    batches = defaultdict(list)
    for each in undecided:
        if each.batch in unfinished and (each.batch or each.state != State.HELD):
            batches[each.batch].append(each)

    if new := [*batches.pop(None, []), *arrivals]:
        last = max((each.batch for each in files if each.batch), default=None)
        # A run may have been killed halfway through the receipts of these very files.
        is_cut_short = last in batches and not any(each.is_released for each in batches[last])
        arrived = max(each.arrived_at for each in new)
        after_last = max(arrived, last + timedelta(microseconds=1)) if last else arrived
        batch = last if is_cut_short else after_last
        batches[batch] += [each.changed(batch=batch) for each in new]
    return list(batches.values())


def in_feed_order(files: Sequence[Receipt], config: Config) -> Files:
    """Batch after batch, and within one by the dates in the names and then by arrival."""

    def place(receipt: Receipt) -> tuple[datetime, datetime, datetime, str]:
        named = snapshot_time(receipt.name, config.reading.name_pattern) or datetime.min
        return (receipt.batch_time, named, receipt.arrived_at, receipt.name)

    return tuple(sorted(files, key=place))


def _without_taken_away(view: SourceView, committed: Collection[str]) -> tuple[Work, list[Receipt]]:
    """Work that forgets the files which were taken away, and the other receipts.

    A committed file is not forgotten, since the warehouse points to its receipt.
    """
    gone = view.taken_away.difference(committed)
    work = Work(forget=[each for each in view.receipts if each.id in gone])
    return work, [each for each in view.receipts if each.id not in gone]


def _within(day: date | None, span: Span | None) -> bool:
    return bool(day and span and span[0] <= day <= span[1])

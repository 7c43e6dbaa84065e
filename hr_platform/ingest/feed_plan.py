"""The planner's rules for a feed: which files its table is made of, and in what order."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from hr_platform.config import Config
from hr_platform.ingest.work import FeedWrite, Files, SourceView, Work, without_taken_away
from hr_platform.lake.lake import as_sent
from hr_platform.lake.receipts import (
    GOOD,
    HELD_STATES,
    TAKEN_OUT,
    Receipt,
    State,
)
from hr_platform.readers.file_names import snapshot_time


def plan_feed(
    view: SourceView, committed: Collection[str], config: Config, name: str, is_backfill: bool
) -> tuple[Work, FeedWrite | None]:
    """A feed's table should be its good files, applied in order. Where it is not, it is rebuilt."""
    if view.is_receiving:
        return Work(), None
    work, receipts = without_taken_away(view, committed)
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

"""The planner's rules for a feed: what to validate, and whether to add files or rebuild."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import timedelta

from hr_platform.config import Config
from hr_platform.ingest.feeds.feed_order import files_in_force, in_feed_order
from hr_platform.ingest.work import (
    FeedWrite,
    Files,
    SourceView,
    WarehouseView,
    Work,
    without_taken_away,
)
from hr_platform.lake.receipts import (
    GOOD,
    HELD_STATES,
    TAKEN_OUT,
    Receipt,
    State,
)


def plan_feed(
    view: SourceView, warehouse: WarehouseView, config: Config, name: str, is_backfill: bool
) -> tuple[Work, FeedWrite | None]:
    """A feed's table should be its good files, applied in order. Where it is not, it is rebuilt."""
    if view.is_receiving:
        return Work(), None
    committed = warehouse.feed_files.get(name, frozenset())
    work, receipts = without_taken_away(view, committed)
    files = in_feed_order(receipts, config)
    batches = _batches_to_validate(files, view.arrivals, committed)
    work.validate = [in_feed_order(batch, config) for batch in batches]

    mode = config.feeds[name].mode
    wanted = files_in_force(files, committed, mode, config)
    behind = tuple(
        each
        for each in wanted
        if each.state == State.LOADED
        if each.id not in committed or warehouse.has_old_reading(each)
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
    applied = files_in_force((e for e in files if e.id in committed), committed, mode, config)
    rebuild = not (waiting.isdisjoint(committed) and _can_add(wanted, applied, committed, mode))
    read = tuple(each for each in wanted if rebuild or each.id not in committed)
    # Superseded files are logged too, since withdrawing one can change the others' order.
    # One that was applied under another mode or key is not, or a replace feed could not fall
    # back to it.
    applied_as = {each.contents.applied_as for each in wanted if each.contents} - {""}
    superseded = [
        each
        for each in files
        if each.state in GOOD
        and (rebuild or each.id not in committed)
        and each.contents
        and each.contents.applied_as in applied_as
    ]
    log = tuple({each.id: each for each in (*read, *incoming, *superseded)}.values())
    return work, FeedWrite(read, log, rebuild)


def _can_add(wanted: Files, applied: Files, committed: Collection[str], mode: str) -> bool:
    """Whether a table of the `applied` files becomes the `wanted` one by loading the new ones."""
    if mode == "replace":
        return wanted == applied or not any(each.id in committed for each in wanted)
    if mode == "upsert":
        return wanted[: len(applied)] == applied
    return {each.id for each in applied} <= {each.id for each in wanted}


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

"""Keeps what was decided when the lake is restored from a backup, or loses its receipts.

The warehouse has a copy of each receipt that matters. While the lake lacks any of that, nothing
is changed, and `recover` puts the copies back.
"""

from collections.abc import Collection, Iterator, Mapping

from hr_platform.errors import PlatformError, first_few
from hr_platform.ingest.work import LakeView, WarehouseView
from hr_platform.installation import Installation
from hr_platform.lake.dates import winners
from hr_platform.lake.lake import Area, as_sent
from hr_platform.lake.receipts import (
    EXPORTS,
    GOOD,
    NEXT_STATE,
    REOPENED,
    TAKEN_OUT,
    Receipt,
    State,
    checksum_of,
)
from hr_platform.lake.store import Entry, folder_of
from hr_platform.warehouse.records import (
    Heading,
    Record,
    kind_of,
    read_headings,
    read_records,
    write_records,
)

# The states of a file that is, or was, meant to be in the warehouse.
_SETTLED = GOOD | TAKEN_OUT | {State.DISCARDED}
_MOST_NAMED = 5
WAYS_ON = (
    "Restore the newer lake, or run `hr-platform recover` to take the receipts from the warehouse. "
    "To go back to this lake instead, delete the warehouse and run `hr-platform backfill`."
)


class OlderLakeError(PlatformError):
    """The warehouse knows of files or decisions that the lake does not."""

    def __init__(self, lacking: list[str]) -> None:
        super().__init__(
            "The lake is older than the warehouse, so nothing was changed. It has no record of "
            f"{first_few(lacking, _MOST_NAMED, '; ')}. {WAYS_ON}"
        )


def lake_lacks(lake: LakeView, warehouse: WarehouseView) -> list[str]:
    """What the warehouse knows and the lake does not, a phrase each."""
    lacking: dict[str, str] = {}
    for source, view in lake.items():
        receipts = {each.id: each for each in view.receipts}
        for copy in _newer_copies(warehouse.copies, source, receipts):
            what = "a decision about " if copy.id in receipts else ""
            lacking[copy.id] = what + copy.title
        if source == EXPORTS:
            loads = warehouse.loads.items()
            in_force = {key: f"the file of {day}" for day, ids in loads for key in ids}
        else:
            in_force = dict.fromkeys(warehouse.feed_files.get(source, ()), f"a file of {source}")
        for key, what in in_force.items():
            file = receipts.get(key)
            if file is None or not (file.state in _SETTLED or file.is_released):
                lacking.setdefault(key, what)

    exports = lake[EXPORTS].receipts
    decided = {each.snapshot_date for each in exports if each.corrections}
    for day, winner in winners(exports).items():
        # Before the warehouse kept copies, only this showed a withdrawal: it had moved on.
        loaded = warehouse.loads.get(day, frozenset())
        has_moved_on = winner.ids <= warehouse.ever_loaded and loaded != winner.ids
        is_explained = day in decided or not loaded.isdisjoint(lacking)
        if has_moved_on and not is_explained and not any(each.is_pending for each in winner.files):
            lacking.setdefault(winner.id, f"the withdrawal of {winner.name}")
    return list(dict.fromkeys(lacking.values()))


def copy_receipts(installation: Installation, committed: Collection[str]) -> None:
    """Bring the warehouse's copies up to date.

    A file that has changed nothing yet gets none, since it may still be taken away and forgotten.
    """

    def outdated() -> list[Record]:
        stored = {(each.kind, each.id): each for each in read_headings(installation.warehouse)}
        records = [
            Record.of(each)
            for area in installation.areas.values()
            for each in area.ledger.read().values()
            if each.state in _SETTLED
            if each.state != State.ACCEPTED or each.is_released or each.id in committed
        ]
        return [
            each
            for each in records
            if (copy := stored.get((each.kind, each.id))) != each.heading
            if not copy or copy.decisions <= each.decisions
        ]

    with installation.warehouse:
        write_records(installation.warehouse, outdated)


def recover_receipts(installation: Installation) -> list[Receipt]:
    """Put back the receipts that the lake has lost, or has an older version of."""
    recovered = []
    with installation.warehouse as warehouse:
        headings = read_headings(warehouse)
        for source, area in installation.areas.items():
            known, contents = area.ledger.read(), read_records(warehouse, kind_of(source))
            copies = [
                Receipt.model_validate_json(contents[each.id])
                for each in _newer_copies(headings, source, known)
            ]
            claimed = {each.path for each in (known | {one.id: one for one in copies}).values()}
            for copy in copies:
                receipt = _where_it_is(area, copy, known.get(copy.id), claimed)
                claimed.add(receipt.path)
                if old := known.get(copy.id):
                    area.delete_error_file(old)
                recovered.append(
                    area.ledger.replace(old, receipt) if old else area.ledger.add(receipt)
                )
    return recovered


def _where_it_is(area: Area, copy: Receipt, old: Receipt | None, claimed: set[str]) -> Receipt:
    """The copy, with the path that its file has now. One out of place is to be archived again."""
    finished = copy.changed(
        state=NEXT_STATE.get(copy.state, copy.state), moving_from=None, waiting_version=None
    )
    candidates = (
        entry
        for folder in (area.processed, area.held, area.unprocessed)
        for entry in area.store.files(folder)
        if entry.path == copy.path
        or (entry.path not in claimed and as_sent(entry.name) == copy.name)
        or (old and entry.path == old.path)
    )
    found = next((each for each in candidates if _has_its_bytes(area, each, copy)), None)
    is_in_place = found and found.path == copy.path and not copy.is_pending
    # Reopening a withdrawn or reread file also takes its old rows out of the silver layer.
    is_reread = old and old.contents != copy.contents
    if copy.state in TAKEN_OUT or (found and (is_reread or not is_in_place)):
        finished = finished.changed(state=REOPENED.get(finished.state, finished.state))
    if found:
        return finished.changed(path=found.path, waiting_version=found.version)
    return finished.changed(path="") if folder_of(copy.path) == area.unprocessed else finished


def _has_its_bytes(area: Area, entry: Entry, receipt: Receipt) -> bool:
    return checksum_of(area.store.read(entry.path)) in receipt.checksums


def _newer_copies(
    copies: Collection[Heading], source: str, receipts: Mapping[str, Receipt]
) -> Iterator[Heading]:
    for copy in (each for each in copies if each.kind == kind_of(source)):
        if copy.id not in receipts or copy.decisions > receipts[copy.id].corrections:
            yield copy

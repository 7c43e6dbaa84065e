"""Copies users' files into the lake, and gives each waiting file its first, unsaved receipt."""

import hashlib
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from pathlib import Path
from time import sleep

from hr_platform import progress
from hr_platform.config import Config, Reading
from hr_platform.lake.lake import Area, Lake, as_sent, receipt_id, reserved_paths
from hr_platform.lake.receipts import Receipt, checksum_of, digest_of
from hr_platform.lake.store import Entry, TakenError
from hr_platform.readers.file_names import snapshot_time

# An upload to Azure shows as an empty file until its first flush.
EMPTY_FILE_SECONDS = 600
# A file that keeps growing for longer is left for the next run.
_MOST_WAITS = 30


def upload(lake: Lake, area: Area, file: Path, given_time: datetime | None = None) -> str:
    """Copy a file into the area's unprocessed/, and return its path there."""
    # Archiving deletes the time that is noted for a path, so a receipt's path is not free.
    tried = reserved_paths(area.ledger.read().values()) if given_time else set()
    while True:
        path = area.free_path(area.unprocessed, file.name, tried)
        tried.add(path)
        forget_given_time(lake, path)
        # The date goes first, so that no loader ever sees the file without it.
        if given_time:
            with file.open("rb") as content:
                checksum = hashlib.file_digest(content, "sha256").hexdigest()
            give_time(lake, path, checksum, given_time)
        try:
            lake.store.write(path, file)
        except TakenError:
            continue
        return path


def wait_until_settled(lake: Lake, config: Config, uploaded: Collection[str]) -> list[str]:
    """Wait for files that others are putting in the lake, and return the IDs of the whole ones.

    A copy can pause halfway, and would then load as a smaller workforce.
    """
    patience = timedelta(seconds=config.sensor.settle_seconds)

    def waiting() -> set[Entry]:
        return {entry for area in lake.areas(config).values() for entry in area.waiting_files()}

    now = waiting()
    for _ in range(_MOST_WAITS):
        ages = (datetime.now(UTC) - each.modified for each in now if each.path not in uploaded)
        if (left := patience - min(ages, default=patience)) <= timedelta(0):
            break
        progress.notice("Waiting a moment, since a file in the lake may still be growing.")
        sleep(min(left, patience).total_seconds())
        before, now = now, waiting()
        if now == before:
            break
    else:
        now &= before
    young = datetime.now(UTC) - timedelta(seconds=EMPTY_FILE_SECONDS)
    is_local = lake.settings.lake == "local"
    return [
        receipt_id(each)
        for each in now
        if each.size or is_local or each.path in uploaded or each.modified < young
    ]


def arrivals(
    lake: Lake, area: Area, config: Config, waiting: list[Entry], known: Collection[Receipt]
) -> list[Receipt]:
    """A receipt for each of the `waiting` files that has none among `known`."""
    ids = {each.id for each in known}
    claimed = {(each.moving_from or each.path, each.waiting_version) for each in known}
    new = [
        entry
        for entry in waiting
        if receipt_id(entry) not in ids and (entry.path, entry.version) not in claimed
    ]
    given = given_times(lake, new) if new and not area.feed else {}

    def time_for(entry: Entry) -> datetime | None:
        named = time_of(as_sent(entry.name), entry.written, config.reading)
        return None if area.feed else given.get(entry.path, named)

    return [
        Receipt(
            id=receipt_id(entry),
            name=as_sent(entry.name),
            feed=area.feed,
            arrived_at=entry.modified,
            snapshot_time=time_for(entry),
            path=entry.path,
            waiting_version=entry.version,
        )
        for entry in new
    ]


def time_of(name: str, written: datetime | None, reading: Reading) -> datetime | None:
    """An export's snapshot time by its name or, where the rules allow it, when it was written."""
    named = snapshot_time(name, reading.name_pattern)
    if named is None and written and reading.undated == "arrival":
        return written.astimezone().replace(tzinfo=None)
    return named


def give_time(lake: Lake, path: str, checksum: str, given_time: datetime) -> None:
    """Note the snapshot time of a waiting file, which has no receipt yet to keep it on."""
    note = _note_path(lake, path, checksum)
    lake.store.write(note, given_time.isoformat().encode(), replace=True)


def given_times(lake: Lake, waiting: list[Entry]) -> dict[str, datetime]:
    """The snapshot times that were noted for waiting files, by path."""
    notes = {note.path for note in lake.store.files(lake.record_path("dates"))}
    times = {}
    for entry in waiting:
        if any(note.startswith(_note_path(lake, entry.path, "")) for note in notes):
            note = _note_path(lake, entry.path, checksum_of(lake.store.read(entry.path)))
            if note in notes:
                times[entry.path] = datetime.fromisoformat(lake.store.read(note).decode())
    return times


def forget_given_time(lake: Lake, path: str) -> None:
    """Delete the note once no file waits at `path`, so that the next one there does not get it."""
    for note in lake.store.files(lake.record_path("dates")):
        if note.path.startswith(_note_path(lake, path, "")) and not lake.store.stat(path):
            lake.store.delete(note.path)


def _note_path(lake: Lake, path: str, checksum: str) -> str:
    return lake.record_path(f"dates/{digest_of(path)}-{checksum[:16]}")

"""Copying a user's file into the lake, with the date that they give for it."""

import hashlib
from datetime import datetime
from pathlib import Path

from hr_platform.lake.lake import Lake
from hr_platform.lake.names import candidate_paths
from hr_platform.lake.receipts import checksum_of
from hr_platform.lake.store import Entry, TakenError


def upload(lake: Lake, file: Path, snapshot_time: datetime | None = None) -> str:
    """Returns its path in the lake."""
    paths = candidate_paths(lake.unprocessed, file.name)
    while True:
        path = next(each for each in paths if not lake.store.stat(each))
        forget_given_times(lake, path)
        # The date goes first, so that no loader ever sees the file without it.
        if snapshot_time:
            with file.open("rb") as content:
                checksum = hashlib.file_digest(content, "sha256").hexdigest()
            give_time(lake, path, checksum, snapshot_time)
        try:
            lake.store.write(path, file)
        except TakenError:
            continue
        return path


def give_time(lake: Lake, path: str, checksum: str, snapshot_time: datetime) -> None:
    note = _note_path(lake, path, checksum)
    lake.store.write(note, snapshot_time.isoformat().encode(), replace=True)


def given_times(lake: Lake, waiting: list[Entry]) -> dict[str, datetime]:
    """The dates that were given for waiting files, by path."""
    notes = {note.path for note in lake.store.files(f"{lake.receipts}/dates")}
    times = {}
    for entry in waiting:
        if any(note.startswith(_note_path(lake, entry.path, "")) for note in notes):
            note = _note_path(lake, entry.path, checksum_of(lake.store.read(entry.path)))
            if note in notes:
                times[entry.path] = datetime.fromisoformat(lake.store.read(note).decode())
    return times


def forget_given_times(lake: Lake, path: str) -> None:
    """Once no file waits at `path`: the next one there must not inherit a date."""
    for note in lake.store.files(f"{lake.receipts}/dates"):
        if note.path.startswith(_note_path(lake, path, "")) and not lake.store.stat(path):
            lake.store.delete(note.path)


def _note_path(lake: Lake, path: str, checksum: str) -> str:
    return f"{lake.receipts}/dates/{checksum_of(path.encode())[:16]}-{checksum[:16]}"

"""Puts a downloaded file in the lake, and remembers it there so that it is taken only once."""

import json
import re
from collections.abc import Collection
from dataclasses import asdict
from datetime import datetime

from hr_platform.config import Config
from hr_platform.ingest.sftp.connection import RefusedError, RemoteFile
from hr_platform.lake.lake import Lake, as_sent, reserved_paths
from hr_platform.lake.receipts import checksum_of, digest_of
from hr_platform.lake.store import MissingError, TakenError
from hr_platform.lake.uploads import give_time, given_times
from hr_platform.readers.file_names import snapshot_time

# One record for each version of a file that was taken, or refused for good.
RECORDS = "fetched"
# Separators, and what Windows allows in no name.
_UNSAFE = re.compile(r'[/\\:*?"<>|\x00-\x1f\x7f]')


def not_yet_fetched(lake: Lake, files: Collection[RemoteFile]) -> set[RemoteFile]:
    records = {each.path for each in lake.store.files(lake.record_path(RECORDS))}
    return {each for each in files if _record_path(lake, each) not in records}


def remember(lake: Lake, file: RemoteFile) -> None:
    lake.store.write(_record_path(lake, file), json.dumps(asdict(file)).encode(), replace=True)


def time_of(file: RemoteFile, config: Config) -> datetime:
    """The time in the file's name or else its modified time, in this machine's time zone."""
    if named := snapshot_time(file.name, config.reading.name_pattern):
        return named
    if not file.modified:
        raise RefusedError(
            f"{file.name} has no date in its name, and the server gives no modified time. "
            "Have the date put in the name."
        )
    return datetime.fromtimestamp(file.modified)


def place(lake: Lake, config: Config, name: str, time: datetime, content: bytes) -> str | None:
    """Write a file to unprocessed/ and return its path, or None if the lake has had it already.

    That happens if a fetch was killed before it could `remember`, or another machine was first.
    The path is chosen before looking, so the slower of two machines either sees the other's file
    or finds the path taken.
    """
    area, checksum = lake.exports, checksum_of(content)
    while True:
        # Archiving deletes the time that is noted for a path, so a receipt's path is not free.
        reserved = reserved_paths(area.ledger.read().values())
        path = area.free_path(area.unprocessed, _UNSAFE.sub("_", name), reserved)
        stored_name = as_sent(path.rpartition("/")[2])
        named = snapshot_time(stored_name, config.reading.name_pattern)
        try:
            if _is_waiting(lake, stored_name, named, time, checksum) or any(
                (each.name, each.snapshot_time) == (stored_name, time)
                and checksum in each.checksums
                for each in area.ledger.read().values()
            ):
                return None
        except MissingError:
            # A loader has moved a waiting file meanwhile, so it has a receipt by now.
            continue
        # The time goes first, so that no loader ever sees the file without it.
        if named != time:
            give_time(lake, path, checksum, time)
        try:
            lake.store.write(path, content)
        except TakenError:
            continue
        return path


def _is_waiting(
    lake: Lake, name: str, named: datetime | None, time: datetime, checksum: str
) -> bool:
    namesakes = [each for each in lake.exports.waiting_files() if as_sent(each.name) == name]
    given = given_times(lake, namesakes)
    return any(
        given.get(each.path, named) == time and checksum_of(lake.store.read(each.path)) == checksum
        for each in namesakes
    )


def _record_path(lake: Lake, file: RemoteFile) -> str:
    """The server is no part of it, so that a new host name does not bring every file again."""
    version = digest_of(f"{file.name}\n{file.size}\n{file.modified}")
    return lake.record_path(f"{RECORDS}/{version}")

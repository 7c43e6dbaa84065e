"""Reads a waiting file, perhaps ahead of its turn."""

import sys
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date

from hr_platform.exports.limits import UnreadableExport, check_size
from hr_platform.exports.options import ReadOptions
from hr_platform.exports.reader import Export, read_export
from hr_platform.lake.lake import Lake
from hr_platform.lake.receipts import Receipt, checksum_of
from hr_platform.lake.store import Entry, MissingError


@dataclass(frozen=True)
class Reading:
    # Empty for a file that is too large to read.
    checksum: str
    # None without a date, and the reason where nothing can be loaded.
    export: Export | str | None


class Reader:
    def __init__(self, lake: Lake) -> None:
        self._lake = lake
        self._ahead: dict[tuple[Entry, str, date | None], Future[Reading]] = {}

    def start(self, receipt: Receipt, options: ReadOptions) -> None:
        """Read on the cores that are idle while Dagster starts."""
        if entry := self._lake.locate(receipt):
            # Polars hands back to Python hundreds of times, and must not wait 5 ms for each turn.
            sys.setswitchinterval(0.0002)
            thread = ThreadPoolExecutor(1)
            day = receipt.snapshot_date
            reading = thread.submit(self._read, entry, options, day)
            self._ahead[entry, options.model_dump_json(), day] = reading
            thread.shutdown(wait=False)

    def read(self, receipt: Receipt, options: ReadOptions) -> Reading:
        entry = self._lake.locate(receipt)
        if entry is None:
            raise MissingError(f"{receipt.name} is no longer in the lake. Upload it again.")
        ahead = self._ahead.pop((entry, options.model_dump_json(), receipt.snapshot_date), None)
        return ahead.result() if ahead else self._read(entry, options, receipt.snapshot_date)

    def _read(self, entry: Entry, options: ReadOptions, day: date | None) -> Reading:
        checksum = ""
        try:
            check_size(entry.size)
            content = [self._lake.store.read(entry.path, entry.version)]
            checksum = checksum_of(content[0])
            # Handed over and not kept, so that the reader can free the bytes once it has the cells.
            return Reading(checksum, read_export(content.pop(), options, day) if day else None)
        except UnreadableExport as error:
            return Reading(checksum, str(error))

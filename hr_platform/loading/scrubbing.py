"""Takes erased people out of the lake's files: the one case in which those are rewritten."""

import io
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from hr_platform.erasure.exports import ExportFile, Role
from hr_platform.erasure.feeds import without_people
from hr_platform.erasure.people import Erased
from hr_platform.erasure.rows import blanked
from hr_platform.exports.limits import UnreadableExport, check_size
from hr_platform.exports.workbook import XLSX
from hr_platform.lake.lake import Lake
from hr_platform.lake.names import folder_of
from hr_platform.lake.receipts import Decision, Receipt, checksum_of
from hr_platform.lake.silver import RECEIPT_KEY, Silver, as_parquet
from hr_platform.lake.store import Entry
from hr_platform.lake.uploads import give_time, given_times
from hr_platform.loading.installation import Installation

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StoredFile:
    lake: Lake
    entry: Entry
    receipt: Receipt | None = None
    feed: str = ""
    is_error_file: bool = False

    def read(self) -> bytes:
        check_size(self.entry.size)
        return self.lake.store.read(self.entry.path, self.entry.version)


def open_export(installation: Installation, file: StoredFile, data: bytes) -> ExportFile:
    receipt, options = file.receipt, installation.read_options
    if receipt and receipt.rows is not None:
        timestamp_column = receipt.options.timestamp_column or options.timestamp_column
        options = receipt.options.model_copy(update={"timestamp_column": timestamp_column})
    role: Role = "accepted" if receipt and receipt.verdict == "accepted" else "undecided"
    day = (receipt and receipt.snapshot_date) or date.today()
    return ExportFile(data, options, day, "error file" if file.is_error_file else role)


def scrubbed(
    installation: Installation, file: StoredFile, erased: Sequence[Erased]
) -> bytes | None:
    """The file's new bytes, or None if it needs none. Raises UnreadableExport."""
    data = file.read()
    if not data.strip():
        return None
    try:
        if file.feed:
            feed = installation.config.feeds[file.feed]
            if file.is_error_file:
                feed = feed.model_copy(update={"separator": ","})
            new = without_people(data, file.entry.name, feed, erased)
        else:
            new = open_export(installation, file, data).blanked(erased)
    except UnreadableExport:
        # It shows reasons alone, and no row.
        if file.is_error_file and data.partition(b"\r\n")[0].endswith(b"line,column,reason"):
            return None
        raise
    return None if new is data else new


def rewrite(file: StoredFile, new: bytes, erased: Sequence[Erased]) -> Receipt | None:
    """The receipt learns the new checksum first, so that a kill leaves a file that it knows."""
    lake, entry, receipt = file.lake, file.entry, file.receipt
    checksum = checksum_of(new)
    if receipt:
        last = max(erased, key=lambda each: each.at)
        why = "rewritten without the details of erased people"
        decision = Decision(action="erase", by=last.by, at=last.at, reason=why)
        noted = receipt.changed(
            rewritten=(*receipt.rewritten, checksum),
            decisions=tuple(dict.fromkeys((*receipt.decisions, decision))),
        )
        receipt = lake.ledger.replace(receipt, noted)
    is_waiting = folder_of(entry.path) == lake.unprocessed
    if is_waiting and not file.feed:
        # To intake it will be a new file, which must keep the date that it was given.
        given = receipt.snapshot_time if receipt else given_times(lake, [entry]).get(entry.path)
        if given:
            give_time(lake, entry.path, checksum, given)
    # Renamed first: after a kill in between, the file still needs rewriting and so gets it.
    if new.startswith(XLSX) and entry.name.lower().endswith(".xls") and not is_waiting:
        name = f"{entry.name[:-4]}.xlsx"
        if receipt:
            receipt = lake.rename(receipt, name)
            path = receipt.path
        else:
            path = lake.free_path(folder_of(entry.path), name)
            lake.store.move(entry.path, path, version=entry.version)
        lake.store.write(path, new, replace=True)
    else:
        lake.store.write(entry.path, new, version=entry.version)
    return receipt


def scrub_silver(lake: Lake, entry: Entry, erased: Sequence[Erased], *, write: bool = True) -> bool:
    """Whether the Parquet file held anything of them."""
    parquet = lake.store.read(entry.path, entry.version)
    rows = pl.read_parquet(io.BytesIO(parquet))
    new = blanked(rows.lazy(), erased).collect()
    if new.equals(rows):
        return False
    if write:
        content = as_parquet(new, pl.read_parquet_metadata(parquet)[RECEIPT_KEY])
        lake.store.write(entry.path, content, version=entry.version)
    return True


def scrub_with_companions(
    installation: Installation, lake: Lake, receipt: Receipt, erased: Sequence[Erased]
) -> Receipt:
    """A receipt's file, its error file and its date's silver file."""
    # Another machine may have erased somebody since this one parsed the file.
    if silver := lake.store.stat(Silver(lake).path(receipt.snapshot_date)):
        scrub_silver(lake, silver, erased)
    files = [
        StoredFile(lake, entry, owner, receipt.feed, is_error_file=owner is None)
        for entry, owner in (
            (lake.store.stat(lake.error_file_of(receipt)), None),
            (lake.locate(receipt), receipt),
        )
        if entry
    ]
    for file in files:
        try:
            if new := scrubbed(installation, file, erased):
                receipt = rewrite(file, new, erased) or receipt
        except UnreadableExport as error:
            log.warning("%s could not be searched for erased people: %s", file.entry.path, error)
            if file.receipt:
                receipt = lake.ledger.replace(receipt, receipt.changed(unsearched=True))
    return receipt

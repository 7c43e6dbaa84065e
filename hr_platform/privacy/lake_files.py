"""Takes erased people out of the lake's files, now and whenever a later file is archived.

This is the one case in which the lake's files are rewritten.
"""

import io
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from hr_platform.adp.headers import ReadOptions
from hr_platform.installation import Installation
from hr_platform.lake.lake import ERROR_FILE_SUFFIX, Area, is_clutter, reserved_paths
from hr_platform.lake.receipts import GOOD, UNSEARCHED, Decision, Receipt, checksum_of
from hr_platform.lake.silver import RECEIPT_KEY, Silver, as_parquet
from hr_platform.lake.store import Entry, folder_of
from hr_platform.lake.uploads import give_time, given_times
from hr_platform.privacy.export_files import ExportFile, Role
from hr_platform.privacy.feed_files import without_people
from hr_platform.privacy.people import Erased, blanked, erased_people, is_rehired
from hr_platform.privacy.warehouse_rows import rows_of
from hr_platform.readers.limits import EmptyFile, UnreadableFile, check_size
from hr_platform.readers.signatures import ZIP

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StoredFile:
    """A file in one of the lake's areas, with its receipt if it has one."""

    area: Area
    entry: Entry
    receipt: Receipt | None = None
    is_error_file: bool = False

    def read(self) -> bytes:
        check_size(self.entry.size)
        return self.area.store.read(self.entry.path, self.entry.version)


def stored_files(installation: Installation) -> Iterator[StoredFile]:
    """Every export, every file of a feed that has a `person_column`, and their error files."""
    for name, area in installation.areas.items():
        if name and not installation.config.feeds[name].person_column:
            continue
        receipts = area.ledger.read().values()
        owners = {entry.path: each for each in receipts if (entry := area.locate(each))}
        # In the order in which files move, so that none slips past behind the search.
        for folder in (area.unprocessed, area.parsed, area.held, area.processed):
            for entry in area.store.files(folder):
                if is_clutter(entry.name) or (folder == area.parsed and ".parquet" in entry.name):
                    continue
                receipt = owners.get(entry.path)
                is_error_file = folder == area.parsed or (
                    folder == area.held and not receipt and entry.name.endswith(ERROR_FILE_SUFFIX)
                )
                yield StoredFile(area, entry, receipt, is_error_file)


def erased_in(installation: Installation, area: Area) -> list[Erased]:
    """The people to leave out of an area's files.

    An export shows a rehire itself. A feed's rows do not, so there the snapshots decide.
    """
    people = erased_people(installation.lake)
    if not area.feed:
        return people
    if not installation.config.feeds[area.feed].person_column:
        return []
    with installation.warehouse as warehouse:
        return [one for one in people if not is_rehired(rows_of(warehouse, one.associate_id), one)]


def reapply_erasures(
    installation: Installation, area: Area, receipt: Receipt, erased: Sequence[Erased]
) -> Receipt:
    """Blank the erased in a file that is being archived, its error file and its silver file."""
    if not erased or not receipt.path:
        return receipt
    # Another machine may have erased somebody since this one parsed the file.
    if silver := area.store.stat(Silver(installation.lake).path(receipt.snapshot_date)):
        scrub_silver(installation, silver, erased)
    files = []
    if errors := area.store.stat(area.error_file_of(receipt)):
        files.append(StoredFile(area, errors, is_error_file=True))
    if entry := area.locate(receipt):
        files.append(StoredFile(area, entry, receipt))
    for file in files:
        try:
            if new := scrubbed(installation, file, erased):
                receipt = rewrite(installation, file, new, erased) or receipt
        except UnreadableFile as error:
            log.warning("%s could not be searched for erased people: %s", file.entry.path, error)
            if file.receipt:
                receipt = area.ledger.replace(receipt, receipt.changed(warning=UNSEARCHED))
    return receipt


def open_export(installation: Installation, file: StoredFile, data: bytes) -> ExportFile:
    """Open an export with the options that it was read with, or else with today's."""
    receipt, options = file.receipt, ReadOptions.of(installation.config)
    if receipt and receipt.contents:
        own = receipt.contents.options
        timestamp_column = own.timestamp_column or options.timestamp_column
        options = own.model_copy(update={"timestamp_column": timestamp_column})
    role: Role = "accepted" if receipt and receipt.state in GOOD else "undecided"
    day = (receipt and receipt.snapshot_date) or date.today()
    return ExportFile(
        installation.schema, data, options, day, "error file" if file.is_error_file else role
    )


def scrubbed(
    installation: Installation, file: StoredFile, erased: Sequence[Erased]
) -> bytes | None:
    """The bytes of a file without the erased, or None if it has none. Raises UnreadableFile."""
    data = file.read()
    try:
        if file.area.feed:
            feed = installation.config.feeds[file.area.feed]
            if file.is_error_file:
                feed = feed.model_copy(update={"separator": ","})
            elif file.receipt and file.receipt.contents:
                feed = feed.model_copy(update={"sheet": file.receipt.contents.options.sheet})
            # The archive's pattern may have changed the end of the name, which tells JSON.
            new = without_people(data, (file.receipt or file.entry).name, feed, erased)
        else:
            new = open_export(installation, file, data).blanked(erased)
    except EmptyFile:
        return None
    except UnreadableFile:
        # It shows reasons alone, and no row.
        if file.is_error_file and data.partition(b"\r\n")[0].endswith(b"line,column,reason"):
            return None
        raise
    return None if new is data else new


def rewrite(
    installation: Installation, file: StoredFile, new: bytes, erased: Sequence[Erased]
) -> Receipt | None:
    """Replace a file's bytes. Its receipt is told first, so that a kill leaves a file it knows."""
    area, entry, receipt = file.area, file.entry, file.receipt
    checksum = checksum_of(new)
    if receipt:
        last = max(erased, key=lambda each: each.at)
        why = "rewritten without the details of erased people"
        decision = Decision(action="erase", by=last.by, at=last.at, reason=why)
        noted = receipt.changed(
            path=entry.path,
            moving_from=None,
            rewritten=(*receipt.rewritten, checksum),
            decisions=tuple(dict.fromkeys((*receipt.decisions, decision))),
        )
        receipt = area.ledger.replace(receipt, noted)
    is_waiting = folder_of(entry.path) == area.unprocessed
    # A date that was given for a waiting file is noted under its checksum.
    if is_waiting and (given := given_times(installation.lake, [entry]).get(entry.path)):
        give_time(installation.lake, entry.path, checksum, given)
    if is_waiting or not (new.startswith(ZIP) and entry.name.lower().endswith(".xls")):
        area.store.write(entry.path, new, version=entry.version)
        return receipt
    # Renamed first: after a kill in between, the file still needs rewriting and so gets it.
    folder, name = folder_of(entry.path), f"{entry.name[:-4]}.xlsx"
    reserved = reserved_paths(area.ledger.read().values())
    if receipt:
        moved = area.move(receipt, folder, name, reserved)
        receipt = area.ledger.replace(moved, moved.changed(moving_from=None))
        path = receipt.path
    else:
        path = area.free_path(folder, name, reserved)
        area.store.move(entry.path, path, version=entry.version)
    area.store.write(path, new, replace=True)
    return receipt


def scrub_silver(
    installation: Installation, entry: Entry, erased: Sequence[Erased], *, write: bool = True
) -> bool:
    """Blank the erased in a Parquet file of a snapshot, and say whether it held any of them."""
    store = installation.lake.store
    parquet = store.read(entry.path, entry.version)
    rows = pl.read_parquet(io.BytesIO(parquet))
    new = blanked(installation.schema.snapshot, rows.lazy(), erased).collect()
    if new.equals(rows):
        return False
    if write:
        content = as_parquet(new, pl.read_parquet_metadata(parquet)[RECEIPT_KEY])
        store.write(entry.path, content, version=entry.version)
    return True

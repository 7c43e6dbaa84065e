"""Takes erased people out of one of the lake's files, now and whenever a later one is archived.

This is the one case in which the lake's files are rewritten.
"""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

import polars as pl

from hr_platform.adp.headers import ReadOptions
from hr_platform.config import Feed
from hr_platform.installation import Installation
from hr_platform.lake.lake import Area, as_sent, reserved_paths
from hr_platform.lake.receipts import GOOD, UNSEARCHED, Decision, Receipt, checksum_of
from hr_platform.lake.silver import RECEIPT_KEY, Silver, as_parquet
from hr_platform.lake.store import folder_of
from hr_platform.lake.uploads import give_time, given_times, time_of
from hr_platform.privacy.erased import Erased
from hr_platform.privacy.export_files import ExportFile, Role
from hr_platform.privacy.feed_files import without_people
from hr_platform.privacy.inventory import Places, StoredFile, known_places
from hr_platform.privacy.people import erased_people, find_targets, snapshot_without
from hr_platform.privacy.returns import not_returning
from hr_platform.readers.limits import EmptyFile, UnreadableFile, check_size
from hr_platform.readers.signatures import ZIP
from hr_platform.readers.structured import read_parquet

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scrubbed:
    """A file without the erased people. `content` is the same object if nothing changed."""

    content: bytes
    # Those who must not be in it, and the identity columns of everybody whom it lists.
    people: Sequence[Erased] = ()
    rows: pl.DataFrame | None = None


def erased_in(installation: Installation, area: Area) -> list[Erased]:
    """The people to leave out of an area's new files."""
    people = erased_people(installation.lake)
    if not (people and area.feed):
        return people
    has_people = area.feed.lower() in known_places(installation).feeds
    return [each for each in people if has_people and not each.back]


def reapply_erasures(
    installation: Installation, area: Area, receipt: Receipt, erased: Sequence[Erased]
) -> Receipt:
    """Blank the erased in a file that is being archived, its error file and its silver file."""
    if not erased or not receipt.path:
        return receipt
    places, files = known_places(installation), []
    # Another machine may have erased somebody since this one parsed the file.
    silver = Silver(installation.lake)
    for path in (silver.path(receipt.snapshot_date), silver.restricted_path(receipt)):
        if parquet := area.store.stat(path):
            files.append(StoredFile(area, parquet, is_silver=True))
    if errors := area.store.stat(area.error_file_of(receipt)):
        files.append(StoredFile(area, errors, described_by=receipt, is_error_file=True))
    if entry := area.locate(receipt):
        files.append(StoredFile(area, entry, receipt, receipt))
    for file in files:
        try:
            data = read(file)
            new = scrubbed(installation, places, file, data, erased).content
            if new is not data:
                receipt = rewrite(installation, file, data, new, erased)[1] or receipt
        except UnreadableFile as error:
            log.warning("File %s could not be searched for erased people: %s", receipt.id, error)
            if file.receipt:
                receipt = area.ledger.replace(receipt, receipt.changed(warning=UNSEARCHED))
    return receipt


def read(file: StoredFile) -> bytes:
    check_size(file.entry.size)
    return file.area.store.read(file.entry.path, file.entry.version)


def open_export(installation: Installation, file: StoredFile, data: bytes) -> ExportFile:
    """Open an export with the options that it was read with, or else with today's."""
    receipt, options = file.described_by, ReadOptions.of(installation.config)
    if receipt and receipt.contents:
        own = receipt.contents.options
        timestamp_column = own.timestamp_column or options.timestamp_column
        options = own.model_copy(update={"timestamp_column": timestamp_column})
    is_accepted = receipt and receipt.state in GOOD and checksum_of(data) in receipt.checksums
    role: Role = "accepted" if is_accepted else "undecided"
    day = (receipt and receipt.snapshot_date) or date.today()
    return ExportFile(
        installation.schema, data, options, day, "error file" if file.is_error_file else role
    )


def open_silver(installation: Installation, data: bytes) -> pl.DataFrame:
    rows = read_parquet(data)
    if not {"SnapshotDate", *installation.schema.snapshot.column_names} <= {*rows.columns}:
        raise UnreadableFile("it lacks a snapshot's columns")
    return rows


def erasures_for(
    installation: Installation, file: StoredFile, erased: Sequence[Erased]
) -> list[Erased]:
    """The erasures that apply to a file, as far as can be told without its rows.

    For someone who is employed again, a dated export is judged later, by its date. Any other file
    is cleared only if it came before their erasure.
    """
    if not file.area.feed and file.day(installation.config):
        return list(erased)
    came = file.described_by.arrived_at if file.described_by else file.entry.modified
    return [
        each.model_copy(update={"back": None}) for each in erased if not each.back or came < each.at
    ]


def scrubbed(
    installation: Installation,
    places: Places,
    file: StoredFile,
    data: bytes,
    erased: Sequence[Erased],
) -> Scrubbed:
    """Take the erased out of a file's bytes. Raises UnreadableFile."""
    if file.is_silver:
        return _scrubbed_silver(installation, data, erased)
    people = erasures_for(installation, file, erased)
    try:
        if file.area.feed:
            feeds = places.feeds.get(file.area.feed.lower(), ())
            return Scrubbed(_scrubbed_feed(feeds, file, data, people), people)
        export, day = open_export(installation, file, data), file.day(installation.config)
        rows = export.rows.lazy()
        people = not_returning(installation.lake, people, file.described_by, rows)
        return Scrubbed(export.blanked(people, day), export.still_erased(people, day), export.rows)
    except EmptyFile:
        return Scrubbed(data)
    except UnreadableFile:
        # It shows reasons alone, and no row.
        if file.is_error_file and data.partition(b"\r\n")[0].endswith(b"line,column,reason"):
            return Scrubbed(data)
        raise


def _scrubbed_feed(
    feeds: Sequence[Feed], file: StoredFile, data: bytes, people: Sequence[Erased]
) -> bytes:
    """Clear a file by the newest of its feed's declarations that fits it."""

    def cleared(feed: Feed) -> bytes:
        receipt = file.described_by
        if file.is_error_file:
            feed = feed.model_copy(update={"separator": ","})
        elif receipt and receipt.contents:
            feed = feed.model_copy(update={"sheet": receipt.contents.options.sheet})
        # The archive's pattern may have changed the end of the name, which tells JSON.
        name = (file.entry if file.is_error_file else receipt or file.entry).name
        return without_people(data, name, feed, people)

    if not (people and feeds):
        return data
    for feed in feeds[:-1]:
        with suppress(UnreadableFile):
            return cleared(feed)
    return cleared(feeds[-1])


def _scrubbed_silver(installation: Installation, data: bytes, erased: Sequence[Erased]) -> Scrubbed:
    rows = open_silver(installation, data)
    day = rows["SnapshotDate"][0] if rows.height else None
    targets = find_targets(rows.lazy(), erased, day)
    new = snapshot_without(installation.schema, rows.lazy(), targets).collect()
    if not new.equals(rows):
        data = as_parquet(new, pl.read_parquet_metadata(data).get(RECEIPT_KEY, ""))
    return Scrubbed(data, targets.people, new)


def rewrite(
    installation: Installation, file: StoredFile, old: bytes, new: bytes, erased: Sequence[Erased]
) -> tuple[str, Receipt | None]:
    """Replace a file's bytes, and return its path and its receipt.

    The receipt gets the new checksum first, so that it matches the file after a kill. If somebody
    has edited the file, it does not: that file must never pass for the one that was accepted.
    """
    area, entry, receipt = file.area, file.entry, file.receipt
    checksum = checksum_of(new)
    if receipt and checksum_of(old) in receipt.checksums:
        last = max(erased, key=lambda each: each.at)
        why = "rewritten without the details of erased people"
        decision = Decision(action="erase", by=last.by, at=last.at, reason=why)
        noted = receipt.with_rewrites(checksum).changed(
            path=entry.path,
            moving_from=None,
            decisions=tuple(dict.fromkeys((*receipt.decisions, decision))),
        )
        receipt = area.ledger.replace(receipt, noted)
    is_waiting = folder_of(entry.path) == area.unprocessed
    if is_waiting and not area.feed:
        # Its snapshot time may depend on its checksum or modified time, and both now change.
        own = time_of(as_sent(entry.name), entry.written, installation.config.reading)
        if time := given_times(installation.lake, [entry]).get(entry.path, own):
            give_time(installation.lake, entry.path, checksum, time)
    if is_waiting or not (new.startswith(ZIP) and entry.name.lower().endswith(".xls")):
        area.store.write(entry.path, new, version=entry.version)
        if is_waiting and receipt and (written := area.store.stat(entry.path)):
            receipt = area.ledger.replace(receipt, receipt.changed(waiting_version=written.version))
        return entry.path, receipt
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
    return path, receipt

"""What is stored, whatever today's settings say: feeds, schemas, and every file of the lake."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

from pydantic import BaseModel, ValidationError

from hr_platform.config import Config, Feed, parse_config
from hr_platform.errors import UsageError
from hr_platform.installation import KEPT_RULES, Installation
from hr_platform.lake.lake import ERROR_FILE_SUFFIX, Area, is_scratch
from hr_platform.lake.receipts import EXPORTS, Receipt
from hr_platform.lake.store import Entry, LakeError, MissingError, folder_of
from hr_platform.lake.uploads import arrivals
from hr_platform.readers.file_names import snapshot_time
from hr_platform.warehouse.records import Record, read_headings, read_records, write_records

PLACES = "places-with-people"


class Places(BaseModel, frozen=True):
    """Each feed and schema that ever had people's rows, even if it is no longer configured."""

    # By each feed's name in lower case: its declarations with a person column, newest first.
    feeds: dict[str, tuple[Feed, ...]] = {}
    # HR_WAREHOUSE and HR_SCHEMA.
    schemas: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, config: Config) -> "Places":
        feeds = config.feeds.items()
        return cls(feeds={name.lower(): (feed,) for name, feed in feeds if feed.person_column})

    def merged_with(self, older: "Places") -> "Places":
        """These places and the `older` ones, with these declarations first."""
        feeds = {}
        for name in sorted({*self.feeds, *older.feeds}):
            distinct: dict[object, Feed] = {}
            for feed in (*self.feeds.get(name, ()), *older.feeds.get(name, ())):
                distinct.setdefault((feed.folder, feed.person_column), feed)
            feeds[name] = tuple(distinct.values())
        return Places(feeds=feeds, schemas=tuple(sorted({*self.schemas, *older.schemas})))


def known_places(installation: Installation) -> Places:
    """Today's places, and those that the lake has noted."""
    settings, noted = installation.settings, _noted(installation)
    here = Places(schemas=((settings.warehouse, settings.schema_name),))
    if not noted.schemas:
        lake = installation.lake
        with suppress(MissingError, UsageError):
            noted = Places.of(parse_config(lake.store.read(lake.record_path(KEPT_RULES)), ""))
    return (
        Places.of(installation.config)
        .merged_with(here)
        .merged_with(noted)
        .merged_with(_in_receipts(installation))
    )


def _in_receipts(installation: Installation) -> Places:
    """The person columns in the feeds' receipts, which are all that `recover` restores."""
    feeds = {}
    for name, feed in installation.config.feeds.items():
        with suppress(LakeError):
            receipts = installation.areas[name].ledger.read().values()
            columns = {each.contents.person_column or "" for each in receipts if each.contents}
            if named := sorted(columns - {""}):
                feeds[name.lower()] = tuple(
                    feed.model_copy(update={"person_column": each}) for each in named
                )
    return Places(feeds=feeds)


def note_places(installation: Installation, places: Places) -> None:
    content = places.model_dump_json(indent=2, exclude_defaults=True).encode()
    installation.lake.update_record(PLACES, content)


def _noted(installation: Installation) -> Places:
    lake = installation.lake
    with suppress(MissingError, ValidationError):
        return Places.model_validate_json(lake.store.read(lake.record_path(PLACES)))
    return Places()


@dataclass(frozen=True)
class StoredFile:
    """A file in the lake, and what is known of it."""

    area: Area
    entry: Entry
    # The lake's receipt for this very file.
    receipt: Receipt | None = None
    # The receipt to read it by: its own, the warehouse's copy, or one with the same checksum.
    described_by: Receipt | None = None
    is_error_file: bool = False
    # Whether it lies where no load looks, so that it may be anything.
    is_stray: bool = False
    is_silver: bool = False

    @property
    def is_new(self) -> bool:
        """Whether it waits where the next intake will take it."""
        is_waiting = folder_of(self.entry.path) == self.area.unprocessed and not self.is_stray
        return is_waiting and not (self.receipt or is_scratch(self.entry.name))

    def day(self, config: Config) -> date | None:
        if self.described_by:
            return self.described_by.snapshot_date
        time = snapshot_time(self.entry.name, config.reading.name_pattern)
        return time and time.date()


class Inventory:
    """The lake's files, with their receipts from the lake and from the warehouse."""

    def __init__(self, installation: Installation, places: Places) -> None:
        self._installation = installation
        self._store, settings = installation.lake.store, installation.settings
        self._silver_folders = (settings.silver_folder, installation.lake.restricted_silver)
        self.unreadable: list[str] = []
        self._copies = self._read_copies()
        self._declared = {name.lower(): area for name, area in installation.areas.items()}
        self._areas = [
            *self._declared.values(),
            *(
                Area(self._store, settings, name, feed.folder)
                for name, feeds in places.feeds.items()
                for feed in feeds
            ),
        ]
        ledgers = f"{settings.receipts_folder}/feeds"
        names = {e.path[len(ledgers) :].split("/")[1] for e in self._store.walk(ledgers)}
        names |= {each.feed.lower() for each in self._areas}
        names |= {each.feed.lower() for each in self._copies.values()}
        self._receipts: dict[str, Receipt] = {}
        for name in sorted(names):
            try:
                self._receipts |= self._area_of(name).ledger.read()
            except LakeError as error:
                self.unreadable.append(str(error))

    @property
    def receipt_ids(self) -> set[str]:
        """The receipts' IDs, less those of the old script's files, which are not unique to us."""
        return {key for key, each in (self._copies | self._receipts).items() if not each.is_legacy}

    @property
    def is_lake_older(self) -> bool:
        return any(map(self._is_newer, self._copies.values()))

    def files(self) -> Iterator[StoredFile]:
        """Every file. Folders come in the order that a load moves files, so none is missed."""
        settings = self._installation.settings
        receipts = self._receipts.values()
        at_path = {
            path: each
            for each in (*self._copies.values(), *receipts)
            for path in filter(None, (each.path, each.moving_from))
        }
        with_errors = {self._area_of(e.feed).error_file_of(e): e for e in at_path.values()}
        roots = [settings.unprocessed_folder, settings.staging_folder, settings.held_folder]
        roots += [settings.processed_folder, *self._silver_folders]
        # One of these folders may lie inside another.
        for entry in {e.path: e for root in roots for e in self._store.walk(root)}.values():
            if entry.path.startswith(f"{settings.receipts_folder}/"):
                continue
            file = self._in_its_area(entry)
            described = at_path.get(entry.path)
            if described and file.area.feed.lower() != described.feed.lower():
                file = replace(file, area=self._area_of(described.feed))
            if folder_of(entry.path) == file.area.parsed and not file.is_silver:
                owner = self._receipts.get(entry.name.partition(".")[0])
                yield replace(file, described_by=owner, is_error_file=True)
            elif not described and entry.name.endswith(ERROR_FILE_SUFFIX):
                yield replace(file, described_by=with_errors.get(entry.path), is_error_file=True)
            elif described and self._is_its_file(file, described):
                yield replace(
                    file, receipt=self._receipts.get(described.id), described_by=described
                )
            else:
                yield file

    def matched_by_checksum(self, file: StoredFile, checksum: str) -> StoredFile:
        """The file with a receipt found by its checksum, as for one that was moved by hand."""
        if file.described_by or file.is_silver:
            return file
        same_bytes = self._with_checksum(checksum)
        if file.is_new:
            lake, config = self._installation.lake, self._installation.config
            (arrival,) = arrivals(lake, file.area, config, [file.entry], [])
            named = (
                each
                for each in same_bytes
                if (each.name, each.feed) == (arrival.name, arrival.feed)
            )
            return replace(file, described_by=next(named, arrival.changed(checksum=checksum)))
        if not same_bytes:
            return file
        return replace(file, area=self._area_of(same_bytes[0].feed), described_by=same_bytes[0])

    def update_restored_receipt(self, file: StoredFile, checksum: str) -> StoredFile:
        """Add to a restored receipt the rewrites that only the warehouse's copy of it has."""
        old = file.receipt
        copy = self._copies.get(old.id) if old else None
        if not (old and copy and checksum in copy.checksums - old.checksums):
            return file
        erasures = (each for each in copy.decisions if each.action == "erase")
        new = old.with_rewrites(*copy.rewritten).changed(
            path=file.entry.path,
            decisions=tuple(dict.fromkeys((*old.decisions, *erasures))),
        )
        return replace(file, receipt=file.area.ledger.replace(old, new))

    def note_rewrite(self, file: StoredFile, old: str, new: str) -> None:
        """Add a rewritten file's `new` checksum to other receipts that have its `old` one.

        Those are the warehouse's copies, for `recover`, and the receipt of a file that was moved.
        """
        warehouse = self._installation.warehouse
        same_bytes = [each for each in self._copies.values() if old in each.checksums]
        if copies := {
            each.id: each.with_rewrites(new) for each in same_bytes if self._is_newer(each)
        }:
            self._copies |= copies
            write_records(warehouse, lambda: list(map(Record.of, copies.values())))
        for receipt in () if file.receipt else self._with_checksum(old):
            area = self._area_of(receipt.feed)
            if (lost := area.ledger.get(receipt.id)) and lost.path and not area.locate(lost):
                area.ledger.replace(lost, lost.with_rewrites(new))

    def _with_checksum(self, checksum: str) -> list[Receipt]:
        known = (self._copies | self._receipts).values()
        return sorted((each for each in known if checksum in each.checksums), key=lambda e: e.rank)

    def _is_newer(self, copy: Receipt) -> bool:
        ours = self._receipts.get(copy.id)
        return ours is None or copy.corrections > ours.corrections

    def _is_its_file(self, file: StoredFile, receipt: Receipt) -> bool:
        """Whether a file at a receipt's path is the receipt's. Others can write to unprocessed/."""
        if folder_of(file.entry.path) == file.area.unprocessed:
            return file.entry.version == receipt.waiting_version
        ours = self._receipts.get(receipt.id)
        found = ours and file.area.locate(ours)
        return not found or found.path == file.entry.path

    def _in_its_area(self, entry: Entry) -> StoredFile:
        """An entry as a file of the area whose folder is nearest above it."""
        exports = self._declared[EXPORTS]
        above = [
            (folder, area)
            for area in self._areas
            for folder in (area.unprocessed, area.held, area.processed, area.parsed)
            if entry.path.startswith(f"{folder}/")
        ]
        folder, area = max(above, key=lambda each: len(each[0]), default=("", exports))
        is_ours = any(
            entry.path.startswith(f"{e}/") for e in (*self._silver_folders, exports.parsed)
        )
        is_looked_at = folder == folder_of(entry.path) and area in self._declared.values()
        is_silver = is_ours and entry.name.endswith(".parquet")
        return StoredFile(area, entry, is_stray=not is_looked_at, is_silver=is_silver)

    def _area_of(self, feed: str) -> Area:
        known = (each for each in self._areas if each.feed.lower() == feed.lower())
        return next(known, None) or Area(self._store, self._installation.settings, feed, feed)

    def _read_copies(self) -> dict[str, Receipt]:
        warehouse = self._installation.warehouse
        kinds = {each.kind for each in read_headings(warehouse)}
        return {
            key: Receipt.model_validate_json(content)
            for kind in kinds
            if kind.partition(" ")[0] in ("export", "feed")
            for key, content in read_records(warehouse, kind).items()
        }

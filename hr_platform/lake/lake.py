"""The lake's folders, and the files in them that receipts point to."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import count
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from hr_platform.config import Config
from hr_platform.lake.ledger import Ledger
from hr_platform.lake.local import LocalStore
from hr_platform.lake.receipts import EXPORTS, TAKEN_OUT, Receipt, State, checksum_of, digest_of
from hr_platform.lake.store import (
    AS_TEXT,
    ChangedError,
    Entry,
    LakeError,
    MissingError,
    Store,
    TakenError,
    folder_of,
)
from hr_platform.readers.file_names import snapshot_time
from hr_platform.settings import Settings

if TYPE_CHECKING:
    from hr_platform.lake.azure_settings import AzureLakeSettings

ERROR_FILE_SUFFIX = ".errors.csv"
# File systems allow 255 bytes, and our suffixes need some of them.
LONGEST_STEM_BYTES, LONGEST_SUFFIX_BYTES = 210, 20
_LONGEST_NAME_BYTES = 255 - len(ERROR_FILE_SUFFIX)


class LostFileError(LakeError):
    """The lake no longer has the bytes that were accepted."""


class Lake:
    """A store, with an area for each source and the folders that all sources share."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.settings = settings
        self.silver = f"{settings.silver_folder}/employee_snapshot"
        self.restricted_silver = settings.restricted_twin(settings.silver_folder)
        self.report = f"{settings.reports_folder}/workforce.html"
        self.exports = Area(store, settings)
        self._feed_areas: dict[tuple[str, str], Area] = {}

    def areas(self, config: Config) -> dict[str, "Area"]:
        """The area of each source: the exports' first, and then each feed's."""
        areas = {EXPORTS: self.exports}
        for name, feed in config.feeds.items():
            fresh = Area(self.store, self.settings, name, feed.folder)
            areas[name] = self._feed_areas.setdefault((name, feed.folder), fresh)
        return areas

    def remove_leftovers(self, config: Config, before: datetime) -> None:
        """Delete what killed runs left before that time, since it holds personal details."""
        self.store.remove_unfinished(self.silver, before)
        self.store.remove_unfinished(self.restricted_silver, before)
        for area in self.areas(config).values():
            area.remove_leftovers(before)

    def record_path(self, name: str) -> str:
        """The path of a record that we keep beside the receipts."""
        return f"{self.settings.receipts_folder}/{name}"

    def update_record(self, name: str, content: bytes) -> None:
        """Write a record, unless it has this content already."""
        path = self.record_path(name)
        with suppress(MissingError):
            if self.store.read(path) == content:
                return
        self.store.write(path, content, replace=True)

    def address(self, path: str) -> str:
        """A path as a person would find it: in full on this machine, or as a URL."""
        store = self.store
        return str(store.root / path) if isinstance(store, LocalStore) else store.url(path)


class Area:
    """The folders that one source's files pass through, and the ledger of their receipts."""

    def __init__(
        self, store: Store, settings: Settings, feed: str = EXPORTS, folder: str = ""
    ) -> None:
        files, records = (f"/{folder}", f"/feeds/{feed.lower()}") if feed else ("", "")
        self.store = store
        self.feed = feed
        self.unprocessed = settings.unprocessed_folder + files
        self.processed = settings.processed_folder + files
        self.held = settings.held_folder + files
        # What validation makes of a file waits here, under its receipt's ID, until it is archived.
        self.parsed = f"{settings.staging_folder}{records}/parsed"
        self.ledger = Ledger(store, settings.receipts_folder + records)

    def waiting_files(self) -> list[Entry]:
        return [each for each in self.store.files(self.unprocessed) if not is_scratch(each.name)]

    def locate(self, receipt: Receipt) -> Entry | None:
        """Where the receipt's file is now, even in the middle of a move."""
        for path in filter(None, (receipt.moving_from, receipt.path)):
            entry = self.store.stat(path)
            if entry and (
                folder_of(path) != self.unprocessed or entry.version == receipt.waiting_version
            ):
                return entry
        return None

    def is_taken_away(self, receipt: Receipt) -> bool:
        """Whether somebody replaced or removed the file while it waited or was held."""
        waits = folder_of(receipt.moving_from or receipt.path) == self.unprocessed
        is_undecided = receipt.state in (State.WAITING, State.HOLD_PENDING, State.HELD)
        is_open_to_others = is_undecided or (waits and receipt.state not in TAKEN_OUT)
        return is_open_to_others and self.locate(receipt) is None

    def read_original(self, receipt: Receipt) -> bytes:
        """The bytes that were accepted, from the file itself or from a copy that was sent again."""
        # Another machine may have moved or rewritten the file since this receipt was read.
        receipt = self.ledger.get(receipt.id) or receipt
        for copy in self._copies(receipt):
            if entry := self.locate(copy):
                content = self.store.read(entry.path)
                if checksum_of(content) in receipt.checksums | copy.checksums:
                    return content
        problem = "not the file that was accepted" if self.locate(receipt) else "gone"
        raise LostFileError(f"{receipt.path or receipt.name} is {problem}.")

    def move(self, receipt: Receipt, folder: str, name: str, reserved: Collection[str]) -> Receipt:
        """Move a receipt's file, to a path not among `reserved`. Safe to repeat after a kill."""
        source = self.locate(receipt)
        if source is None:
            return receipt
        if folder_of(receipt.path) != folder or self.store.stat(receipt.path):
            target = self.free_path(folder, name, reserved)
            planned = receipt.changed(path=target, moving_from=source.path)
            receipt = self.ledger.replace(receipt, planned)
        try:
            self.store.move(source.path, receipt.path, version=source.version)
        except (TakenError, MissingError):
            # Another loader has taken that name, or has made this very move.
            raise ChangedError(f"{source.path} could not be moved. Try again.") from None
        return receipt

    def free_path(self, folder: str, name: str, reserved: Collection[str] = ()) -> str:
        """A path that no file has: the name itself, or else `name~2`, `name~3` and so on."""
        wanted = PurePosixPath(name.translate(AS_TEXT))
        stem = _cut(wanted.stem, LONGEST_STEM_BYTES)
        suffix = _cut(wanted.suffix, LONGEST_SUFFIX_BYTES)
        paths = (f"{folder}/{stem}{f'~{n}' if n > 1 else ''}{suffix}" for n in count(1))
        return next(
            path
            for path in paths
            if not (
                path in reserved or path + ERROR_FILE_SUFFIX in reserved or self.store.stat(path)
            )
        )

    def error_file_of(self, receipt: Receipt) -> str:
        """The path of a held file's error file. It is in held/ even where the file is not."""
        name = receipt.path.rpartition("/")[2]
        is_beside = (
            folder_of(receipt.path) == self.held and len(name.encode()) < _LONGEST_NAME_BYTES
        )
        own = name if is_beside else f"{_cut(receipt.name, LONGEST_STEM_BYTES)}.{receipt.id}"
        return f"{self.held}/{own}{ERROR_FILE_SUFFIX}"

    def stage_error_file(self, receipt: Receipt, content: bytes) -> None:
        """Keep an error file aside, since its name is known only once its file is in held/."""
        self.store.write(self._staged_error_file(receipt), content, replace=True)

    def place_error_file(self, receipt: Receipt) -> None:
        with suppress(MissingError):
            staged = self._staged_error_file(receipt)
            self.store.move(staged, self.error_file_of(receipt), replace=True)

    def delete_error_file(self, receipt: Receipt) -> None:
        self.store.delete(self._staged_error_file(receipt))
        self.store.delete(self.error_file_of(receipt))

    def remove_leftovers(self, before: datetime) -> None:
        for folder in (self.unprocessed, self.processed, self.held, self.parsed):
            self.store.remove_unfinished(folder, before)
        for entry in (each for each in self.store.files(self.parsed) if each.modified < before):
            owner = self.ledger.get(entry.name.partition(".")[0])
            if not (owner and owner.is_pending):
                self.store.delete(entry.path)

    def _copies(self, receipt: Receipt) -> Iterator[Receipt]:
        yield receipt
        others = self.ledger.read().values()
        yield from (each for each in others if each.checksums & receipt.checksums)

    def _staged_error_file(self, receipt: Receipt) -> str:
        return f"{self.parsed}/{receipt.id}.csv"


def open_lake(settings: Settings) -> Lake:
    """The lake that the settings name. Opening it again reuses its sign-in and parsed receipts."""
    if settings.lake == "local":
        return _open_lake(settings, None)
    # The Azure client is imported only where it is used, so that `status` starts quickly.
    from hr_platform.lake.azure_settings import AzureLakeSettings

    return _open_lake(settings, AzureLakeSettings.load())


@lru_cache(maxsize=1)
def _open_lake(settings: Settings, azure: "AzureLakeSettings | None") -> Lake:
    if azure is None:
        return Lake(LocalStore(settings.lake_path or settings.home / "lake"), settings)
    from hr_platform.lake.azure import AzureStore

    return Lake(AzureStore(azure), settings)


def _cut(text: str, size: int) -> str:
    return text.encode()[:size].decode(errors="ignore")


def receipt_id(entry: Entry) -> str:
    """A waiting file's ID: the same for every loader, and new for a new file under an old name."""
    return digest_of(f"{entry.path}\n{entry.version}")


def way_back(lost: Receipt) -> str:
    """Advice on how to restore a lost file.

    Sending it again is enough only if its name has its time. Otherwise the copy would count as a
    later file.
    """
    if not lost.feed and lost.snapshot_time == snapshot_time(lost.name):
        return "Restore it from a backup, or send it again"
    if lost.path:
        return f"Restore it, by putting the original back as {lost.path}"
    return "Send it again" + (f" with --date {lost.snapshot_date}" if lost.snapshot_date else "")


def is_clutter(name: str) -> bool:
    """Whether it is one of the files that Windows, Office and Spark leave beside another."""
    return name.startswith((".", "~$")) or name.lower() in ("thumbs.db", "desktop.ini", "_success")


def is_scratch(name: str) -> bool:
    """Whether it is clutter, or the name that a copy tool gives a file until it is whole."""
    unfinished = (".tmp", ".part", ".partial", ".filepart", ".crdownload")
    return is_clutter(name) or name.lower().endswith(unfinished)


def as_sent(name: str) -> str:
    """A name without the `~2` that `free_path` may have added."""
    return re.sub(r"~[0-9]+(?=(\.[^.]*)?$)", "", name)


def reserved_paths(receipts: Collection[Receipt]) -> set[str]:
    """The paths that receipts point to. No other file may take one, even where it is empty."""
    return {path for each in receipts for path in (each.path, each.moving_from) if path}

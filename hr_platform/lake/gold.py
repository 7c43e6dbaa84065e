"""Gold: the marts as Parquet files, and the pointer that says which of them are current.

A refresh writes files under new names and then swaps the pointer, so it appears all at once.
"""

import hashlib
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel, ValidationError

from hr_platform.lake.lake import Lake
from hr_platform.lake.receipts import checksum_of
from hr_platform.lake.store import ChangedError, Entry, MissingError

# The refresh is part of the name, since a folder for each would stay behind empty.
_OURS = re.compile(r"\w+\.[0-9a-f]{32}\.parquet")


class GoldFile(BaseModel, frozen=True):
    """One published mart. Its name is within gold's folder, or the restricted one."""

    name: str
    restricted: bool
    size: int
    checksum: str
    # The store's version when it was written. While that stays, the checksum need not be taken.
    version: str


class Refresh(BaseModel, frozen=True):
    """The content of the pointer."""

    id: str
    published_at: datetime
    # The LoadID and the build mark that `mart_refresh` had. None once dbt has started again.
    built_from: tuple[int, str] | None
    marts: dict[str, GoldFile]


class Gold:
    """The gold layer of one lake."""

    def __init__(self, lake: Lake) -> None:
        self.store = lake.store
        self.pointer = f"{lake.settings.gold_folder}/current.json"
        self._open_folder = lake.settings.gold_folder
        self._restricted_folder = lake.settings.restricted_twin("gold")
        self._rebuild_request = lake.record_path("marts-to-rebuild")

    def current(self) -> Refresh | None:
        """The published refresh, unless the pointer is missing or damaged."""
        try:
            return Refresh.model_validate_json(self.store.read(self.pointer))
        except (MissingError, ValidationError):
            return None

    def path_of(self, file: GoldFile) -> str:
        return self._path(file.name, file.restricted)

    def built_from(self) -> tuple[int, str] | None:
        """The LoadID and build mark of gold. None if it is damaged, cluttered or to be rebuilt."""
        refresh = self.current()
        if not (refresh and refresh.built_from) or self.rebuild_request():
            return None
        files = self.files()
        is_sound = not (self.damaged(refresh, files) or self.leftovers(refresh, files))
        return refresh.built_from if is_sound else None

    def files(self) -> dict[str, Entry]:
        """The files of all refreshes, by path."""
        folders = (self._open_folder, self._restricted_folder)
        entries = (each for folder in folders for each in self.store.files(folder))
        return {each.path: each for each in entries if _OURS.fullmatch(each.name)}

    def damaged(self, refresh: Refresh, files: dict[str, Entry]) -> list[str]:
        """The marts whose file is missing or has been changed."""
        return [
            mart
            for mart, file in refresh.marts.items()
            if not (entry := files.get(self.path_of(file)))
            or entry.size != file.size
            or (entry.version != file.version and not self.has_checksum(file))
        ]

    def has_checksum(self, file: GoldFile) -> bool:
        try:
            return checksum_of(self.store.read(self.path_of(file))) == file.checksum
        except MissingError:
            return False

    def leftovers(self, refresh: Refresh | None, files: dict[str, Entry]) -> set[str]:
        """The paths of the files that are not part of `refresh`."""
        return files.keys() - map(self.path_of, refresh.marts.values() if refresh else ())

    def add(self, refresh_id: str, mart: str, source: Path, *, restricted: bool) -> GoldFile:
        """Store one mart of a refresh. No reader finds it before `swap`."""
        name = f"{mart}.{refresh_id}.parquet"
        path = self._path(name, restricted)
        self.store.write(path, source)
        with source.open("rb") as content:
            checksum = hashlib.file_digest(content, "sha256").hexdigest()
        stored = self.store.stat(path)
        return GoldFile(
            name=name,
            restricted=restricted,
            size=source.stat().st_size,
            checksum=checksum,
            version=stored.version if stored else "",
        )

    def swap(self, refresh: Refresh, replacing: Entry | None) -> None:
        """Make `refresh` the current one, provided that the pointer is still as in `replacing`."""
        content = refresh.model_dump_json(indent=2).encode()
        self.store.write(self.pointer, content, version=replacing.version if replacing else None)

    def mark_outdated(self) -> None:
        """Keep gold readable, but stale. A rebuild may change the marts under the same LoadID."""
        pointer, refresh = self.store.stat(self.pointer), self.current()
        if refresh and refresh.built_from:
            self.swap(refresh.model_copy(update={"built_from": None}), pointer)

    def withdraw(self) -> None:
        """Delete all gold. The pointer goes first, so that no reader finds a part of a refresh."""
        for path in (self.pointer, *self.files()):
            self.store.delete(path)
        self.remove_unfinished()

    def remove_unfinished(self) -> None:
        for folder in (self._open_folder, self._restricted_folder):
            self.store.remove_unfinished(folder, datetime.now(UTC))

    def request_rebuild(self) -> None:
        """Make the marts stale, until they have been built from nothing."""
        self.store.write(self._rebuild_request, str(datetime.now(UTC)).encode(), replace=True)

    def rebuild_request(self) -> Entry | None:
        return self.store.stat(self._rebuild_request)

    def finish_rebuild(self, request: Entry) -> None:
        """Drop the request, unless it has been made again since."""
        with suppress(ChangedError):
            self.store.delete(request.path, request.version)

    def _path(self, name: str, restricted: bool) -> str:
        return f"{self._restricted_folder if restricted else self._open_folder}/{name}"

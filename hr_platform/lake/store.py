"""What the platform needs of a lake. Paths are relative to its root, with forward slashes."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from hr_platform.errors import PlatformError

# The prefix of a file's name until it is whole.
UNFINISHED = ".unfinished-"
# Python gives a name's bytes that are not UTF-8 as surrogates, which no receipt could hold.
# These tables turn them into private-use characters, and back.
AS_TEXT = {0xDC00 + byte: 0xF700 + byte for byte in range(0x80, 0x100)}
AS_STORED = {text: surrogate for surrogate, text in AS_TEXT.items()}


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


class LakeError(PlatformError):
    """The lake could not be reached, read or written."""


class MissingError(LakeError):
    """There is no such file."""


class TakenError(LakeError):
    """The target exists, and was not to be replaced."""


class ChangedError(LakeError):
    """The file is no longer the version that was asked for."""


@dataclass(frozen=True)
class Entry:
    """A file as the store lists it."""

    path: str
    size: int
    # Changes whenever the content does. A move may change it too.
    version: str
    # When it came to this path, or last changed there.
    modified: datetime
    # Its own modified time, where the store keeps that apart.
    own_time: datetime | None = None

    @property
    def written(self) -> datetime:
        return self.own_time or self.modified

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


class Store(Protocol):
    # How long a deleted file can still be recovered; empty where it cannot.
    soft_delete_note: str

    def files(self, folder: str) -> list[Entry]:
        """The files directly in `folder`, by name; none if it is missing.

        Names that start with a dot are left out: writes in progress use them.
        """

    def walk(self, folder: str) -> list[Entry]:
        """The files in `folder` and all its subfolders, by path, with the hidden ones.

        A subfolder that cannot be listed is given as a file, so that it fails alone.
        """

    def stat(self, path: str) -> Entry | None: ...

    def read(self, path: str, version: str | None = None) -> bytes: ...

    def write(
        self, path: str, content: bytes | Path, *, replace: bool = False, version: str | None = None
    ) -> None:
        """Store bytes or a local file's copy, visible only when whole. Creates folders.

        With `version`, it replaces that version of the file and otherwise raises ChangedError.
        """

    def move(
        self, source: str, target: str, *, version: str | None = None, replace: bool = False
    ) -> None:
        """Rename in one step. Creates folders."""

    def delete(self, path: str, version: str | None = None) -> None:
        """Remove a file, if it is there."""

    def remove_unfinished(self, folder: str, before: datetime) -> None:
        """Delete what killed writes left in `folder` before that time (UTC)."""

    def url(self, path: str) -> str:
        """The address at which others, such as a warehouse, find the file."""


class DryRunStore:
    """A `Store` that reads the real one and keeps its own writes in memory."""

    soft_delete_note = ""

    def __init__(self, real: Store) -> None:
        self._real = real
        # None marks a deleted file.
        self._written: dict[str, tuple[Entry, bytes | Path] | None] = {}

    def files(self, folder: str) -> list[Entry]:
        return self._overlaid(self._real.files(folder), lambda path: folder_of(path) == folder)

    def walk(self, folder: str) -> list[Entry]:
        return self._overlaid(self._real.walk(folder), lambda path: path.startswith(f"{folder}/"))

    def stat(self, path: str) -> Entry | None:
        if path not in self._written:
            return self._real.stat(path)
        written = self._written[path]
        return written[0] if written else None

    def read(self, path: str, version: str | None = None) -> bytes:
        if path not in self._written:
            return self._real.read(path, version)
        if not (written := self._written[path]):
            raise MissingError(f"{path} is not in the lake.")
        return written[1].read_bytes() if isinstance(written[1], Path) else written[1]

    def write(
        self, path: str, content: bytes | Path, *, replace: bool = False, version: str | None = None
    ) -> None:
        if not (replace or version) and self.stat(path):
            raise TakenError(f"{path} is already in the lake.")
        size = content.stat().st_size if isinstance(content, Path) else len(content)
        self._written[path] = (Entry(path, size, uuid.uuid4().hex, datetime.now(UTC)), content)

    def move(
        self, source: str, target: str, *, version: str | None = None, replace: bool = False
    ) -> None:
        self.write(target, self.read(source, version), replace=replace)
        self.delete(source)

    def delete(self, path: str, version: str | None = None) -> None:
        self._written[path] = None

    def remove_unfinished(self, folder: str, before: datetime) -> None:
        """Leftovers stay: a dry run changes nothing."""

    def url(self, path: str) -> str:
        return self._real.url(path)

    def _overlaid(self, real: list[Entry], is_listed: Callable[[str], bool]) -> list[Entry]:
        kept = [entry for entry in real if entry.path not in self._written]
        ours = [each[0] for path, each in self._written.items() if each and is_listed(path)]
        return sorted(kept + ours, key=lambda entry: entry.path)

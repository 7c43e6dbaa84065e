"""What the platform needs of a lake. Paths are relative to its root, with forward slashes."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Protocol

from hr_platform.errors import PlatformError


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
    path: str
    size: int
    # Changes whenever the content does. A move may change it too.
    version: str
    modified: datetime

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

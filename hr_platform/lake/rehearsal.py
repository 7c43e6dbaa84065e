"""A lake that reads the real one and keeps its writes in memory, for dry runs."""

import uuid
from datetime import UTC, datetime
from pathlib import Path

from hr_platform.lake.names import folder_of
from hr_platform.lake.store import Entry, MissingError, Store, TakenError


class RehearsalStore:
    soft_delete_note = ""

    def __init__(self, real: Store) -> None:
        self._real = real
        # None marks a deleted file.
        self._written: dict[str, tuple[Entry, bytes | Path] | None] = {}

    def files(self, folder: str) -> list[Entry]:
        real = [entry for entry in self._real.files(folder) if entry.path not in self._written]
        ours = [
            written[0]
            for path, written in self._written.items()
            if written and folder_of(path) == folder
        ]
        return sorted(real + ours, key=lambda entry: entry.path)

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
        """Leftovers stay: a rehearsal changes nothing."""

    def url(self, path: str) -> str:
        return self._real.url(path)

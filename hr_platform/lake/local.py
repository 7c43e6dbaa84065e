"""The lake as a folder on this machine."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from hr_platform.lake.store import (
    AS_STORED,
    AS_TEXT,
    UNFINISHED,
    ChangedError,
    Entry,
    LakeError,
    MissingError,
    TakenError,
)


class LocalStore:
    """A `Store` in a folder."""

    soft_delete_note = ""

    def __init__(self, root: Path) -> None:
        self.root = root
        # A file system has no conditional rename, so the test and the rename share a lock.
        self._renaming = FileLock(root / ".lock")

    def files(self, folder: str) -> list[Entry]:
        with _explained("list", folder):
            try:
                names = sorted(
                    item.name.translate(AS_TEXT) for item in self._file(folder).iterdir()
                )
            except FileNotFoundError:
                return []
        entries = (self.stat(f"{folder}/{name}") for name in names if not name.startswith("."))
        return [entry for entry in entries if entry]

    def walk(self, folder: str) -> list[Entry]:
        entries, folders, seen = [], [folder], set()
        for path in folders:
            try:
                # A link may lead back to a folder that has been listed.
                if (real := os.path.realpath(self._file(path))) in seen:
                    continue
                seen.add(real)
                for item in sorted(self._file(path).iterdir()):
                    inner = f"{path}/{item.name.translate(AS_TEXT)}"
                    if entry := self.stat(inner):
                        entries.append(entry)
                    elif item.is_dir():
                        folders.append(inner)
            except FileNotFoundError:
                continue
            except (OSError, LakeError):
                entries.append(Entry(path, 0, "", datetime.now(UTC)))
        return sorted(entries, key=lambda entry: entry.path)

    def stat(self, path: str) -> Entry | None:
        with _explained("look at", path):
            try:
                found = self._file(path).stat()
            except FileNotFoundError:
                return None
            except OSError:
                # A link that leads nowhere is listed, so that it fails alone when it is read.
                found = self._file(path).lstat()
        if not (stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode)):
            return None
        # A file that is moved or copied in keeps its old mtime; its ctime tells when it came.
        version = f"{found.st_ino}-{found.st_size}-{found.st_mtime_ns}-{found.st_ctime_ns}"
        arrived = datetime.fromtimestamp(found.st_ctime, UTC)
        return Entry(
            path, found.st_size, version, arrived, datetime.fromtimestamp(found.st_mtime, UTC)
        )

    def read(self, path: str, version: str | None = None) -> bytes:
        with _explained("read", path):
            content = self._file(path).read_bytes()
        self._expect(path, version)
        return content

    def write(
        self, path: str, content: bytes | Path, *, replace: bool = False, version: str | None = None
    ) -> None:
        unfinished = self._file(path).with_name(UNFINISHED + uuid.uuid4().hex)
        with _explained("write", path):
            self._make_folder(path)
            try:
                if isinstance(content, Path):
                    shutil.copyfile(content, unfinished)
                else:
                    unfinished.write_bytes(content)
                with unfinished.open("ab") as written:
                    os.fsync(written.fileno())
                with self._renaming:
                    self._expect(path, version)
                    self._rename(unfinished, path, replace=replace or version is not None)
            finally:
                unfinished.unlink(missing_ok=True)

    def move(
        self, source: str, target: str, *, version: str | None = None, replace: bool = False
    ) -> None:
        with _explained("move", f"{source} to {target}"):
            self._make_folder(target)
            with self._renaming:
                self._file(source).lstat()
                self._expect(source, version)
                self._rename(self._file(source), target, replace=replace)

    def delete(self, path: str, version: str | None = None) -> None:
        with _explained("delete", path), self._renaming:
            if self.stat(path):
                self._expect(path, version)
                self._file(path).unlink()

    def remove_unfinished(self, folder: str, before: datetime) -> None:
        with _explained("tidy", folder):
            for leftover in self._file(folder).glob(f"{UNFINISHED}*"):
                with suppress(FileNotFoundError):
                    if leftover.stat().st_mtime < before.timestamp():
                        leftover.unlink()

    def url(self, path: str) -> str:
        return self._file(path).absolute().as_uri()

    def _file(self, path: str) -> Path:
        return self.root / path.translate(AS_STORED)

    def _make_folder(self, path: str) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._file(path).parent.mkdir(parents=True, exist_ok=True)

    def _expect(self, path: str, version: str | None) -> None:
        if version is None:
            return
        entry = self.stat(path)
        if entry is None or entry.version != version:
            raise ChangedError(f"{path} changed while it was in use. It will be tried again.")

    def _rename(self, source: Path, target: str, *, replace: bool) -> None:
        if not replace and self._file(target).exists():
            raise TakenError(f"{target} is already in the lake.")
        source.replace(self._file(target))


@contextmanager
def _explained(action: str, path: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise MissingError(f"Cannot {action} {path}: it is not in the lake.") from None
    except OSError as error:
        raise LakeError(
            f"Cannot {action} {path} in the lake: {error.strerror}. "
            "Check the folder's free space and permissions, then try again."
        ) from None

"""Names of files in the lake."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from pathlib import PurePosixPath

ERROR_FILE_SUFFIX = ".errors.csv"


def is_clutter(name: str) -> bool:
    """What Windows, Office and Spark leave beside a file."""
    return name.startswith((".", "~$")) or name.lower() in ("thumbs.db", "desktop.ini", "_success")


def is_scratch(name: str) -> bool:
    """Clutter, or what a copy tool calls a file until it is whole."""
    unfinished = (".tmp", ".part", ".partial", ".filepart", ".crdownload")
    return is_clutter(name) or name.lower().endswith(unfinished)


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def archive_name(pattern: str, name: str) -> str:
    original = PurePosixPath(name)
    return pattern.format(
        filename=original.stem,
        extension=original.suffix,
        timestamp=datetime.now(UTC).strftime("%Y_%m_%d_%H_%M_%S_%f"),
    )


def candidate_paths(folder: str, name: str) -> Iterator[str]:
    """The name itself, then `name~2`, `name~3` and so on, for when it is taken."""
    wanted = PurePosixPath(name)
    yield f"{folder}/{name}"
    for number in count(2):
        yield f"{folder}/{wanted.stem}~{number}{wanted.suffix}"


def error_file_path(path: str) -> str:
    return path + ERROR_FILE_SUFFIX

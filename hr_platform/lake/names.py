"""Names of files in the lake."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from pathlib import PurePosixPath

ERROR_FILE_SUFFIX = ".errors.csv"
# File systems allow 255 bytes, and our suffixes need some of them.
LONGEST_STEM_BYTES = 210
# Python gives a name's bytes that are not UTF-8 as surrogates, which no receipt could hold.
AS_TEXT = {0xDC00 + byte: 0xF700 + byte for byte in range(0x80, 0x100)}
AS_STORED = {text: surrogate for surrogate, text in AS_TEXT.items()}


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
    wanted = PurePosixPath(name.translate(AS_TEXT))
    stem = wanted.stem.encode()[:LONGEST_STEM_BYTES].decode(errors="ignore")
    yield f"{folder}/{stem}{wanted.suffix}"
    for number in count(2):
        yield f"{folder}/{stem}~{number}{wanted.suffix}"


def as_sent(name: str) -> str:
    """Without the suffix that `candidate_paths` may have added."""
    return re.sub(r"~[0-9]+(?=(\.[^.]*)?$)", "", name)


def error_file_path(path: str) -> str:
    return path + ERROR_FILE_SUFFIX

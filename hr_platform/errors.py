"""Errors that users see. Each message names the cause and the next step, and never a person."""

import sqlite3
import traceback
from collections.abc import Sequence
from pathlib import Path

PACKAGE = Path(__file__).parent


class PlatformError(Exception):
    """A step failed. The command line prints the message alone and exits with 1."""


class UsageError(PlatformError):
    """An argument or a setting is wrong. The command line exits with 2."""


class SomeFilesError(PlatformError):
    """Some files could not be handled. The others were, so the work on them goes on."""


class WarehouseError(PlatformError):
    """The warehouse could not be reached, read or written."""


class TransientError(WarehouseError):
    """A write conflict or a lost connection. The same work may succeed on a fresh connection."""


class DriverError(WarehouseError):
    """The warehouse's client library or its driver is not installed."""


def first_few(
    items: Sequence[object], most: int, separator: str = ", ", total: int | None = None
) -> str:
    """The first `most` items for a message, and how many more there are, of `total` if given."""
    rest = (len(items) if total is None else total) - most
    return separator.join([*map(str, items[:most]), *([f"and {rest:,} more"] if rest > 0 else [])])


def explain(error: BaseException) -> str:
    """A message for any error that is safe to print, store and mail.

    A library's own text is withheld, because it may quote a cell.
    """
    if isinstance(error, PlatformError):
        return str(error)
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, OSError) and cause.strerror:
            return _explain_system_error(cause)
        if isinstance(cause, MemoryError):
            return "There is not enough memory. Close other programs, then try again."
        if isinstance(cause, sqlite3.OperationalError):
            return f"Dagster's storage: {cause}. Check free space under HR_HOME, then try again."
        if type(cause).__module__ == "psycopg2":
            return "Dagster's PostgreSQL cannot be used. Check it, and HR_DAGSTER_POSTGRES_URL."
        if isinstance(cause, ImportError):
            return f"The module {cause.name} cannot be imported. Install hr-platform again."
        cause = cause.__cause__
    ours = [
        f" in {Path(frame.filename).relative_to(PACKAGE).as_posix()}, line {frame.lineno}"
        for frame in traceback.extract_tb(error.__traceback__)
        if Path(frame.filename).is_relative_to(PACKAGE)
    ]
    return (
        f"Unexpected {type(error).__name__}{''.join(ours[-1:])}. Its text is withheld, since it "
        "may quote personal data. Nothing is lost: try again, and report it if it stays."
    )


def _explain_system_error(error: OSError) -> str:
    # A failed move names its target second, and its source is usually a temporary file.
    path = error.filename2 or error.filename
    advice = "Check free space and permissions"
    if isinstance(error, PermissionError):
        # Windows refuses so to replace a file that is open in Excel.
        advice = "Close any program that has the file open, or check permissions"
    return f"{error.strerror}{f' ({path})' if path else ''}. {advice}, then try again."

"""Keeps cell values out of errors: libraries quote them, and Dagster stores what is raised."""

import sqlite3
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hr_platform.errors import PlatformError

PACKAGE = Path(__file__).parents[1]


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except PlatformError:
        raise
    except Exception as error:
        raise PlatformError(explain(error)) from None


def explain(error: BaseException) -> str:
    if isinstance(error, PlatformError):
        return str(error)
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, OSError) and cause.strerror:
            where = f" ({cause.filename})" if cause.filename else ""
            return f"{cause.strerror}{where}. Check free space and permissions, then try again."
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
        if Path(frame.filename).is_relative_to(PACKAGE) and frame.filename != __file__
    ]
    return (
        f"Unexpected {type(error).__name__}{''.join(ours[-1:])}. Its text is withheld, since it "
        "may quote personal data. Nothing is lost: try again, and report it if it stays."
    )

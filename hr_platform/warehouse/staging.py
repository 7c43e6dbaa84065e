"""Staging tables, filled outside a transaction. They hold personal data, so none may linger."""

import re
import secrets
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
from filelock import FileLock, Timeout

from hr_platform.errors import PlatformError, WarehouseError
from hr_platform.schema.tables import Column
from hr_platform.warehouse import catalog
from hr_platform.warehouse.database import Database
from hr_platform.warehouse.dialect import Dialect
from hr_platform.warehouse.stored import StoredTable

# Gives the rows to stage. It is called again for each attempt.
Frames = Callable[[], Iterable[pl.DataFrame]]

# Another machine's staging is left alone for this long, since its loader may still be running.
LONGEST_LOAD = timedelta(hours=6)
_STAMP = "%Y%m%d%H%M%S"
# Ends the name of a staging table in the restricted schema.
_RESTRICTED = "_restricted"
_NAME = re.compile(rf"stage_(\d{{14}})_[0-9a-f]{{12}}(?:{_RESTRICTED})?", re.IGNORECASE)


@contextmanager
def staged(
    database: Database,
    columns: Sequence[Column],
    frames: Frames,
    required: Collection[str] = (),
    *,
    restricted: bool = False,
) -> Iterator[StoredTable]:
    """A table that holds all the frames' rows until the block ends. Blank text may be NULL."""
    dialect = database.dialect
    name = f"Stage_{datetime.now(UTC):{_STAMP}}_{secrets.token_hex(6)}"
    name += _RESTRICTED if restricted else ""
    table = catalog.declared(dialect, name, columns, required, _schema_of(dialect, name))

    def fill() -> None:
        sent = 0

        def counted() -> Iterator[pl.DataFrame]:
            nonlocal sent
            for frame in frames():
                sent += frame.height
                if not frame.is_empty():
                    yield table.fit(frame.select(column.name for column in columns))

        # An attempt that was cut short may have loaded some rows.
        _discard(database, table.name)
        database.define(catalog.create_sql(dialect, table, dialect.create_staging_table))
        scratch = _scratch(database) / table.name
        scratch.mkdir()
        dialect.bulk_load(table, counted(), scratch)
        arrived = database.number(f"SELECT COUNT(*) FROM {table}")
        if arrived != sent:
            raise WarehouseError(
                f"{dialect.title} took {arrived:,} of the {sent:,} rows that were sent, so no "
                "table was changed. Run `hr-platform doctor`."
            )

    def mark() -> None:
        dialect.settings.make_home()
        marker.parent.mkdir(exist_ok=True)
        claim.enter_context(_claimed(marker))
        marker.touch()

    marker = _scratch(database) / f"{table.name}.pending"
    with ExitStack() as claim:
        database.attempt(mark)
        try:
            database.attempt(fill)
            yield table
        finally:
            # If this fails, the marker stays and the next load clears up.
            with suppress(PlatformError):
                _discard(database, table.name)
                marker.unlink()


def clear_abandoned(
    database: Database, tables: Collection[StoredTable], older_than: timedelta = LONGEST_LOAD
) -> None:
    """Remove what dead loaders left: at once if they ran here, or else once it is old."""
    dialect = database.dialect
    for marker in _scratch(database).glob("*.pending"):
        with suppress(Timeout), _claimed(marker):
            _discard(database, marker.stem)
            marker.unlink(missing_ok=True)
    cutoff = datetime.now(UTC) - older_than
    folders = set(map(dialect.staging_folder, [dialect.schema, *(e.schema for e in tables)]))
    files = [file.name for folder in folders for file in dialect.staging.files(folder)]
    found = [*(_NAME.fullmatch(table.name) for table in tables), *map(_NAME.match, files)]
    for name in {each[0] for each in found if each and each[1] <= f"{cutoff:{_STAMP}}"}:
        _discard(database, name)
    for folder in folders:
        dialect.staging.remove_unfinished(folder, cutoff)


@contextmanager
def _claimed(marker: Path) -> Iterator[None]:
    """Lock a staging table's marker. Only a dead loader's lock is free."""
    lock = FileLock(marker.with_suffix(".lock"), blocking=False)
    lock.acquire()
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):
            Path(lock.lock_file).unlink()


def _discard(database: Database, name: str) -> None:
    dialect = database.dialect
    shutil.rmtree(_scratch(database) / name, ignore_errors=True)
    schema = _schema_of(dialect, name)
    for file in dialect.staging.files(dialect.staging_folder(schema)):
        if file.name.startswith(name):
            dialect.staging.delete(file.path)
    database.define(f"DROP TABLE IF EXISTS {dialect.qualify(schema, name)}")


def _schema_of(dialect: Dialect, name: str) -> str:
    return dialect.restricted_schema if name.lower().endswith(_RESTRICTED) else dialect.schema


def _scratch(database: Database) -> Path:
    return database.dialect.settings.home / "scratch"

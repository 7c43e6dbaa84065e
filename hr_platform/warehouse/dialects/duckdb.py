"""DuckDB: one file under HR_HOME, which one process at a time may write."""

import itertools
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import ClassVar

import duckdb
import polars as pl
import pyarrow as pa
from filelock import FileLock
from pydantic import Field
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_random

from hr_platform.config import Kind
from hr_platform.environment import DUCKDB_OFFLINE
from hr_platform.errors import TransientError, WarehouseError
from hr_platform.lake.store import Store
from hr_platform.schema.tables import DECIMAL_TYPE
from hr_platform.settings import EnvSettings, Settings
from hr_platform.warehouse.dialect import DbtOutput, Dialect, Parameters, literal
from hr_platform.warehouse.stored import StoredTable

CATALOG = "warehouse"
# As DuckDB reports another process on POSIX, another on Windows, and this process.
_IN_USE = re.compile("Could not set lock|used by another process|already open in|handle conflict")
_HOLDER = re.compile(r"(?:held in|already open in)\s+(.+? \(PID \d+\)(?: by user [^\s.]+)?)")
_DISK_FULL = re.compile("No space left|not enough space|quota exceeded|File too large")


class DuckDBSettings(EnvSettings):
    lock_wait_seconds: float = Field(60, ge=0)


class DuckDB(Dialect):
    title = "DuckDB"
    types: ClassVar[Mapping[Kind, str]] = {
        "text": "VARCHAR",
        "integer": "BIGINT",
        "float": "DOUBLE",
        "decimal": DECIMAL_TYPE,
        "date": "DATE",
        "timestamp": "TIMESTAMP",
        "boolean": "BOOLEAN",
    }
    retention = "DuckDB keeps no history; only copies and backups of its file still hold the data."
    is_exclusive = True
    columns_sql = f"""
        SELECT table_name, column_name, data_type, numeric_precision - numeric_scale,
            is_nullable, column_default IS NOT NULL, column_default LIKE 'nextval(%'
        FROM duckdb_columns()
        WHERE database_name = '{CATALOG}' AND lower(schema_name) = lower(?)
        ORDER BY table_name, column_index"""

    def __init__(self, settings: Settings, staging: Store) -> None:
        super().__init__(settings, staging)
        self.path = settings.home / f"{CATALOG}.duckdb"
        self._spill_folder = f"{self.path}.tmp"
        self._unfinished = self.path.with_name(f".{self.path.name}.new")
        self._lock_wait_seconds = DuckDBSettings.load().lock_wait_seconds

    def connect(self, *, write: bool) -> None:
        self.read_only = not write
        if write and not self.path.exists():
            self._create_file()
        if not self.path.exists():
            self.connection = duckdb.connect(config={**DUCKDB_OFFLINE})
            return
        self.connection = Retrying(
            retry=retry_if_exception(lambda error: bool(_IN_USE.search(str(error)))),
            stop=stop_after_delay(self._lock_wait_seconds),
            wait=wait_random(0.02, 0.2),
            reraise=True,
        )(self._open, self.path)
        if write:
            # Nobody else has the file now, so these are rows that a killed process spilled.
            shutil.rmtree(self._spill_folder, ignore_errors=True)

    def close(self) -> None:
        self.connection.close()

    def execute(self, sql: str, parameters: Parameters = ()) -> None:
        self.connection.execute(sql, parameters)

    def query(self, sql: str, parameters: Parameters = ()) -> pl.DataFrame:
        return pl.DataFrame(self.connection.sql(sql, params=parameters).to_arrow_table())

    def insert(self, table: StoredTable, frames: Iterable[pl.DataFrame]) -> None:
        """Insert a stream of frames in one statement, which uses all cores and keeps no batch."""
        tables = (frame.to_arrow(compat_level=pl.CompatLevel.newest()) for frame in frames)
        if (first := next(tables, None)) is None:
            return
        failures: list[Exception] = []

        def batches() -> Iterator[pa.RecordBatch]:
            try:
                for each in itertools.chain([first], tables):
                    yield from each.to_batches()
            except Exception as error:
                # DuckDB would turn it into an error of its own.
                failures.append(error)

        stream = pa.RecordBatchReader.from_batches(first.schema, batches())
        self.connection.register("incoming", stream)
        self.execute(f"INSERT INTO {table} ({table.listed(first.column_names)}) FROM incoming")
        self.connection.unregister("incoming")
        if failures:
            raise failures[0]

    def write_parquet(self, sql: str, file: Path) -> None:
        self.execute(f"COPY ({sql}) TO {literal(file)} (FORMAT parquet)")

    def purge(self) -> None:
        """Copy the live rows to a new file, since DuckDB leaves deleted values in the old one."""
        # The log holds old values too, and must not be replayed into the new file.
        self.connect(write=True)
        try:
            self.execute(f"CHECKPOINT {CATALOG}")
        finally:
            self.close()
        fresh = self._unfinished
        for leftover in (fresh, Path(f"{fresh}.wal")):
            leftover.unlink(missing_ok=True)
        # While this is open, no other process can write what the copy would miss.
        self.connect(write=False)
        try:
            self.execute(f"ATTACH {literal(fresh)} AS fresh (TYPE DUCKDB, READ_WRITE)")
            self.execute(f"COPY FROM DATABASE {CATALOG} TO fresh")
            self.execute("CHECKPOINT fresh")
            self.execute("DETACH fresh")
            shutil.copymode(self.path, fresh)
            if os.name == "nt":
                # Windows cannot replace an open file.
                self.close()
            fresh.replace(self.path)
        finally:
            self.close()
            fresh.unlink(missing_ok=True)

    def qualify_schema(self, schema: str) -> str:
        # The file is the only database, so one named in HR_SCHEMA has no meaning here.
        return f"{CATALOG}.{super().qualify_schema(schema)}"

    def explain(self, error: Exception) -> WarehouseError | None:
        if not isinstance(error, duckdb.Error):
            return None
        text = str(error)
        if _DISK_FULL.search(text):
            return WarehouseError(f"The disk of {self.path} is full. Free some, and load again.")
        if _IN_USE.search(text):
            holder = found[1] if (found := _HOLDER.search(text)) else "another connection"
            return WarehouseError(
                f"{self.path} is still held by {holder} after {self._lock_wait_seconds:g} seconds. "
                "Close it there and try again, or raise HR_LOCK_WAIT_SECONDS."
            )
        if isinstance(error, duckdb.TransactionException) and "onflict" in text:
            return TransientError("Another writer kept changing the warehouse. Try again.")
        if isinstance(error, duckdb.IOException | duckdb.SerializationException):
            return WarehouseError(
                f"{self.path} cannot be read or written as a DuckDB database. Check its "
                "permissions. If it is damaged, move it away and run `hr-platform backfill`."
            )
        return WarehouseError(
            f"DuckDB refused a statement ({type(error).__name__}). Run `hr-platform doctor`."
        )

    def dbt_output(self) -> DbtOutput:
        output = {
            "type": "duckdb",
            "path": str(self.path),
            "schema": self.schema,
            "config_options": {**DUCKDB_OFFLINE},
            # dbt doubles its wait each time, starting from one second.
            "retries": {"connect_attempts": int(self._lock_wait_seconds).bit_length() + 1},
        }
        return output, {}

    def _open(self, path: Path) -> duckdb.DuckDBPyConnection:
        # Attached rather than opened, so that two threads take turns as two processes do.
        connection = duckdb.connect(
            config={
                **DUCKDB_OFFLINE,
                "temp_directory": self._spill_folder,
                "preserve_insertion_order": False,
                "write_buffer_row_group_count": 1,
            }
        )
        options = "TYPE DUCKDB, READ_ONLY" if self.read_only else "TYPE DUCKDB"
        try:
            connection.execute("SET enable_progress_bar = false")
            connection.execute(f"ATTACH {literal(path)} AS {CATALOG} ({options})")
        except duckdb.Error:
            connection.close()
            raise
        return connection

    def _create_file(self) -> None:
        """Create the database under another name first: a half-written one can never be opened."""
        self.settings.make_home()
        unfinished = self._unfinished
        with FileLock(unfinished.with_suffix(".lock")):
            if not self.path.exists():
                unfinished.unlink(missing_ok=True)
                # The log of a deleted database would be replayed into the new one.
                Path(f"{self.path}.wal").unlink(missing_ok=True)
                self._open(unfinished).close()
                unfinished.replace(self.path)

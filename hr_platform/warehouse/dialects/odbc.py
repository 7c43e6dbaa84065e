"""What warehouses reached through pyodbc share, such as sending many rows as one JSON parameter."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time
from decimal import Decimal
from importlib import import_module
from typing import Any

import polars as pl

from hr_platform.errors import DriverError, WarehouseError
from hr_platform.warehouse.dialect import Dialect, Parameters, fetch_batches
from hr_platform.warehouse.stored import StoredColumn, StoredTable

# Sent as UTF-16, this stays below the 16 MB that Fabric allows a value.
MAX_JSON_BYTES = 7_500_000
_DTYPES = {
    str: pl.String,
    int: pl.Int64,
    float: pl.Float64,
    bool: pl.Boolean,
    date: pl.Date,
    time: pl.Time,
    datetime: pl.Datetime,
    bytearray: pl.Binary,
}


def load_pyodbc() -> Any:
    """Import pyodbc, which fails on a machine without an ODBC library and so is done late."""
    try:
        pyodbc: Any = import_module("pyodbc")
    except ImportError:
        raise DriverError(
            "This machine has no ODBC driver manager. Install unixODBC and the warehouse's driver."
        ) from None
    # A retry needs a connection that is really fresh.
    pyodbc.pooling = False
    return pyodbc


class OdbcDialect(Dialect):
    @abstractmethod
    def open_connection(self) -> Any:
        """A new connection with autocommit on."""

    @abstractmethod
    def json_rows_sql(self, fields: dict[str, StoredColumn]) -> str:
        """A FROM item with these fields, read from the one parameter: a JSON array of objects."""

    @abstractmethod
    def explain_state(self, state: str, text: str) -> WarehouseError:
        """Our error for an SQLSTATE. The driver's `text` may quote a cell."""

    def connect(self, *, write: bool) -> None:
        self.connection = self.open_connection()

    def close(self) -> None:
        self.connection.close()

    def begin(self) -> None:
        self.connection.autocommit = False

    def commit(self) -> None:
        self.connection.commit()
        self.connection.autocommit = True

    def rollback(self) -> None:
        self.connection.rollback()
        self.connection.autocommit = True

    def execute(self, sql: str, parameters: Parameters = ()) -> None:
        self._run(sql, parameters)

    def query(self, sql: str, parameters: Parameters = ()) -> pl.DataFrame:
        return pl.concat(self.query_batches(sql, parameters))

    def query_batches(self, sql: str, parameters: Parameters = ()) -> Iterator[pl.DataFrame]:
        cursor = self.connection.execute(sql, *parameters)
        schema = {
            name or f"column_{number}": pl.Decimal(scale=scale)
            if kind is Decimal
            else _DTYPES[kind]
            for number, (name, kind, *_, scale, _) in enumerate(cursor.description)
        }
        # Read to the end: a connection carries one result at a time.
        for rows in fetch_batches(cursor):
            yield pl.DataFrame(list(zip(*rows, strict=True)), schema, orient="col")
        cursor.close()

    def insert_as_json(self, table: StoredTable, frames: Iterable[pl.DataFrame]) -> None:
        """Add any number of rows in a few statements."""
        long_text = [(load_pyodbc().SQL_WVARCHAR, 0, 0)]
        for frame in frames:
            fields = {f"c{number}": table.column(name) for number, name in enumerate(frame.columns)}
            sql = (
                f"INSERT INTO {table} ({table.listed(frame.columns)}) "
                f"SELECT {', '.join(fields)} FROM {self.json_rows_sql(fields)}"
            )
            for document in _documents(frame.rename(dict(zip(frame.columns, fields, strict=True)))):
                self._run(sql, [document], long_text)

    def explain(self, error: Exception) -> WarehouseError | None:
        if type(error).__module__ != "pyodbc":
            return None
        # An error that pyodbc raises itself has a text and no state.
        state, text = ("HY000", *map(str, error.args))[-2:]
        return self.explain_state(state, text)

    def _run(
        self, sql: str, parameters: Parameters, sizes: list[tuple[int, int, int]] | None = None
    ) -> None:
        cursor = self.connection.cursor()
        cursor.setinputsizes(sizes)
        cursor.execute(sql, *parameters)
        # An error can follow a statement's messages, and is only raised when they are read.
        while cursor.nextset():
            pass
        cursor.close()


def _documents(frame: pl.DataFrame) -> Iterator[str]:
    """The rows as JSON arrays, each small enough to be one parameter."""
    rows = frame.select(pl.struct(pl.all()).struct.json_encode()).to_series()
    ends = (rows.str.len_bytes().cast(pl.Int64) + 1).cum_sum()
    start = 0
    for length in (ends // MAX_JSON_BYTES).rle().struct.field("len"):
        yield f"[{rows.slice(start, length).str.join(',').item()}]"
        start += length

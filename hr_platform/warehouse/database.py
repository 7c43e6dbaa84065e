"""The connection to a warehouse, with its retries and its transactions."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import date
from typing import TypeVar

import polars as pl
from pydantic import Field
from tenacity import (
    Retrying,
    retry_if_exception_type,
    stop_after_attempt,
    stop_after_delay,
    wait_random_exponential,
)

from hr_platform.config import Kind
from hr_platform.errors import TransientError, WarehouseError
from hr_platform.schema.tables import dtype_of
from hr_platform.settings import EnvSettings
from hr_platform.warehouse.dialect import Dialect, Parameters
from hr_platform.warehouse.stored import StoredTable

T = TypeVar("T")
# Work that outlasts HR_RETRY_SECONDS on its own still gets this many tries.
MIN_ATTEMPTS = 4


class RetrySettings(EnvSettings):
    retry_seconds: float = Field(60, ge=0)


def date_sql(day: date) -> str:
    return f"CAST('{day.isoformat()}' AS DATE)"


def one_of(column: str, keys: Iterable[int]) -> str:
    """A condition that a column has one of `keys`. Its range lets a column store skip blocks."""
    ordered = sorted(keys)
    if len(ordered) <= 1:
        return f"{column} = {ordered[0]:d}" if ordered else "1 = 0"
    listed = ", ".join(f"{key:d}" for key in ordered)
    return f"({column} BETWEEN {ordered[0]:d} AND {ordered[-1]:d} AND {column} IN ({listed}))"


class Database:
    """Runs statements through a dialect. Its errors quote no cell, so are safe to show."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.retry_seconds = RetrySettings.load().retry_seconds
        self._connected = False
        self._attempting = False
        self._in_transaction = False
        # Each schema's columns, for as long as they cannot have changed. A load asks many times.
        self.known_columns: dict[str, pl.DataFrame] = {}

    def close(self) -> None:
        self.known_columns.clear()
        if self._connected:
            self._connected = False
            # All that was committed is safe, and a broken connection cannot be closed twice.
            with suppress(WarehouseError):
                self._explained(self.dialect.close)

    def purge(self) -> None:
        self.close()
        self._explained(self.dialect.purge)

    def attempt(self, work: Callable[[], T], *, write: bool = True) -> T:
        """Run `work` on a connection; after a transient error, all of it again on a fresh one.

        Inside other work it runs once, because only the outermost can be repeated.
        """
        if self._attempting:
            return self._explained(work)
        retrying = Retrying(
            retry=retry_if_exception_type(TransientError),
            stop=stop_after_delay(self.retry_seconds)
            & stop_after_attempt(MIN_ATTEMPTS if self.retry_seconds else 1),
            wait=wait_random_exponential(multiplier=0.05, max=10),
            reraise=True,
        )
        return retrying(self._connected_attempt, work, write)

    def transact(self, lock: StoredTable, work: Callable[[], T]) -> T:
        """Run `work` as the only writer, and commit unless it raises or returns False.

        It runs again after a conflict, or a commit whose answer was lost. So it must read what it
        depends on itself, and recognise its own earlier commit. It may not run DDL.
        """

        def once() -> T:
            self.dialect.begin()
            self._in_transaction = True
            committed = False
            try:
                # Inserts alone never conflict, so every writer really changes this one row.
                self.execute(f"UPDATE {lock} SET {lock['Writes']} = {lock['Writes']} + 1")
                result = work()
                if result is not False:
                    self.dialect.commit()
                    committed = True
                return result
            finally:
                self._in_transaction = False
                if not committed:
                    self._roll_back()

        return self.attempt(once)

    def execute(self, sql: str, parameters: Parameters = ()) -> None:
        if not self._in_transaction:
            self.known_columns.clear()
        self.attempt(lambda: self.dialect.execute(sql, parameters))

    def define(self, sql: str) -> None:
        """Run DDL. It is barred from transactions, which it would commit or make block readers."""
        assert not self._in_transaction, "DDL inside a transaction"
        self.execute(sql)

    def query(
        self, sql: str, columns: Mapping[str, Kind] | None = None, parameters: Parameters = ()
    ) -> pl.DataFrame:
        """Run a query. `columns` names and types its result by position, since drivers differ."""

        def fetch() -> pl.DataFrame:
            frame = self.dialect.query(sql, parameters)
            if columns is None:
                return frame
            if frame.is_empty():
                return pl.DataFrame(schema={name: dtype_of(kind) for name, kind in columns.items()})
            return pl.DataFrame(
                (values if values.dtype == dtype_of(kind) else values.cast(dtype_of(kind))).alias(
                    name
                )
                for values, (name, kind) in zip(frame.iter_columns(), columns.items(), strict=True)
            )

        return self.attempt(fetch, write=False)

    def number(self, sql: str, parameters: Parameters = ()) -> int:
        """The one number that a query gives; 0 for NULL."""
        return self.query(sql, {"number": "integer"}, parameters).item() or 0

    def insert(self, table: StoredTable, frames: Iterable[pl.DataFrame]) -> None:
        """Add rows, inside a transaction. Values that do not fit are refused, never cut."""
        fitted = (table.fit(frame) for frame in frames if not frame.is_empty())
        self._explained(lambda: self.dialect.insert(table, fitted))

    def _connected_attempt(self, work: Callable[[], T], write: bool) -> T:
        if write and self.dialect.read_only:
            self.close()
        self._attempting = True
        try:
            if not self._connected:
                self._explained(lambda: self.dialect.connect(write=write))
                self._connected = True
            return self._explained(work)
        except TransientError:
            self.close()
            raise
        finally:
            self._attempting = False

    def _roll_back(self) -> None:
        try:
            self._explained(self.dialect.rollback)
        except WarehouseError:
            self.close()

    def _explained(self, work: Callable[[], T]) -> T:
        try:
            return work()
        except Exception as error:
            ours = self.dialect.explain(error) or _local_failure(error)
            if ours is None:
                raise
        # Raised out here so that the driver's error, which may quote a cell, is not its context.
        raise ours


def _local_failure(error: Exception) -> WarehouseError | None:
    if isinstance(error, OSError):
        return WarehouseError(
            f"A file for the warehouse could not be read or written: "
            f"{error.strerror or type(error).__name__}. Check the disk of HR_HOME, and load again."
        )
    if isinstance(error, pl.exceptions.PolarsError | UnicodeError):
        return WarehouseError(
            f"Rows on their way to or from the warehouse could not be read "
            f"({type(error).__name__}). Run `hr-platform doctor`."
        )
    return None

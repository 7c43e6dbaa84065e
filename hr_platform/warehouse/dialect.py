"""What one kind of warehouse supplies. A new warehouse is one subclass in one module."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Literal

import polars as pl
import pyarrow.parquet as pq
from pydantic import SecretStr

from hr_platform.config import Kind
from hr_platform.errors import UsageError, WarehouseError
from hr_platform.lake.store import Store
from hr_platform.schema.attributes import marts_schema, restricted_schema
from hr_platform.settings import Settings
from hr_platform.warehouse.stored import StoredTable

Parameters = Sequence[object]
DbtOutput = tuple[dict[str, Any], dict[str, str]]
FETCH_ROWS = 20_000

_NAME = r'\[[^\]]+\]|"[^"]+"|[^.\[\]"]+'
_PREFIX = re.compile(rf"(?:({_NAME})\.)?({_NAME})\.?")


def literal(text: object) -> str:
    """Text as an SQL string, for the few statements that take no parameters."""
    return "'" + str(text).replace("'", "''") + "'"


def hide_secrets(fields: Mapping[str, Any]) -> DbtOutput:
    """Fields for dbt's profile, with each SecretStr moved to a variable that dbt never logs."""
    shown, variables = dict(fields), {}
    for name, value in fields.items():
        if isinstance(value, SecretStr):
            variable = f"DBT_ENV_SECRET_{name.upper()}"
            variables[variable] = value.get_secret_value()
            shown[name] = f"{{{{ env_var('{variable}') }}}}"
    return shown, variables


def fetch_batches(cursor: Any) -> Iterator[list[Any]]:
    """A cursor's rows in batches. An empty result is one empty batch, to carry its columns."""
    yield cursor.fetchmany(FETCH_ROWS)
    while rows := cursor.fetchmany(FETCH_ROWS):
        yield rows


def write_frames(frames: Iterable[pl.DataFrame], file: Path) -> bool:
    """Write frames as one Parquet file, with one in memory at a time. False if there are none."""
    tables = (frame.to_arrow() for frame in frames)
    if (first := next(tables, None)) is None:
        return False
    with pq.ParquetWriter(file, first.schema, compression="snappy") as writer:
        for table in chain([first], tables):
            writer.write_table(table)
    return True


class Dialect(ABC):
    """One vendor's connection and SQL.

    It holds at most one connection, which commits each statement until `begin`. Its methods let the
    driver's errors pass, and `Database` hands those to `explain`.
    """

    title: ClassVar[str]
    # The text type holds 255 characters of any script.
    types: ClassVar[Mapping[Kind, str]]
    # A sentence on how long erased data can still be recovered.
    retention: ClassVar[str]
    # One row for each column in the schema given as its parameter, in each table's order:
    # table, column, type, size (a text's length or a number's digits), and as 1 or 0 whether it
    # is nullable, has a default, and is an identity.
    columns_sql: ClassVar[str]
    # How many schemas have the name given as its parameter.
    schema_count_sql: ClassVar[str] = (
        "SELECT COUNT(*) FROM INFORMATION_SCHEMA.SCHEMATA WHERE SCHEMA_NAME = ?"
    )
    # What to try when our own connection works and dbt's does not.
    dbt_advice: ClassVar[str] = "Check that dbt's adapter is up to date, and reaches the warehouse."
    width_unit: ClassVar[Literal["characters", "bytes"]] = "characters"
    blank_is_null: ClassVar[bool] = False
    # Whether nobody else can change the warehouse while we are connected.
    is_exclusive: ClassVar[bool] = False
    # Wraps a text expression so that it compares letter for letter, whatever the collation.
    exact_text: ClassVar[str] = "{}"
    create_staging_table: ClassVar[str] = "CREATE TABLE"
    # For one statement. T-SQL, the strictest, takes 2,100 parameters and 1,000 rows of VALUES.
    max_parameters: ClassVar[int] = 2000
    max_values_rows: ClassVar[int] = 1000

    # True sends facts through `bulk_load` to a staging table before their transaction begins.
    # False sends them through `insert` inside it.
    stages_first: bool = False
    # Set by `connect` if this connection cannot write; it is then replaced before a write.
    read_only: bool = False

    def __init__(self, settings: Settings, staging: Store) -> None:
        self.settings = settings
        self.staging = staging
        prefix = _PREFIX.fullmatch(settings.schema_name.strip())
        if prefix is None:
            raise UsageError("HR_SCHEMA: give a schema, such as hr, or database.schema.")
        self.database: str | None = prefix[1] and prefix[1].strip('[]"')
        self.schema: str = prefix[2].strip('[]"')

    @property
    def marts_schema(self) -> str:
        return marts_schema(self.schema)

    @property
    def restricted_schema(self) -> str:
        return restricted_schema(self.schema)

    def staging_folder(self, schema: str) -> str:
        """The lake's folder for the files of a bulk load into this schema."""
        folder = self.settings.staging_folder
        return self.settings.restricted_twin(folder) if schema == self.restricted_schema else folder

    @abstractmethod
    def connect(self, *, write: bool) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def execute(self, sql: str, parameters: Parameters = ()) -> None:
        """Run one statement, whose placeholders are `?`."""

    @abstractmethod
    def query(self, sql: str, parameters: Parameters = ()) -> pl.DataFrame:
        """The whole result, with its columns even if it has no rows."""

    @abstractmethod
    def explain(self, error: Exception) -> WarehouseError | None:
        """Our error for one of the driver's, or None for any other exception.

        A TransientError is retried. Drivers quote cells, so never copy a statement's error text.
        """

    @abstractmethod
    def dbt_output(self) -> DbtOutput:
        """An output for dbt's profile, and the DBT_ENV_SECRET_ variables that it refers to."""

    def begin(self) -> None:
        self.execute("BEGIN TRANSACTION")

    def commit(self) -> None:
        self.execute("COMMIT")

    def rollback(self) -> None:
        self.execute("ROLLBACK")

    def insert(self, table: StoredTable, frames: Iterable[pl.DataFrame]) -> None:
        """Add rows without any DDL, since this runs inside transactions.

        `frames` is read while a statement runs, so it may not use the connection itself.
        """
        for frame in frames:
            # NULL is written out, since a driver must ask the server for the type of a bound one.
            marks = pl.when(pl.all().is_null()).then(pl.lit("NULL")).otherwise(pl.lit("?"))
            row = pl.format("({})", pl.concat_str(marks, separator=", "))
            height = min(self.max_parameters // frame.width, self.max_values_rows)
            for part in frame.iter_slices(height):
                self.execute(
                    f"INSERT INTO {table} ({table.listed(frame.columns)}) "
                    f"VALUES {part.select(row.str.join(', ')).item()}",
                    [value for values in part.iter_rows() for value in values if value is not None],
                )

    def bulk_load(self, table: StoredTable, frames: Iterable[pl.DataFrame], scratch: Path) -> None:
        """Fill an empty staging table, outside any transaction. The caller counts the rows.

        The caller also removes the folder `scratch`, and the files in the table's `staging_folder`
        whose names start with `table.name`, even after a crash.
        """
        self.insert(table, frames)

    def query_batches(self, sql: str, parameters: Parameters = ()) -> Iterator[pl.DataFrame]:
        """The result as one frame or more, all with the same types."""
        yield self.query(sql, parameters)

    def write_parquet(self, sql: str, file: Path) -> None:
        """Write a query's result to a file on this machine."""
        write_frames(self.query_batches(sql), file)

    def purge(self) -> None:  # noqa: B027
        """Remove the bytes of deleted rows, where the warehouse lets us. No connection is open."""

    def spell(self, name: str) -> str:
        """How a schema, table or column that we create is named."""
        return name

    def quote(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def qualify_schema(self, schema: str) -> str:
        return self.quote(self.spell(schema))

    def qualify(self, schema: str, table: str) -> str:
        return f"{self.qualify_schema(schema)}.{self.quote(table)}"

    def create_schema_sql(self, schema: str | None = None) -> str:
        return f"CREATE SCHEMA IF NOT EXISTS {self.qualify_schema(schema or self.schema)}"

"""What a load asks of a warehouse, tried on invented rows in a scratch table."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import date, datetime
from decimal import Decimal

import polars as pl

from hr_platform.errors import WarehouseError
from hr_platform.schema.tables import TEXT_LENGTH, Column, dtype_of, dtypes_of
from hr_platform.warehouse import catalog
from hr_platform.warehouse.database import Database
from hr_platform.warehouse.layout import Layout, declared_tables
from hr_platform.warehouse.staging import staged

_COLUMNS = (
    Column("TrialID", "integer"),
    # With this, the table is its own write lock, and no real load has to wait.
    Column("Writes", "integer"),
    Column("TrialText"),
    Column("TrialDate", "date"),
    Column("TrialTime", "timestamp"),
    Column("TrialFlag", "boolean"),
    Column("TrialAmount", "decimal"),
)
_TWO_ROWS = pl.DataFrame(
    [
        (1, 0, 'Zoë 李 "O\'Neil", 0\\07', date(1969, 7, 20), datetime(2025, 3, 31, 6, 0, 1), True),
        (2, 0, "é" * TEXT_LENGTH, None, None, False),
    ],
    dtypes_of(_COLUMNS[:-1]),
    orient="row",
).with_columns(
    # More digits than a float holds.
    TrialAmount=pl.Series([Decimal("-123456789012345.678901"), None], dtype=dtype_of("decimal"))
)
# More than one statement of VALUES holds, so that the largest that a load sends is tried.
_MANY_ROWS = pl.concat([_TWO_ROWS] * 170).with_columns(TrialID=pl.int_range(pl.len()) + 3)


@contextmanager
def trial_schema(database: Database, schema: str) -> Iterator[None]:
    """Point the dialect at `schema` or, if that does not exist yet, at a scratch one.

    A scratch one takes the same right to create, and can be dropped with no risk to a first load.
    """
    dialect = database.dialect
    with ExitStack() as cleanup:
        cleanup.callback(setattr, dialect, "schema", dialect.schema)
        if catalog.has_schema(database, schema):
            dialect.schema = schema
        else:
            dialect.schema = f"{schema}_trial_{secrets.token_hex(4)}"
            cleanup.enter_context(_scratch_schema(database, dialect.schema))
        yield


@contextmanager
def _scratch_schema(database: Database, schema: str) -> Iterator[None]:
    catalog.create_schema(database, schema)
    try:
        yield
    finally:
        database.define(f"DROP SCHEMA IF EXISTS {database.dialect.qualify_schema(schema)}")


class LoadTrial:
    """The steps of a load, to be tried in this order. Each says what it showed, or raises."""

    def __init__(self, layout: Layout, cleanup: ExitStack) -> None:
        self._layout = layout
        self._database = layout.database
        self._cleanup = cleanup
        self._star_schema = layout.database.dialect.schema

    def bulk_load(self) -> str:
        database = self._database
        self._cleanup.enter_context(trial_schema(database, database.dialect.schema))
        self._table = self._cleanup.enter_context(
            staged(database, _COLUMNS, lambda: [_TWO_ROWS], required=["TrialID"])
        )
        self._expect_unchanged(_TWO_ROWS)
        return "Rows went into a scratch table and came back unchanged."

    def small_insert(self) -> str:
        def replace_and_undo() -> bool:
            self._replace_rows()
            self._expect_unchanged(_MANY_ROWS)
            return False

        self._database.transact(self._table, replace_and_undo)
        return f"{_MANY_ROWS.height} rows went in inside a transaction and came back unchanged."

    def rollback(self) -> str:
        if not self._read().equals(_TWO_ROWS):
            raise WarehouseError(
                "A transaction's changes outlived its rollback. Do not load until this passes, "
                "since a failure could leave half a date; check that the driver does not commit "
                "each statement."
            )
        return "That transaction was undone whole."

    def commit(self) -> str:
        self._database.transact(self._table, self._replace_rows)
        self._database.close()
        if not self._read().equals(_MANY_ROWS):
            raise WarehouseError(
                "A new connection did not find the rows that were committed. Do not load until "
                "this passes; check that every connection reaches the same database."
            )
        return "A new connection found the rows that were committed."

    def restricted_schema(self) -> str:
        """Send rows to the restricted schema or, before it exists, to a scratch one."""
        database, dialect = self._database, self._database.dialect
        with ExitStack() as cleanup:
            cleanup.callback(setattr, dialect, "schema", dialect.schema)
            dialect.schema = self._star_schema
            name = dialect.restricted_schema
            if not catalog.has_schema(database, name):
                dialect.schema = f"{dialect.schema}_trial_{secrets.token_hex(4)}"
                cleanup.enter_context(_scratch_schema(database, dialect.restricted_schema))
            cleanup.enter_context(staged(database, _COLUMNS, lambda: [_TWO_ROWS], restricted=True))
        return f"The account may create {name} or tables in it, and load them."

    def rights(self) -> str:
        """Write no row to each real table, which takes the same right as writing many."""
        layout, database = self._layout, self._database
        existing = [table for table in declared_tables(layout.schema) if table in layout]

        def write_nothing() -> bool:
            for table in existing:
                stored = layout[table]
                column = stored[table.column_names[-1]]
                statements = [f"INSERT INTO {stored} ({column}) SELECT {column} FROM {stored}"]
                # The dimensions that were taken over are only added to.
                if table == layout.schema.facts or table.name in layout.ours:
                    statements.append(f"DELETE FROM {stored}")
                try:
                    for statement in statements:
                        database.execute(f"{statement} WHERE 1 = 0")
                except WarehouseError as error:
                    raise WarehouseError(f"{stored.name}: {error}") from None
            return False

        database.transact(self._table, write_nothing)
        return f"The account may write to the {len(existing)} tables that exist."

    def _replace_rows(self) -> None:
        self._database.execute(f"DELETE FROM {self._table}")
        self._database.insert(self._table, [_MANY_ROWS])

    def _read(self) -> pl.DataFrame:
        table = self._table
        return self._database.query(
            f"SELECT {table.listed(_TWO_ROWS.columns)} FROM {table} ORDER BY {table['TrialID']}",
            {column.name: column.kind for column in _COLUMNS},
        )

    def _expect_unchanged(self, sent: pl.DataFrame) -> None:
        stored = self._read()
        if changed := {c.kind for c in _COLUMNS if not stored[c.name].equals(sent[c.name])}:
            raise WarehouseError(
                f"Values of type {', '.join(sorted(changed))} came back changed. "
                "Do not load until this passes; check that the database stores text as UTF-8."
            )

"""Which of our tables the warehouse has, whoever created them, and creating the rest."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import polars as pl

from hr_platform.config import Kind
from hr_platform.errors import WarehouseError
from hr_platform.schema.attributes import ATTRIBUTE_TABLE
from hr_platform.schema.tables import (
    COMPANY_DEPARTMENTS,
    LOAD_LOG,
    LOAD_PARTS,
    Capacity,
    Column,
    Dimension,
    Schema,
    Table,
    Width,
)
from hr_platform.warehouse import catalog
from hr_platform.warehouse.attribute_tables import (
    AttributeTables,
    find_attribute_tables,
    fit_to_settings,
)
from hr_platform.warehouse.database import Database
from hr_platform.warehouse.legacy import by_position
from hr_platform.warehouse.stored import StoredColumn, StoredTable

T = TypeVar("T")
FORMAT_VERSION = 2

WRITE_LOCK = Table(
    "PlatformLock",
    "One row, which every writing transaction updates first.",
    (Column("LockID", "integer"), Column("FormatVersion", "integer"), Column("Writes", "integer")),
)

CREATED_TABLES = Table(
    "PlatformTable",
    "One row for each table that the platform created. Any other is someone else's.",
    (Column("TableName"),),
)

MEMBER_HISTORY = Table(
    "PlatformMember",
    "One row for what each loaded date says about each member of the platform's own dimensions.",
    (
        Column("MemberKey", "integer"),
        Column("Dimension"),
        Column("SnapshotDate", "date"),
        Column("Code"),
        Column("Description"),
    ),
)

# The other kinds of column that hold a value without changing it.
_ALSO_HOLDS: dict[Kind, Kind] = {"date": "timestamp", "boolean": "integer"}


@dataclass(frozen=True)
class Layout:
    """The warehouse's tables as they stood when we looked, and the connection to them."""

    database: Database
    schema: Schema
    # The declared tables that exist, under their declared names and with our column names.
    tables: dict[str, StoredTable]
    # The names of those that we created. The rest are taken over, and are only added to.
    ours: frozenset[str]
    # Every other table in HR_SCHEMA and in the restricted schema.
    others: tuple[StoredTable, ...]
    # The format version in each row of the lock table. There should be exactly one.
    formats: tuple[int, ...]
    attribute_tables: AttributeTables

    def __getitem__(self, table: Table) -> StoredTable:
        return self.tables[table.name]

    def __contains__(self, table: Table) -> bool:
        return table.name in self.tables

    def transact(self, work: Callable[[], T]) -> T:
        """Run `work` as the only writer. See `Database.transact`."""
        return self.database.transact(self[WRITE_LOCK], work)

    @property
    def missing(self) -> list[Table]:
        return [table for table in declared_tables(self.schema) if table not in self]

    @property
    def dimensions(self) -> dict[Dimension, StoredTable]:
        return {each: self[each.table] for each in self.schema.dimensions if each.table in self}

    @property
    def integer_coded(self) -> list[str]:
        """The dimensions whose codes are integers."""
        return [
            dimension.subject
            for dimension, table in self.dimensions.items()
            if table.column(dimension.code.name).kind == "integer"
        ]

    def capacity(self) -> Capacity:
        columns = {
            column.name: table.column(column.name)
            for dimension, table in self.dimensions.items()
            for column in (dimension.code, dimension.description)
        }
        integer_codes = {name: c.largest for name, c in columns.items() if c.kind == "integer"}
        if self.schema.facts in self:
            columns |= {
                c.name: self[self.schema.facts].column(c.name) for c in self.schema.position_columns
            }
        widths = {name: c.width for name, c in columns.items() if c.width and c.width.is_narrow}
        return Capacity(widths=widths, integer_codes=integer_codes)


def declared_tables(schema: Schema) -> tuple[Table, ...]:
    own = (WRITE_LOCK, CREATED_TABLES, MEMBER_HISTORY, COMPANY_DEPARTMENTS)
    return (*own, LOAD_LOG, LOAD_PARTS, *schema.star)


def inspect(database: Database, schema: Schema) -> Layout:
    """Read the layout without writing. A table that cannot be used is refused by column."""
    found = catalog.read_tables(database)
    stored = {table: found.pop(table.name.lower(), None) for table in declared_tables(schema)}
    formats = _read_formats(database, lock) if (lock := stored[WRITE_LOCK]) else ()
    recorded: list[str] = []
    if created := stored[CREATED_TABLES]:
        sql = f"SELECT {created['TableName']} FROM {created}"
        recorded = database.query(sql, {"name": "text"})["name"].to_list()
    # One that has been rebuilt with other columns is no longer ours.
    ours = frozenset(
        table.name
        for table, each in stored.items()
        if each
        and (table.name in recorded or table in (WRITE_LOCK, CREATED_TABLES))
        and list(each.columns)[: len(table.columns)] == [n.lower() for n in table.column_names]
    )
    tables = {
        table.name: _checked(schema, table, each, table.name in ours)
        for table, each in stored.items()
        if each
    }
    # Whatever today's settings list, since a date's restricted rows must go with its facts.
    restricted = catalog.read_tables(database, database.dialect.restricted_schema)
    attribute_tables = find_attribute_tables(found, restricted)
    found.pop(ATTRIBUTE_TABLE.lower(), None)
    others = (*found.values(), *restricted.values())
    return Layout(database, schema, tables, ours, others, formats, attribute_tables)


def extra_columns(table: Table, stored: StoredTable) -> list[StoredColumn]:
    """The columns that someone else added, and that a new row must fill."""
    known = {name.lower() for name in table.column_names}
    return [c for name, c in stored.columns.items() if name not in known and c.needs_value]


def prepare(database: Database, schema: Schema) -> Layout:
    """Create what is missing. Any step may be cut short, or run by several loaders at once."""
    # Connect for writing from the start, rather than twice.
    layout = database.attempt(lambda: inspect(database, schema))
    if is_incomplete := bool(layout.missing or layout.formats != (FORMAT_VERSION,)):
        _create_missing(layout)
    if fit_to_settings(database, schema, layout.attribute_tables) or is_incomplete:
        layout = inspect(database, schema)
    return layout


def _create_missing(layout: Layout) -> None:
    database = layout.database
    if not layout.tables:
        catalog.create_schema(database)
    for table in (WRITE_LOCK, CREATED_TABLES):
        if table not in layout:
            _create(database, table)
    layout = inspect(database, layout.schema)
    lock, created = layout[WRITE_LOCK], layout[CREATED_TABLES]

    def add_lock_row() -> None:
        database.execute(
            f"INSERT INTO {lock} ({lock.listed(WRITE_LOCK.column_names)}) "
            f"VALUES ({secrets.randbits(62)}, {FORMAT_VERSION}, 0)"
        )

    def record() -> None:
        # Loaders that started together may each have added a lock row.
        first = database.number(f"SELECT MIN({lock['LockID']}) FROM {lock}")
        database.execute(f"DELETE FROM {lock} WHERE {lock['LockID']} > {first}")
        # The tables of format 1 serve as they are.
        database.execute(f"UPDATE {lock} SET {lock['FormatVersion']} = {FORMAT_VERSION}")
        recorded = database.query(
            f"SELECT {created['TableName']} FROM {created}", {"TableName": "text"}
        )
        names = pl.DataFrame([[table.name for table in layout.missing]], recorded.schema)
        database.insert(created, [names.join(recorded, "TableName", "anti")])

    if not layout.formats:
        database.attempt(add_lock_row)
    # Recorded first: after a crash, an unrecorded table would be taken for someone else's.
    database.transact(lock, record)
    for table in layout.missing:
        _create(database, table)


def _create(database: Database, table: Table) -> None:
    numbers = [column.name for column in table.columns if column.kind == "integer"]
    stored = catalog.declared(database.dialect, table.name, table.columns, required=numbers)
    catalog.create_table(database, stored)


def _read_formats(database: Database, lock: StoredTable) -> tuple[int, ...]:
    sql = f"SELECT {lock['FormatVersion']} FROM {lock}"
    versions = database.query(sql, {"version": "integer"})["version"].to_list()
    if max(versions, default=0) > FORMAT_VERSION:
        raise WarehouseError(
            f"The warehouse has format {max(versions)}, and this version of hr-platform knows "
            f"format {FORMAT_VERSION}. Upgrade hr-platform."
        )
    return tuple(versions)


def _checked(schema: Schema, table: Table, stored: StoredTable, ours: bool) -> StoredTable:
    """Bind a stored table to its declaration, and refuse it if it cannot hold our values."""
    dimension = next((each for each in schema.dimensions if each.table == table), None)
    if dimension:
        stored = by_position(dimension, stored)
    columns = dict(stored.columns)
    for column in table.columns:
        if dimension and column not in (dimension.key, dimension.code, dimension.description):
            continue
        _check_kind(stored, column, is_code=bool(dimension and column == dimension.code))
        if ours and column.kind == "text":
            found = stored.column(column.name)
            # Where text has no length, or one in bytes, the limit is still the same.
            if found.width is None or not found.width.is_narrow:
                columns[column.name.lower()] = replace(found, width=Width())
    for extra in extra_columns(table, stored):
        if extra.kind is None:
            raise WarehouseError(
                f"{stored.name}.{extra.name} is NOT NULL, and of a type that we cannot fill. "
                "Allow NULL in it."
            )
    return replace(stored, columns=columns)


def _check_kind(stored: StoredTable, column: Column, is_code: bool) -> None:
    found = stored.column(column.name)
    also = "integer" if is_code else _ALSO_HOLDS.get(column.kind, column.kind)
    if found.kind not in (column.kind, also):
        raise WarehouseError(
            f"{stored.name}.{found.name} is used as {column.name}, so it must be a column of "
            f"{column.kind} type. Change it, or set HR_SCHEMA to another schema."
        )

"""Finding out which tables exist, and creating those that do not."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cache

from hr_platform.config import Kind
from hr_platform.errors import WarehouseError
from hr_platform.schema.tables import Column, Width
from hr_platform.warehouse.database import Database
from hr_platform.warehouse.dialect import Dialect
from hr_platform.warehouse.stored import LARGEST_INTEGER, StoredColumn, StoredTable

_LARGEST = {"tinyint": 127, "smallint": 2**15 - 1, "int": 2**31 - 1, "integer": 2**31 - 1}
_DECIMALS = ("decimal", "numeric", "number")
_FLOATS = ("float", "double", "real")
_TYPE_NAMES: dict[Kind, tuple[str, ...]] = {
    "text": ("varchar", "nvarchar", "char", "nchar", "character", "text"),
    "integer": (*_LARGEST, *_DECIMALS, *_FLOATS, "bigint"),
    "date": ("date",),
    "timestamp": ("timestamp", "datetime", "datetime2", "smalldatetime"),
    "boolean": ("boolean", "bit"),
}
_KINDS = {name: kind for kind, names in _TYPE_NAMES.items() for name in names}
_CATALOG: dict[str, Kind] = {
    **dict.fromkeys(("table", "column", "type"), "text"),
    **dict.fromkeys(("size", "nullable", "has_default", "identity"), "integer"),
}


def read_tables(database: Database, schema: str | None = None) -> dict[str, StoredTable]:
    """The tables of a schema, by default the star's, under their names in lower case."""
    dialect = database.dialect
    schema = schema or dialect.schema
    if (catalog := database.known_columns.get(schema)) is None:
        catalog = database.query(dialect.columns_sql, _CATALOG, [dialect.spell(schema)])
        if dialect.is_exclusive:
            database.known_columns[schema] = catalog
    columns: dict[str, list[StoredColumn]] = {}
    for table, name, full_type, size, nullable, has_default, identity in catalog.iter_rows():
        type_name, scale = _name_and_scale(full_type or "")
        kind = _KINDS.get(type_name)
        sized = size is not None and size > 0
        largest = 10**size - 1 if type_name in _DECIMALS and size is not None else LARGEST_INTEGER
        columns.setdefault(table, []).append(
            StoredColumn(
                name,
                dialect.quote(name),
                kind,
                Width(size=size, unit=dialect.width_unit) if sized and kind == "text" else None,
                min(largest, _LARGEST.get(type_name, LARGEST_INTEGER)),
                bool(nullable),
                bool(has_default),
                bool(identity),
                scale if type_name in _DECIMALS else 0,
                type_name in _FLOATS,
            )
        )
    return {name.lower(): _table(dialect, schema, name, each) for name, each in columns.items()}


def with_scales(database: Database, *tables: StoredTable) -> list[StoredTable]:
    """The tables with each decimal's scale, which some catalogs leave out of a type's name.

    It takes one query for each schema that has such a column.
    """
    scales: dict[tuple[str, str, str], int] = {}
    for schema in {t.schema for t in tables if any(c.scale is None for c in t.columns.values())}:
        found = database.query(
            "SELECT TABLE_NAME, COLUMN_NAME, NUMERIC_SCALE FROM INFORMATION_SCHEMA.COLUMNS "
            "WHERE TABLE_SCHEMA = ? AND NUMERIC_SCALE IS NOT NULL",
            {"table": "text", "column": "text", "scale": "integer"},
            [database.dialect.spell(schema)],
        )
        scales |= {(schema, t.lower(), c.lower()): scale for t, c, scale in found.iter_rows()}

    def scaled(table: StoredTable, column: StoredColumn) -> StoredColumn:
        key = (table.schema, table.name.lower(), column.name.lower())
        return replace(column, scale=scales.get(key)) if column.scale is None else column

    return [
        replace(table, columns={name: scaled(table, each) for name, each in table.columns.items()})
        for table in tables
    ]


def declared(
    dialect: Dialect,
    name: str,
    columns: Iterable[Column],
    required: Collection[str] = (),
    schema: str | None = None,
) -> StoredTable:
    """The table that we would create, with NOT NULL on the `required` columns."""
    stored = [
        StoredColumn(
            dialect.spell(column.name),
            dialect.quote(dialect.spell(column.name)),
            column.kind,
            Width() if column.kind == "text" else None,
            nullable=column.name not in required,
        )
        for column in columns
    ]
    return _table(dialect, schema or dialect.schema, dialect.spell(name), stored)


def create_sql(dialect: Dialect, table: StoredTable, verb: str = "CREATE TABLE") -> str:
    columns = ", ".join(
        f"{column.quoted} {dialect.types[column.kind or 'text']}"
        + ("" if column.nullable else " NOT NULL")
        for column in table.columns.values()
    )
    return f"{verb} {table} ({columns})"


def create_table(database: Database, table: StoredTable) -> None:
    """Create a table, unless another loader gets there first."""
    try:
        database.define(create_sql(database.dialect, table))
    except WarehouseError:
        if table.name.lower() not in read_tables(database, table.schema):
            raise


def has_schema(database: Database, schema: str) -> bool:
    dialect = database.dialect
    return database.number(dialect.schema_count_sql, [dialect.spell(schema)]) > 0


def create_schema(database: Database, schema: str | None = None) -> None:
    """Create a schema if it is missing. Where it is not, the account may lack the right to."""
    dialect = database.dialect
    schema = schema or dialect.schema
    if has_schema(database, schema):
        return
    try:
        database.define(dialect.create_schema_sql(schema))
    except WarehouseError:
        # "If not exists" still fails when two loaders say it at the same moment.
        database.define(dialect.create_schema_sql(schema))


@cache
def _name_and_scale(full_type: str) -> tuple[str, int | None]:
    """The first word is enough: `character varying`, `DECIMAL(9,0)`, `TIMESTAMP_NTZ`."""
    scale = re.search(r", ?([0-9]+)\)", full_type)
    return re.split("[^a-z0-9]", full_type.lower())[0], int(scale[1]) if scale else None


def _table(dialect: Dialect, schema: str, name: str, columns: list[StoredColumn]) -> StoredTable:
    return StoredTable(
        schema,
        name,
        dialect.qualify(schema, name),
        {column.name.lower(): column for column in columns},
        blank=" " if dialect.blank_is_null else "",
    )

"""The two tables of attributes: the open one beside the facts, and the restricted one."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import polars as pl

from hr_platform.errors import WarehouseError
from hr_platform.schema.attributes import ATTRIBUTE_TABLE, BUILT_IN
from hr_platform.schema.tables import (
    ATTRIBUTE_KEYS,
    DATE_KEY,
    Schema,
    Width,
    dtype_of,
)
from hr_platform.warehouse import catalog
from hr_platform.warehouse.database import Database
from hr_platform.warehouse.derived import drop_open_marts
from hr_platform.warehouse.own_tables import OwnTables
from hr_platform.warehouse.stored import LARGEST_INTEGER, StoredColumn, StoredTable

# The attribute tables that exist: the restricted one under True, the open one under False.
AttributeTables = Mapping[bool, StoredTable]
# A number of the user's own is always a decimal.
_INTEGERS = {DATE_KEY.name.lower(), *(e.name for e in BUILT_IN.values() if e.kind == "integer")}


def find_attribute_tables(
    star: Mapping[str, StoredTable], restricted: Mapping[str, StoredTable]
) -> AttributeTables:
    """Pick the attribute tables out of the star's schema and the restricted one."""
    found = {
        False: star.get(ATTRIBUTE_TABLE.lower()),
        True: restricted.get(ATTRIBUTE_TABLE.lower()),
    }
    return {
        is_restricted: replace(table, columns={n: _typed(c) for n, c in table.columns.items()})
        for is_restricted, table in found.items()
        if table
    }


def value_columns(table: StoredTable) -> list[str]:
    """The attributes that a table has, whether or not they are on."""
    keys = [each.name.lower() for each in ATTRIBUTE_KEYS]
    return [name for name in table.columns if name not in keys]


def fit_to_settings(database: Database, schema: Schema, tables: AttributeTables) -> bool:
    """Give each attribute that is on a column of its type in its table, and none in the other.

    Returns whether that changed anything. The planner has the dates loaded again to fill a column
    that was replaced.
    """
    dialect, has_changed = database.dialect, False
    for is_restricted in (False, True):
        declared, table = schema.attribute_table(is_restricted), tables.get(is_restricted)
        if table is None and len(declared.columns) == len(ATTRIBUTE_KEYS):
            continue
        place = dialect.restricted_schema if is_restricted else dialect.schema
        wanted = catalog.declared(dialect, declared.name, declared.columns, [DATE_KEY.name], place)
        if table is None:
            catalog.create_schema(database, place)
            catalog.create_table(database, wanted)
            has_changed = True
            continue
        for name in (each.name for each in schema.attributes):
            old, new = table.columns.get(name), wanted.columns.get(name)
            if old and new and old.kind == new.kind:
                continue
            if old:
                _drop_column(database, table, old, is_exposed=not (is_restricted or new))
            if new and new.kind:
                add = f"ALTER TABLE {table} ADD {new.quoted} {dialect.types[new.kind]}"
                _alter(database, add, table, name, adds=True)
            has_changed |= bool(old or new)
    return has_changed


def rows_for(
    tables: AttributeTables, attributes: pl.LazyFrame
) -> Iterator[tuple[StoredTable, pl.LazyFrame]]:
    """Each table that has a column for some of a date's attributes, with its rows."""
    dtypes = attributes.collect_schema()
    for table in tables.values():
        kinds = ((name, table.column(name).kind) for name in value_columns(table))
        if names := [name for name, kind in kinds if kind and dtypes.get(name) == dtype_of(kind)]:
            yield table, attributes.select(*(each.name for each in ATTRIBUTE_KEYS), *names)


def _typed(column: StoredColumn) -> StoredColumn:
    """The column as we declared it: the catalog calls decimals integers, and omits some widths."""
    if column.kind == "integer" and column.name.lower() not in _INTEGERS:
        return replace(column, kind="decimal", largest=LARGEST_INTEGER)
    return replace(column, width=Width()) if column.kind == "text" else column


def _drop_column(
    database: Database, table: StoredTable, column: StoredColumn, *, is_exposed: bool
) -> None:
    """Drop a column. If its attribute has become restricted, first clear every open copy.

    The column goes last, so that after a kill the next load finds it and starts again.
    """
    if is_exposed:
        # Some warehouses only hide a column that is dropped.
        database.execute(f"UPDATE {table} SET {column.quoted} = NULL")
        OwnTables(database).drop()
        drop_open_marts(database)
        database.purge()
    drop = f"ALTER TABLE {table} DROP COLUMN {column.quoted}"
    _alter(database, drop, table, column.name.lower(), adds=False)


def _alter(database: Database, sql: str, table: StoredTable, name: str, *, adds: bool) -> None:
    """Add or drop a column, unless another loader gets there first."""
    try:
        database.define(sql)
    except WarehouseError:
        now = catalog.read_tables(database, table.schema)[table.name.lower()]
        if (name in now.columns) != adds:
            raise

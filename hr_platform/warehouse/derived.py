"""Drops tables that dbt has derived, where they hold what must go. A refresh rebuilds them."""

from collections.abc import Collection

from hr_platform.errors import WarehouseError
from hr_platform.schema.attributes import ATTRIBUTE_TABLE
from hr_platform.warehouse import catalog
from hr_platform.warehouse.database import Database
from hr_platform.warehouse.stored import StoredTable


def mark_marts_stale(database: Database) -> None:
    if refresh := _marts(database).get("mart_refresh"):
        database.execute(f"DELETE FROM {refresh}")


def drop_marts_with(database: Database, column: str) -> None:
    _drop(database, [each for each in _marts(database).values() if column.lower() in each.columns])


def drop_restricted_marts(database: Database) -> None:
    tables = catalog.read_tables(database, database.dialect.restricted_schema)
    _drop(database, [each for name, each in tables.items() if name != ATTRIBUTE_TABLE.lower()])


def drop_table(database: Database, table: StoredTable) -> None:
    try:
        database.define(f"DROP TABLE IF EXISTS {table}")
    except WarehouseError:
        # The catalog lists views among the tables.
        database.define(f"DROP VIEW {table}")


def _marts(database: Database) -> dict[str, StoredTable]:
    return catalog.read_tables(database, f"{database.dialect.schema}_marts")


def _drop(database: Database, tables: Collection[StoredTable]) -> None:
    if tables:
        # First, so that a kill never leaves marts that lack a table and pass for fresh.
        mark_marts_stale(database)
    for table in tables:
        drop_table(database, table)

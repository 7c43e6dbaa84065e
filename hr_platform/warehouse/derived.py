"""Drops dbt's tables when they hold erased or newly restricted values. A refresh rebuilds them."""

from collections.abc import Collection

from hr_platform.errors import WarehouseError
from hr_platform.lake.gold import Gold
from hr_platform.lake.lake import Lake
from hr_platform.schema.attributes import ATTRIBUTE_TABLE
from hr_platform.warehouse import catalog
from hr_platform.warehouse.database import Database
from hr_platform.warehouse.stored import StoredTable

_OURS = ("stg_", "int_", "dim_", "fct_", "bridge_", "mart_")


def mark_marts_stale(database: Database) -> None:
    if refresh := _marts(database).get("mart_refresh"):
        database.execute(f"DELETE FROM {refresh}")


def drop_open_marts(database: Database) -> None:
    """Drop all our models, and gold with them, since one may hold a value under any name."""
    _drop(database, [each for name, each in _marts(database).items() if name.startswith(_OURS)])
    Gold(Lake(database.dialect.staging, database.dialect.settings)).withdraw()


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
    return catalog.read_tables(database, database.dialect.marts_schema)


def _drop(database: Database, tables: Collection[StoredTable]) -> None:
    if tables:
        # First, so that a kill never leaves marts that lack a table and still count as fresh.
        mark_marts_stale(database)
    for table in tables:
        drop_table(database, table)

"""Creating what is missing. Any step may be cut short, or run by several loaders at once."""

import secrets

import polars as pl

from hr_platform.star.tables import Table
from hr_platform.warehouse import catalog, dimensions
from hr_platform.warehouse.bookkeeping import CREATED_TABLES, FORMAT_VERSION, WRITE_LOCK
from hr_platform.warehouse.database import Database
from hr_platform.warehouse.layout import Layout, inspect


def prepare(database: Database) -> Layout:
    # Connect for writing from the start, rather than twice.
    layout = database.attempt(lambda: inspect(database))
    if layout.missing or layout.lock_rows != 1:
        _create_missing(database, layout)
        layout = inspect(database)
    dimensions.add_undefined(database, layout)
    return layout


def _create_missing(database: Database, layout: Layout) -> None:
    if not layout.tables:
        catalog.create_schema(database)
    for table in (WRITE_LOCK, CREATED_TABLES):
        if table not in layout:
            _create(database, table)
    layout = inspect(database)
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
        recorded = database.query(
            f"SELECT {created['TableName']} FROM {created}", {"TableName": "text"}
        )
        names = pl.DataFrame([[table.name for table in layout.missing]], recorded.schema)
        database.insert(created, [names.join(recorded, "TableName", "anti")])

    if not layout.lock_rows:
        database.attempt(add_lock_row)
    # Recorded first: after a crash, a table that is not recorded would pass for someone else's.
    database.transact(lock, record)
    for table in layout.missing:
        _create(database, table)


def _create(database: Database, table: Table) -> None:
    numbers = [column.name for column in table.columns if column.kind == "integer"]
    stored = catalog.declared(database.dialect, table.name, table.columns, required=numbers)
    catalog.create_table(database, stored)

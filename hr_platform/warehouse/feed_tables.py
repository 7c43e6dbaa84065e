"""A feed's table: what it holds, and creating or widening it, always outside a transaction."""

from collections.abc import Iterable
from dataclasses import replace

from hr_platform.config import DateOrder, Feed
from hr_platform.feeds.headers import column_key
from hr_platform.feeds.reader import LOADED_AT, FeedOptions
from hr_platform.feeds.values import proven_order
from hr_platform.star.tables import Column, Kind
from hr_platform.warehouse import catalog
from hr_platform.warehouse.database import Database
from hr_platform.warehouse.errors import WarehouseError
from hr_platform.warehouse.stored import StoredTable
from hr_platform.warehouse.warehouse import Warehouse


def feed_options(
    warehouse: Warehouse, name: str, feed: Feed, date_order: DateOrder | None
) -> FeedOptions:
    """Files are read to fit the table as it stands. Writes nothing."""
    with warehouse:
        table = catalog.read_tables(warehouse.database).get(name.lower())
    stored = dict(table.columns) if table else {}
    stored.pop(LOADED_AT.name.lower(), None)
    for header, kind in feed.types.items():
        column = stored.get(column_key(header))
        if column and column.kind != _as_catalogued(kind):
            raise WarehouseError(
                f"The feed declares {header} as {kind}, but {name}.{column.name} is of another "
                "type. Change the column or the feed."
            )
    kinds = {key: column.kind for key, column in stored.items() if column.kind}
    widths = {
        key: each.width for key, each in stored.items() if each.width and each.width.is_narrow
    }
    options = FeedOptions(feed, date_order, kinds, widths)
    times = stored.get(column_key(feed.newest_by or "")) if feed.mode == "upsert" else None
    if not (table and times and times.kind == "text"):
        return options
    # ISO dates prove nothing about the order of day and month, so one stands for them all.
    known = warehouse.database.query(
        f"SELECT MAX({times.quoted}) AS known FROM {table} UNION SELECT MAX({times.quoted}) "
        f"FROM {table} WHERE {times.quoted} LIKE '%/%' OR {times.quoted} LIKE '__-%' "
        f"GROUP BY SUBSTRING({times.quoted}, 1, 5)",
        {"known": "text"},
    )["known"].drop_nulls()
    return replace(options, date_order=date_order or proven_order(known), stored_times=known)


def describe_table(warehouse: Warehouse, name: str) -> tuple[dict[str, str], int]:
    """Its columns with their kinds, and its number of rows."""
    with warehouse:
        table = catalog.read_tables(warehouse.database).get(name.lower())
        if table is None:
            return {}, 0
        kinds = {each.name: each.kind or "other" for each in table.columns.values()}
        shown = {name: "number" if kind == "integer" else kind for name, kind in kinds.items()}
        return shown, warehouse.database.number(f"SELECT COUNT(*) FROM {table}")


def table_with(database: Database, name: str, columns: Iterable[Column]) -> StoredTable:
    """The table, created if it is missing, with any of `columns` that it lacked added."""
    dialect = database.dialect
    wanted = catalog.declared(dialect, name, columns)
    if name.lower() not in (tables := catalog.read_tables(database)):
        catalog.create_table(database, wanted)
        tables = catalog.read_tables(database)
    table = tables[name.lower()]
    for key, column in wanted.columns.items():
        if key not in table.columns:
            kind = dialect.types[column.kind or "text"]
            database.define(f"ALTER TABLE {table} ADD {column.quoted} {kind}")
    # The catalog does not tell whole numbers from others, and the feed does.
    found = {
        key: replace(table.columns[key], kind=column.kind) if key in table.columns else column
        for key, column in wanted.columns.items()
    }
    return replace(table, columns=table.columns | found)


def _as_catalogued(kind: Kind) -> Kind:
    return "integer" if kind == "float" else kind

"""What a feed's table and FeedLog hold: the columns, the files, and whose each row is."""

from dataclasses import replace
from datetime import datetime

import polars as pl

from hr_platform.config import DateOrder, Feed, Kind
from hr_platform.errors import WarehouseError
from hr_platform.readers.feed_file import LOADED_AT, SOURCE_COLUMNS, FeedOptions
from hr_platform.readers.feed_header import respelled
from hr_platform.readers.feed_numbers import Digits
from hr_platform.readers.grid import column_key
from hr_platform.readers.values import proven_order
from hr_platform.schema.tables import FEED_LOG, dtypes_of
from hr_platform.warehouse import catalog
from hr_platform.warehouse.database import Database
from hr_platform.warehouse.stored import StoredColumn, StoredTable
from hr_platform.warehouse.warehouse import Warehouse

# The steps, in microseconds, to which a column of times may round: from a minute down.
_TIME_STEPS = (60_000_000, *(10**power for power in range(6, -1, -1)))


def find_feed_table(database: Database, name: str) -> StoredTable | None:
    return catalog.read_tables(database).get(name.lower())


def feed_options(
    warehouse: Warehouse, name: str, feed: Feed, date_order: DateOrder | None
) -> FeedOptions:
    """The options that make files fit the table as it stands. This writes nothing."""
    with warehouse:
        if table := find_feed_table(warehouse.database, name):
            [table] = catalog.with_scales(warehouse.database, table)
    stored = {column_key(each.name): each for each in table.columns.values()} if table else {}
    for ours in (LOADED_AT, *SOURCE_COLUMNS):
        stored.pop(ours.name.lower(), None)
    names = tuple(each.name for each in stored.values())
    declared = respelled(feed, names)
    kinds = {key: kind for key, column in stored.items() if (kind := _kind_of(column))}
    digits = {
        key: Digits(each.largest, each.scale)
        for key, each in stored.items()
        if each.kind == "integer" and each.scale is not None and not each.is_float
    }
    for header, kind in declared.types.items():
        column = stored.get(key := column_key(header))
        if column and column.kind != ("integer" if kind == "float" else kind):
            raise WarehouseError(
                f"The feed declares {header} as {kind}, but {name}.{column.name} is of another "
                "type. Change the column or the feed."
            )
        if column and kind == "integer":
            kinds[key], digits[key] = kind, Digits(column.largest)
    widths = {
        key: each.width for key, each in stored.items() if each.width and each.width.is_narrow
    }
    options = FeedOptions(feed, date_order, kinds, widths, digits, names)
    times = stored.get(column_key(declared.newest_by or "")) if feed.mode == "upsert" else None
    if not (table and times and times.kind == "text"):
        return options
    known = _sample_of_times(warehouse.database, table, times)
    return replace(options, date_order=date_order or proven_order(known), stored_times=known)


def _sample_of_times(database: Database, table: StoredTable, times: StoredColumn) -> pl.Series:
    """Enough of a text column's times to tell whether they put the day or the month first.

    That is one for each day and month. ISO dates prove nothing, so one of them is enough.
    """
    column = times.quoted
    return database.query(
        f"SELECT MAX({column}) AS known FROM {table} UNION SELECT MAX({column}) FROM {table} "
        f"WHERE {column} LIKE '%/%' OR {column} LIKE '__-%' GROUP BY SUBSTRING({column}, 1, 5)",
        {"known": "text"},
    )["known"].drop_nulls()


def describe_table(warehouse: Warehouse, name: str) -> tuple[dict[str, str], int]:
    """The kind of each of the table's columns, and its number of rows."""
    with warehouse:
        table = find_feed_table(warehouse.database, name)
        if table is None:
            return {}, 0
        kinds = {each.name: each.kind or "other" for each in table.columns.values()}
        shown = {name: "number" if kind == "integer" else kind for name, kind in kinds.items()}
        return shown, warehouse.database.number(f"SELECT COUNT(*) FROM {table}")


def read_feed_log(warehouse: Warehouse, name: str) -> pl.DataFrame:
    """FeedLog's row for each file that the feed has committed."""
    columns = FEED_LOG.select(["ReceiptID", "FileName", "Checksum", "RowsRead", "LoadedAt"])
    with warehouse:
        log = catalog.read_tables(warehouse.database).get(FEED_LOG.name.lower())
        if log is None:
            return pl.DataFrame(schema=dtypes_of(columns))
        kinds = {each.name: each.kind for each in columns}
        sql = f"SELECT {log.listed(list(kinds))} FROM {log} WHERE {log['FeedName']} = ?"
        return warehouse.database.query(sql, kinds, [name.lower()])


def forget_dropped_table(warehouse: Warehouse, name: str) -> None:
    """Clear a feed's FeedLog if somebody has dropped its table, so that it is filled again."""
    database = warehouse.database
    with warehouse:
        # Read first, since another machine creates the table before it logs a file.
        logged = read_feed_log(warehouse, name)
        tables = catalog.read_tables(database)
        if logged["RowsRead"].sum() and name.lower() not in tables:
            log = tables[FEED_LOG.name.lower()]
            sql = f"DELETE FROM {log} WHERE {log['FeedName']} = ?"
            warehouse.transact(lambda: database.execute(sql, [name.lower()]))


def stamp_sql(database: Database, table: StoredTable) -> str:
    """The table's LoadedAt as a time without a zone, which is how it was written."""
    column = table.columns.get(LOADED_AT.name.lower())
    return f"CAST({column.quoted if column else 'NULL'} AS {database.dialect.types['timestamp']})"


def time_sql(database: Database, time: datetime) -> str:
    return f"CAST('{time:%Y-%m-%d %H:%M:%S.%f}' AS {database.dialect.types['timestamp']})"


def read_stamps(database: Database, table: StoredTable, load_times: pl.Series) -> pl.DataFrame:
    """Each `stamp` in LoadedAt, its number of `rows`, and `is_own` if a feed's load wrote it."""
    stamps = database.query(
        f"SELECT stamp, COUNT(*) AS counted FROM (SELECT {stamp_sql(database, table)} AS stamp "
        f"FROM {table}) stamped GROUP BY stamp",
        {"stamp": "timestamp", "rows": "integer"},
    )
    stamp, times = pl.col("stamp"), load_times.unique()
    column = table.columns.get(LOADED_AT.name.lower())
    if column and column.kind == "date":
        written = [times.dt.truncate("1d")]
    else:
        # A table that somebody else made may round the time. Its values show how far.
        micros = stamps["stamp"].dt.epoch("us")
        step = next(f"{each}us" for each in _TIME_STEPS if (micros % each == 0).all())
        written = [times.dt.truncate(step), times.dt.round(step)]
    return stamps.with_columns(is_own=stamp.is_in(pl.concat(written).implode()).fill_null(False))


def _kind_of(column: StoredColumn) -> Kind | None:
    """The kind of value that a column takes. The catalog calls every number an integer."""
    return "float" if column.is_float or column.scale != 0 else column.kind

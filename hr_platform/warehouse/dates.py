"""DimDate: reading its keys and giving out new ones."""

from collections.abc import Iterable
from datetime import date

import polars as pl

from hr_platform.star.dates import DateKeys
from hr_platform.star.tables import DIM_DATE
from hr_platform.warehouse.bookkeeping import WRITE_LOCK
from hr_platform.warehouse.database import Database
from hr_platform.warehouse.keys import insert_with_keys
from hr_platform.warehouse.layout import Layout


def read_keys(database: Database, layout: Layout) -> DateKeys:
    if DIM_DATE not in layout:
        return DateKeys([])
    table = layout[DIM_DATE]
    rows = database.query(
        f"SELECT {table['DateAutoID']}, CAST({table['TransactionDate']} AS DATE) FROM {table}",
        {"key": "integer", "day": "date"},
    )
    return DateKeys(rows.drop_nulls().iter_rows())


def store(database: Database, layout: Layout, days: Iterable[date]) -> None:
    """Add the dates that have no key.

    One that shares a key gets its own only with its facts, or readers would lose its old rows.
    """
    wanted = set(days)

    def unseen() -> list[date]:
        return sorted(wanted - read_keys(database, layout).keys_of.keys())

    if unseen():
        database.transact(layout[WRITE_LOCK], lambda: _add(database, layout, unseen()))


def key_to_write(database: Database, layout: Layout, keys: DateKeys, day: date) -> int:
    key = keys.to_write(day)
    if key is None:
        _add(database, layout, [day])
        (key,) = read_keys(database, layout).keys_of[day] - keys.keys_of.get(day, set())
    return key


def _add(database: Database, layout: Layout, days: list[date]) -> None:
    if days:
        insert_with_keys(database, layout, DIM_DATE, pl.DataFrame({"TransactionDate": days}))

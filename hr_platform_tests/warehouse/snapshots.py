"""Invented snapshots to load, and plain SQL to see what became of them."""

from datetime import date

import polars as pl

from hr_platform.star.schemas import schema_of
from hr_platform.star.tables import DIMENSIONS, EMPLOYEE_SNAPSHOT, POSITION_COLUMNS
from hr_platform.warehouse.load_log import Load

JANUARY, FEBRUARY, MARCH = date(2025, 1, 31), date(2025, 2, 28), date(2025, 3, 31)
DEPARTMENT, COST_CENTER, _, LOCATION, *_ = DIMENSIONS
BLANKS = {"text": "", "date": None, "boolean": False}


def snapshot(size=None, **columns):
    """Rows P0, P1, ... with the given columns, each a list or one value for all; the rest blank."""
    size = size or max(len(each) for each in columns.values() if isinstance(each, list))
    columns = {"PositionID": [f"P{number}" for number in range(size)]} | columns
    values = {c.name: columns.get(c.name, BLANKS[c.kind]) for c in EMPLOYEE_SNAPSHOT.columns}
    return pl.DataFrame(
        {name: each if isinstance(each, list) else [each] * size for name, each in values.items()},
        schema_of(EMPLOYEE_SNAPSHOT.columns),
    )


def always(_):
    return True


def entry(day, rows, receipt="first"):
    return Load(day, receipt, f"{receipt}.csv", f"sum of {receipt}", rows, "run")


def load(warehouse, day, rows, receipt="first", should_write=always):
    return warehouse.replace_snapshot(entry(day, rows.height, receipt), rows.lazy(), should_write)


def name_of(warehouse, table):
    dialect = warehouse.dialect
    return dialect.qualify(dialect.schema, dialect.spell(table))


def column_of(warehouse, name):
    return warehouse.dialect.quote(warehouse.dialect.spell(name))


def run(warehouse, sql):
    with warehouse:
        warehouse.database.execute(sql)


def table(warehouse, name):
    """A whole table, sorted, under lower-case column names. NULL text reads as blank."""
    with warehouse:
        rows = warehouse.database.query(f"SELECT * FROM {name_of(warehouse, name)}")
    rows = rows.rename(str.lower).with_columns(
        pl.col(pl.String).fill_null(""), pl.col(pl.Decimal).cast(pl.Int64)
    )
    return rows.sort(rows.columns)


def members(warehouse, dimension=DEPARTMENT):
    """Each code's description, without member 0."""
    rows = table(warehouse, dimension.table.name).rows()
    return {row[1]: row[3 if dimension.has_name else 2] for row in rows if row[0] != 0}


def facts(warehouse):
    """The facts with dates and codes in place of keys, joined here rather than by the product."""
    with warehouse:
        rows = table(warehouse, "FactEmployee")
        days = table(warehouse, "DimDate").select(
            pl.col("dateautoid").cast(pl.Int64), day=pl.col("transactiondate").cast(pl.Date)
        )
        rows = rows.cast({"dateautoid": pl.Int64}).join(days, "dateautoid")
        for dimension in DIMENSIONS:
            key = dimension.key.name.lower()
            codes = table(warehouse, dimension.table.name).select(
                pl.nth(0).cast(pl.Int64).alias(key), pl.nth(1).alias(dimension.code.name)
            )
            rows = rows.cast({key: pl.Int64}).join(codes, key, "left")
    return rows.select(
        "day",
        *(pl.col(column.name.lower()).alias(column.name) for column in POSITION_COLUMNS),
        *(dimension.code.name for dimension in DIMENSIONS),
    ).sort("day", "PositionID")


def rows_by_day(warehouse):
    return dict(facts(warehouse).group_by("day").len().iter_rows())

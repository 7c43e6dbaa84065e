"""Invented snapshots to load, and plain SQL to see what became of them."""

from datetime import date

import polars as pl

from hr_platform.schema.members import join_keys, observed_codes, require_keys
from hr_platform.schema.tables import dtypes_of
from hr_platform.warehouse.facts import Load
from hr_platform.warehouse.keys import read_date_keys, read_members
from hr_platform_tests.roster import SCHEMA

JANUARY, FEBRUARY, MARCH = date(2025, 1, 31), date(2025, 2, 28), date(2025, 3, 31)
DEPARTMENT, COST_CENTER, _, LOCATION, *_ = SCHEMA.dimensions
COMPARED = [
    "PositionID",
    "AssociateID",
    "PayrollCompanyCode",
    "PositionStatus",
    "HireDate",
    "RehireDate",
    "TerminationDate",
]
BLANKS = {"text": "", "date": None, "boolean": False}


def snapshot(size=None, **columns):
    """Rows P0, P1, ... with the given columns, each a list or one value for all; the rest blank."""
    size = size or max(len(each) for each in columns.values() if isinstance(each, list))
    columns = {"PositionID": [f"P{number}" for number in range(size)]} | columns
    values = {c.name: columns.get(c.name, BLANKS[c.kind]) for c in SCHEMA.snapshot.columns}
    return pl.DataFrame(
        {name: each if isinstance(each, list) else [each] * size for name, each in values.items()},
        dtypes_of(SCHEMA.snapshot.columns),
    )


def always(_):
    return True


def entry(day, rows, receipt="first"):
    return Load(day, "run", receipt, f"{receipt}.csv", f"sum of {receipt}", rows)


def keyed(warehouse, day, rows):
    """`rows` as facts, under keys that the warehouse gives now."""
    codes = observed_codes(SCHEMA, rows.lazy(), day)
    with warehouse.prepared() as layout:
        warehouse.add_dates([day])
        warehouse.add_members(SCHEMA.dimensions, codes)
        date_key = read_date_keys(layout).to_write(day)
        codes = require_keys(codes, read_members(layout))
    return join_keys(SCHEMA, rows.lazy(), date_key, codes)


def load(warehouse, day, rows, receipt="first", should_write=always):
    with warehouse:
        facts = keyed(warehouse, day, rows)
        return warehouse.replace_date(entry(day, rows.height, receipt), facts, should_write)


def remove(warehouse, day, should_write=always):
    return warehouse.replace_date(Load(day, "run"), None, should_write)


def positions(warehouse, day):
    return warehouse.read_positions(day, COMPARED)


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


def read_mart(warehouse, name):
    return warehouse.find_table(name, in_marts=True).rename(str.lower)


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
        for dimension in SCHEMA.dimensions:
            key = dimension.key.name.lower()
            codes = table(warehouse, dimension.table.name).select(
                pl.nth(0).cast(pl.Int64).alias(key), pl.nth(1).alias(dimension.code.name)
            )
            rows = rows.cast({key: pl.Int64}).join(codes, key, "left")
    return rows.select(
        "day",
        *(pl.col(column.name.lower()).alias(column.name) for column in SCHEMA.position_columns),
        *(dimension.code.name for dimension in SCHEMA.dimensions),
    ).sort("day", "PositionID")


def rows_by_day(warehouse):
    return dict(facts(warehouse).group_by("day").len().iter_rows())

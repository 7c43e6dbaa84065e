"""Reads the star as it would be with only the snapshots up to a day. It writes nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date

import polars as pl

from hr_platform.config import Kind
from hr_platform.errors import WarehouseError
from hr_platform.schema.members import UNDEFINED_NUMBER
from hr_platform.schema.tables import (
    COMPANY_DEPARTMENTS,
    DATE_KEY,
    UNDEFINED_CODE,
    Dimension,
    Table,
    dtypes_of,
)
from hr_platform.warehouse.catalog import read_tables
from hr_platform.warehouse.database import date_sql
from hr_platform.warehouse.descriptions import wording_until
from hr_platform.warehouse.warehouse import Warehouse

_DAY = pl.col("SnapshotDate")


def dimensions_until(warehouse: Warehouse, day: date) -> dict[str, pl.DataFrame]:
    """The dimensions and PlatformDepartment, by table name, in the wording of that time."""
    departments = warehouse.read_star(COMPANY_DEPARTMENTS).filter(day >= _DAY)
    with warehouse.inspected() as layout:
        wording = wording_until(layout, day)
    return {COMPANY_DEPARTMENTS.name: departments} | {
        each.table.name: _reworded(each, warehouse.read_star(each.table), wording)
        for each in warehouse.schema.dimensions
    }


def snapshot_tables(
    warehouse: Warehouse, day: date, fact_columns: Sequence[str]
) -> dict[str, pl.DataFrame]:
    """Some columns of one date's facts, and its open attributes, by table name."""
    facts = warehouse.schema.facts
    rows = warehouse.read_star(replace(facts, columns=tuple(facts.select(fact_columns))), [day])
    attributes = warehouse.read_attributes(day, restricted=False).join(
        rows.select(DATE_KEY.name).unique(), how="cross"
    )
    table = warehouse.schema.attribute_table(restricted=False)
    return {facts.name: rows, table.name: _with_all_columns(table, attributes)}


def model_rows_until(
    warehouse: Warehouse, model: str, columns: Mapping[str, Kind], day: date
) -> pl.DataFrame:
    """The rows that dbt keeps in a model, up to a snapshot_date."""
    tables = read_tables(warehouse.database, warehouse.dialect.marts_schema)
    if not (table := tables.get(model)):
        raise WarehouseError(f"The marts have no {model}. Run `hr-platform backfill`.")
    return warehouse.database.query(
        f"SELECT {table.listed(list(columns))} FROM {table} "
        f"WHERE {table['snapshot_date']} <= {date_sql(day)}",
        columns,
    )


def _reworded(dimension: Dimension, rows: pl.DataFrame, wording: pl.DataFrame) -> pl.DataFrame:
    key, code, *descriptions = dimension.table.column_names
    if rows.schema[code].is_integer():
        rows = rows.with_columns(
            pl.col(code).cast(pl.String).replace(UNDEFINED_NUMBER, UNDEFINED_CODE)
        )
    then = wording.filter(Dimension=dimension.subject).select(
        pl.col("Key").alias(key), *(pl.col("Description").alias(each) for each in descriptions)
    )
    return _with_all_columns(dimension.table, rows).update(then, on=key)


def _with_all_columns(table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([pl.DataFrame(schema=dtypes_of(table.columns)), rows], how="diagonal")

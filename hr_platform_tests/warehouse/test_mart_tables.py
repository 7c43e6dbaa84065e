"""A mart as Parquet, from each kind of warehouse."""

from datetime import date
from decimal import Decimal

import polars as pl

from hr_platform.warehouse.mart_tables import MartTables

TYPES = {
    **{"heads": pl.Int64, "pay": pl.Decimal(36, 2), "rate": pl.Float64},
    **{"is_new": pl.Boolean, "since": pl.Date, "code": pl.String},
}


def test_a_mart_has_the_same_columns_and_types_everywhere_even_without_rows(warehouse, tmp_path):
    dialect, database, file = warehouse.dialect, warehouse.database, tmp_path / "mart.parquet"
    table = dialect.qualify(dialect.schema, dialect.spell("fct_example"))

    def exported():
        MartTables(warehouse).write_parquet(dialect.schema, "fct_example", file)
        assert pl.read_parquet_schema(file) == TYPES
        return pl.read_parquet(file).rows()

    with warehouse:
        database.execute(dialect.create_schema_sql())
        database.execute(
            f"CREATE TABLE {table} (HEADS integer, pay decimal(18, 2), rate double precision, "
            f"is_new {dialect.types['boolean']}, since date, code varchar(20))"
        )
        assert exported() == []

        row = (7, Decimal("71234.29"), 0.25, True, date(2025, 1, 31), "007")
        database.execute(
            f"INSERT INTO {table} VALUES (7, 71234.29, 0.25, ?, DATE '2025-01-31', '007')", [True]
        )
        assert exported() == [row]

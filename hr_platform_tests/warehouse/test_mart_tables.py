"""A mart as Parquet, from each kind of warehouse."""

from datetime import date
from decimal import Decimal

import polars as pl
import pyarrow.parquet as pq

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
            f"INSERT INTO {table} VALUES (7, 71234.29, 0.25, ?, CAST('2025-01-31' AS date), '007')",
            [True],
        )
        assert exported() == [row]


def test_a_mart_is_written_in_batches_even_if_the_first_is_all_null(
    warehouse, backend, tmp_path, monkeypatch
):
    monkeypatch.setattr("hr_platform.warehouse.dialect.FETCH_ROWS", 2)
    dialect, database, file = warehouse.dialect, warehouse.database, tmp_path / "mart.parquet"
    table = dialect.qualify(dialect.schema, dialect.spell("fct_example"))
    with warehouse:
        database.execute(dialect.create_schema_sql())
        database.execute(
            f"CREATE TABLE {table} (n integer, pay decimal(18, 2), rate double precision)"
        )
        database.execute(
            f"INSERT INTO {table} VALUES "
            "(1, NULL, NULL), (2, NULL, NULL), (3, 5, 1), (4, NULL, NULL), (5, 0.25, 0.5)"
        )
        sql = f"SELECT * FROM {table} ORDER BY n"
        database.attempt(lambda: dialect.write_parquet(sql, file))

    assert pl.read_parquet(file).rows() == [
        *[(1, None, None), (2, None, None), (3, 5, 1.0), (4, None, None)],
        (5, Decimal("0.25"), 0.5),
    ]
    # DuckDB writes the file itself.
    assert pq.read_metadata(file).num_row_groups == (1 if backend == "duckdb" else 3)

"""The marts as dbt has left them: what they were built from, and their rows as Parquet."""

from pathlib import Path

import polars as pl

from hr_platform.errors import WarehouseError
from hr_platform.schema.tables import dtype_of
from hr_platform.warehouse.catalog import read_tables, with_scales
from hr_platform.warehouse.stored import StoredColumn, StoredTable
from hr_platform.warehouse.warehouse import Warehouse

# The most digits that every warehouse allows a decimal.
GOLD_DIGITS = 36


class MartTables:
    """Reads the marts. It keeps each schema's catalog, so make a new one after each build."""

    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse = warehouse
        self._schemas: dict[str, dict[str, StoredTable]] = {}

    def built_from(self) -> tuple[int, str] | None:
        """The LoadID and the build mark in `mart_refresh`, which only a whole build fills."""
        refresh = self._warehouse.find_table("mart_refresh", in_marts=True)
        rows = refresh.rename(str.lower).to_dicts() if refresh is not None else []
        return (int(rows[0]["last_load_id"]), rows[0].get("built_with", "")) if rows else None

    def write_parquet(self, schema: str, table: str, file: Path) -> None:
        """Write a table with lower-case columns, in types that are the same on any warehouse."""
        database, dialect = self._warehouse.database, self._warehouse.dialect
        if schema not in self._schemas:
            tables = with_scales(database, *read_tables(database, schema).values())
            self._schemas[schema] = {each.name.lower(): each for each in tables}
        if not (stored := self._schemas[schema].get(table.lower())):
            raise WarehouseError(f"There is no {schema}.{table}. Run `hr-platform backfill`.")
        selected = ", ".join(
            f"{self._widened(column)} AS {dialect.quote(name)}"
            for name, column in stored.columns.items()
        )
        sql = f"SELECT {selected} FROM {stored}"
        database.attempt(lambda: dialect.write_parquet(sql, file), write=False)

        written = pl.scan_parquet(file, glob=False)
        found = written.collect_schema()
        wanted = {
            name: _dtype(column) or dtype
            for (name, column), dtype in zip(stored.columns.items(), found.dtypes(), strict=True)
        }
        if dict(found) != wanted:
            typed = file.with_suffix(".typed")
            written.select(
                pl.nth(place).cast(dtype).alias(name)
                for place, (name, dtype) in enumerate(wanted.items())
            ).sink_parquet(typed, compression="snappy")
            typed.replace(file)

    def _widened(self, column: StoredColumn) -> str:
        """The column's SQL. An exact number is cast to gold's type, to save rewriting the file."""
        if column.kind != "integer" or column.is_float:
            return column.quoted
        whole = self._warehouse.dialect.types["integer"]
        wide = f"DECIMAL({GOLD_DIGITS}, {column.scale})" if column.scale else whole
        return f"CAST({column.quoted} AS {wide})"


def _dtype(column: StoredColumn) -> pl.DataType | type[pl.DataType] | None:
    """Gold's type for a column. It goes by the catalog, since drivers differ."""
    if column.is_float:
        return pl.Float64
    if column.kind == "integer" and column.scale:
        return pl.Decimal(GOLD_DIGITS, column.scale)
    return dtype_of(column.kind) if column.kind else None

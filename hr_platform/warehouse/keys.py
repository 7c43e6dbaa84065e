"""Giving out keys, inside a transaction that holds the write lock."""

import polars as pl

from hr_platform.star.tables import FACT_EMPLOYEE, Table
from hr_platform.warehouse.database import Database
from hr_platform.warehouse.errors import WarehouseError
from hr_platform.warehouse.layout import Layout


def insert_with_keys(database: Database, layout: Layout, table: Table, rows: pl.DataFrame) -> None:
    """Add rows to a dimension or DimDate, each under a key that nothing has had."""
    stored, key = layout[table], table.columns[0].name
    if stored.column(key).identity:
        repeats = f"SELECT COUNT({stored[key]}) - COUNT(DISTINCT {stored[key]}) FROM {stored}"
        before = database.number(repeats)
        database.insert(stored, [rows])
        if database.number(repeats) > before:
            raise WarehouseError(
                f"{stored.name}.{stored.column(key).name} generates keys that are already in "
                "use. Restart its sequence above the highest key."
            )
        return
    # Facts may point past the highest key, at a row that someone has deleted.
    users = [stored] if table.name in layout.ours else [stored, layout[FACT_EMPLOYEE]]
    tops = " UNION ALL ".join(f"SELECT MAX({each[key]}) AS top_key FROM {each}" for each in users)
    highest = max(0, database.number(f"SELECT MAX(top_key) FROM ({tops}) tops"))
    keys = pl.int_range(highest + 1, highest + 1 + rows.height, eager=True).alias(key)
    database.insert(stored, [pl.DataFrame([keys, *rows.iter_columns()])])

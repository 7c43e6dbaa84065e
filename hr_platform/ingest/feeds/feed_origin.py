"""The columns LoadedFile and LoadedFileDate: their values, and adding them to an older table."""

from datetime import date

import polars as pl

from hr_platform.config import Config
from hr_platform.ingest.feeds.feed_order import named_day
from hr_platform.installation import Installation
from hr_platform.lake.receipts import Receipt
from hr_platform.readers.feed_file import SOURCE_COLUMNS
from hr_platform.schema.tables import TEXT_LENGTH
from hr_platform.warehouse.feed_load import table_with
from hr_platform.warehouse.feed_tables import find_feed_table, read_feed_log, stamp_sql, time_sql


def source_of(receipt: Receipt, config: Config) -> tuple[str, date]:
    """The values of SOURCE_COLUMNS for a file's rows."""
    return receipt.name[:TEXT_LENGTH], named_day(receipt.name, config) or receipt.arrived_at.date()


def add_source_columns(installation: Installation, name: str) -> None:
    """Give an older table the columns, filled for the rows of each load that had one file.

    Only a rebuild can tell the files of a larger batch apart. None is started here, since it
    would apply today's declaration to old rows.
    """
    warehouse, database = installation.warehouse, installation.warehouse.database
    with warehouse:
        table = find_feed_table(database, name)
        lacking = [e for e in SOURCE_COLUMNS if table and e.name.lower() not in table.columns]
        if not lacking or (log := read_feed_log(warehouse, name)).is_empty():
            return
        receipts = installation.areas[name].ledger.read()
        alone = log.filter(
            pl.col("LoadedAt").is_unique(), pl.col("ReceiptID").is_in(list(receipts))
        )
        table = table_with(database, name, lacking)
        assignments = ", ".join(f"{table[each.name]} = ?" for each in lacking)
        sql = f"UPDATE {table} SET {assignments} WHERE {stamp_sql(database, table)} = "

        def fill() -> None:
            for stamp, key in alone.select("LoadedAt", "ReceiptID").iter_rows():
                source = zip(
                    SOURCE_COLUMNS, source_of(receipts[key], installation.config), strict=True
                )
                values = [value for column, value in source if column in lacking]
                database.execute(sql + time_sql(database, stamp), values)

        warehouse.transact(fill)

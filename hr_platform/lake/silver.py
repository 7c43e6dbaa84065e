"""The silver layer: each date's cleaned rows as Parquet, marked with the file they came from."""

import io
from datetime import date

import polars as pl

from hr_platform.lake.lake import Lake
from hr_platform.lake.receipts import Receipt
from hr_platform.lake.store import MissingError
from hr_platform.star.tables import EMPLOYEE_SNAPSHOT

RECEIPT_KEY = "hr_platform.receipt"


class Silver:
    def __init__(self, lake: Lake) -> None:
        self._store = lake.store
        self.folder = f"{lake.silver}/{EMPLOYEE_SNAPSHOT.name}"
        # What intake parsed waits here until its date is loaded.
        self.parsed_folder = f"{lake.staging}/parsed"

    def path(self, day: date | None) -> str:
        return f"{self.folder}/{day}.parquet"

    def keep(self, receipt: Receipt, rows: pl.DataFrame) -> None:
        dated = rows.select(pl.lit(receipt.snapshot_date).alias("SnapshotDate"), pl.all())
        self._store.write(self._parsed_path(receipt), as_parquet(dated, receipt.id), replace=True)

    def publish(self, receipt: Receipt) -> bool:
        """Make what was kept the date's silver file. False if nothing was kept."""
        try:
            target = self.path(receipt.snapshot_date)
            self._store.move(self._parsed_path(receipt), target, replace=True)
        except MissingError:
            return False
        return True

    def scan(self, receipt: Receipt) -> pl.LazyFrame | None:
        """The receipt's rows, if they are kept or published."""
        for path in (self.path(receipt.snapshot_date), self._parsed_path(receipt)):
            try:
                parquet = self._store.read(path)
            except MissingError:
                continue
            if pl.read_parquet_metadata(parquet).get(RECEIPT_KEY) == receipt.id:
                return pl.scan_parquet(parquet).drop("SnapshotDate")
        return None

    def discard(self, receipt: Receipt) -> None:
        self._store.delete(self._parsed_path(receipt))

    def remove(self, day: date) -> None:
        self._store.delete(self.path(day))

    def _parsed_path(self, receipt: Receipt) -> str:
        return f"{self.parsed_folder}/{receipt.id}.parquet"


def as_parquet(rows: pl.DataFrame, receipt_id: str) -> bytes:
    parquet = io.BytesIO()
    rows.write_parquet(
        parquet, compression="snappy", statistics=False, metadata={RECEIPT_KEY: receipt_id}
    )
    return parquet.getvalue()

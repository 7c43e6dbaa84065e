"""The silver layer: each date's cleaned rows as Parquet, marked with the file they came from."""

import io
import re
from contextlib import suppress
from datetime import date

import polars as pl

from hr_platform.lake.lake import Lake
from hr_platform.lake.receipts import Receipt
from hr_platform.lake.store import MissingError

# One row group of DuckDB. The warehouse takes batches of this size, so none is decoded twice.
ROW_GROUP = 122_880
RECEIPT_KEY = "hr_platform.receipt"


class Silver:
    """Intake stages an export's rows, and its load publishes them, so it is parsed only once."""

    def __init__(self, lake: Lake) -> None:
        self._store = lake.store
        self._staging = lake.exports.parsed
        self.folder = lake.silver

    def path(self, day: date | None) -> str:
        return f"{self.folder}/{day}.parquet"

    def dates(self) -> set[date]:
        """The dates that have a file."""
        names = (
            re.fullmatch(r"(\d{4}-\d\d-\d\d)\.parquet", each.name)
            for each in self._store.files(self.folder)
        )
        return {date.fromisoformat(name[1]) for name in names if name}

    def stage(self, receipt: Receipt, rows: pl.DataFrame) -> None:
        dated = rows.select(pl.lit(receipt.snapshot_date).alias("SnapshotDate"), pl.all())
        self._store.write(self._staged_path(receipt), as_parquet(dated, receipt.id), replace=True)

    def publish(self, receipt: Receipt) -> bool:
        """Make the staged rows the date's silver file. Returns False if none are staged."""
        try:
            target = self.path(receipt.snapshot_date)
            self._store.move(self._staged_path(receipt), target, replace=True)
        except MissingError:
            return False
        return True

    def scan(self, receipt: Receipt) -> pl.LazyFrame | None:
        """The receipt's rows, if they are published or staged, and readable."""
        for path in (self.path(receipt.snapshot_date), self._staged_path(receipt)):
            parquet, owner = self._read(path)
            if owner == receipt.id:
                return pl.scan_parquet(parquet).drop("SnapshotDate")
        return None

    def owner(self, day: date) -> str | None:
        """The ID of the receipt whose rows the date's file holds."""
        return self._read(self.path(day))[1]

    def discard_staged(self, receipt: Receipt) -> None:
        self._store.delete(self._staged_path(receipt))

    def remove(self, day: date) -> None:
        self._store.delete(self.path(day))

    def _read(self, path: str) -> tuple[bytes, str | None]:
        with suppress(MissingError, pl.exceptions.PolarsError):
            parquet = self._store.read(path)
            return parquet, pl.read_parquet_metadata(parquet).get(RECEIPT_KEY)
        return b"", None

    def _staged_path(self, receipt: Receipt) -> str:
        return f"{self._staging}/{receipt.id}.parquet"


def as_parquet(rows: pl.DataFrame, receipt_id: str) -> bytes:
    parquet = io.BytesIO()
    rows.write_parquet(
        parquet,
        compression="snappy",
        statistics=False,
        row_group_size=ROW_GROUP,
        metadata={RECEIPT_KEY: receipt_id},
    )
    return parquet.getvalue()

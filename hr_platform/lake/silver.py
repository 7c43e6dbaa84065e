"""The silver layer: each date's cleaned rows as Parquet, marked with the file they came from.

Those files hold no restricted attribute. An export that has any gets a second file in the
restricted folder, with all its columns, which stays under its receipt's ID.
"""

import io
import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date

import polars as pl

from hr_platform.lake.dates import Snapshot
from hr_platform.lake.lake import Lake, LostFileError
from hr_platform.lake.receipts import GOOD, Receipt, State
from hr_platform.lake.store import MissingError

# One row group of DuckDB. The warehouse takes batches of this size, so none is decoded twice.
ROW_GROUP = 122_880
RECEIPT_KEY = "hr_platform.receipt"


class Silver:
    """The silver layer of one lake.

    Intake stages an export's rows, and its load publishes them, so a file is parsed only once.
    """

    def __init__(self, lake: Lake) -> None:
        self._store = lake.store
        self._staging = lake.exports.parsed
        self._exports = lake.exports
        self._restricted_folder = lake.restricted_silver
        self.folder = lake.silver
        # For the rows of a good part, and of a superseded file that the archive has lost.
        self.last_copies = f"{lake.settings.silver_folder}/last_copies"

    def path(self, day: date | None) -> str:
        return f"{self.folder}/{day}.parquet"

    def dates(self) -> set[date]:
        """The dates that have a file."""
        names = (
            re.fullmatch(r"(\d{4}-\d\d-\d\d)\.parquet", each.name)
            for each in self._store.files(self.folder)
        )
        return {date.fromisoformat(name[1]) for name in names if name}

    def restricted_path(self, receipt: Receipt) -> str:
        return f"{self._restricted_folder}/{receipt.id}.parquet"

    def stage(self, receipt: Receipt, rows: pl.DataFrame, restricted: Collection[str]) -> None:
        """Keep a file's rows for its load. `restricted` names their restricted columns."""
        if restricted:
            self._write_restricted(receipt, rows)
        else:
            self.discard_restricted(receipt)
        content = _dated(rows.drop(restricted), receipt.snapshot_date, receipt.id)
        self._store.write(self._staged_path(receipt), content, replace=True)

    def restrict(self, receipt: Receipt, columns: Collection[str]) -> None:
        """Move some of a file's columns to its restricted file. Safe to repeat after a kill."""
        if (rows := self.scan_whole(receipt)) is not None:
            self._write_restricted(receipt, rows.collect())
        for path in self._open_paths(receipt):
            parquet, owner = self._read(path)
            # A date that is made of parts has an ID of its own, and holds this part's columns.
            has_its_rows = owner == receipt.id or receipt.parts
            if (
                owner
                and has_its_rows
                and set(columns).intersection(pl.read_parquet_schema(parquet))
            ):
                rest = pl.read_parquet(parquet).drop(columns, strict=False)
                self._store.write(path, as_parquet(rest, owner), replace=True)

    def publish(self, snapshot: Snapshot) -> bool:
        """Make the staged rows of a date's one file its silver file. False if there are none."""
        if len(snapshot.files) != 1 or snapshot.files[0].parts:
            return False
        staged = self._staged_path(snapshot.files[0])
        if not self._store.stat(staged):
            return False
        self._spare_last_copy(snapshot.day, snapshot.id)
        try:
            self._store.move(staged, self.path(snapshot.day), replace=True)
        except MissingError:
            return False
        return True

    def write(self, snapshot: Snapshot, rows: pl.DataFrame) -> None:
        self._spare_last_copy(snapshot.day, snapshot.id)
        content = _dated(rows, snapshot.day, snapshot.id)
        self._store.write(self.path(snapshot.day), content, replace=True)

    def scan(self, receipt: Receipt) -> pl.LazyFrame | None:
        """The receipt's rows, if they are staged, published or spared, and readable."""
        return self._scan(receipt, self._open_paths(receipt))

    def scan_whole(self, receipt: Receipt) -> pl.LazyFrame | None:
        """The same, with its restricted attributes."""
        restricted = [self.restricted_path(receipt)] if receipt.attributes else []
        return self._scan(receipt, [*restricted, *self._open_paths(receipt)])

    def _scan(self, receipt: Receipt, paths: list[str]) -> pl.LazyFrame | None:
        for path in paths:
            parquet, owner = self._read(path)
            rows = pl.scan_parquet(parquet)
            if owner == receipt.id and rows.select(pl.len()).collect().item() == receipt.rows:
                return rows.drop("SnapshotDate")
        return None

    def published_rows(self, snapshot: Snapshot) -> pl.DataFrame | None:
        """All of the date's file, if it is the snapshot's and every page of it can be read."""
        parquet, owner = self._read(self.path(snapshot.day))
        with suppress(pl.exceptions.PolarsError):
            return pl.read_parquet(parquet).drop("SnapshotDate") if owner == snapshot.id else None
        return None

    def owner(self, day: date) -> str | None:
        """The ID of the snapshot whose rows the date's file holds."""
        return self._read(self.path(day))[1]

    def discard_staged(self, receipt: Receipt) -> None:
        """Remove a file's staged rows. A good part's are kept, to be joined with later ones."""
        if receipt.parts and receipt.state in GOOD:
            with suppress(MissingError):
                kept = self._last_copy(receipt.id)
                self._store.move(self._staged_path(receipt), kept, replace=True)
        self._store.delete(self._staged_path(receipt))

    def discard_last_copy(self, receipt: Receipt) -> None:
        self._store.delete(self._last_copy(receipt.id))

    def discard_restricted(self, receipt: Receipt) -> None:
        self._store.delete(self.restricted_path(receipt))

    def has_last_copy(self, receipt: Receipt) -> bool:
        return self._store.stat(self._last_copy(receipt.id)) is not None

    def remove(self, day: date) -> None:
        self._spare_last_copy(day)
        self._store.delete(self.path(day))

    def _spare_last_copy(self, day: date, successor: str = "") -> None:
        """Set a date's file aside if the archive could not give its rows again."""
        owner = self.owner(day)
        file = self._exports.ledger.get(owner) if owner and owner != successor else None
        if file and file.state not in (State.DELETING, State.DELETED):
            try:
                self._exports.read_original(file)
            except LostFileError:
                self._store.move(self.path(day), self._last_copy(file.id), replace=True)

    def _write_restricted(self, receipt: Receipt, rows: pl.DataFrame) -> None:
        content = _dated(rows, receipt.snapshot_date, receipt.id)
        self._store.write(self.restricted_path(receipt), content, replace=True)

    def _open_paths(self, receipt: Receipt) -> list[str]:
        published = self.path(receipt.snapshot_date)
        return [self._staged_path(receipt), published, self._last_copy(receipt.id)]

    def _last_copy(self, receipt_id: str) -> str:
        return f"{self.last_copies}/{receipt_id}.parquet"

    def _read(self, path: str) -> tuple[bytes, str | None]:
        with suppress(MissingError, pl.exceptions.PolarsError):
            parquet = self._store.read(path)
            return parquet, pl.read_parquet_metadata(parquet).get(RECEIPT_KEY)
        return b"", None

    def _staged_path(self, receipt: Receipt) -> str:
        return f"{self._staging}/{receipt.id}.parquet"


def _dated(rows: pl.DataFrame, day: date | None, owner: str) -> bytes:
    return as_parquet(rows.select(pl.lit(day).alias("SnapshotDate"), pl.all()), owner)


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

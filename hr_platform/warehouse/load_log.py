"""LoadLog: which file each date's facts came from."""

from dataclasses import dataclass
from datetime import UTC, date, datetime

import polars as pl

from hr_platform.star.schemas import schema_of
from hr_platform.star.tables import LOAD_LOG, TEXT_LENGTH
from hr_platform.warehouse.database import Database, date_sql
from hr_platform.warehouse.stored import StoredTable


@dataclass(frozen=True)
class Load:
    snapshot_date: date
    receipt_id: str
    file_name: str
    # Blank for the entry that takes a date out.
    checksum: str
    rows: int
    run_id: str


def read(database: Database, log: StoredTable, day: date | None = None) -> dict[int, Load]:
    """The entries of one date or of all, by LoadID, oldest first."""
    names = ["LoadID", "SnapshotDate", "ReceiptID", "FileName", "Checksum", "RowsLoaded", "RunID"]
    kinds = {column.name: column.kind for column in LOAD_LOG.columns}
    where = f" WHERE {log['SnapshotDate']} = {date_sql(day)}" if day else ""
    entries = database.query(
        f"SELECT {log.listed(names)} FROM {log}{where} ORDER BY {log['LoadID']}",
        {name: kinds[name] for name in names},
    )
    return {row[0]: Load(*row[1:]) for row in entries.fill_null("").iter_rows()}


def in_force(entries: dict[int, Load]) -> dict[date, Load]:
    latest = {load.snapshot_date: load for load in entries.values()}
    return {day: load for day, load in sorted(latest.items()) if load.checksum}


def append(database: Database, log: StoredTable, load: Load) -> int:
    load_id = database.number(f"SELECT MAX({log['LoadID']}) FROM {log}") + 1
    entry = {
        "LoadID": load_id,
        "SnapshotDate": load.snapshot_date,
        "FileName": load.file_name[:TEXT_LENGTH] or None,
        "Checksum": load.checksum or None,
        "RowsLoaded": load.rows,
        "LoadedAt": datetime.now(UTC).replace(tzinfo=None),
        "RunID": load.run_id,
        "ReceiptID": load.receipt_id or None,
    }
    database.insert(log, [pl.DataFrame([entry], schema_of(LOAD_LOG.columns))])
    return load_id

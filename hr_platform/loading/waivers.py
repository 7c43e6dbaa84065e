"""Faults that a release accepted. ADP repeats a bad cell every day, so later files may too."""

import io

import duckdb
import polars as pl

from hr_platform.lake.lake import Lake
from hr_platform.lake.receipts import Receipt


def waive(lake: Lake, receipt: Receipt, faults: pl.DataFrame) -> None:
    parquet = io.BytesIO()
    _digests(faults).unique().to_frame().write_parquet(parquet)
    lake.store.write(f"{_folder(lake)}/{receipt.id}.parquet", parquet.getvalue(), replace=True)


def not_waived(lake: Lake, faults: pl.DataFrame) -> pl.DataFrame:
    if faults.is_empty():
        return faults
    receipts = lake.ledger.receipts.values()
    standing = {f"{each.id}.parquet" for each in receipts if each.verdict == "accepted"}
    waived = [
        pl.read_parquet(lake.store.read(entry.path))["digest"]
        for entry in lake.store.files(_folder(lake))
        if entry.name in standing
    ]
    return faults.filter(~_digests(faults).is_in(pl.concat(waived).implode())) if waived else faults


def _digests(faults: pl.DataFrame) -> pl.Series:
    """A fingerprint holds the cell's value, which may be personal; its digest does not."""
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as engine:
        fingerprints = engine.from_arrow(faults.select("fingerprint").to_arrow())
        return fingerprints.project("sha256(fingerprint) AS digest").pl()["digest"]


def _folder(lake: Lake) -> str:
    return f"{lake.receipts}/waivers"

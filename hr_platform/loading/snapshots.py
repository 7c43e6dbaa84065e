"""A date's winning file, on its way to the silver layer and the fact table."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import polars as pl

from hr_platform.erasure.rows import blanked
from hr_platform.errors import PlatformError
from hr_platform.exports.reader import read_export
from hr_platform.lake.erasures import Erasures
from hr_platform.lake.lake import Lake
from hr_platform.lake.receipts import Receipt, checksum_of
from hr_platform.lake.silver import Silver
from hr_platform.loading.installation import Installation
from hr_platform.star.members import mentions_in
from hr_platform.warehouse.load_log import Load

log = logging.getLogger(__name__)


class OriginalLostError(PlatformError):
    """The archive no longer has the bytes that were accepted."""


@dataclass(frozen=True)
class Snapshot:
    """Holds no rows, so that a run of many dates needs the memory of one."""

    lake: Lake
    day: date
    receipt: Receipt

    def scan(self) -> pl.LazyFrame:
        kept = Silver(self.lake).scan(self.receipt)
        return self._read_original().lazy() if kept is None else kept

    @cached_property
    def mentions(self) -> pl.DataFrame:
        """Its codes and descriptions, which are few. One look serves all six dimensions."""
        return mentions_in(self.scan(), self.day).collect()

    def publish(self) -> None:
        """Write the silver file: from what intake parsed, or else out of the archive."""
        silver = Silver(self.lake)
        if silver.publish(self.receipt):
            return
        try:
            silver.keep(self.receipt, self._read_original())
        except OriginalLostError as error:
            # As after a retention rule has emptied the archive.
            if silver.scan(self.receipt) is None:
                raise
            log.warning("%s Its silver file is used instead.", error)
        silver.publish(self.receipt)

    def problem(self) -> str | None:
        """Why it cannot be loaded, if it cannot."""
        try:
            if Silver(self.lake).scan(self.receipt) is None:
                self._original()
        except OriginalLostError as error:
            withdraw = f"hr-platform withdraw {self.receipt.id} --reason TEXT"
            return f"{error} Restore it, or run `{withdraw}`."
        return None

    def _read_original(self) -> pl.DataFrame:
        rows = read_export(self._original(), self.receipt.options, self.day).rows
        return blanked(rows.lazy(), Erasures(self.lake).all()).collect()

    def _original(self) -> bytes:
        # Another machine may have archived the file meanwhile.
        receipt = self.lake.ledger.read_one(self.receipt.id) or self.receipt
        entry = self.lake.locate(receipt)
        if entry is None:
            raise OriginalLostError(f"{receipt.path} is gone.")
        content = self.lake.store.read(entry.path)
        if checksum_of(content) not in receipt.checksums:
            raise OriginalLostError(f"{receipt.path} is not the file that was accepted.")
        return content


def winning_snapshots(lake: Lake, days: Iterable[date]) -> list[Snapshot]:
    """Oldest first. A date with no accepted file is left alone."""
    winners = lake.ledger.winners()
    return [Snapshot(lake, day, winners[day]) for day in sorted(days) if day in winners]


def commit_snapshot(installation: Installation, snapshot: Snapshot, run_id: str) -> bool:
    """Replace the date's facts, unless they are those of a later file by now."""
    ledger = installation.lake.ledger
    receipt = snapshot.receipt
    # A date with no file on its way is being loaded again on purpose.
    forced = receipt.reload or not any(
        ledger.receipts[each].snapshot_date == snapshot.day for each in ledger.open_ids
    )

    erased = installation.erasures.all()

    def still_wins(in_force: Load | None) -> bool:
        if installation.erasures.all() != erased:
            raise PlatformError("Somebody was erased during this load. Run it again.")
        mine = ledger.read_one(receipt.id)
        if mine is None or mine.verdict != "accepted":
            return False
        if in_force is None or in_force.receipt_id == mine.id:
            return in_force is None or forced
        theirs = ledger.read_one(in_force.receipt_id)
        return theirs is None or theirs.verdict != "accepted" or mine.rank > theirs.rank

    load = Load(
        snapshot_date=snapshot.day,
        receipt_id=receipt.id,
        file_name=receipt.name,
        checksum=receipt.checksum,
        rows=receipt.rows or 0,
        run_id=run_id,
    )
    return installation.warehouse.replace_snapshot(
        load, blanked(snapshot.scan(), erased), still_wins
    )

"""A snapshot's rows on their way to the silver layer, and the rule for when they may be written."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from typing import TypeVar

import polars as pl

from hr_platform.adp.export import Export, read_export
from hr_platform.errors import PlatformError
from hr_platform.ingest.work import Snapshot
from hr_platform.installation import Installation
from hr_platform.lake.lake import LostFileError
from hr_platform.lake.receipts import GOOD, HELD_STATES, TAKEN_OUT, Receipt, State, winners
from hr_platform.lake.silver import Silver
from hr_platform.privacy.people import blanked, erased_people
from hr_platform.privacy.returns import not_returning
from hr_platform.progress import tracked
from hr_platform.readers.limits import UnreadableFile
from hr_platform.schema.members import observed_codes
from hr_platform.schema.tables import Schema, dtypes_of
from hr_platform.warehouse.facts import Load, ShouldWrite

log = logging.getLogger(__name__)


T = TypeVar("T")


@dataclass(frozen=True)
class ByDate(Mapping[date, T]):
    """A value for each snapshot, made when it is asked for, so that one is in memory at a time."""

    snapshots: Mapping[date, Snapshot]
    make: Callable[[Snapshot], T]

    def __getitem__(self, day: date) -> T:
        return self.make(self.snapshots[day])

    def __iter__(self) -> Iterator[date]:
        return iter(self.snapshots)

    def __len__(self) -> int:
        return len(self.snapshots)


@dataclass(frozen=True)
class SnapshotFrames(ByDate[pl.LazyFrame]):
    """Each date's rows as a lazy frame."""

    schema: Schema
    _codes: dict[date, pl.DataFrame] = field(default_factory=dict)

    def only(self, days: Collection[date]) -> "SnapshotFrames":
        return replace(
            self, snapshots={day: one for day, one in self.snapshots.items() if day in days}
        )

    @property
    def days_with_rows(self) -> list[date]:
        """The dates, less those that are being taken out."""
        return [day for day, snapshot in self.snapshots.items() if snapshot.files]

    def codes(self, day: date) -> pl.DataFrame:
        """A date's observed codes. They are few, so they are kept for the next asset."""
        if day not in self._codes:
            self._codes[day] = observed_codes(self.schema, self[day], day)
        return self._codes[day]


def read_silver_or_reparse(installation: Installation, snapshot: Snapshot) -> pl.LazyFrame:
    """A snapshot's rows as intake parsed them, or else from its file, with the erased blanked."""
    if not snapshot.files:
        return pl.LazyFrame(schema=dtypes_of(installation.schema.snapshot.columns))
    (file,) = snapshot.files
    stored = Silver(installation.lake).scan(file)
    if stored is None:
        return reparse_file(installation, snapshot)
    erased = erased_people(installation.lake)
    return blanked(installation.schema.snapshot, stored, erased, snapshot.day)


def reparse_file(installation: Installation, snapshot: Snapshot) -> pl.LazyFrame:
    """Parse a snapshot's file with the options that it was accepted with, and blank the erased.

    Where the archive has lost the file, as to a retention rule, the silver layer serves instead.
    """
    (file,) = snapshot.files
    lake, schema = installation.lake, installation.schema
    assert file.contents
    try:
        content = lake.exports.read_original(file)
        parsed = read_export(schema, content, file.contents.options, snapshot.day).rows
        if parsed.height != file.rows:
            raise UnreadableFile(f"{file.name} now gives other rows. Run `hr-platform backfill`.")
        rows = parsed.lazy()
    except (LostFileError, UnreadableFile) as error:
        if (stored := Silver(lake).scan(file)) is None:
            raise
        log.warning("%s Its silver file is used instead.", error)
        rows = stored
    return blanked(schema.snapshot, rows, erased_people(lake), snapshot.day)


def stage_rows(installation: Installation, receipt: Receipt, export: Export) -> None:
    """Keep a file's rows, with the erased blanked, until its load publishes them."""
    lake, table, rows = installation.lake, installation.schema.snapshot, export.rows.lazy()
    # Its receipt may still say why it was held, but these rows are used only if it is accepted.
    erased = not_returning(lake, erased_people(lake), receipt.changed(state=State.ACCEPTED), rows)
    Silver(lake).stage(receipt, blanked(table, rows, erased, receipt.snapshot_date).collect())


def write_silver(installation: Installation, frames: SnapshotFrames) -> None:
    """Make each frame its date's silver file, and remove the files of dates that have no rows."""
    silver = Silver(installation.lake)
    for day, snapshot in tracked(frames.snapshots.items(), "Writing the silver layer"):
        if not snapshot.files:
            silver.remove(day)
        # Intake has staged a new file's rows as Parquet, so those need only be moved.
        elif not silver.publish(snapshot.files[0]):
            silver.stage(snapshot.files[0], frames[day].collect())
            silver.publish(snapshot.files[0])
    # Another machine may have replaced or withdrawn one of these files meanwhile.
    winning = winners(installation.lake.exports.ledger.read().values())
    for day in frames.days_with_rows:
        if winning.get(day) not in frames.snapshots[day].files:
            repair_silver(installation, day, winning.get(day))


def repair_silver(installation: Installation, day: date, winner: Receipt | None) -> None:
    """Make sure that a date's silver file holds the rows of no file but its winner."""
    silver = Silver(installation.lake)
    if silver.owner(day) in (None, winner and winner.id):
        return
    silver.remove(day)
    if winner:
        with suppress(LostFileError):
            silver.stage(winner, reparse_file(installation, Snapshot(day, (winner,))).collect())
            silver.publish(winner)


def load_of(snapshot: Snapshot, run_id: str) -> Load:
    """The entry that LoadLog gets when the snapshot is written."""
    if not snapshot.files:
        return Load(snapshot.day, run_id)
    (file,) = snapshot.files
    return Load(snapshot.day, run_id, file.id, file.name, file.checksum, file.rows)


def commit_guard(installation: Installation, snapshot: Snapshot) -> ShouldWrite:
    """The test that a snapshot must pass under the write lock.

    While it was being prepared, another machine may have loaded a later file, withdrawn this one,
    or erased somebody.
    """
    lake, ledger = installation.lake, installation.lake.exports.ledger
    erased = erased_people(lake)

    def is_gone(loaded: Receipt) -> bool:
        return loaded.state not in GOOD or loaded.snapshot_date != snapshot.day

    def may_replace(in_force: Load | None) -> bool:
        if erased_people(lake) != erased:
            raise PlatformError("Somebody was erased during this load. Run it again.")
        mine = ledger.get(snapshot.files[0].id)
        if mine is None or mine.state not in GOOD:
            return False
        if in_force is None:
            return True
        if in_force.receipt_id == mine.id:
            # A new file that is committed already only waits for its checks and the archive.
            return snapshot.files[0].state != State.ACCEPTED
        theirs = ledger.get(in_force.receipt_id)
        return theirs is None or is_gone(theirs) or mine.rank > theirs.rank

    def may_remove(in_force: Load | None) -> bool:
        if in_force is None:
            files = (each for each in ledger.read().values() if each.snapshot_date == snapshot.day)
            return any(one.state in TAKEN_OUT and one.origin == "loaded by script" for one in files)
        theirs = ledger.get(in_force.receipt_id)
        return theirs is not None and theirs.state not in HELD_STATES and is_gone(theirs)

    return may_replace if snapshot.files else may_remove

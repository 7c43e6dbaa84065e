"""Reads, stages and writes a snapshot's rows, and decides whether they may still be committed."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from typing import TypeVar

import polars as pl

from hr_platform.adp.export import Export, read_export
from hr_platform.adp.parts import join_parts
from hr_platform.errors import PlatformError
from hr_platform.installation import Installation
from hr_platform.lake.dates import Snapshot, snapshots_by_date, winners
from hr_platform.lake.lake import LostFileError
from hr_platform.lake.receipts import GOOD, HELD_STATES, TAKEN_OUT, Receipt, State
from hr_platform.lake.silver import Silver
from hr_platform.privacy.people import blanked, erased_people
from hr_platform.privacy.returns import not_returning
from hr_platform.progress import tracked
from hr_platform.readers.limits import UnreadableFile
from hr_platform.schema.members import Facts, observed_codes
from hr_platform.schema.tables import Schema, dtype_of, dtypes_of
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
    """Each date's rows as a lazy frame, without the restricted attributes."""

    schema: Schema
    _codes: dict[date, pl.DataFrame] = field(default_factory=dict)

    def __getitem__(self, day: date) -> pl.LazyFrame:
        return without_restricted(self.schema, self.make(self.snapshots[day]))

    def only(self, days: Collection[date]) -> "SnapshotFrames":
        return replace(
            self, snapshots={day: one for day, one in self.snapshots.items() if day in days}
        )

    @property
    def days_with_rows(self) -> list[date]:
        """The dates, less those that are being taken out."""
        return [day for day, snapshot in self.snapshots.items() if snapshot.files]

    def count_rows(self, day: date) -> int:
        files = self.snapshots[day].files
        if len(files) == 1:
            return files[0].rows
        return self[day].select(pl.len()).collect().item()

    def codes(self, day: date) -> pl.DataFrame:
        """A date's observed codes. They are few, so they are kept for the next asset."""
        if day not in self._codes:
            self._codes[day] = observed_codes(self.schema, self[day], day)
        return self._codes[day]


def without_restricted(schema: Schema, rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.drop(schema.restricted_in(rows.collect_schema()))


def read_silver_or_reparse(installation: Installation, snapshot: Snapshot) -> pl.LazyFrame:
    """A snapshot's rows as intake parsed them, or else from its files, with the erased blanked."""
    frames = []
    for file in snapshot.files:
        rows = Silver(installation.lake).scan_whole(file)
        if rows is None or not has_attributes_of(file, rows):
            rows = _reparse(installation, file)
        frames.append(rows)
    return joined(installation, snapshot, frames)


def has_attributes_of(file: Receipt, rows: pl.LazyFrame) -> bool:
    """Whether stored rows have each attribute of their file, as they do until one changes type."""
    dtypes = rows.collect_schema()
    return all(dtypes.get(each.name) == dtype_of(each.kind) for each in file.attributes)


def reparse_files(installation: Installation, snapshot: Snapshot) -> pl.LazyFrame:
    """A snapshot's rows from its files, with the erased blanked."""
    return joined(installation, snapshot, [_reparse(installation, e) for e in snapshot.files])


def _reparse(installation: Installation, file: Receipt) -> pl.LazyFrame:
    """A file's rows, or its silver file's if the archive has lost it, as to a retention rule."""
    try:
        return parse_file(installation, file)
    except (LostFileError, UnreadableFile) as error:
        if (stored := Silver(installation.lake).scan_whole(file)) is None:
            raise
        log.warning("%s Its silver file is used instead.", error)
        return stored


def parse_file(installation: Installation, file: Receipt) -> pl.LazyFrame:
    """Parse an accepted file with the options that it was accepted with."""
    assert file.contents and file.snapshot_date
    content = installation.lake.exports.read_original(file)
    rows = read_export(installation.schema, content, file.contents.options, file.snapshot_date).rows
    if rows.height != file.rows:
        raise UnreadableFile(f"{file.name} now gives other rows. Run `hr-platform backfill`.")
    return rows.lazy()


def joined(
    installation: Installation, snapshot: Snapshot, frames: Sequence[pl.LazyFrame]
) -> pl.LazyFrame:
    """The rows of a snapshot's files as one, with the erased blanked."""
    schema = installation.schema
    if not frames:
        return pl.LazyFrame(schema=dtypes_of(schema.snapshot.columns))
    frames = [_without_other_types(schema, each) for each in frames]
    parts = list(zip((each.parts for each in snapshot.files), frames, strict=True))
    rows = join_parts(parts) if len(frames) > 1 else frames[0]
    return blanked(schema, rows, erased_people(installation.lake), snapshot.day)


def _without_other_types(schema: Schema, rows: pl.LazyFrame) -> pl.LazyFrame:
    """Leave out the attributes that were read as another type than they have today."""
    todays = {each.name: dtype_of(each.kind) for each in schema.attributes}
    stored = rows.collect_schema().items()
    return rows.drop(name for name, dtype in stored if todays.get(name, dtype) != dtype)


def stage_rows(installation: Installation, receipt: Receipt, export: Export) -> None:
    """Keep a file's rows, with the erased blanked, until its load publishes them."""
    lake, schema, rows = installation.lake, installation.schema, export.rows.lazy()
    # Its receipt may still say why it was held, but these rows are used only if it is accepted.
    erased = not_returning(lake, erased_people(lake), receipt.changed(state=State.ACCEPTED), rows)
    kept = blanked(schema, rows, erased, receipt.snapshot_date).collect()
    Silver(lake).stage(receipt, kept, schema.restricted_in(kept.columns))


def write_silver(installation: Installation, frames: SnapshotFrames) -> None:
    """Make each frame its date's silver file, and remove the files of dates that have no rows."""
    silver = Silver(installation.lake)
    for day, snapshot in tracked(frames.snapshots.items(), "Writing the silver layer"):
        if not snapshot.files:
            silver.remove(day)
        # Intake has staged a new file's rows as Parquet, so those need only be moved.
        elif not silver.publish(snapshot):
            silver.write(snapshot, frames[day].collect())
    # Another machine may have replaced or withdrawn one of these files meanwhile.
    winning = winners(installation.lake.exports.ledger.read().values())
    for day in frames.days_with_rows:
        if (winner := winning.get(day, Snapshot(day))).ids != frames.snapshots[day].ids:
            repair_silver(installation, winner)


def repair_silver(installation: Installation, winner: Snapshot) -> None:
    """Make sure that a date's silver file holds the rows of no snapshot but its winner."""
    silver = Silver(installation.lake)
    if silver.owner(winner.day) in (None, winner.id):
        return
    silver.remove(winner.day)
    if winner.files:
        with suppress(LostFileError, UnreadableFile):
            rows = reparse_files(installation, winner)
            silver.write(winner, without_restricted(installation.schema, rows).collect())


def load_of(snapshot: Snapshot, facts: Facts | None, run_id: str) -> Load:
    """The entry that LoadLog gets when the snapshot is written."""
    files = [(each.name, each.checksum, each.id) for each in snapshot.files]
    parts = tuple(sorted(files)) if len(files) > 1 else ()
    rows = sum(each.rows for each in snapshot.files)
    if facts and parts:
        # A corrected part replaces some rows of an earlier file.
        rows = facts.rows.select(pl.len()).collect().item()
    return Load(snapshot.day, run_id, snapshot.id, snapshot.name, snapshot.checksum, rows, parts)


def commit_guard(installation: Installation, snapshot: Snapshot) -> ShouldWrite:
    """The test that a snapshot must pass under the write lock.

    While it was being prepared, another machine may have loaded a later file, withdrawn this one,
    or erased somebody.
    """
    lake, ledger = installation.lake, installation.lake.exports.ledger
    erased = erased_people(lake)

    def is_gone(loaded: Receipt) -> bool:
        return loaded.state not in GOOD or loaded.snapshot_date != snapshot.day

    def receipts(ids: Collection[str]) -> list[Receipt]:
        return list(filter(None, map(ledger.get, ids)))

    def may_replace(in_force: Load | None) -> bool:
        if erased_people(lake) != erased:
            raise PlatformError("Somebody was erased during this load. Run it again.")
        theirs = in_force.receipt_ids if in_force else frozenset()
        if theirs == snapshot.ids and any(each.state == State.ACCEPTED for each in snapshot.files):
            # A new file that is committed already only waits for its checks and the archive.
            return False
        latest = snapshots_by_date(receipts(snapshot.ids | theirs)).get(snapshot.day)
        return bool(latest and latest.ids == snapshot.ids)

    def may_remove(in_force: Load | None) -> bool:
        if in_force is None:
            files = (each for each in ledger.read().values() if each.snapshot_date == snapshot.day)
            return any(one.state in TAKEN_OUT and one.origin == "loaded by script" for one in files)
        theirs = receipts(in_force.receipt_ids)
        return any(each.state not in HELD_STATES and is_gone(each) for each in theirs)

    return may_replace if snapshot.files else may_remove

"""Finds the snapshots on either side of a file's date, wherever their rows are kept."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from hr_platform.adp.headers import ReadOptions
from hr_platform.adp.pairs import Roster
from hr_platform.config import DateOrder
from hr_platform.ingest.exports import legacy_archive
from hr_platform.ingest.exports.snapshots import read_silver_or_reparse
from hr_platform.ingest.plan import Plan
from hr_platform.installation import Installation
from hr_platform.lake.dates import Snapshot, snapshots_by_date
from hr_platform.lake.lake import LostFileError
from hr_platform.lake.receipts import EXPORTS, GOOD, HELD_STATES, Receipt
from hr_platform.readers.limits import UnreadableFile
from hr_platform.readers.numbers import DecimalMark

_MOST_OF_ONE_SIZE = 10


@dataclass(frozen=True)
class Neighbour:
    roster: Roster
    # None where only the warehouse, or the old script's archive, has the date.
    files: tuple[Receipt, ...] = ()


class Neighbours:
    """A date comes from its winning file, or else the warehouse, or else the old script's file."""

    def __init__(
        self, installation: Installation, plan: Plan, known: Mapping[str, Receipt], file: Receipt
    ) -> None:
        self._installation = installation
        self._plan = plan
        self._file = file
        self.others = {key: each for key, each in known.items() if key != file.id}
        self._snapshots = snapshots_by_date(self.others.values())
        self._only_in_warehouse = legacy_archive.dates_only_in_warehouse(plan)
        self._unread = {
            each.snapshot_date: each
            for each in plan.lake[EXPORTS].legacy
            if each.snapshot_date and each.id not in known and each.id != file.id
        }
        self._days = sorted({*self._snapshots, *self._only_in_warehouse, *self._unread})
        self.options = ReadOptions.of(installation.config, plan.warehouse.capacity).model_copy(
            update={
                "usual_date_order": self._proven_date_order(),
                "usual_decimal_marks": usual_decimal_marks(self.others.values(), file),
            }
        )

    def until(self, day: date, parts: Collection[str] = ()) -> Iterator[Neighbour]:
        """The snapshots up to `day`, newest first. An incomplete one counts if it has `parts`."""
        return self._read((each for each in reversed(self._days) if each <= day), parts)

    def after(self, day: date, parts: Collection[str] = ()) -> Iterator[Neighbour]:
        """The snapshots after `day`, oldest first."""
        return self._read((each for each in self._days if each > day), parts)

    def undecided(self, day: date) -> Iterator[Neighbour]:
        """The other files of `day` that are held, or still to be validated."""
        queued = (each for group in self._plan.work[EXPORTS].validate for each in group)
        files = {each.id: each for each in queued if each.id != self._file.id}
        for file in (files | self.others).values():
            is_undecided = file.state in HELD_STATES or not file.checksum
            if file.snapshot_date == day and is_undecided and (roster := self._parse(file, day)):
                yield Neighbour(roster, (file,))

    def older(self, day: date, rows: int) -> Iterator[Roster]:
        """The latest few good files from before `day` that have as many rows."""
        files = [
            each
            for each in reversed(self.others.values())
            if each.state in GOOD and each.rows == rows and (each.snapshot_date or day) < day
        ]
        return (each.roster for each in self._read_files(files[:_MOST_OF_ONE_SIZE]))

    def other_parts(self, day: date, parts: Collection[str]) -> Iterator[Neighbour]:
        """The good files of `day` that are for other payroll companies than `parts`."""
        snapshot = self._snapshots.get(day, Snapshot(day))
        return self._read_files(
            each for each in snapshot.files if each.parts and set(each.parts).isdisjoint(parts)
        )

    def _read_files(self, files: Iterable[Receipt]) -> Iterator[Neighbour]:
        for file in files:
            assert file.snapshot_date
            with suppress(LostFileError, UnreadableFile):
                snapshot = Snapshot(file.snapshot_date, (file,))
                rows = read_silver_or_reparse(self._installation, snapshot)
                yield Neighbour(Roster(snapshot.day, rows, ()), (file,))

    def _read(self, days: Iterable[date], parts: Collection[str]) -> Iterator[Neighbour]:
        for day in days:
            snapshot = self._snapshots.get(day, Snapshot(day))
            is_lacking = set(snapshot.awaited).intersection(parts or snapshot.awaited)
            if files := () if is_lacking else snapshot.files:
                with suppress(LostFileError, UnreadableFile):
                    rows = read_silver_or_reparse(self._installation, snapshot)
                    yield Neighbour(Roster(day, rows, _shared_columns(files)), files)
                    continue
            # Where the lake has lost both the file and its silver file, the facts still serve.
            if self._plan.warehouse.loads.get(day) or day in self._only_in_warehouse:
                yield Neighbour(
                    legacy_archive.roster_from_warehouse(self._installation, day), files
                )
            elif day in self._unread and (roster := self._parse(self._unread[day], day)):
                yield Neighbour(roster)

    def _parse(self, file: Receipt, day: date) -> Roster | None:
        return legacy_archive.roster_from_file(self._installation, file, day, self.options)

    def _proven_date_order(self) -> DateOrder:
        """The order of day and month that the nearest good file with any proof has proved."""
        day = self._file.snapshot_date or date.max
        proofs = [
            (abs(each.snapshot_date - day), order)
            for each in self.others.values()
            if each.state in GOOD and each.snapshot_date and each.contents
            if (order := each.contents.proven_date_order)
        ]
        return min(proofs)[1] if proofs else "month-first"


def usual_decimal_marks(others: Iterable[Receipt], file: Receipt) -> dict[str, DecimalMark]:
    """Each column's decimal mark in the nearest good file that has one."""
    day = file.snapshot_date or date.max
    marks = sorted(
        (abs(each.snapshot_date - day), header, mark)
        for each in others
        if each.state in GOOD and each.snapshot_date and each.contents
        for header, mark in each.contents.options.decimal_marks.items()
    )
    return {header: mark for _, header, mark in reversed(marks)}


def _shared_columns(files: Iterable[Receipt]) -> tuple[str, ...]:
    first, *others = (each.contents.columns for each in files if each.contents)
    return tuple(header for header in first if all(header in each for each in others))

"""What has become of each file, in the words that operators see. It needs the lake alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Literal

from hr_platform.config import Config
from hr_platform.lake.lake import Lake
from hr_platform.lake.receipts import GOOD, Contents, Receipt, State, winners
from hr_platform.lake.uploads import arrivals

Shown = Literal["waiting", "loaded", "held", "duplicate", "superseded", "withdrawn"]
# Any other state is shown as withdrawn.
_SHOWN: dict[State, Shown] = {
    State.WAITING: "waiting",
    State.ACCEPTED: "waiting",
    State.RELOADING: "waiting",
    State.LOADED: "loaded",
    State.HOLD_PENDING: "held",
    State.HELD: "held",
    State.DUPLICATE_PENDING: "duplicate",
    State.DUPLICATE: "duplicate",
}


@dataclass(frozen=True)
class FileStatus:
    receipt: Receipt
    state: Shown
    reason: str

    @property
    def day(self) -> date:
        """Its snapshot date or, where it has none, the day on which it came."""
        return self.receipt.snapshot_date or self.receipt.arrived_at.astimezone().date()

    @property
    def warnings(self) -> list[str]:
        receipt, notes = self.receipt, []
        if receipt.contents and (faults := receipt.contents.accepted_faults):
            notes.append(f"faults accepted by a release: {faults}")
        if receipt.warning and receipt.path:
            notes.append(receipt.warning)
        return notes

    @property
    def notes(self) -> list[str]:
        """What reading the file found about its rows, and the warnings, a line each."""
        contents, notes = self.receipt.contents, []
        if contents is None:
            return self.warnings
        if contents.changes:
            notes.append(str(contents.changes))
        counts = {
            "repeated rows, counted once": contents.repeats,
            "headings and totals, left out": contents.skipped,
            "rows whose Associate ID is not one person's, counted by position": contents.shared_ids,
        }
        notes += [f"{what}: {count:,}" for what, count in counts.items() if count]
        return notes + self.warnings

    @property
    def column_notes(self) -> list[str]:
        """The file's columns that are not loaded, and those of ours that it lacks."""
        contents = self.receipt.contents or Contents(rows=0)
        columns = {"ignored": contents.ignored_columns, "missing": contents.missing_columns}
        return [f"{kind} columns: {', '.join(names)}" for kind, names in columns.items() if names]


def status_of(receipt: Receipt, winning: Mapping[date, Receipt]) -> FileStatus:
    winner = winning.get(receipt.snapshot_date or date.min, receipt)
    if receipt.state in GOOD and winner.id != receipt.id:
        return FileStatus(receipt, "superseded", f"its date has a later file, {winner.name}")
    return FileStatus(receipt, _SHOWN.get(receipt.state, "withdrawn"), receipt.reason)


def file_statuses(lake: Lake, config: Config) -> list[FileStatus]:
    """Every file that is waiting or has a receipt, oldest first."""
    files = []
    for area in lake.areas(config).values():
        waiting = area.waiting_files()
        receipts = area.ledger.read().values()
        files += [each for each in receipts if not area.is_taken_away(each)]
        files += arrivals(lake, area, config, waiting, receipts)
    winning = winners(files)
    return [status_of(each, winning) for each in sorted(files, key=lambda each: each.rank)]

"""What has become of each file, in the words that operators see. It needs the lake alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Literal

from hr_platform.config import Config
from hr_platform.lake.lake import Lake
from hr_platform.lake.receipts import GOOD, Receipt, State, winners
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
    def warnings(self) -> list[str]:
        receipt, notes = self.receipt, []
        if receipt.contents and (faults := receipt.contents.accepted_faults):
            notes.append(f"faults accepted by a release: {faults}")
        if receipt.warning and receipt.path:
            notes.append(receipt.warning)
        return notes

    @property
    def worth_noting(self) -> list[str]:
        """The notes of a file whose rows matter, and only the warnings of any other."""
        return self.notes if self.state in ("loaded", "held", "waiting") else self.warnings

    @property
    def notes(self) -> list[str]:
        """The warnings, and what else reading the file found, a line each."""
        contents, notes = self.receipt.contents, []
        if contents is None:
            return self.warnings
        changes = contents.changes
        if changes and not changes.since:
            notes.append(f"the earliest snapshot: {changes.joined:,} employed")
        elif changes:
            notes.append(
                f"since {changes.since}: {changes.joined:,} joined, {changes.left:,} left, "
                f"{changes.vanished:,} vanished"
            )
        if contents.repeats:
            notes.append(f"repeated rows, counted once: {contents.repeats:,}")
        notes += self.warnings
        if contents.ignored_columns:
            notes.append(f"ignored columns: {', '.join(contents.ignored_columns)}")
        if contents.missing_columns:
            notes.append(f"missing columns: {', '.join(contents.missing_columns)}")
        return notes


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

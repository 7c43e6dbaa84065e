"""What has become of each file, worked out from the lake alone."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from hr_platform.exports.names import snapshot_time
from hr_platform.lake.lake import Lake
from hr_platform.lake.names import as_sent
from hr_platform.lake.receipts import Receipt, receipt_id
from hr_platform.lake.store import Entry
from hr_platform.lake.uploads import given_times
from hr_platform.loading.installation import Installation

State = Literal["waiting", "loaded", "held", "duplicate", "superseded", "withdrawn"]


@dataclass(frozen=True)
class FileStatus:
    receipt: Receipt
    state: State
    reason: str

    @property
    def warnings(self) -> list[str]:
        receipt = self.receipt
        notes = []
        if receipt.accepted_faults:
            notes.append(f"faults accepted by a release: {receipt.accepted_faults}")
        if receipt.unsearched and receipt.path:
            notes.append("it could not be searched for erased people: withdraw it with --delete")
        return notes

    @property
    def notes(self) -> list[str]:
        """The rest of what an operator may want to know, a line each."""
        receipt = self.receipt
        notes = []
        changes = receipt.changes
        if changes and not changes.since:
            notes.append(f"the earliest snapshot: {changes.joined:,} employed")
        elif changes:
            notes.append(
                f"since {changes.since}: {changes.joined:,} joined, {changes.left:,} left, "
                f"{changes.vanished:,} vanished"
            )
        if receipt.repeats:
            notes.append(f"repeated rows, counted once: {receipt.repeats:,}")
        notes += self.warnings
        if receipt.ignored_columns:
            notes.append(f"ignored columns: {', '.join(receipt.ignored_columns)}")
        if receipt.missing_columns:
            notes.append(f"missing columns: {', '.join(receipt.missing_columns)}")
        return notes


def status_of(receipt: Receipt, winners: dict[date, Receipt], *, is_open: bool) -> FileStatus:
    if receipt.verdict != "accepted":
        return FileStatus(receipt, receipt.verdict, receipt.reason)
    winner = winners.get(receipt.snapshot_date or date.min, receipt)
    if winner.id != receipt.id:
        return FileStatus(receipt, "superseded", f"its date has a later file, {winner.name}")
    return FileStatus(receipt, "waiting" if is_open else "loaded", receipt.reason)


def file_statuses(installation: Installation) -> list[FileStatus]:
    """Every file that is waiting or has a receipt, oldest first."""
    lake = installation.lake
    waiting = lake.waiting_files()
    lake.ledger.refresh()
    winners = lake.ledger.winners()
    statuses = [
        status_of(receipt, winners, is_open=receipt.id in lake.ledger.open_ids)
        for receipt in lake.ledger.receipts.values()
        if not lake.has_lost(receipt)
    ]
    statuses += [FileStatus(each, "waiting", "") for each in arrivals(installation, waiting)]
    for name in installation.config.feeds:
        statuses += _feed_statuses(installation.feed_lake(name), name)
    return sorted(statuses, key=lambda status: status.receipt.rank)


def _feed_statuses(lake: Lake, name: str) -> list[FileStatus]:
    lake.ledger.refresh()
    judged = [
        status_of(receipt, {}, is_open=receipt.id in lake.ledger.open_ids)
        for receipt in lake.ledger.receipts.values()
        # A held batch is sent again by moving its files back.
        if receipt.verdict != "held" or lake.locate(receipt)
    ]
    return judged + [FileStatus(each, "waiting", "") for each in feed_arrivals(lake, name)]


def feed_arrivals(lake: Lake, name: str) -> list[Receipt]:
    new = _without_receipt(lake, lake.waiting_files())
    return [Receipt.blank(entry, None).changed(feed=name) for entry in new]


def arrivals(installation: Installation, waiting: list[Entry]) -> list[Receipt]:
    """Blank receipts for the waiting files that have none."""
    lake = installation.lake
    new = _without_receipt(lake, waiting)
    given = given_times(lake, new)
    return [
        Receipt.blank(
            entry, given.get(entry.path) or time_in_name(installation, as_sent(entry.name))
        )
        for entry in new
    ]


def _without_receipt(lake: Lake, waiting: list[Entry]) -> list[Entry]:
    return [entry for entry in waiting if receipt_id(entry) not in lake.ledger.receipts]


def time_in_name(installation: Installation, name: str) -> datetime | None:
    return snapshot_time(name, installation.config.reading.name_pattern)

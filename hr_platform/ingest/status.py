"""What has become of each file, in the words that operators see. It needs the lake alone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from hr_platform.config import Config
from hr_platform.ingest.feeds.feed_order import successors
from hr_platform.ingest.feeds.former_feeds import former_areas, was_a_replace_feed
from hr_platform.lake.dates import Snapshot, snapshots_by_date
from hr_platform.lake.lake import Lake
from hr_platform.lake.receipts import GOOD, Contents, Receipt, State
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
    # Whether hr.toml no longer has its feed.
    is_orphaned: bool = False

    @property
    def day(self) -> date:
        """Its snapshot date or, where it has none, the day on which it came."""
        return self.receipt.snapshot_date or self.receipt.arrived_at.astimezone().date()

    @property
    def warnings(self) -> list[str]:
        receipt, notes = self.receipt, []
        if receipt.contents and (faults := receipt.contents.accepted_faults):
            notes.append(f"faults accepted by a release: {faults}")
        if receipt.contents and (count := receipt.contents.displaced_rows):
            notes.append(f"rows from elsewhere that its load replaced for good: {count:,}")
        notes += [each.reason for each in receipt.decisions if each.action == "reread"][-1:]
        if self.is_orphaned:
            notes.append("its feed is no longer in hr.toml; put it back to act on this file")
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
        counts |= {f"unreadable in {e}, left blank": n for e, n in contents.unreadable.items()}
        notes += [f"{what}: {count:,}" for what, count in counts.items() if count]
        return notes + self.warnings

    @property
    def column_notes(self) -> list[str]:
        """The file's columns that are not loaded, and those of ours that it lacks."""
        contents = self.receipt.contents or Contents(rows=0)
        columns = {"ignored": contents.ignored_columns, "missing": contents.missing_columns}
        notes = [f"{kind} columns: {', '.join(names)}" for kind, names in columns.items() if names]
        if sections := ", ".join(f"[attributes.{name}]" for name in contents.offered_attributes):
            notes.append(f"restricted, and not loaded unless hr.toml lists them: {sections}")
        return notes


def status_of(
    receipt: Receipt, winning: Mapping[date, Snapshot], successor: Receipt | None = None
) -> FileStatus:
    """A file's status, by the files in force on each date, or its `successor` in a replace feed."""
    snapshot = winning.get(receipt.snapshot_date or date.min)
    if snapshot and receipt.state in GOOD and receipt.id not in snapshot.ids:
        rivals = [
            each.name
            for each in snapshot.files
            if not (receipt.parts and each.parts) or set(each.parts) & set(receipt.parts)
        ]
        return FileStatus(receipt, "superseded", f"its date has a later file, {', '.join(rivals)}")
    if snapshot and receipt.state in GOOD and snapshot.awaited:
        return FileStatus(receipt, "waiting", f"its date awaits {', '.join(snapshot.awaited)}")
    if snapshot and receipt.state == State.LOADED and snapshot.waived:
        lacks = (
            f"its date goes without {', '.join(snapshot.waived)}, whose people count as vanished"
        )
        return FileStatus(receipt, "loaded", lacks)
    if successor:
        return FileStatus(receipt, "superseded", f"its feed has a later file, {successor.name}")
    return FileStatus(receipt, _SHOWN.get(receipt.state, "withdrawn"), receipt.reason)


def file_statuses(lake: Lake, config: Config) -> list[FileStatus]:
    """Every file that is waiting or has a receipt, oldest first."""
    former = former_areas(lake, config)
    files, orphaned = [], set()
    replaced: dict[str, Receipt] = {}
    for area in (*lake.areas(config).values(), *former):
        waiting = area.waiting_files()
        receipts = area.ledger.read().values()
        present = [each for each in receipts if not area.is_taken_away(each)]
        files += present
        if area in former:
            orphaned |= {each.id for each in present}
            replaces = was_a_replace_feed(present)
        else:
            files += arrivals(lake, area, config, waiting, receipts)
            replaces = bool(area.feed) and config.feeds[area.feed].mode == "replace"
        if replaces:
            replaced |= successors(present, config)
    winning = snapshots_by_date(files)
    return [
        replace(status_of(each, winning, replaced.get(each.id)), is_orphaned=each.id in orphaned)
        for each in sorted(files, key=lambda each: each.rank)
    ]

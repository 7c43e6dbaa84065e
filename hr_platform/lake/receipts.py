"""The record of one file: what it is, where it lies, and what was decided about it."""

import hashlib
from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict

from hr_platform.exports.options import ReadOptions
from hr_platform.lake.names import as_sent
from hr_platform.lake.store import Entry

FORMAT_VERSION = 1

Verdict = Literal["accepted", "held", "duplicate", "withdrawn"]


class Decision(BaseModel):
    model_config = ConfigDict(frozen=True)

    action: Literal["release", "withdraw", "delete", "erase"]
    by: str
    at: datetime
    reason: str
    without: tuple[str, ...] = ()


class Changes(BaseModel):
    """People, counted against the snapshot that the file was compared with."""

    since: date | None
    joined: int
    left: int
    vanished: int


class Receipt(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = FORMAT_VERSION
    id: str
    name: str
    arrived_at: datetime
    snapshot_time: datetime | None
    # SHA-256 of the file as it came; empty if it was too large to read.
    checksum: str = ""
    # The checksum after each rewriting by an erasure.
    rewritten: tuple[str, ...] = ()
    # It came after an erasure, and could not be read to look for the erased.
    unsearched: bool = False
    # The feed that it belongs to; empty for an ADP export.
    feed: str = ""
    # The old script archived it, so it is never moved.
    inherited: bool = False
    # When it was withdrawn, its date's facts were the ones that the old script made of it.
    loaded_by_script: bool = False
    # A backfill wants its date written again, even if nothing has changed.
    reload: bool = False

    # Empty once the bytes are deleted. A move is written here first, and made afterwards.
    path: str
    moving_from: str | None = None
    # Others can write to the unprocessed folder, so there the name alone does not identify it.
    waiting_version: str | None = None

    verdict: Verdict = "held"
    reason: str = ""
    repeat_of: str | None = None
    # Names the rules behind the verdict. A release empties it until intake has run again.
    judged_under: str = ""
    # The last verdict that an alert was posted for.
    announced: str = ""
    decisions: tuple[Decision, ...] = ()

    options: ReadOptions = ReadOptions()
    rows: int | None = None
    repeats: int = 0
    columns: tuple[str, ...] = ()
    missing_columns: tuple[str, ...] = ()
    ignored_columns: tuple[str, ...] = ()
    accepted_faults: str = ""
    changes: Changes | None = None

    @classmethod
    def blank(cls, waiting: Entry, snapshot_time: datetime | None) -> "Receipt":
        return cls(
            id=receipt_id(waiting),
            name=as_sent(waiting.name),
            arrived_at=waiting.modified,
            snapshot_time=snapshot_time,
            path=waiting.path,
            waiting_version=waiting.version,
        )

    @property
    def snapshot_date(self) -> date | None:
        return self.snapshot_time.date() if self.snapshot_time else None

    @property
    def rank(self) -> tuple[datetime, datetime, str]:
        """Within a date the later timestamp wins, and then the later arrival."""
        return (self.snapshot_time or datetime.max, self.arrived_at, self.id)

    @property
    def checksums(self) -> set[str]:
        return {self.checksum, *self.rewritten}

    @property
    def contents(self) -> str:
        noun = "row" if self.rows == 1 else "rows"
        return f"{self.rows:,} {noun} for {self.feed or self.snapshot_date}"

    @property
    def to_be_deleted(self) -> bool:
        return any(decision.action == "delete" for decision in self.decisions)

    def at_rest(self) -> "Receipt":
        return self.changed(moving_from=None, waiting_version=None, reload=False)

    def changed(self, **fields: object) -> "Receipt":
        return self.model_copy(update=fields)


def awaits_commit(receipt: Receipt, opened: list[Receipt]) -> bool:
    """An accepted file is archived only after its date's commit, and so is a repeat of it."""
    if receipt.verdict != "duplicate":
        return receipt.verdict == "accepted"
    return any(each.id == receipt.repeat_of and each.verdict == "accepted" for each in opened)


def receipt_id(entry: Entry) -> str:
    """The same for every loader that sees this file, and new for a new file under an old name."""
    return hashlib.sha256(f"{entry.path}\n{entry.version}".encode()).hexdigest()[:16]


def checksum_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()

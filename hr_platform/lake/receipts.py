"""A receipt is the record of one file: what it is, where it lies, and its state."""

import getpass
import hashlib
from collections.abc import Collection
from datetime import UTC, date, datetime, time
from enum import StrEnum
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, ConfigDict

from hr_platform.adp.headers import ReadOptions
from hr_platform.config import DateOrder
from hr_platform.errors import UsageError
from hr_platform.schema.attributes import Attribute

if TYPE_CHECKING:
    from hr_platform.adp.export import Export

FORMAT_VERSION = 2
# The source of ADP's exports. Any other source is a feed, and goes by the feed's name.
EXPORTS = ""
UNSEARCHED = "it could not be searched for erased people: withdraw it with --delete"

Action = Literal["release", "withdraw", "delete", "reread", "erase"]


class State(StrEnum):
    """Where a file is in its lifecycle. `NEXT_STATE` says which states have work left."""

    # Not validated yet.
    WAITING = "waiting"

    # Found good, or released. It is archived once the warehouse has committed it.
    ACCEPTED = "accepted"
    # Archived already, and to be written to the warehouse again.
    RELOADING = "reloading"
    LOADED = "loaded"

    # Found at fault, and on its way to held/.
    HOLD_PENDING = "hold pending"
    HELD = "held"

    # Found to repeat another file, and on its way to that file's folder.
    DUPLICATE_PENDING = "duplicate pending"
    DUPLICATE = "duplicate"

    # Taken out by an operator. The warehouse may still have its rows.
    WITHDRAWING = "withdrawing"
    WITHDRAWN = "withdrawn"

    # The same, and its bytes go too.
    DELETING = "deleting"
    DELETED = "deleted"
    # A feed's file that was deleted under format 1, which left its rows in the table.
    DISCARDED = "discarded"


# Each pending state, and the state that archiving leaves it in.
NEXT_STATE = {
    State.ACCEPTED: State.LOADED,
    State.RELOADING: State.LOADED,
    State.HOLD_PENDING: State.HELD,
    State.DUPLICATE_PENDING: State.DUPLICATE,
    State.WITHDRAWING: State.WITHDRAWN,
    State.DELETING: State.DELETED,
}
# The pending state in which a finished file is put to be handled again.
REOPENED = {
    State.LOADED: State.RELOADING,
    State.WITHDRAWN: State.WITHDRAWING,
    State.DELETED: State.DELETING,
}
GOOD = frozenset([State.ACCEPTED, State.RELOADING, State.LOADED])
HELD_STATES = frozenset([State.HOLD_PENDING, State.HELD])
TAKEN_OUT = frozenset([State.WITHDRAWING, State.WITHDRAWN, State.DELETING, State.DELETED])


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Decision(Record):
    """What an operator decided about a file, when and why."""

    action: Action
    by: str
    at: datetime
    reason: str
    # The vital columns that a release lets the file lack.
    without: tuple[str, ...] = ()
    # The parts that a release lets the file's date lack.
    without_parts: tuple[str, ...] = ()


class Changes(Record):
    """People, counted against the snapshot that the file was compared with."""

    since: date | None
    joined: int
    left: int
    vanished: int
    # Each way in which the file changes the past.
    rewrites: dict[str, int] = {}
    # Whether it has the very bytes of that snapshot's file.
    is_unchanged: bool = False

    def __str__(self) -> str:
        if not self.since:
            return f"the earliest snapshot: {self.joined:,} employed, counting any contractors"
        past = ", ".join(f"{what} for {people:,}" for what, people in self.rewrites.items())
        people = f"{self.joined:,} joined, {self.left:,} left, {self.vanished:,} vanished"
        if self.is_unchanged:
            past = "it has the same bytes as that date's file: if it is an old one, withdraw it"
        return f"since {self.since}: {people}; {past or 'no past fact changes'}"


class Contents(Record):
    """What reading a file found, and the options that it was read with."""

    rows: int
    options: ReadOptions = ReadOptions()
    repeats: int = 0
    skipped: int = 0
    shared_ids: int = 0
    columns: tuple[str, ...] = ()
    missing_columns: tuple[str, ...] = ()
    ignored_columns: tuple[str, ...] = ()
    # The built-in attributes that it has and that were off.
    offered_attributes: tuple[str, ...] = ()
    # How many cells could not be read and were left blank, by header.
    unreadable: dict[str, int] = {}
    accepted_faults: str = ""
    changes: Changes | None = None
    proven_date_order: DateOrder | None = None
    # For one part of a date: its payroll companies, and all those that the date needs.
    parts: tuple[str, ...] = ()
    expected_parts: tuple[str, ...] = ()
    # For a feed's file: the mode and the key that it was applied with. Format 1 did not say.
    applied_as: str = ""
    # A digest of the feed's whole declaration then, and the person column in it.
    declared: str = ""
    person_column: str | None = None
    # Its columns' decimal marks, the feed's `drop`, and the new columns that a release left out.
    decimal_marks: dict[str, Literal[".", ","]] = {}
    drop: tuple[str, ...] = ()
    withheld_columns: tuple[str, ...] = ()
    # The rows that no file had loaded, and that its load overwrote or removed.
    displaced_rows: int = 0

    @classmethod
    def of(cls, export: "Export", options: ReadOptions, changes: Changes | None) -> "Contents":
        decided = {
            "date_order": export.date_order,
            "attributes": export.attributes,
            "decimal_marks": export.decimal_marks,
            "usual_decimal_marks": {},
        }
        return cls(
            rows=export.rows.height,
            options=options.model_copy(update=decided),
            repeats=export.repeats,
            skipped=export.skipped,
            shared_ids=export.shared_ids,
            columns=export.columns,
            missing_columns=export.missing,
            ignored_columns=export.ignored,
            offered_attributes=export.offered,
            unreadable=export.unreadable,
            proven_date_order=export.proven_date_order,
            changes=changes,
        )


class Receipt(Record):
    format: int = FORMAT_VERSION
    id: str
    name: str
    feed: str = EXPORTS
    # A file that the old script archived is never moved. If the script's facts for its date came
    # from it, withdrawing it removes them.
    origin: Literal["delivered", "archived by script", "loaded by script"] = "delivered"
    arrived_at: datetime
    # For an export: the time in its name, or the date that an operator gave it.
    snapshot_time: datetime | None = None
    # For a feed's file: a time that it shares with the files that came with it.
    batch: datetime | None = None

    # SHA-256 of the file as it came, empty if it was too large to read; and after each erasure.
    checksum: str = ""
    rewritten: tuple[str, ...] = ()

    # Empty once the bytes are gone. A move is written here first, and made afterwards.
    path: str
    moving_from: str | None = None
    # Others can write to unprocessed/, so there the path alone does not identify the file.
    waiting_version: str | None = None

    state: State = State.WAITING
    reason: str = ""
    warning: str = ""
    repeat_of: str | None = None
    # A digest of the rules that it was validated under. A held export is tried again under others.
    rules: str = ""
    # The baselines that it was held against: each one's date, by its file's ID.
    held_against: dict[str, date] = {}
    decisions: tuple[Decision, ...] = ()
    # None until the file has been read.
    contents: Contents | None = None

    @property
    def snapshot_date(self) -> date | None:
        return self.snapshot_time.date() if self.snapshot_time else None

    @property
    def rank(self) -> tuple[datetime, datetime, str]:
        """The order of exports. Within a date the later timestamp wins, then the later arrival."""
        return (self.snapshot_time or datetime.max, self.arrived_at, self.id)

    @property
    def batch_time(self) -> datetime:
        """The order of a feed's files. One whose batch is not known goes by its arrival."""
        return self.batch or self.arrived_at

    @property
    def checksums(self) -> set[str]:
        return {self.checksum, *self.rewritten}

    @property
    def rows(self) -> int:
        return self.contents.rows if self.contents else 0

    @property
    def parts(self) -> tuple[str, ...]:
        """Its payroll companies. Empty for a file with the whole workforce."""
        return self.contents.parts if self.contents else ()

    @property
    def attributes(self) -> tuple[Attribute, ...]:
        """The attributes that the file was found to have."""
        return self.contents.options.attributes if self.contents else ()

    @property
    def summary(self) -> str:
        noun = "row" if self.rows == 1 else "rows"
        of_parts = f" of {', '.join(self.parts)}" if self.parts else ""
        return f"{self.rows:,} {noun}{of_parts} for {self.feed or self.snapshot_date}"

    @property
    def is_pending(self) -> bool:
        return self.state in NEXT_STATE

    @property
    def is_released(self) -> bool:
        return any(decision.action == "release" for decision in self.decisions)

    @property
    def corrections(self) -> int:
        """How often it was released, withdrawn or read under new rules."""
        return sum(decision.action != "erase" for decision in self.decisions)

    @property
    def is_legacy(self) -> bool:
        return self.origin != "delivered"

    def changed(self, **fields: object) -> "Receipt":
        return self.model_copy(update=fields)

    def with_checksum(self, checksum: str) -> "Receipt":
        """The receipt for the file's present bytes, since a held one may be corrected in place."""
        return self if checksum in self.checksums else self.changed(checksum=checksum)

    def with_rewrites(self, *checksums: str) -> "Receipt":
        """The receipt that also knows the file by these checksums, which erasures gave it."""
        return self.changed(rewritten=tuple(dict.fromkeys((*self.rewritten, *checksums))))

    def decided(self, decision: Decision, **fields: object) -> "Receipt":
        return self.changed(decisions=(*self.decisions, decision), **fields)


def decide(action: Action, reason: str, by: str = "", without: Collection[str] = ()) -> Decision:
    """A decision made now, by `by` or else by this machine's user."""
    if not reason.strip():
        raise UsageError("Give a reason: it is kept with the decision.")
    return Decision(
        action=action,
        by=by or getpass.getuser(),
        at=datetime.now(UTC),
        reason=reason.strip(),
        without=tuple(without),
    )


def given_time(day: date) -> datetime:
    """The time for a date that an operator gives: its end, so that the file wins its day."""
    return datetime.combine(day, time.max)


def checksum_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest_of(text: str) -> str:
    """A short name for a text, for IDs and for telling whether something has changed."""
    return checksum_of(text.encode())[:16]

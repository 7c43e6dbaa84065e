"""What the planner takes and gives: views of the lake and the warehouse, and the work between."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime

from pydantic import BaseModel, Field

from hr_platform.lake.receipts import Receipt
from hr_platform.schema.tables import Capacity
from hr_platform.warehouse.records import Heading

Files = tuple[Receipt, ...]
# The first and the last date of a backfill. One of all dates rebuilds the feeds too.
Span = tuple[date, date]
ALL_DATES: Span = (date.min, date.max)


@dataclass(frozen=True)
class SourceView:
    """What the lake has of one source."""

    # Oldest first.
    receipts: Files = ()
    # The IDs of those whose file somebody removed while it waited or was held.
    taken_away: frozenset[str] = frozenset()
    # New files that have stopped growing, and whether others have not yet.
    arrivals: Files = ()
    is_receiving: bool = False
    # What the old script archived and we have not validated.
    legacy: Files = ()
    # For the exports: a digest of the erasures that the lake is still to be cleared of.
    unfinished_erasures: str = ""


LakeView = Mapping[str, SourceView]


class WarehouseView(BaseModel, frozen=True):
    """What the warehouse has committed."""

    capacity: Capacity = Capacity()
    # The receipts behind each date that we have written; none where we took the date out.
    loads: dict[date, frozenset[str]] = {}
    # The receipts that are anywhere in LoadLog, in force or not.
    ever_loaded: frozenset[str] = frozenset()
    last_load_id: int = 0
    # The dates whose facts the old script loaded, and we have never written.
    script_dates: frozenset[date] = frozenset()
    # The receipts that each feed has committed.
    feed_files: dict[str, frozenset[str]] = {}
    # When each of those receipts, and each in LoadLog, was last committed.
    committed_at: dict[str, datetime] = {}
    # Its copies of the lake's receipts.
    copies: tuple[Heading, ...] = Field((), exclude=True)
    # The LoadID and the build mark in `mart_refresh`. For a plan, None unless gold has them too.
    marts_built_from: tuple[int, str] | None = None
    # A digest of all that the user's own models were last built from, if that build passed.
    own_models_built_from: str | None = None

    def has_old_reading(self, file: Receipt) -> bool:
        """Whether it has the file as it was read before a `reread`."""
        loaded_at = self.committed_at.get(file.id)
        rereads = (each.at for each in file.decisions if each.action == "reread")
        return loaded_at is not None and any(each > loaded_at for each in rereads)


@dataclass(frozen=True)
class FeedWrite:
    """One transaction on a feed's table."""

    # The files whose rows go in, oldest first, and all that FeedLog is to list for them.
    read: Files
    log: Files
    # Whether the feed's earlier loads are undone first.
    rebuild: bool


@dataclass
class Work:
    """What is to be done with one source's files, in the order of doing it."""

    # Receipts to drop, since their files were taken away before any commit.
    forget: list[Receipt] = field(default_factory=list)
    # Groups of files that stand or fall together: one export, or a feed's batch.
    validate: list[Files] = field(default_factory=list)
    # Groups of finished files that the warehouse does not reflect, so that they are pending again.
    reopen: list[Files] = field(default_factory=list)
    # Pending files that need nothing more of the warehouse.
    archive: list[Receipt] = field(default_factory=list)
    # Pending files that wait for a load, and those of them that the warehouse has by now.
    load: list[Receipt] = field(default_factory=list)
    committed: list[Receipt] = field(default_factory=list)
    # Dates that the warehouse has from a file which has since been given another date.
    misdated: list[date] = field(default_factory=list)
    # A digest of the erasures to finish, which every intake does first.
    erasures: str = ""

    @property
    def needs_intake(self) -> bool:
        return any((self.forget, self.validate, self.reopen, self.archive, self.erasures))


def without_taken_away(view: SourceView, committed: Collection[str]) -> tuple[Work, list[Receipt]]:
    """Work that forgets the files which were taken away, and the other receipts.

    A committed file is not forgotten, since the warehouse points to its receipt.
    """
    gone = view.taken_away.difference(committed)
    work = Work(forget=[each for each in view.receipts if each.id in gone])
    return work, [each for each in view.receipts if each.id not in gone]

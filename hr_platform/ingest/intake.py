"""Intake: carries out the part of a source's plan that comes before a load.

Exports and feeds go through this same code. What differs between them is behind `Source`.
"""

import logging
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime, timedelta

from hr_platform.errors import explain
from hr_platform.ingest.alerts import alert_late_parts, queue_notification, send_alert
from hr_platform.ingest.archive import archive_files
from hr_platform.ingest.exports.attribute_changes import follow_attribute_settings
from hr_platform.ingest.exports.snapshots import repair_silver
from hr_platform.ingest.plan import Plan
from hr_platform.ingest.status import status_of
from hr_platform.ingest.views import current_plan
from hr_platform.ingest.work import ALL_DATES, Files, Span
from hr_platform.installation import Installation, keep_rules
from hr_platform.lake.dates import Snapshot, winners
from hr_platform.lake.lake import Area, LostFileError, way_back
from hr_platform.lake.migration import recover_batches
from hr_platform.lake.receipts import REOPENED, TAKEN_OUT, Decision, Receipt, State, checksum_of
from hr_platform.lake.silver import Silver
from hr_platform.lake.store import ChangedError, MissingError
from hr_platform.privacy.finishing import finish_erasures
from hr_platform.privacy.returns import RETURNED, forget_returns, note_returns
from hr_platform.progress import tracked
from hr_platform.readers.limits import check_size
from hr_platform.warehouse.feed_tables import forget_dropped_table, read_feed_log

log = logging.getLogger(__name__)

# No write takes this long, so what is older was left by a kill.
ABANDONED_AFTER = timedelta(hours=1)


class Source(ABC):
    """The reader and the rules for one kind of file. It returns receipts, and never saves them."""

    def __init__(self, installation: Installation, area: Area) -> None:
        self.installation = installation
        self.area = area

    def read(self, receipt: Receipt) -> bytes:
        """The bytes that the file has now. Raises UnreadableFile if it is too large."""
        if receipt.state in TAKEN_OUT and receipt.checksum:
            # It may have been edited since, or live on only in a copy that was sent again.
            try:
                return self.area.read_original(receipt)
            except LostFileError as error:
                raise LostFileError(f"{error} {way_back(receipt)}. Then release it.") from None
        entry = self.area.locate(receipt)
        if entry is None:
            raise MissingError(f"{receipt.name} is no longer in the lake. Upload it again.")
        check_size(entry.size)
        return self.area.store.read(entry.path, entry.version)

    @abstractmethod
    def validate(self, plan: Plan, files: Files, known: Mapping[str, Receipt]) -> list[Receipt]:
        """Read a group of files, and give each its state: accepted, to be held, or a duplicate."""

    @abstractmethod
    def before_reload(self, plan: Plan, files: Files) -> Files:
        """The receipts of a group of archived files, to load again. Raises if that cannot be."""

    @abstractmethod
    def release(
        self, plan: Plan, receipt: Receipt, decision: Decision, day: date | None
    ) -> Receipt:
        """The receipt of a file that an operator wants loaded. Raises if it cannot be."""

    @abstractmethod
    def before_withdrawal(self, plan: Plan, receipt: Receipt) -> Receipt:
        """The receipt with all that its withdrawal needs to know. Raises if it cannot be made."""


def run_intake(
    source: Source, settled: Collection[str] | None = None, backfill: Span | None = None
) -> list[str]:
    """Validate new files, reopen those that the warehouse lacks, and archive what needs no load.

    Returns a message for each group that failed. Such a group stays as it is, and delays no other.
    """
    installation, area = source.installation, source.area
    prepare_for_planning(installation, search_all=backfill == ALL_DATES and not area.feed)
    plan, failures = validate_files(source, settled, backfill)
    work = plan.work[area.feed]

    for group in tracked(work.reopen, "Checking the archive"):
        with _isolated(failures, ""):
            for old, new in zip(group, source.before_reload(plan, group), strict=True):
                area.ledger.replace(old, new.changed(state=REOPENED.get(old.state, old.state)))
    if work.reopen:
        work = current_plan(installation, settled, backfill).work[area.feed]

    with _isolated(failures, ""):
        archive_files(installation, area, work.archive)
    alert_late_parts(installation.lake)
    installation.lake.remove_leftovers(installation.config, datetime.now(UTC) - ABANDONED_AFTER)
    return list(dict.fromkeys(failures))


def validate_files(
    source: Source, settled: Collection[str] | None = None, backfill: Span | None = None
) -> tuple[Plan, list[str]]:
    """Validate all that the plan calls for. Returns the plan that is left, and what failed."""
    installation, area = source.installation, source.area
    _find_touched_files(area)
    failures: list[str] = []
    tried: set[str] = set()
    # Accepting a file can call for more, such as one of the old script's for the same date.
    while True:
        plan = current_plan(installation, settled, backfill)
        work = plan.work[area.feed]
        known = {each.id: each for each in plan.lake[area.feed].receipts}
        for receipt in work.forget:
            _forget(source, known.pop(receipt.id))
        groups = [group for group in work.validate if any(each.id not in tried for each in group)]
        if not groups:
            return plan, failures
        for group in tracked(groups, "Reading files"):
            tried.update(each.id for each in group)
            with _isolated(failures, f"{group[0].name}: " if len(group) == 1 else ""):
                for receipt in source.validate(plan, group, known):
                    known[receipt.id] = save_verdict(source, known.get(receipt.id), receipt)


def save_verdict(source: Source, old: Receipt | None, new: Receipt) -> Receipt:
    """Store a file's new state, and queue an alert if that is a new hold or a repeat."""
    is_held_still = old and old.state == State.HELD and old.snapshot_time == new.snapshot_time
    if new.state == State.DUPLICATE_PENDING or (
        new.state == State.HOLD_PENDING and not is_held_still
    ):
        queue_notification(source.installation.lake, status_of(new, {}))
    if new.state == State.ACCEPTED and not new.feed and note_returns(source.installation, new):
        new = new.changed(warning=RETURNED)
    saved = source.area.ledger.replace(old, new) if old else source.area.ledger.add(new)
    log.info(
        "%s is %s%s", saved.name, status_of(saved, {}).state, saved.reason and f": {saved.reason}"
    )
    return saved


def prepare_for_planning(installation: Installation, *, search_all: bool = False) -> None:
    """Create the tables, finish erasures, and bring the receipts up to date.

    This comes before any plan, so a restored lake is cleared even while the plan refuses it.
    """
    follow_attribute_settings(installation)
    installation.warehouse.prepare()
    if uncleared := finish_erasures(installation, search_all=search_all):
        title = "an erasure could not clear everything"
        send_alert(installation.settings, title, "\n".join(uncleared), is_problem=True)
    keep_rules(installation.lake, installation.config)
    for area in (each for each in installation.areas.values() if each.feed):
        _note_batches(installation, area)
        forget_dropped_table(installation.warehouse, area.feed)


def _note_batches(installation: Installation, area: Area) -> None:
    """Write on a feed's receipts which files came together. Format 1 kept that only in FeedLog."""
    receipts = area.ledger.read()
    if any(each.batch is None for each in receipts.values()):
        logged = read_feed_log(installation.warehouse, area.feed)
        committed_at = dict(logged.select("ReceiptID", "LoadedAt").iter_rows())
        for key, batch in recover_batches(receipts.values(), committed_at).items():
            with suppress(ChangedError):
                area.ledger.replace(receipts[key], receipts[key].changed(batch=batch))


def _forget(source: Source, receipt: Receipt) -> None:
    """Drop the receipt of a file that was taken away, and all that was made of the file."""
    silver = Silver(source.installation.lake)
    source.area.delete_error_file(receipt)
    silver.discard_staged(receipt)
    silver.discard_restricted(receipt)
    forget_returns(source.installation, receipt)
    source.area.ledger.drop(receipt)
    if day := receipt.snapshot_date:
        winning = winners(source.area.ledger.read().values())
        repair_silver(source.installation, winning.get(day, Snapshot(day)))


def _find_touched_files(area: Area) -> None:
    """Keep the receipt of a waiting file that was touched or restored but has not changed."""
    for receipt in area.ledger.read().values():
        if receipt.is_pending and area.is_taken_away(receipt):
            entry = area.store.stat(receipt.moving_from or receipt.path)
            with suppress(ChangedError, MissingError):
                if (
                    entry
                    and checksum_of(area.store.read(entry.path, entry.version)) in receipt.checksums
                ):
                    area.ledger.replace(receipt, receipt.changed(waiting_version=entry.version))


@contextmanager
def _isolated(failures: list[str], prefix: str) -> Iterator[None]:
    """Turn one group's failure into a message, so that the other groups go on."""
    try:
        yield
    except (ChangedError, MissingError) as error:
        # Whoever changed the file or its receipt finishes the work, or else the next run does.
        log.info("%s%s", prefix, error)
    except Exception as error:
        failures.append(prefix + explain(error))

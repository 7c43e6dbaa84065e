"""The last step for every file: move it to processed/ or held/, and give it its final state."""

from collections.abc import Collection, Mapping
from datetime import UTC, date, datetime
from pathlib import PurePosixPath

from hr_platform.config import Config
from hr_platform.errors import PlatformError
from hr_platform.ingest.alerts import queue_notification, send_alert
from hr_platform.ingest.exports.snapshots import repair_silver
from hr_platform.ingest.feeds.feed_order import successors
from hr_platform.ingest.status import status_of
from hr_platform.ingest.views import current_plan
from hr_platform.installation import Installation
from hr_platform.lake.dates import Snapshot, snapshots_by_date
from hr_platform.lake.lake import Area, reserved_paths
from hr_platform.lake.receipts import EXPORTS, GOOD, NEXT_STATE, Receipt, State
from hr_platform.lake.silver import Silver
from hr_platform.lake.store import ChangedError, LakeError, folder_of
from hr_platform.lake.uploads import forget_given_time
from hr_platform.privacy.lake_files import erased_in, reapply_erasures
from hr_platform.privacy.returns import RETURNED
from hr_platform.progress import tracked


def archive_dates(installation: Installation, days: Collection[date]) -> None:
    """Archive the exports that waited for these dates, where the warehouse has committed them."""
    plan = current_plan(installation)
    work = plan.work[EXPORTS]
    ready = [each for each in (*work.committed, *work.archive) if each.snapshot_date in days]
    archive_files(installation, installation.lake.exports, ready)
    if never := [
        day for day in plan.days_to_load if day in days and day not in plan.warehouse.loads
    ]:
        raise PlatformError(
            f"{never[0]} is not in the warehouse, so its file stays where it is. "
            "Materialise FactEmployee for it first."
        )


def archive_files(installation: Installation, area: Area, files: Collection[Receipt]) -> None:
    """Finish pending files that need nothing more of the warehouse. Safe to repeat after a kill."""
    if not files:
        return
    erased = erased_in(installation, area)
    known = area.ledger.read()
    reserved, winning = reserved_paths(known.values()), snapshots_by_date(known.values())
    if any(each.state == State.DELETING for each in files):
        # Its rows are out of the tables by now, but a warehouse may still have their bytes.
        installation.warehouse.database.purge()
    failures = []
    for receipt in tracked(files, "Archiving"):
        try:
            if area.ledger.get(receipt.id) == receipt:
                # Its rows are still staged if FactEmployee was materialised by itself.
                snapshot = winning.get(receipt.snapshot_date or date.min)
                if snapshot and receipt in snapshot.files:
                    Silver(installation.lake).publish(snapshot)
                moved = _move_or_delete(installation, area, receipt, known, reserved)
                _finish(
                    installation, area, reapply_erasures(installation, area, moved, erased), winning
                )
        except ChangedError:
            # Whoever changed the receipt or the file finishes the work, or the next run does.
            continue
        except LakeError as error:
            failures.append(error)
    if failures:
        raise failures[0]


def _move_or_delete(
    installation: Installation,
    area: Area,
    receipt: Receipt,
    known: Mapping[str, Receipt],
    reserved: Collection[str],
) -> Receipt:
    """Move or delete the file and its error file, and return the receipt that says where it is."""
    if receipt.state != State.HOLD_PENDING:
        area.delete_error_file(receipt)
    entry = area.locate(receipt)
    original = known.get(receipt.repeat_of or receipt.id)
    if entry and receipt.state == State.DELETING:
        area.store.delete(entry.path, entry.version)
    elif entry and not receipt.is_legacy and folder_of(entry.path) != area.processed:
        if original is None or original.state in GOOD:
            name = _archive_name(installation.config, receipt)
            receipt = area.move(receipt, area.processed, name, reserved)
        elif folder_of(entry.path) != area.held:
            receipt = area.move(receipt, area.held, receipt.name, reserved)
    if receipt.state == State.HOLD_PENDING:
        area.place_error_file(receipt)
    return receipt


def _finish(
    installation: Installation, area: Area, receipt: Receipt, winning: Mapping[date, Snapshot]
) -> None:
    """Clear up after a file that is in its place, and save its final state."""
    lake, day = installation.lake, receipt.snapshot_date
    if not area.feed:
        Silver(lake).discard_staged(receipt)
        forget_given_time(lake, receipt.moving_from or receipt.path)
    if day and receipt.state in (State.WITHDRAWING, State.DELETING):
        left = winning.get(day)
        repair_silver(installation, left if left and not left.awaited else Snapshot(day))
    if receipt.state == State.DELETING:
        Silver(lake).discard_last_copy(receipt)
    if not (area.feed or receipt.state in GOOD or Silver(lake).has_last_copy(receipt)):
        Silver(lake).discard_restricted(receipt)

    entry = area.locate(receipt)
    is_gone = receipt.state == State.DELETING or folder_of(receipt.path) == area.unprocessed
    finished = receipt.changed(
        state=NEXT_STATE[receipt.state],
        path=entry.path if entry else "" if is_gone else receipt.path,
        moving_from=None,
        waiting_version=None,
    )
    if receipt.state == State.ACCEPTED:
        _announce(installation, area, finished, winning)
    area.ledger.replace(receipt, finished)


def _announce(
    installation: Installation, area: Area, loaded: Receipt, winning: Mapping[date, Snapshot]
) -> None:
    """Queue the news of a file that was loaded for the first time."""
    lake, replaced = installation.lake, {}
    if area.feed and installation.config.feeds[area.feed].mode == "replace":
        replaced = successors(area.ledger.read().values(), installation.config)
    status = status_of(loaded, winning, replaced.get(loaded.id))
    # A part that awaits others gets no alert. The last part to come does.
    if status.state != "waiting":
        queue_notification(lake, status)
    if loaded.warning == RETURNED:
        body = f"{loaded.name}: {RETURNED}."
        send_alert(lake.settings, "an erased person is employed again", body, is_problem=True)


def _archive_name(config: Config, receipt: Receipt) -> str:
    own_pattern = config.feeds[receipt.feed].archive_pattern if receipt.feed else None
    name = PurePosixPath(receipt.name)
    return (own_pattern or config.archive.pattern).format(
        filename=name.stem,
        extension=name.suffix,
        timestamp=datetime.now(UTC).strftime("%Y_%m_%d_%H_%M_%S_%f"),
    )

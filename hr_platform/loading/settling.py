"""Compares what the lake says each date should hold with what the warehouse has committed."""

from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import date

from hr_platform.errors import PlatformError
from hr_platform.lake.receipts import Receipt
from hr_platform.lake.silver import Silver
from hr_platform.lake.store import ChangedError
from hr_platform.loading.filing import put_away
from hr_platform.loading.installation import Installation
from hr_platform.loading.snapshots import Snapshot
from hr_platform.progress import tracked
from hr_platform.warehouse.load_log import Load


def settle(installation: Installation, run_id: str, concerns: Callable[[date], bool]) -> None:
    """Finish all that needs no load, and leave open the winners that still need one.

    `concerns` picks the dates to put right, beyond those that have an open receipt.
    """
    lake = installation.lake
    ledger = lake.ledger
    winners = ledger.winners()
    in_force = installation.warehouse.current_loads()
    touched = {receipt.snapshot_date for receipt in ledger.open}
    # Dates that only the old script has loaded count in the marts too.
    if not installation.marts_mark.wanted() and installation.warehouse.snapshot_dates():
        installation.marts_mark.facts_changed()

    for day, winner in winners.items():
        is_in_force = day in in_force and in_force[day].receipt_id == winner.id
        if is_in_force or winner.id in ledger.open_ids:
            continue
        can_load = lake.locate(winner) or lake.store.stat(Silver(lake).path(day))
        if day in touched or (can_load and concerns(day)):
            with suppress(ChangedError):
                ledger.replace(winner, winner)

    for receipt in list(ledger.receipts.values()):
        withdrawn_day = receipt.snapshot_date if receipt.verdict == "withdrawn" else None
        if withdrawn_day and withdrawn_day not in winners:
            load = in_force.get(withdrawn_day)
            if receipt.id in ledger.open_ids or (load and load.receipt_id == receipt.id):
                _take_out(installation, receipt, withdrawn_day, run_id)

    for receipt in ledger.open:
        if receipt.verdict != "accepted":
            put_away(installation, receipt, winners)


def archive_committed(installation: Installation, days: Collection[date], run_id: str) -> None:
    """Archive the waiting files of those dates whose winner the warehouse has committed."""
    ledger = installation.lake.ledger
    published = ledger.winners()
    ledger.refresh()
    winners = ledger.winners()
    # Where another machine overtook this run, the silver file may be the one that lost.
    for day in published.keys() & days:
        if day not in winners:
            Silver(installation.lake).remove(day)
        elif winners[day].id != published[day].id:
            Snapshot(installation.lake, day, winners[day]).publish()
    in_force = installation.warehouse.current_loads()
    committed = {
        day
        for day in days
        if day in winners and day in in_force and in_force[day].receipt_id == winners[day].id
    }
    ready = [
        each
        for each in ledger.open
        if each.verdict == "accepted" and each.snapshot_date in committed
    ]
    for receipt in tracked(ready, "Archiving"):
        if installation.lake.has_lost(receipt):
            ledger.drop(receipt)
        else:
            put_away(installation, receipt, winners)
    # Another loader accepted or withdrew a file while this one was writing.
    if overtaken := set(days) - committed:
        settle(installation, run_id, overtaken.__contains__)
    if never := sorted(day for day in days if day in winners and day not in in_force):
        raise PlatformError(
            f"{never[0]} is not in the warehouse, so its file stays where it is. "
            "Materialise FactEmployee for it first."
        )


def _take_out(installation: Installation, withdrawn: Receipt, day: date, run_id: str) -> None:
    ledger = installation.lake.ledger
    warehouse = installation.warehouse
    # The old script kept no log, so only the count tells that a date's rows are this file's.
    loaded_by_script = (
        withdrawn.inherited
        and day in warehouse.snapshot_dates()
        and warehouse.read_positions(day)[0]["PositionID"].n_unique() == withdrawn.rows
    )

    def is_withdrawn(in_force: Load | None) -> bool:
        if in_force is None:
            return loaded_by_script
        theirs = ledger.read_one(in_force.receipt_id)
        return theirs is not None and theirs.verdict == "withdrawn"

    warehouse.remove_snapshot(day, run_id, is_withdrawn)
    Silver(installation.lake).remove(day)
    installation.marts_mark.facts_changed()

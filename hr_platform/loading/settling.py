"""Compares what the lake says each date should hold with what the warehouse has committed."""

from collections.abc import Collection
from contextlib import suppress
from datetime import date

from hr_platform.errors import PlatformError
from hr_platform.lake.receipts import Receipt, awaits_commit
from hr_platform.lake.silver import Silver
from hr_platform.lake.store import ChangedError
from hr_platform.loading.filing import put_away
from hr_platform.loading.installation import Installation
from hr_platform.loading.snapshots import Snapshot
from hr_platform.progress import tracked
from hr_platform.warehouse.load_log import Load


def settle(
    installation: Installation, run_id: str, rebuild: tuple[date, date] | None = None
) -> list[str]:
    """Finish all that needs no load, and leave open the winners that need one.

    With `rebuild`, those are all winners from its first date to its last, and others only where
    a receipt is open. Returns a message for each date whose file cannot be loaded.
    """
    lake = installation.lake
    ledger = lake.ledger
    winners = ledger.winners()
    in_force = installation.warehouse.current_loads()
    touched = {receipt.snapshot_date for receipt in ledger.open}
    # Dates that only the old script has loaded count in the marts too.
    if not installation.marts_mark.wanted() and installation.warehouse.snapshot_dates():
        installation.marts_mark.facts_changed()

    lost = {}
    for day, winner in winners.items():
        is_rebuilt = rebuild is not None and rebuild[0] <= day <= rebuild[1]
        is_behind = day not in in_force or in_force[day].receipt_id != winner.id
        if not is_rebuilt and not (is_behind and (rebuild is None or day in touched)):
            continue
        is_open = winner.id in ledger.open_ids
        if not is_open and (problem := Snapshot(lake, day, winner).problem()):
            lost[day] = problem
        elif is_rebuilt or not is_open:
            with suppress(ChangedError):
                ledger.replace(winner, winner.changed(reload=is_rebuilt))

    for receipt in list(ledger.receipts.values()):
        gone = receipt.snapshot_date if receipt.verdict == "withdrawn" else None
        if gone and (gone not in winners or gone in lost):
            load = in_force.get(gone)
            if receipt.id in ledger.open_ids or (load and load.receipt_id == receipt.id):
                _take_out(installation, receipt, gone, run_id)

    opened = ledger.open
    for receipt in opened:
        if not awaits_commit(receipt, opened):
            put_away(installation, receipt, winners)
    return list(lost.values())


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
    opened = ledger.open
    ready = [
        each for each in opened if each.snapshot_date in committed and awaits_commit(each, opened)
    ]
    for receipt in tracked(ready, "Archiving"):
        if installation.lake.has_lost(receipt):
            ledger.drop(receipt)
        else:
            put_away(installation, receipt, winners)
    # Another loader accepted or withdrew a file while this one was writing.
    if set(days) - committed:
        settle(installation, run_id)
    if never := sorted(day for day in days if day in winners and day not in in_force):
        raise PlatformError(
            f"{never[0]} is not in the warehouse, so its file stays where it is. "
            "Materialise FactEmployee for it first."
        )


def _take_out(installation: Installation, withdrawn: Receipt, day: date, run_id: str) -> None:
    ledger = installation.lake.ledger

    def is_withdrawn(in_force: Load | None) -> bool:
        if in_force is None:
            return withdrawn.loaded_by_script
        theirs = ledger.read_one(in_force.receipt_id)
        return theirs is not None and theirs.verdict == "withdrawn"

    installation.warehouse.remove_snapshot(day, run_id, is_withdrawn)
    Silver(installation.lake).remove(day)
    installation.marts_mark.facts_changed()

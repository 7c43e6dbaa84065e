"""Tells whether the warehouse has every date as the lake has it, so that it may be reported on."""

from collections.abc import Collection
from datetime import date
from itertools import chain

from hr_platform.ingest.plan import Plan
from hr_platform.ingest.views import view_warehouse
from hr_platform.installation import Installation
from hr_platform.lake.receipts import EXPORTS, State
from hr_platform.schema.attributes import as_declared

_NEW = (State.ACCEPTED, State.DUPLICATE_PENDING)


def awaits_reload(installation: Installation) -> bool:
    """Whether a date is still to be loaded again, after a reread or a change to an attribute.

    Until it is, a column that was replaced is blank.
    """
    receipts, on = installation.lake.exports.ledger.read(), installation.schema.attributes
    warehouse = view_warehouse(installation)
    in_force = set().union(*warehouse.loads.values())
    return any(
        warehouse.has_old_reading(each) or as_declared(each.attributes, on) != each.attributes
        for each in receipts.values()
        if each.id in in_force
    )


def why_incomplete(plan: Plan, stored: Collection[date]) -> str | None:
    """Why a warehouse with facts for the `stored` dates cannot be reported on, if it cannot."""
    work = plan.work[EXPORTS]
    # A new file that waits is no reason to refuse. A correction that is not committed is.
    committed = {each.id for each in work.committed}
    behind = set(work.misdated).union(
        each.snapshot_date
        for each in chain(work.load, *work.reopen)
        if each.snapshot_date and each.state not in _NEW and each.id not in committed
    )
    for day, snapshot in plan.snapshots.items():
        if day not in stored and any(each.state not in _NEW for each in snapshot.files):
            behind.add(day)
    if not behind:
        return None
    return (
        f"The warehouse does not have {min(behind)} as the lake has it. Run `hr-platform backfill`."
    )

"""The questions to the marts. None is answered from marts that are behind the lake."""

from datetime import date
from itertools import chain

from hr_platform.errors import PlatformError
from hr_platform.ingest.views import current_plan
from hr_platform.installation import Installation
from hr_platform.lake.receipts import EXPORTS, State
from hr_platform.report.figures import Figures, gather_figures

_NEW = (State.ACCEPTED, State.DUPLICATE_PENDING)


def month_figures(installation: Installation, month: date | None = None) -> Figures:
    """The figures of a month, by default the newest complete one. Stale marts are built first."""
    with installation.warehouse as warehouse:
        plan, stored = current_plan(installation), set(warehouse.snapshot_dates())
    work = plan.work[EXPORTS]
    # A new file that waits is no reason to refuse. A correction that waits is.
    corrected = [each for each in chain(work.load, *work.reopen) if each.state not in _NEW]
    behind = {each.snapshot_date for each in corrected if each.snapshot_date}.union(work.misdated)
    for day, snapshot in plan.snapshots.items():
        if day not in stored and any(each.state == State.LOADED for each in snapshot.files):
            behind.add(day)
    if behind:
        raise PlatformError(
            f"The warehouse does not have {min(behind)} as the lake has it. "
            "Run `hr-platform backfill`."
        )
    if not stored:
        raise PlatformError(
            "Nothing is loaded here. Run `hr-platform load FILE`, or change to the folder that "
            "you loaded in, such as hr_demo."
        )
    if plan.stale_marts:
        # Imported here, since fresh marts need no Dagster.
        from hr_platform.operations.loading import writing

        with writing(installation) as runner:
            runner.refresh_marts()
    with installation.warehouse as warehouse:
        return gather_figures(warehouse.read_mart, month)

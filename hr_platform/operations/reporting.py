"""The questions to the marts. None is answered from marts that are behind the lake."""

from collections.abc import Callable
from datetime import date
from typing import TypeVar

from hr_platform.errors import PlatformError
from hr_platform.ingest.completeness import why_incomplete
from hr_platform.ingest.views import current_plan
from hr_platform.installation import Installation
from hr_platform.marts.queries import GoldReader, PublishedMarts
from hr_platform.report.figures import Figures, Setting, gather_figures

T = TypeVar("T")


def month_figures(installation: Installation, month: date | None = None) -> Figures:
    """The figures of a month, by default the newest complete one."""
    setting = Setting.of(installation.lake, installation.config.metrics)
    return ask_marts(installation, lambda marts: gather_figures(marts, month, setting=setting))


def ask_marts(
    installation: Installation, question: Callable[[PublishedMarts], T], *, restricted: bool = False
) -> T:
    """Answer from gold, after one look at the warehouse's logs. Stale marts are built first."""
    with installation.warehouse as warehouse:
        plan, stored = current_plan(installation), set(warehouse.snapshot_dates())
    if reason := why_incomplete(plan, stored):
        raise PlatformError(reason)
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
    return GoldReader(installation.lake).ask(question, restricted=restricted)

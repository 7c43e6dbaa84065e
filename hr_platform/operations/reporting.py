"""The questions to the marts. None is answered from marts that are behind the lake."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import TypeVar

import polars as pl

from hr_platform.errors import PlatformError, UsageError
from hr_platform.ingest.completeness import why_incomplete
from hr_platform.ingest.views import current_plan
from hr_platform.installation import Installation, nothing_loaded
from hr_platform.lists.kinds import ListKind
from hr_platform.lists.names import with_names
from hr_platform.lists.selection import find_leader, leads_anyone, list_people
from hr_platform.marts.cuts import Cut
from hr_platform.marts.queries import GoldReader, PublishedMarts
from hr_platform.operations.as_of import ask_as_of
from hr_platform.report.figures import Figures, Setting, choose_month, gather_figures
from hr_platform.report.settled import with_settled_reasons

T = TypeVar("T")


@dataclass(frozen=True)
class Scope:
    """What a report or a list is about."""

    # By default the newest complete one.
    month: date | None = None
    # An Associate ID, as it was typed.
    leader: str | None = None
    # Only the snapshots up to this day count.
    as_of: date | None = None

    def leader_in(self, marts: PublishedMarts) -> str | None:
        return None if self.leader is None else find_leader(marts, self.leader)


LATEST = Scope()


@dataclass(frozen=True)
class PeopleList:
    month: date
    # The day that the month's figures run to.
    closing_day: date
    newest_snapshot: date
    rows: pl.DataFrame
    # Whether a leader was asked for who has nobody under them in the month.
    leads_nobody: bool = False


def month_figures(installation: Installation, scope: Scope = LATEST) -> Figures:
    """The figures that a month's report may show."""
    setting = Setting.of(installation.lake, installation.config.metrics, scope.as_of)

    def figures(marts: PublishedMarts) -> Figures:
        return gather_figures(marts, scope.month, leader=scope.leader_in(marts), setting=setting)

    found = ask_marts(installation, figures, as_of=scope.as_of)
    return with_settled_reasons(found, installation.lake)


def month_list(
    installation: Installation, kind: ListKind, scope: Scope = LATEST, *, names: bool = False
) -> PeopleList:
    """The people behind one of a month's figures."""

    def people(marts: PublishedMarts) -> PeopleList:
        calendar = marts.read("dim_month").sort("month_start")
        month = choose_month(calendar, scope.month)
        leader = scope.leader_in(marts)
        rows = list_people(marts, kind, Cut(month, month, leader=leader))
        return PeopleList(
            month,
            calendar.filter(month_start=month)["closing_day"].item(),
            marts.query("SELECT max(snapshot_date) FROM dim_snapshot").item(),
            with_names(installation, marts, rows) if names else rows,
            leader is not None and not leads_anyone(marts, leader, month),
        )

    return ask_marts(installation, people, as_of=scope.as_of)


def ask_marts(
    installation: Installation,
    question: Callable[[PublishedMarts], T],
    *,
    as_of: date | None = None,
) -> T:
    """Answer from the published marts, which are refreshed first if they are stale.

    With `as_of`, the answer comes from marts that are built in memory, none of them restricted.
    """
    if as_of and as_of > date.today():
        raise UsageError(f"{as_of} is in the future. For --as-of, choose today or an earlier day.")
    with installation.warehouse as warehouse:
        plan, stored = current_plan(installation), set(warehouse.snapshot_dates())
    if reason := why_incomplete(plan, stored):
        raise PlatformError(reason)
    if not stored:
        advice = "`hr-platform status` lists any file that is held or waits."
        raise PlatformError(f"{nothing_loaded(installation.lake)} {advice}")
    if as_of:
        return ask_as_of(installation, plan, as_of, question)
    if plan.stale_marts:
        # Imported here, since fresh marts need no Dagster.
        from hr_platform.operations.runner import writing

        with writing(installation) as runner:
            runner.refresh_marts()
    return GoldReader(installation.lake).ask(question)

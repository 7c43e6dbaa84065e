"""The report's opening: a headline, an explanation, four key figures and any cautions."""

from dataclasses import dataclass

import polars as pl

from hr_platform.report.figures import Figures
from hr_platform.report.presentation import Kind, format_count, format_months, format_value


@dataclass(frozen=True)
class KeyFigure:
    """One large number at the top of the report, with a line of context below it."""

    label: str
    value: float | None
    kind: Kind
    context: str


@dataclass(frozen=True)
class Summary:
    """The opening of the report, as plain text that either format can show."""

    title: str
    source: str
    answer: str
    explanation: str
    key_figures: list[KeyFigure]
    cautions: list[str]


def summarise(figures: Figures) -> Summary:
    """Put the month's figures into words."""
    origin = "Invented company" if figures.is_invented else "From ADP"
    return Summary(
        title=f"Workforce report, {figures.month:%B %Y}",
        source=f"{origin}, as known on {format_value(figures.newest_snapshot, 'day')}",
        answer=_answer(figures),
        explanation=" ".join(
            filter(None, (_flows(figures), _turnover(figures), _restated(figures)))
        ),
        key_figures=_key_figures(figures),
        cautions=_cautions(figures),
    )


def _movement(change: int) -> str:
    return f"{'up' if change > 0 else 'down'} {abs(change):,}" if change else "unchanged"


def _answer(figures: Figures) -> str:
    """The headline: the headcount, and how it changed in the month."""
    now = figures.current
    people = format_count(now["closing_headcount"], "person", "people").capitalize()
    change = _movement(now["closing_headcount"] - now["opening_headcount"])
    if not now["is_complete"]:
        day = figures.newest_snapshot
        when, span = f"on {day.day} {day:%B}", "so far this month"
    else:
        when, span = f"at the end of {figures.month:%B}", "on the month"
    # No change is given, because the opening headcount lacks those who left unseen.
    if not now["exits_known"]:
        return f"{people} {when}, the first month on record"
    return f"{people} {when}, {change} {span}"


def _flows(figures: Figures) -> str:
    now = figures.current
    unexplained = [f"{now[flow]:,} {flow}" for flow in ("appeared", "vanished") if now[flow]]
    flows = format_count(now["hires"], "hire")
    if now["separations"] is not None:
        flows += f" and {format_count(now['separations'], 'separation')}"
    if unexplained:
        flows += f"; {' and '.join(unexplained)} with no date in ADP to explain it"
    return f"{figures.month:%B} had {flows}."


def _turnover(figures: Figures) -> str:
    rolling = figures.turnover["rolling_12_months"]
    if rolling["turnover_rate"] is None:
        return ""
    months = rolling["months_covered"]
    period = "the month" if months == 1 else f"the {months} months to {figures.month:%B}"
    so_far = "" if figures.current["is_complete"] else " so far"
    return f"Turnover was {rolling['turnover_rate']:.1%} over {period}{so_far}."


def _restated(figures: Figures) -> str:
    """A sentence on the previous month, if its headcount has changed since first reported."""
    if figures.months.height < 2:
        return ""
    last = figures.months.row(-2, named=True)
    first_reported, closing = last["first_reported_headcount"], last["closing_headcount"]
    if first_reported in (None, closing):
        return ""
    return f"{last['month_start']:%B} is restated from {first_reported:,} to {closing:,}."


def _key_figures(figures: Figures) -> list[KeyFigure]:
    now, months = figures.current, figures.months
    month, rolling = figures.turnover["month"], figures.turnover["rolling_12_months"]
    earlier = months.row(max(0, months.height - 13), named=True)
    change = _movement(now["closing_headcount"] - earlier["closing_headcount"]).capitalize()
    rehires = format_count(now["rehires"], "rehire")
    no_rate = "Nobody was employed" if now["exits_known"] else "The exports cannot show every exit"
    return [
        KeyFigure(
            "Headcount",
            now["closing_headcount"],
            "count",
            f"{change} since {earlier['month_start']:%b %Y}"
            if months.height > 1
            else "First month on record",
        ),
        KeyFigure(
            "Hires",
            now["hires"],
            "count",
            f"Including {rehires}" if now["rehires"] else "No rehires",
        ),
        KeyFigure(
            "Exits",
            month["exits"],
            "count",
            f"{month['turnover_rate']:.1%} of average headcount"
            if month["turnover_rate"] is not None
            else no_rate,
        ),
        KeyFigure(
            f"Turnover, {format_count(rolling['months_covered'], 'month')}",
            rolling["turnover_rate"],
            "percent",
            format_months(rolling["period_start"], figures.month)
            if rolling["turnover_rate"] is not None
            else no_rate,
        ),
    ]


def _cautions(figures: Figures) -> list[str]:
    """Warnings about what the snapshots cannot show, so that no figure is trusted too far."""
    now, name = figures.current, f"{figures.month:%B}"
    days = figures.snapshots["snapshot_date"]
    before = max(days.filter(days < figures.month), default=None)
    rolling = figures.months.tail(12)
    cautions = []
    if not now["is_complete"]:
        newest = format_value(figures.newest_snapshot, "day")
        cautions.append(f"{name} is incomplete: its figures run to {newest}.")
    if now["is_reconstructed"]:
        cautions.append(
            f"{name} is reconstructed: it ended before the first snapshot, of "
            f"{format_value(days[0], 'day')}, so it misses anyone whom ADP no longer listed."
        )
    elif reconstructed := rolling["is_reconstructed"].sum():
        cautions.append(
            f"Turnover includes {format_count(int(reconstructed), 'reconstructed month')}, from "
            "before the first snapshot, and misses any leaver whom ADP no longer listed."
        )
    if not now["exits_known"]:
        cautions.append(
            f"{name}'s turnover and retention are unknown: the first snapshot, of "
            f"{format_value(days[0], 'day')}, cannot show who had left by then."
        )
    elif not rolling["exits_known"].all():
        cautions.append(
            f"Turnover leaves out {days[0]:%B %Y}: the first snapshot cannot show who had left by "
            "then."
        )
    if figures.month in figures.months_without_snapshot:
        cautions.append(f"{name} has no snapshot: its figures rest on those before and after it.")
    elif before and (now["appeared"] or now["vanished"]) and (figures.month - before).days > 31:
        cautions.append(
            f"The snapshot before this month's is of {format_value(before, 'day')}. Those who "
            f"appeared or vanished count in {name}, but may have come or gone at any time since."
        )
    if undated := figures.problems.filter(pl.col("problem") == "no_start_date")["positions"].sum():
        cautions.append(
            f"ADP gives no hire date for {format_count(int(undated), 'position')}. Their holders "
            "count as appeared, not hired, and their tenure runs from the first snapshot that has "
            "them."
        )
    return cautions

"""The report's opening: the answer in words, four key figures, and what to read them with."""

from dataclasses import dataclass

import polars as pl

from hr_platform.report.figures import Figures
from hr_platform.report.wording import Kind, counted, month_range, written


@dataclass(frozen=True)
class KeyFigure:
    label: str
    value: float | None
    kind: Kind
    context: str


@dataclass(frozen=True)
class Summary:
    title: str
    source: str
    answer: str
    explanation: str
    key_figures: list[KeyFigure]
    cautions: list[str]


def summarise(figures: Figures) -> Summary:
    origin = "Invented company" if figures.is_invented else "From ADP"
    return Summary(
        title=f"Workforce report, {figures.month:%B %Y}",
        source=f"{origin}, as known on {written(figures.newest_snapshot, 'day')}",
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
    now = figures.current
    people = counted(now["closing_headcount"], "person", "people").capitalize()
    change = _movement(now["closing_headcount"] - now["opening_headcount"])
    if not now["is_complete"]:
        day = figures.newest_snapshot
        when, span = f"on {day.day} {day:%B}", "so far this month"
    else:
        when, span = f"at the end of {figures.month:%B}", "on the month"
    # Exports without dates start from nobody, which is no growth.
    if figures.months.height == 1 and not now["opening_headcount"] and now["appeared"]:
        return f"{people} {when}, the first month on record"
    return f"{people} {when}, {change} {span}"


def _flows(figures: Figures) -> str:
    now = figures.current
    unexplained = [f"{now[flow]:,} {flow}" for flow in ("appeared", "vanished") if now[flow]]
    flows = f"{counted(now['hires'], 'hire')} and {counted(now['separations'], 'separation')}"
    if unexplained:
        flows += f"; {' and '.join(unexplained)} with no date in ADP to explain it"
    return f"{figures.month:%B} had {flows}."


def _turnover(figures: Figures) -> str:
    rolling = figures.turnover["rolling_12_months"]
    if rolling["turnover_rate"] is None:
        return ""
    months = rolling["months_covered"]
    period = "the month" if months == 1 else f"the {months} months to {figures.month:%B}"
    return f"Turnover was {rolling['turnover_rate']:.1%} over {period}."


def _restated(figures: Figures) -> str:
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
    rehires = counted(now["rehires"], "rehire")
    voluntary = figures.reasons.filter(reason_class="voluntary")["class_rate"]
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
            else "Nobody was employed",
        ),
        KeyFigure(
            f"Turnover, {counted(rolling['months_covered'], 'month')}",
            rolling["turnover_rate"],
            "percent",
            f"Voluntary turnover {written(voluntary[0], 'percent')}"
            if len(voluntary)
            else month_range(rolling["period_start"], figures.month),
        ),
    ]


def _cautions(figures: Figures) -> list[str]:
    now, name = figures.current, f"{figures.month:%B}"
    days = figures.snapshots["snapshot_date"]
    before = max(days.filter(days < figures.month), default=None)
    rolling = figures.months.tail(12)
    cautions = []
    if not now["is_complete"]:
        cautions.append(
            f"{name} is incomplete: its figures run to {written(figures.newest_snapshot, 'day')}."
        )
    if now["is_reconstructed"]:
        cautions.append(
            f"{name} is reconstructed: it ended before the first snapshot, of "
            f"{written(days[0], 'day')}, so it misses anyone whom ADP no longer listed."
        )
    elif reconstructed := rolling["is_reconstructed"].sum():
        cautions.append(
            f"Turnover includes {counted(int(reconstructed), 'reconstructed month')}, from before "
            "the first snapshot, and misses any leaver whom ADP no longer listed."
        )
    if len(days) == 1 and not figures.turnover["rolling_12_months"]["exits"]:
        cautions.append(
            "There is one snapshot so far. If it lists active workers only, turnover reads as "
            "zero until the next one shows who has gone."
        )
    if figures.month in figures.months_without_snapshot:
        cautions.append(f"{name} has no snapshot: its figures rest on those before and after it.")
    elif before and (now["appeared"] or now["vanished"]) and (figures.month - before).days > 31:
        cautions.append(
            f"The snapshot before this month's is of {written(before, 'day')}. Those who "
            f"appeared or vanished count in {name}, but may have come or gone at any time since."
        )
    if undated := figures.problems.filter(pl.col("problem") == "no_start_date")["positions"].sum():
        cautions.append(
            f"ADP gives no hire date for {counted(int(undated), 'position')}. Their holders count "
            "as appeared, not hired, and their tenure runs from the first snapshot that has them."
        )
    return cautions

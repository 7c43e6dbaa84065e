"""The report's opening: a headline, what changed and where, key figures and any cautions."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

import polars as pl

from hr_platform.report.figures import Figures
from hr_platform.report.presentation import Kind, Row, format_count, format_months, format_value
from hr_platform.report.protection import SMALLEST_GROUP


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
    changes: list[str]
    key_figures: list[KeyFigure]
    cautions: list[str]
    # Who counts, the fiscal year and the source files.
    basis: str


class _Leading(NamedTuple):
    """The departments that tie for first place."""

    names: str
    # The figures of the first of them.
    row: Row
    # What follows a number that they share: " each", or nothing for one department.
    each: str


def summarise(figures: Figures) -> Summary:
    """Put the month's figures into words."""
    origin = "Invented company" if figures.is_invented else "From ADP"
    known_on = figures.setting.as_of or figures.newest_snapshot
    title = f"Workforce report, {figures.month:%B %Y}"
    if not figures.company:
        leader = f"the {figures.leader_title}" if figures.leader_title else "one leader"
        title += f": the organisation of {leader}"
    return Summary(
        title=title,
        source=f"{origin}, as known on {format_value(known_on, 'day')}",
        answer=_answer(figures),
        explanation=" ".join(
            filter(None, (_flows(figures), _reorganised(figures), _turnover(figures)))
        ),
        changes=list(
            filter(
                None,
                (_growth(figures), _unnamed_losses(figures), _losses(figures), _restated(figures)),
            )
        ),
        key_figures=_key_figures(figures),
        cautions=[*_held(figures), *_cautions(figures)],
        basis=" ".join([_population(figures), _fiscal_year(figures), _files(figures)]),
    )


def _movement(change: int) -> str:
    return f"{'up' if change > 0 else 'down'} {abs(change):,}" if change else "unchanged"


def _answer(figures: Figures) -> str:
    """The headline: the headcount, and how it changed in the month."""
    now = figures.current
    people = format_count(now["closing_headcount"], "person", "people").capitalize()
    if not now["is_complete"]:
        day = figures.newest_snapshot
        when, span = f"on {day.day} {day:%B}", "so far this month"
    else:
        when, span = f"at the end of {figures.month:%B}", "on the month"
    if figures.change is None:
        return f"{people} {when}, the first month on record"
    return f"{people} {when}, {_movement(figures.change)} {span}"


def _flows(figures: Figures) -> str:
    now = figures.current
    unexplained = [f"{now[flow]:,} {flow}" for flow in ("appeared", "vanished") if now[flow]]
    flows = format_count(now["hires"], "hire")
    if now["separations"] is not None:
        flows += f" and {format_count(now['separations'], 'separation')}"
    if unexplained:
        flows += f"; {' and '.join(unexplained)} with no date in ADP to explain it"
    promoted = f" {format_count(now['promotions'] or 0, 'person was', 'people were')} promoted."
    return f"{figures.month:%B} had {flows}.{promoted if now['promotions'] else ''}"


def _reorganised(figures: Figures) -> str:
    """Those who joined or left a leader's organisation without being hired or leaving."""
    if not (net := figures.current["reorganised"]):
        return ""
    people = f"{abs(net):,}" if abs(net) >= SMALLEST_GROUP else f"fewer than {SMALLEST_GROUP}"
    return f"On balance, {people} people moved {'in' if net > 0 else 'out'} by reorganisation."


def _turnover(figures: Figures) -> str:
    rolling = figures.turnover["rolling_12_months"]
    if rolling["turnover_rate"] is None:
        return ""
    months = rolling["months_covered"]
    period = "the month" if months == 1 else f"the {months} months to {figures.month:%B}"
    so_far = "" if figures.current["is_complete"] else " so far"
    return f"Turnover was {rolling['turnover_rate']:.1%} over {period}{so_far}."


def _departments(figures: Figures) -> pl.DataFrame:
    """The departments that are named, or none if the company has only one."""
    groups = figures.groups["department"]
    return groups.drop_nulls("code") if groups.height > 1 else groups.clear()


def _leading(groups: pl.DataFrame, size: pl.Expr) -> _Leading:
    tied = groups.filter(size == size.max())
    *others, last = tied["name"]
    if len(others) > 2:
        names = f"{tied.height} departments"
    else:
        names = f"{', '.join(others)} and {last}" if others else last
    return _Leading(names, tied.row(0, named=True), " each" if others else "")


def _among(figures: Figures, size: pl.Expr) -> str:
    """Words of caution where the folded departments together exceed any that is named."""
    first = figures.groups["department"].sort(size, descending=True, maintain_order=True)
    return "" if first["code"][0] else "Of the departments shown, "


def _growth(figures: Figures) -> str:
    """The departments that grew and shrank most in the month."""
    sentences = []
    for verb, size in (("grew", pl.col("change")), ("shrank", -pl.col("change"))):
        groups = _departments(figures).filter(size > 0)
        if groups.height and figures.current["exits_known"]:
            names, row, each = _leading(groups, size)
            by = f"{abs(row['change']):,}{each}"
            sentences.append(f"{_among(figures, size)}{names} {verb} most, by {by}.")
    aside = "Reorganisation aside: " if sentences and figures.current["reorganised"] else ""
    return aside + " ".join(sentences)


def _unnamed_losses(figures: Figures) -> str:
    """Says so where most exits are in departments that cannot be named."""
    period, groups = figures.turnover["rolling_12_months"], figures.groups["department"]
    exits = groups.filter(pl.col("code").is_null())["period_exits"].sum()
    if _departments(figures).is_empty() or 2 * exits <= (period["exits"] or 0):
        return ""
    return (
        f"Most exits are in “All others”: {exits:,} of the {period['exits']:,} in "
        f"{format_count(period['months_covered'], 'month')}. Naming its departments would expose "
        f"a group of fewer than {SMALLEST_GROUP} people."
    )


def _losses(figures: Figures) -> str:
    """The department with most exits, and any with higher turnover and at least five exits."""
    period, exits = figures.turnover["rolling_12_months"], pl.col("period_exits")
    groups = _departments(figures).filter(exits > 0)
    if groups.is_empty() or not figures.current["exits_known"]:
        return ""
    names, row, each = _leading(groups, exits)
    sentence = (
        f"{_among(figures, exits)}{names} lost the most people: "
        f"{'at least ' if row['months_folded'] else ''}"
        f"{row['period_exits']:,}{each} of the "
        f"{format_count(period['exits'], 'exit')} in "
        f"{format_count(period['months_covered'], 'month')}."
    )
    rate = pl.col("period_rate")
    if each or row["months_folded"] or row["period_rate"] is None:
        return sentence
    sentence += f" Its turnover was {row['period_rate']:.1%}."
    is_whole = pl.col("months_folded").is_null()
    higher = groups.filter(exits >= SMALLEST_GROUP, is_whole, rate > row["period_rate"])
    if higher.height:
        names, row, _ = _leading(higher, rate)
        sentence += f" It was higher in {names}, at {row['period_rate']:.1%}."
    return sentence


def _restated(figures: Figures) -> str:
    """This month and the one before, where the headcount has changed since first reported."""
    changed = figures.months.tail(2).filter(
        pl.col("first_reported_headcount") != pl.col("closing_headcount")
    )
    return " ".join(
        f"{month['month_start']:%B} is restated from {month['first_reported_headcount']:,} to "
        f"{month['closing_headcount']:,}."
        for month in changed.reverse().to_dicts()
    )


def _population(figures: Figures) -> str:
    excluded = ", ".join(figures.setting.metrics.exclude_worker_categories)
    who = f"everyone outside the worker categories {excluded}" if excluded else "every worker"
    if figures.company:
        return f"The figures count {who}."
    return (
        f"The figures count the leader and, under them, {who}. People count where they are at "
        "each month's end, so a month need not open as the last one closed."
    )


def _fiscal_year(figures: Figures) -> str:
    year, start = figures.current["fiscal_year"], figures.current["fiscal_year_start"]
    end = date(year, start.month - 1 or 12, 1)
    return f"Fiscal year {year} is {format_months(start, end)}."


def _files(figures: Figures) -> str:
    def named(snapshot: Row) -> str:
        day, name = format_value(snapshot["snapshot_date"], "day"), snapshot["file_name"]
        return f"{name}, of {day}" if name else f"that of {day}"

    own, newest = figures.own_snapshot, figures.snapshots.row(-1, named=True)
    sentence = f"{figures.month:%B}'s export is {named(own)}"
    if own != newest:
        sentence += f"; the newest used is {named(newest)}"
    if as_of := figures.setting.as_of:
        sentence += f"; any after {format_value(as_of, 'day')} is left out"
    return f"{sentence}."


def _held(figures: Figures) -> list[str]:
    """A caution for the held exports that could still change the month."""
    since, until = figures.month, figures.setting.as_of or date.max
    days = sorted({day for day in figures.setting.held_dates if since <= day <= until})
    if not days:
        return []
    newest = format_value(days[-1], "day")
    if len(days) == 1:
        export = "A newer export" if days[0] > figures.current["month_end"] else "An export"
        return [f"{export}, of {newest}, is held for review and is not in these figures."]
    span = f"{format_value(days[0], 'day')} to {newest}"
    return [f"Exports from {span} are held for review and are not in these figures."]


def _key_figures(figures: Figures) -> list[KeyFigure]:
    now, months = figures.current, figures.months
    month, rolling = figures.turnover["month"], figures.turnover["rolling_12_months"]
    earlier = months.row(max(0, months.height - 13), named=True)
    change = _movement(now["closing_headcount"] - earlier["closing_headcount"]).capitalize()
    rehires = format_count(now["rehires"], "rehire")
    no_rate = "Nobody was employed" if now["exits_known"] else "The exports cannot show every exit"
    lacking = f"Leaves out {format_count(now['without_fte'], 'person', 'people')} without one"
    fte = KeyFigure(
        "FTE", now["fte"], "decimal", lacking if now["without_fte"] else "Full-time equivalents"
    )
    return [
        KeyFigure(
            "Headcount",
            now["closing_headcount"],
            "count",
            f"{change} since {earlier['month_start']:%b %Y}"
            if months.height > 1
            else "First month on record",
        ),
        *([fte] if fte.value else []),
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
    last_month = (figures.month - timedelta(days=1)).replace(day=1)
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
    elif last_month in figures.months_without_snapshot and (now["appeared"] or now["vanished"]):
        before = days.filter(days < figures.month).max()
        cautions.append(
            f"The snapshot before this month's is of {format_value(before, 'day')}. Those who "
            f"appeared or vanished count in {name}, but may have come or gone at any time since."
        )
    problems = dict(figures.company.problems.rows()) if figures.company else {}
    if undated := problems.get("no_start_date"):
        cautions.append(
            f"ADP gives no hire date for {format_count(undated, 'position')}. Their holders "
            "count as appeared, not hired, and their tenure runs from the first snapshot that has "
            "them."
        )
    return cautions

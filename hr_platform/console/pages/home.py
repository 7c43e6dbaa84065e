"""Home, and the report's protected figures, which are all that a viewer sees."""

from dataclasses import replace
from datetime import date
from typing import Any

from starlette.responses import HTMLResponse, Response

from hr_platform.console.plotting import line_chart
from hr_platform.console.view import View
from hr_platform.console.visit import NoFigures, Visit
from hr_platform.console.wording import BEHIND
from hr_platform.ingest.status import file_statuses
from hr_platform.marts.queries import PublishedMarts
from hr_platform.report.page import render_page
from hr_platform.report.sections import build_tables
from hr_platform.report.workbook import render_workbook

# A monthly export is overdue by then, unless hr.toml sets silence_days.
_OLD_AFTER_DAYS = 35
_MONTHS_SHOWN = 36
_REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
)


def home(visit: Visit) -> Response:
    lake, config = visit.console.lake, visit.config
    statuses = file_statuses(lake, config) if visit.is_analyst else []
    files: dict[str, Any] = {
        state: [each for each in reversed(statuses) if each.state == state]
        for state in ("held", "waiting")
    }
    try:
        headline = visit.ask(lambda marts: _headline(visit, marts))
    except NoFigures:
        return visit.render("empty", **files)
    age = (date.today() - headline["snapshots"][0]["snapshot_date"]).days
    return visit.render(
        "home",
        **files,
        **headline,
        age=age,
        is_old=age > (config.alerts.silence_days or _OLD_AFTER_DAYS),
    )


def report(visit: Visit) -> Response:
    lake = visit.console.lake
    visit.check_figures()
    if stored := lake.store.stat(lake.report):
        page = lake.store.read(stored.path).decode()
    else:
        page = render_page(visit.ask(visit.report_figures))
    if visit.is_behind:
        page = page.replace("<main>", f'<main><p class="caution">{BEHIND}</p>', 1)
    return HTMLResponse(page, headers={"Content-Security-Policy": _REPORT_POLICY})


def figures(visit: Visit) -> Response:
    """What a viewer gets in place of Explore: the report's tables, one at a time."""
    protected = visit.ask(visit.report_figures)
    tables = build_tables(protected)
    del tables["snapshots"]
    tables.pop("problems", None)
    chosen = visit.text("table") if visit.text("table") in tables else "department"
    return visit.render(
        "figures",
        tables=tables,
        chosen=chosen,
        month=protected.month,
        asks_for_a_view=bool(visit.request.query_params.keys() - {"table"}),
    )


def pack(visit: Visit) -> Response:
    protected = visit.ask(visit.report_figures)
    return visit.download(render_workbook(protected), f"workforce-{protected.month:%Y-%m}")


def _headline(visit: Visit, marts: PublishedMarts) -> dict[str, Any]:
    if visit.is_analyst:
        months = marts.read("fct_workforce_month").sort("month_start")
        months = months.join(visit.calendar(marts), "month_start", maintain_order="left")
    else:
        months = visit.report_figures(marts).months
    months = months.tail(_MONTHS_SHOWN)
    now = months.row(-1, named=True)
    trend = dict(months.select("month_start", "closing_headcount").iter_rows())
    view = View("closing_headcount", now["month_start"], now["month_start"])
    measures = ("closing_headcount", "hires", "separations", "turnover_rate")
    return {
        "now": now,
        "is_reconstructed": months["is_reconstructed"].any(),
        "links": {each: replace(view, measure=each).query for each in measures},
        "chart": line_chart(list(trend), [("Headcount", trend)], 1),
        "snapshots": marts.query(
            "SELECT snapshot_date, position_rows FROM dim_snapshot ORDER BY 1 DESC"
        ).to_dicts(),
        "to_fix": marts.query("SELECT count(*) FROM fct_fix_list").item(),
    }

"""report."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hr_platform.cli.terminal import say
from hr_platform.errors import PlatformError, UsageError

if TYPE_CHECKING:
    from hr_platform.loading.installation import Installation


def report(
    out: Annotated[Path, typer.Option(dir_okay=False, help="An .html or .xlsx file to write.")],
    month: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m"], metavar="YYYY-MM", help="Default: the newest complete."),
    ] = None,
) -> None:
    """Write the month's figures as one HTML page or an Excel pack, without names or IDs.

    Example: hr-platform report --month 2025-03 --out march.html
    """
    from hr_platform.loading.installation import Installation
    from hr_platform.report.figures import gather_figures
    from hr_platform.report.page import render_page
    from hr_platform.report.workbook import render_workbook

    kind = out.suffix.lower()
    if kind not in (".html", ".xlsx"):
        raise UsageError("--out must end in .html or .xlsx.")
    installation = Installation.load()
    _check_loaded(installation)
    if installation.marts_mark.is_stale():
        from hr_platform.cli.runner import writing

        with writing(installation, marts=False) as runner:
            runner.refresh_marts()
    with installation.warehouse as warehouse:
        figures = gather_figures(warehouse.read_mart, month.date() if month else None)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(render_page(figures).encode() if kind == ".html" else render_workbook(figures))
    say(f"Wrote the report for {figures.month:%B %Y} to {out}")


def _check_loaded(installation: "Installation") -> None:
    ledger = installation.lake.ledger
    ledger.refresh()
    with installation.warehouse as warehouse:
        stored = set(warehouse.snapshot_dates())
    loaded = {day for day, each in ledger.winners().items() if each.id not in ledger.open_ids}
    if absent := sorted(loaded - stored):
        raise PlatformError(
            f"The warehouse lacks {absent[0]}, which the lake has. Run `hr-platform backfill`."
        )
    if not stored:
        raise PlatformError(
            "Nothing is loaded here. Run `hr-platform load FILE`, or change to the folder that "
            "you loaded in, such as hr_demo."
        )
    if not installation.marts_mark.wanted():
        installation.marts_mark.facts_changed()

"""report."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from hr_platform.cli.terminal import say
from hr_platform.errors import UsageError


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
    if installation.marts_mark.is_stale():
        from hr_platform.cli.runner import writing

        with writing(installation, marts=False) as runner:
            runner.refresh_marts()
    with installation.warehouse as warehouse:
        figures = gather_figures(warehouse.read_mart, month.date() if month else None)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(render_page(figures).encode() if kind == ".html" else render_workbook(figures))
    say(f"Wrote the report for {figures.month:%B %Y} to {out}")

"""The commands that write an answer from the marts to a file: report and list."""

from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Annotated

import typer

from hr_platform.cli.options import AsOf, Leader, Month
from hr_platform.cli.outcomes import working
from hr_platform.cli.overwriting import check_out
from hr_platform.cli.terminal import say
from hr_platform.errors import UsageError
from hr_platform.lists.kinds import ListKind


def report(
    out: Annotated[
        Path, typer.Option(dir_okay=False, metavar="FILE", help="An .html or .xlsx file to write.")
    ],
    month: Month = None,
    leader: Leader = None,
    as_of: AsOf = None,
) -> None:
    """Write the month's figures as one HTML page or an Excel pack, without names or IDs.

    Example: hr-platform report --month 2025-03 --out march.html
    """
    from hr_platform.operations.reporting import Scope, month_figures
    from hr_platform.report.page import render_page
    from hr_platform.report.workbook import render_workbook

    is_excel = _is_excel(out, otherwise=".html")
    with working("Reading the marts") as installation:
        check_out(out, installation.settings)
        figures = month_figures(installation, Scope(month, leader, as_of))
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(render_workbook(figures) if is_excel else render_page(figures).encode())
    say(f"Wrote the report for {figures.month:%B %Y} to {out}")
    for advice in figures.advice:
        say(advice, "yellow")


def list_(
    kind: Annotated[ListKind, typer.Argument(metavar="KIND", help="Which people to list.")],
    out: Annotated[
        Path, typer.Option(dir_okay=False, metavar="FILE", help="A .csv or .xlsx file to write.")
    ],
    month: Month = None,
    names: Annotated[bool, typer.Option("--names", help="Add each person's name.")] = False,
    leader: Leader = None,
    as_of: AsOf = None,
) -> None:
    """Write the people behind one of the month's figures, as CSV or Excel.

    A roster has everyone at the month's close. Restatements are late changes to a month's figures,
    and fixes are records to correct in ADP.

    Example: hr-platform list leavers --month 2025-03 --names --out leavers.xlsx
    """
    from hr_platform.lists.spreadsheets import as_csv, as_workbook
    from hr_platform.operations.reporting import Scope, month_list

    is_excel = _is_excel(out, otherwise=".csv")
    with working("Reading the marts") as installation:
        check_out(out, installation.settings)
        people = month_list(installation, kind, Scope(month, leader, as_of), names=names)
    rows = people.rows
    _write_private(out, as_workbook(rows, kind.title()) if is_excel else as_csv(rows))
    period = f"for {people.month:%B %Y} (to {people.closing_day})"
    if kind == ListKind.FIXES:
        period = f"as of the snapshot of {people.newest_snapshot}"
    say(f"Wrote the {kind} {period} to {out}. Rows: {rows.height:,}.")
    if people.leads_nobody and kind != ListKind.FIXES:
        say(
            f"That person leads nobody in {people.month:%B %Y}. "
            "Choose another --month, or another --leader.",
            "yellow",
        )


def _is_excel(out: Path, otherwise: str) -> bool:
    if out.suffix.lower() not in (otherwise, ".xlsx"):
        raise UsageError(f"--out must end in {otherwise} or .xlsx.")
    return out.suffix.lower() == ".xlsx"


def _write_private(out: Path, content: bytes) -> None:
    """Write a file that appears whole or not at all, and that only its owner can read."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=out.parent, prefix=".list-", delete=False) as file:
        draft = Path(file.name)
    try:
        draft.write_bytes(content)
        draft.replace(out)
    finally:
        draft.unlink(missing_ok=True)

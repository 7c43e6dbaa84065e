"""The commands that answer a question: status, verify and doctor."""

import json
from datetime import date
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hr_platform.cli.options import day_option
from hr_platform.cli.outcomes import working
from hr_platform.cli.terminal import say

if TYPE_CHECKING:
    from hr_platform.ingest.status import FileStatus

STYLES = {"ok": "green", "warning": "yellow", "failed": "red"}


def status(
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON, for other programs.")
    ] = False,
    held: Annotated[bool, typer.Option("--held", help="Only the files that are held.")] = False,
    since: Annotated[
        date | None, day_option("--since", "Only files of this date or later.")
    ] = None,
) -> None:
    """List every file, what became of it, and who decided what.

    Example: hr-platform status --held
    """
    from hr_platform.ingest.status import file_statuses
    from hr_platform.installation import load_lake_and_rules, nothing_loaded

    lake, config = load_lake_and_rules()
    everything = file_statuses(lake, config)
    statuses = [
        each
        for each in everything
        if (each.state == "held" or not held) and not (since and each.day < since)
    ]
    if as_json:
        print(json.dumps({"files": [_as_json(each) for each in statuses]}, indent=2))
    elif statuses:
        heading = f"{'date':<10}  {'state':<10}  {'rows':>9}  {'id':<16}  file"
        say("\n".join([heading, *(line for each in statuses for line in _as_lines(each))]))
    elif everything:
        say(f"None of the {len(everything):,} files matches.")
    else:
        say(nothing_loaded(lake))


def verify() -> None:
    """Check that the warehouse matches the files, and say how to fix it if not.

    Example: hr-platform verify
    """
    from hr_platform.installation import nothing_loaded
    from hr_platform.operations.files import verify as verify_installation

    with working("Verifying") as installation:
        result = verify_installation(installation)
    for finding in result.findings:
        label, style = ("differs", "red") if finding.cure else ("note", "dim")
        say(f"{label:<9}{finding}", style)
    if count := len(result.differences):
        say(f"Differences: {count:,}. Nothing was changed.")
        raise typer.Exit(1)
    if result.files or result.dates:
        say(f"No difference, in {result.files:,} files and {result.dates:,} dates.", "green")
    else:
        say(nothing_loaded(installation.lake), "yellow")


def doctor() -> None:
    """Try each configured connection and permission, and name the fix.

    Example: hr-platform doctor
    """
    from hr_platform.installation import Installation
    from hr_platform.operations.doctor import check_installation

    has_failed = False
    for finding in check_installation(Installation.from_settings()):
        line = f"{finding.outcome:<8}{finding.subject}: {finding.detail} {finding.fix}"
        say(line.strip(), STYLES[finding.outcome])
        has_failed |= finding.outcome == "failed"
    if has_failed:
        raise typer.Exit(1)


def _as_json(status: "FileStatus") -> dict[str, Any]:
    receipt = status.receipt
    return {
        "name": receipt.name,
        "feed": receipt.feed or None,
        "snapshot_date": receipt.snapshot_date and str(receipt.snapshot_date),
        "state": status.state,
        "reason": status.reason,
        "rows": receipt.contents and receipt.rows,
        "id": receipt.id,
        "path": receipt.path,
        "checksum": receipt.checksum,
        "notes": status.notes + status.column_notes,
        "decisions": [decision.model_dump(mode="json") for decision in receipt.decisions],
    }


def _as_lines(status: "FileStatus") -> list[str]:
    receipt = status.receipt
    rows = "" if receipt.contents is None else f"{receipt.rows:,}"
    day = str(receipt.snapshot_date or "")
    details = [status.reason] if status.reason and status.state != "withdrawn" else []
    details += status.warnings
    details += [
        f"{each.action} by {each.by} on {each.at:%Y-%m-%d %H:%M} UTC: {each.reason}"
        for each in receipt.decisions
    ]
    first = f"{day:<10}  {status.state:<10}  {rows:>9}  {receipt.id}  {receipt.name}"
    first += f" (feed {receipt.feed})" if receipt.feed else ""
    return [first, *(f"{'':<12}{detail}" for detail in details)]

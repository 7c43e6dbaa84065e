"""status."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hr_platform.cli.terminal import say

if TYPE_CHECKING:
    from hr_platform.loading.status import FileStatus


def status(
    as_json: Annotated[bool, typer.Option("--json", help="For programs.")] = False,
) -> None:
    """List every file, what became of it, and who decided what.

    Example: hr-platform status --json
    """
    from hr_platform.loading.installation import Installation
    from hr_platform.loading.status import file_statuses

    statuses = file_statuses(Installation.load())
    if as_json:
        print(json.dumps({"files": [_as_json(each) for each in statuses]}, indent=2))
    elif statuses:
        heading = f"{'date':<10}  {'state':<10}  {'rows':>9}  {'id':<16}  file"
        say("\n".join([heading, *(line for each in statuses for line in _as_lines(each))]))
    else:
        say("No file has been loaded yet. Start with `hr-platform load FILE`.")


def _as_json(status: "FileStatus") -> dict[str, Any]:
    receipt = status.receipt
    return {
        "name": receipt.name,
        "snapshot_date": receipt.snapshot_date and str(receipt.snapshot_date),
        "state": status.state,
        "reason": status.reason,
        "rows": receipt.rows,
        "id": receipt.id,
        "path": receipt.path,
        "checksum": receipt.checksum,
        "notes": status.notes,
        "decisions": [decision.model_dump(mode="json") for decision in receipt.decisions],
    }


def _as_lines(status: "FileStatus") -> list[str]:
    receipt = status.receipt
    rows = "" if receipt.rows is None else f"{receipt.rows:,}"
    day = str(receipt.snapshot_date or "")
    details = [status.reason] if status.reason and status.state != "withdrawn" else []
    details += status.warnings
    details += [
        f"{each.action} by {each.by} on {each.at:%Y-%m-%d %H:%M} UTC: {each.reason}"
        for each in receipt.decisions
    ]
    first = f"{day:<10}  {status.state:<10}  {rows:>9}  {receipt.id}  {receipt.name}"
    return [first, *(f"{'':<12}{detail}" for detail in details)]

"""Finds the file that an operator means by a name."""

from pathlib import PureWindowsPath

from hr_platform.errors import UsageError
from hr_platform.lake.receipts import Receipt
from hr_platform.loading.inheritance import inherited_receipts
from hr_platform.loading.installation import Installation
from hr_platform.loading.status import FileStatus, file_statuses


def find_file(installation: Installation, name: str, action: str) -> Receipt:
    """`name` is a file's name as it came or as it is stored, its path, or its ID."""
    statuses = file_statuses(installation)
    statuses += [FileStatus(each, "waiting", "") for each in inherited_receipts(installation)]
    # A Windows path knows both separators, so a pasted path of either kind gives its name.
    wanted = PureWindowsPath(name).name
    named = [
        status
        for status in statuses
        if wanted
        in (status.receipt.id, status.receipt.name, status.receipt.path.rpartition("/")[2])
    ]
    named = [each for each in named if each.receipt.path == name] or named
    if not named:
        raise UsageError(f"The lake has no file named {name}. `hr-platform status` lists them.")
    fitting = [status for status in named if _fits(installation, status, action)]
    if not fitting:
        state = "deleted" if named[-1].receipt.to_be_deleted else named[-1].state
        command = "backfill" if named[-1].receipt.inherited else "load"
        advice = f" Run `hr-platform {command}` first." if state == "waiting" else ""
        raise UsageError(f"{name} is {state}, so there is nothing to {action}.{advice}")
    # A repeat or an earlier withdrawal is meant only if nothing else has that name.
    for state in ("duplicate", "withdrawn"):
        fitting = [each for each in fitting if each.state != state] or fitting
    # Of versions of one date the latest is meant, but not where one is held and another loaded.
    kinds = {(each.receipt.snapshot_date, each.state == "held") for each in fitting}
    can_be_undone = action != "delete" and fitting[0].receipt.snapshot_date
    if len(fitting) > 1 and not (len(kinds) == 1 and can_be_undone):
        choices = "; ".join(
            f"{each.receipt.id} ({each.state}, {each.receipt.snapshot_date or 'no date'}, "
            f"came {each.receipt.arrived_at:%Y-%m-%d %H:%M} UTC)"
            for each in fitting
        )
        raise UsageError(f"Several files are named {name}. Give one's ID instead: {choices}.")
    return fitting[-1].receipt


def _fits(installation: Installation, status: FileStatus, action: str) -> bool:
    receipt = status.receipt
    if receipt.to_be_deleted:
        return False
    if action == "release":
        original = installation.lake.ledger.receipts.get(receipt.repeat_of or "")
        return status.state in ("held", "withdrawn") or bool(original and original.to_be_deleted)
    return action == "delete" or status.state not in ("withdrawn", "duplicate")

"""A few lines for each file."""

from hr_platform.cli.terminal import say
from hr_platform.lake.lake import Lake
from hr_platform.lake.receipts import Receipt
from hr_platform.loading.status import FileStatus

STYLES = {"loaded": "green", "held": "red", "waiting": "yellow"}


def show_file(lake: Lake, status: FileStatus, *, rehearsed: bool = False) -> None:
    receipt, state = status.receipt, status.state
    verb = f"would be {'loaded' if state == 'waiting' else state}" if rehearsed else state
    facts = [status.reason] if status.reason else []
    if state in ("loaded", "waiting") and receipt.rows is not None:
        facts = [receipt.contents]
    say(": ".join([receipt.name, ", ".join([verb, *facts])]), STYLES.get(state))
    notes = status.notes if state in STYLES else status.warnings
    if state == "withdrawn" and receipt.snapshot_date:
        notes.append(_fate_of_date(lake, receipt))
    if state == "held" and not rehearsed and lake.store.stat(lake.error_file_of(receipt)):
        notes.append(f"error file: {lake.address(lake.error_file_of(receipt))}")
    for note in notes:
        say(f"  {note}", "dim")


def _fate_of_date(lake: Lake, withdrawn: Receipt) -> str:
    day = withdrawn.snapshot_date
    winner = lake.ledger.winners().get(day) if day else None
    return f"{day} now comes from {winner.path}" if winner else f"no accepted file has {day} now"

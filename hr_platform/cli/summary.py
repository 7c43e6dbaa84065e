"""A few lines for each file."""

from hr_platform.cli.terminal import say
from hr_platform.lake.lake import Lake
from hr_platform.loading.status import FileStatus

STYLES = {"loaded": "green", "held": "red", "waiting": "yellow"}


def show_file(lake: Lake, status: FileStatus, *, rehearsed: bool = False) -> None:
    receipt = status.receipt
    state = status.state
    verb = f"would be {'loaded' if state == 'waiting' else state}" if rehearsed else state
    facts = [status.reason] if status.reason else []
    if state in ("loaded", "waiting") and receipt.rows is not None:
        facts = [receipt.contents]
    say(": ".join([receipt.name, ", ".join([verb, *facts])]), STYLES.get(state))
    for note in status.notes:
        say(f"  {note}", "dim")
    if state == "held" and lake.store.stat(lake.error_file_of(receipt)) and not rehearsed:
        say(f"  error file: {lake.error_file_of(receipt)}", "dim")

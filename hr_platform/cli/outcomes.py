"""How a command shows an operation: a progress bar while it runs, and then what it did."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from hr_platform.cli.terminal import complain, progress_bar, say

if TYPE_CHECKING:
    from hr_platform.installation import Installation
    from hr_platform.operations.files import FileOutcome, Outcome

STYLES = {"loaded": "green", "held": "red", "waiting": "yellow"}


@contextmanager
def working(task: str) -> Iterator["Installation"]:
    """The installation, with a progress bar for as long as an operation works on it."""
    from hr_platform.installation import Installation, kept_rules_notice

    installation = Installation.from_settings()
    if notice := kept_rules_notice(installation.lake, installation.config):
        say(notice, "yellow")
    try:
        with progress_bar(task):
            yield installation
    except KeyboardInterrupt:
        complain(
            "Stopped. Nothing is lost. Run the command again, or `hr-platform load` to finish "
            "the files that `hr-platform status` shows as waiting."
        )
        raise


def show(outcome: "Outcome", summary: str = "", *, dry_run: bool = False) -> None:
    """Print what an operation did, and exit with 1 if a file was held or a step failed."""
    from hr_platform.ingest.alerts import AFTER_A_HOLD

    for file in outcome.files:
        _show_file(file, dry_run)
    if summary:
        say(summary)
    if outcome.has_new_hold and not dry_run:
        say(AFTER_A_HOLD)
    if outcome.has_refreshed_marts:
        say("The marts are up to date.")
    if failures := outcome.failures:
        raise type(failures[0])("\n".join(dict.fromkeys(map(str, failures))))
    if outcome.has_new_hold:
        raise typer.Exit(1)


def _show_file(file: "FileOutcome", dry_run: bool) -> None:
    receipt, state = file.status.receipt, file.status.state
    verb: str = state
    if dry_run:
        verb = f"would be {'loaded' if state == 'waiting' and not file.status.reason else state}"
    rows = receipt.summary if state in ("loaded", "waiting") and receipt.contents else ""
    details = filter(None, [verb, rows, file.status.reason])
    say(f"{receipt.name}: {', '.join(details)}", STYLES.get(state))
    for note in file.notes:
        say(f"  {note}", "dim")

"""The commands that change something: loading, correcting, recovering and erasing."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hr_platform.cli.terminal import complain, progress_bar, say
from hr_platform.errors import UsageError

if TYPE_CHECKING:
    from hr_platform.installation import Installation
    from hr_platform.operations.files import FileOutcome, Outcome

STYLES = {"loaded": "green", "held": "red", "waiting": "yellow"}


def day_option(name: str, description: str) -> Any:
    return typer.Option(name, formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help=description)


SnapshotDate = Annotated[
    datetime | None, day_option("--date", "The snapshot date, in place of the one in the name.")
]
NoMarts = Annotated[bool, typer.Option("--no-marts", help="Leave the marts for a later run.")]
FILES = typer.Argument(exists=True, dir_okay=False, metavar="FILE...", help="ADP exports.")
FeedName = Annotated[
    str | None, typer.Option("--feed", metavar="NAME", help="The files belong to this feed.")
]
Name = Annotated[str, typer.Argument(help="The file's name, or its ID from `status`.")]
Reason = Annotated[str, typer.Option(help="Why. It is kept with your account's name and the time.")]


def upload(
    files: Annotated[list[Path], FILES], snapshot_date: SnapshotDate = None, feed: FeedName = None
) -> None:
    """Copy files into the lake, where the sensor or `load` finds them.

    Example: hr-platform upload Employees.csv --date 2025-03-31
    """
    from hr_platform.installation import load_lake_and_rules
    from hr_platform.operations import files as operations

    lake, config = load_lake_and_rules()
    lake.settings.make_home()
    with progress_bar("Uploading"):
        paths = operations.upload(
            lake, config, operations.Delivery(files, _day(snapshot_date), feed or "")
        )
    for path in paths:
        say(f"Uploaded {path}")


def fetch() -> None:
    """Copy new files from the SFTP server into the lake, where the sensor or `load` finds them.

    Example: hr-platform fetch
    """
    from hr_platform.ingest.sftp import fetch as sftp
    from hr_platform.installation import load_lake_and_rules

    with progress_bar("Fetching"):
        result = sftp.fetch(*load_lake_and_rules())
    for line in result.lines:
        say(line)
    result.raise_failures()


def load(
    files: Annotated[list[Path] | None, FILES] = None,
    snapshot_date: SnapshotDate = None,
    feed: FeedName = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would happen, and write nothing.")
    ] = False,
    no_marts: NoMarts = False,
) -> None:
    """Upload files, then load everything that waits. Needs no server.

    Example: hr-platform load Employees_20250331_060000.csv
    """
    from hr_platform.operations import files as operations

    if snapshot_date and not files:
        raise UsageError("--date needs a file. To date a held one, use `release NAME --date`.")
    delivery = operations.Delivery(files or [], _day(snapshot_date), feed or "")
    if dry_run:
        with working("Reading files") as installation:
            outcome = operations.dry_run(installation, delivery)
        show(
            outcome,
            "Nothing was written." if outcome.files else "No file is waiting.",
            dry_run=True,
        )
        return
    from hr_platform.operations import loading

    with working("Loading") as installation:
        outcome = loading.load(installation, delivery, marts=not no_marts)
    if outcome.files or outcome.failures:
        show(outcome)
    elif outcome.days_loaded or outcome.feeds_loaded:
        dates = f"Dates loaded from the archive: {len(outcome.days_loaded)}."
        show(outcome, "\n".join([dates, *_feeds_line(outcome)]))
    else:
        show(outcome, "No file was waiting.")


def backfill(
    first: Annotated[datetime | None, day_option("--from", "The first date.")] = None,
    last: Annotated[datetime | None, day_option("--to", "The last date.")] = None,
    reread: Annotated[
        bool, typer.Option("--reread", help="Read the files under today's aliases and rules.")
    ] = False,
    no_marts: NoMarts = False,
) -> None:
    """Load again from the archive: a range of dates, or all dates and all feeds.

    Example: hr-platform backfill --from 2025-01-01 --to 2025-03-31
    """
    from hr_platform.operations import loading

    with working("Loading") as installation:
        outcome = loading.backfill(
            installation, _day(first), _day(last), reread=reread, marts=not no_marts
        )
    lines = _feeds_line(outcome)
    if days := outcome.days_loaded:
        lines.insert(0, f"Dates loaded: {len(days)}, from {days[0]} to {days[-1]}.")
    if count := outcome.read_under_other_rules:
        lines.append(
            f"Files read as they were at first, and not as hr.toml now says: {count:,}. "
            "`hr-platform backfill --reread` applies today's rules to them."
        )
    if not lines and not outcome.failures:
        lines = ["The lake has no accepted file for those dates, so they are left alone."]
    show(outcome, "\n".join([*lines, *(f"{each}." for each in outcome.unplaced)]))


def release(
    name: Name,
    reason: Reason,
    snapshot_date: SnapshotDate = None,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Accept the loss of this vital column. Repeatable."),
    ] = None,
    no_marts: NoMarts = False,
) -> None:
    """Load a held file anyway, or bring a withdrawn one back.

    Example: hr-platform release Employees_20250331.csv --reason "The plant closed"
    """
    from hr_platform.operations import loading

    with working("Releasing") as installation:
        outcome = loading.release(
            installation, name, reason, _day(snapshot_date), without or [], marts=not no_marts
        )
    show(outcome)


def withdraw(
    name: Name,
    reason: Reason,
    delete: Annotated[
        bool, typer.Option("--delete", help="Also remove the file's bytes, for good.")
    ] = False,
    no_marts: NoMarts = False,
) -> None:
    """Take a file out. Its date falls back to the file before, or its feed is rebuilt.

    Example: hr-platform withdraw Employees_20250331.csv --reason "Run with a filter"
    """
    from hr_platform.operations import loading

    with working("Withdrawing") as installation:
        outcome = loading.withdraw(installation, name, reason, delete=delete, marts=not no_marts)
    show(outcome)


def recover(no_marts: NoMarts = False) -> None:
    """After a restore of an older lake, take the missing receipts from the warehouse.

    Example: hr-platform recover
    """
    from hr_platform.operations import loading

    with working("Recovering") as installation:
        count, outcome = loading.recover(installation, marts=not no_marts)
    show(outcome, f"Receipts recovered: {count:,}. `hr-platform verify` names any lost file.")


def erase(
    ids: Annotated[list[str], typer.Argument(metavar="ASSOCIATE_ID...")],
    yes: Annotated[bool, typer.Option("--yes", help="Do it. It cannot be undone.")] = False,
    no_marts: NoMarts = False,
) -> None:
    """Remove former employees' details from every table and file. Without --yes, only show where.

    Example: hr-platform erase G3X7K2M9Q --yes
    """
    from hr_platform.operations import loading

    if not yes:
        with working("Looking for them") as installation:
            report = loading.preview_erasure(installation, ids)
        say(f"{report}\nNothing was changed. Add --yes to erase.")
        raise typer.Exit(1 if report.uncleared else 0)
    with working("Erasing") as installation:
        report, outcome = loading.erase(installation, ids, marts=not no_marts)
    show(outcome, str(report))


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
        complain("Stopped. Nothing is lost: `hr-platform load` finishes the work.")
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
    verb = (
        f"would be {'loaded' if state == 'waiting' and not file.status.reason else state}"
        if dry_run
        else state
    )
    rows = receipt.summary if state in ("loaded", "waiting") and receipt.contents else ""
    details = filter(None, [verb, rows, file.status.reason])
    say(f"{receipt.name}: {', '.join(details)}", STYLES.get(state))
    for note in file.notes:
        say(f"  {note}", "dim")


def _feeds_line(outcome: "Outcome") -> list[str]:
    return [f"Feeds loaded: {', '.join(outcome.feeds_loaded)}."] if outcome.feeds_loaded else []


def _day(moment: datetime | None) -> date | None:
    return moment.date() if moment else None

"""The commands that change something: loading, correcting, recovering and erasing."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hr_platform.cli.options import FILES, FeedName, Name, NoMarts, Reason, SnapshotDate, day_option
from hr_platform.cli.outcomes import show, working
from hr_platform.cli.terminal import progress_bar, say
from hr_platform.errors import UsageError

if TYPE_CHECKING:
    from hr_platform.operations.files import Outcome


def upload(
    files: Annotated[list[Path], FILES], snapshot_date: SnapshotDate = None, feed: FeedName = None
) -> None:
    """Copy files into the lake, to be loaded by `load` or a running `ui`.

    Example: hr-platform upload Employees.csv --date 2025-03-31
    """
    from hr_platform.installation import load_lake_and_rules
    from hr_platform.operations import files as operations

    lake, config = load_lake_and_rules()
    with progress_bar("Uploading"):
        lake.settings.make_home()
        paths = operations.upload(
            lake, config, operations.Delivery(files, snapshot_date, feed or "")
        )
    for path in paths:
        say(f"Uploaded {path}")


def fetch() -> None:
    """Copy new files from the SFTP server into the lake, as `upload` does.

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
    """Load these files, and any others that wait in the lake.

    A file that looks partial or broken is held, and changes nothing.

    Example: hr-platform load Employees_20250331_060000.csv
    """
    from hr_platform.operations import files as operations

    if snapshot_date and not files:
        raise UsageError("--date needs a file. To date a held one, use `release NAME --date`.")
    delivery = operations.Delivery(files or [], snapshot_date, feed or "")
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
    first: Annotated[date | None, day_option("--from", "The first date.")] = None,
    last: Annotated[date | None, day_option("--to", "The last date.")] = None,
    reread: Annotated[
        bool, typer.Option("--reread", help="Read the files as hr.toml now says, not as at first.")
    ] = False,
    no_marts: NoMarts = False,
) -> None:
    """Load again from the lake's archive: a range of dates, or everything.

    Example: hr-platform backfill --from 2025-01-01 --to 2025-03-31
    """
    from hr_platform.operations import loading

    with working("Loading") as installation:
        outcome = loading.backfill(installation, first, last, reread=reread, marts=not no_marts)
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
        typer.Option(
            metavar="COLUMN", help="Load it although it lacks this column. Can be repeated."
        ),
    ] = None,
    no_marts: NoMarts = False,
) -> None:
    """Load a held file anyway, or bring a withdrawn one back.

    Example: hr-platform release Employees_20250331.csv --reason "The plant closed"
    """
    from hr_platform.operations import loading

    with working("Releasing") as installation:
        outcome = loading.release(
            installation, name, reason, snapshot_date, without or [], marts=not no_marts
        )
    show(outcome)


def withdraw(
    name: Name,
    reason: Reason,
    delete: Annotated[
        bool, typer.Option("--delete", help="Also delete it from the lake, for good.")
    ] = False,
    no_marts: NoMarts = False,
) -> None:
    """Take a loaded or held file out.

    Its date goes back to the previous file for that date, if any. A feed's table is rebuilt.
    Without --delete, `release` can bring it back.

    Example: hr-platform withdraw Employees_20250331.csv --reason "Run with a filter"
    """
    from hr_platform.operations import loading

    with working("Withdrawing") as installation:
        outcome = loading.withdraw(installation, name, reason, delete=delete, marts=not no_marts)
    show(outcome)


def recover(no_marts: NoMarts = False) -> None:
    """After restoring an older lake, recover its records from the warehouse.

    Example: hr-platform recover
    """
    from hr_platform.operations import loading

    with working("Recovering") as installation:
        count, outcome = loading.recover(installation, marts=not no_marts)
    show(outcome, f"Receipts recovered: {count:,}. `hr-platform verify` names any lost file.")


def erase(
    ids: Annotated[list[str], typer.Argument(metavar="ASSOCIATE_ID", help="Whom to erase.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do it. It cannot be undone.")] = False,
    no_marts: NoMarts = False,
) -> None:
    """Remove former employees' details from every table and file.

    Without --yes, it only shows where they are.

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


def _feeds_line(outcome: "Outcome") -> list[str]:
    return [f"Feeds loaded: {', '.join(outcome.feeds_loaded)}."] if outcome.feeds_loaded else []

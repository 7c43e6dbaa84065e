"""upload, load and backfill."""

from datetime import date, datetime, time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hr_platform.cli.options import NoMarts, SnapshotDate, day_option
from hr_platform.cli.terminal import progress_bar, say
from hr_platform.errors import UsageError
from hr_platform.progress import tracked

if TYPE_CHECKING:
    from hr_platform.loading.installation import Installation

EXPORTS = typer.Argument(exists=True, dir_okay=False, metavar="FILE...", help="ADP exports.")
FeedName = Annotated[
    str | None, typer.Option("--feed", metavar="NAME", help="The files belong to this feed.")
]


def upload(
    files: Annotated[list[Path], EXPORTS], snapshot_date: SnapshotDate = None, feed: FeedName = None
) -> None:
    """Copy files into the lake, where the sensor or `load` finds them.

    Example: hr-platform upload Employees.csv --date 2025-03-31
    """
    from hr_platform.loading.installation import Installation

    installation = Installation.load()
    installation.settings.make_home()
    for path in copy_to_lake(installation, files, snapshot_date, feed):
        say(f"Uploaded {path}")


def load(
    files: Annotated[list[Path] | None, EXPORTS] = None,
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
    from hr_platform.loading.installation import Installation

    if snapshot_date and not files:
        raise UsageError("--date needs a file. To date a held one, use `release NAME --date`.")
    installation = Installation.load()
    if dry_run:
        from hr_platform.cli.dry_run import rehearse

        rehearse(
            installation, lambda pretend: copy_to_lake(pretend, files or [], snapshot_date, feed)
        )
        return
    from hr_platform.cli.turn import our_turn
    from hr_platform.loading.status import file_statuses

    with our_turn(installation):
        before = file_statuses(installation)
        copy_to_lake(installation, files or [], snapshot_date, feed)
        _start_reading(installation)
        from hr_platform.cli.runner import writing

        with writing(installation, marts=not no_marts, before=before) as runner:
            days = runner.process_everything()
            if not runner.show_changes() and not runner.failures:
                again = f"Dates loaded from the archive: {len(days)}."
                say(again if days else "No file was waiting.")


def _start_reading(installation: "Installation") -> None:
    """The oldest file, for tables as the last file found them. A wrong guess costs one reading."""
    from hr_platform.loading.status import arrivals

    lake, options = installation.lake, installation.read_options
    if winners := list(lake.ledger.winners().values()):
        options = options.model_copy(update={"capacity": winners[-1].options.capacity})
    if waiting := arrivals(installation, lake.waiting_files()):
        installation.reader.start(min(waiting, key=lambda each: each.rank), options)


def backfill(
    first: Annotated[datetime | None, day_option("--from", "The first date.")] = None,
    last: Annotated[datetime | None, day_option("--to", "The last date.")] = None,
    no_marts: NoMarts = False,
) -> None:
    """Load dates again from the archive: all of them, or a range.

    Example: hr-platform backfill --from 2025-01-01 --to 2025-03-31
    """
    from hr_platform.cli.runner import writing
    from hr_platform.loading.installation import Installation

    span = (first.date() if first else date.min, last.date() if last else date.max)
    if span[0] > span[1]:
        raise UsageError("--from is later than --to. Swap them.")
    with writing(Installation.load(), marts=not no_marts) as runner:
        days = runner.process_waiting(rebuild=span)
        runner.show_changes()
        if days:
            say(f"Dates loaded: {len(days)}, from {days[0]} to {days[-1]}.")
        elif not runner.failures:
            say("The lake has no accepted file for those dates, so they are left alone.")


def copy_to_lake(
    installation: "Installation",
    files: list[Path],
    snapshot_time: datetime | None = None,
    feed: str | None = None,
) -> list[str]:
    from hr_platform.lake.names import is_scratch
    from hr_platform.lake.uploads import upload
    from hr_platform.loading.status import time_in_name

    if feed and feed not in installation.config.feeds:
        raise UsageError(f"hr.toml has no [feeds.{feed}]. Declare it, or correct the name.")
    if feed and snapshot_time:
        raise UsageError("A feed's files have no snapshot date. Leave out --date.")
    lake = installation.feed_lake(feed) if feed else installation.lake

    def given_for(file: Path) -> datetime | None:
        """A name that has this very date keeps its time of day."""
        named = time_in_name(installation, file.name)
        agrees = named and datetime.combine(named, time.min) == snapshot_time
        return None if agrees else snapshot_time

    for file in files:
        if is_scratch(file.name):
            raise UsageError(f"{file.name} is named like a temporary file. Rename it, or skip it.")
    with progress_bar("Uploading"):
        return [upload(lake, file, given_for(file)) for file in tracked(files, "Uploading")]

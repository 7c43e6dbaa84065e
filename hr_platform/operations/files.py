"""The operations that need no Dagster: an upload, a dry run, and `verify`."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import date, datetime, time
from pathlib import Path
from typing import TYPE_CHECKING

from hr_platform.config import Config
from hr_platform.errors import PlatformError, UsageError
from hr_platform.ingest.status import FileStatus, file_statuses
from hr_platform.installation import Installation, acquire_writer_lock
from hr_platform.lake import uploads
from hr_platform.lake.lake import Lake, is_scratch
from hr_platform.lake.receipts import EXPORTS, given_time
from hr_platform.lake.store import DryRunStore
from hr_platform.progress import tracked
from hr_platform.readers.file_names import snapshot_time
from hr_platform.sample import INVENTED

if TYPE_CHECKING:
    from hr_platform.ingest.verify.verification import Verification

_AMONG_INVENTED = (
    "the invented company is loaded here, so do not release a real export: "
    "load it from another folder"
)


@dataclass(frozen=True)
class Delivery:
    """Files from this machine, with the date or the feed that the user gives for them."""

    files: Sequence[Path] = ()
    day: date | None = None
    feed: str = EXPORTS


@dataclass(frozen=True)
class FileOutcome:
    """What an operation did with one file, and the lines that say more about it."""

    status: FileStatus
    notes: list[str]


@dataclass(frozen=True)
class Outcome:
    """What an operation did or, in a dry run, would do."""

    files: list[FileOutcome] = field(default_factory=list)
    # Whether it held a file that was not held before, or was sent one that is.
    has_new_hold: bool = False
    days_loaded: list[date] = field(default_factory=list)
    feeds_loaded: list[str] = field(default_factory=list)
    has_refreshed_marts: bool = False
    # The number of files that a backfill did not read under today's rules.
    read_under_other_rules: int = 0
    # Messages about archived files that a backfill could not load.
    unplaced: list[str] = field(default_factory=list)
    # What went wrong without stopping the rest.
    failures: list[PlatformError] = field(default_factory=list)


def summarise(changed: list[FileStatus], everything: list[FileStatus]) -> list[FileOutcome]:
    """Give each changed file its notes. A note on columns is not repeated from file to file."""
    ids = {each.receipt.id for each in changed}
    last_said = {
        each.receipt.feed: each.column_notes
        for each in everything
        if each.state == "loaded" and each.receipt.id not in ids
    }
    outcomes = []
    for status in changed:
        notes = status.warnings
        if status.state in ("loaded", "held", "waiting") and status.receipt.contents:
            said = last_said.get(status.receipt.feed, [])
            notes = status.notes + [each for each in status.column_notes if each not in said]
            last_said[status.receipt.feed] = status.column_notes
        if status.state == "held" and _is_real_among_invented(status, everything):
            notes = [*notes, _AMONG_INVENTED]
        outcomes.append(FileOutcome(status, notes))
    return outcomes


def _is_real_among_invented(status: FileStatus, everything: list[FileStatus]) -> bool:
    """Whether this export is the user's own, while all the loaded ones come from `sample`."""
    is_invented = {
        each.receipt.name.startswith(INVENTED)
        for each in everything
        if each.state == "loaded" and not each.receipt.feed
    }
    is_real = not (status.receipt.feed or status.receipt.name.startswith(INVENTED))
    return is_real and is_invented == {True}


def upload(lake: Lake, config: Config, delivery: Delivery) -> list[str]:
    """Copy files into the lake's unprocessed/, and return their paths there."""
    areas = lake.areas(config)
    if delivery.feed not in areas:
        raise UsageError(
            f"hr.toml has no [feeds.{delivery.feed}]. Declare it, or correct the name."
        )
    if delivery.feed and delivery.day:
        raise UsageError("A feed's files have no snapshot date. Leave out --date.")
    for file in delivery.files:
        if is_scratch(file.name):
            raise UsageError(f"{file.name} is named like a temporary file. Rename it, or skip it.")

    def time_of(file: Path) -> datetime | None:
        named = snapshot_time(file.name, config.reading.name_pattern)
        if not (named or delivery.day or delivery.feed):
            # The copy in the lake will not have this file's modified time.
            written = datetime.fromtimestamp(file.stat().st_mtime)
            return uploads.time_of(file.name, written, config.reading)
        # If the name has the given date and a time of day, that time is kept.
        is_timed = named and named.date() == delivery.day and named.time() != time.min
        return given_time(delivery.day) if delivery.day and not is_timed else None

    return [
        uploads.upload(lake, areas[delivery.feed], file, time_of(file))
        for file in tracked(delivery.files, "Uploading")
    ]


def verify(installation: Installation) -> "Verification":
    """Compare the lake with the warehouse, while no load on this machine changes either."""
    from hr_platform.ingest.verify import verification

    # Taking the lock would create HR_HOME, even in a folder that was entered by mistake.
    settings = installation.settings
    with acquire_writer_lock(settings) if settings.home.exists() else nullcontext():
        return verification.verify(installation)


def dry_run(real: Installation, delivery: Delivery) -> Outcome:
    """Validate the files as a load would, on a lake that forgets what is written to it."""
    # Imported here, so that `upload` starts without Polars.
    from hr_platform.ingest.corrections import open_source
    from hr_platform.ingest.intake import validate_files

    lake = Lake(DryRunStore(real.lake.store), real.settings)
    installation = Installation(real.config, lake, real.warehouse)
    held_before = {
        (each.receipt.id, each.reason)
        for each in file_statuses(lake, real.config)
        if each.state == "held"
    }
    upload(lake, real.config, delivery)
    failures = []
    with installation.warehouse:
        for name in installation.areas:
            failures += validate_files(open_source(installation, name))[1]
    statuses = file_statuses(lake, real.config)
    pending = [
        each
        for each in statuses
        if each.receipt.is_pending and (each.receipt.id, each.reason) not in held_before
    ]
    held = {each.receipt.id for each in statuses if each.state == "held"}
    return Outcome(
        files=summarise(pending, statuses),
        has_new_hold=any({each.receipt.id, each.receipt.repeat_of} & held for each in pending),
        failures=list(map(PlatformError, failures)),
    )

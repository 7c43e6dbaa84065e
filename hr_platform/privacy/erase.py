"""Erases people: works out who they are, checks that they have left, and clears every place."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

import polars as pl

from hr_platform.errors import PlatformError, UsageError
from hr_platform.installation import Installation
from hr_platform.lake.receipts import GOOD, TAKEN_OUT
from hr_platform.lake.silver import Silver
from hr_platform.privacy.lake_files import (
    StoredFile,
    open_export,
    rewrite,
    scrub_silver,
    scrubbed,
    stored_files,
)
from hr_platform.privacy.people import (
    EVIDENCE,
    Erased,
    belongs_to,
    erased_people,
    marks_in,
    record_erasure,
)
from hr_platform.privacy.warehouse_rows import blank_person, feed_rows_of, rows_of
from hr_platform.progress import tracked
from hr_platform.readers.file_names import snapshot_time
from hr_platform.readers.limits import UnreadableFile
from hr_platform.schema.employment import HAS_DATED_EXIT, START, has_ended
from hr_platform.warehouse import staging

_DAY = pl.col("day")


@dataclass(frozen=True)
class ErasureReport:
    """What an erasure touched or, if it was only a preview, what it would touch."""

    is_preview: bool
    fact_rows: int
    feed_rows: int
    files: list[str]
    # Each file that may still hold their details, with the reason.
    uncleared: list[str]
    # Where erased data may live on, a sentence each.
    limits: list[str]

    def __str__(self) -> str:
        verb = "Would erase" if self.is_preview else "Erased"
        lines = [
            f"{verb} their details in {self.fact_rows:,} rows of FactEmployee, and their name as "
            f"manager on other rows. Rows of feeds: {self.feed_rows:,}.",
            f"Files: {len(self.files):,}",
            *(f"  {path}" for path in self.files),
            "IDs, dates and codes stay, so no figure moves. The marts hold nothing else.",
            *self.limits,
            *(
                f"Not cleared, since it cannot be read: {file}. Remove it with "
                "`hr-platform withdraw NAME --delete --reason TEXT`, then erase again."
                for file in self.uncleared
            ),
        ]
        return "\n".join(lines)


def erase(installation: Installation, ids: Sequence[str], by: str, *, write: bool) -> ErasureReport:
    """Erase the people with these Associate IDs, or without `write` only find where they are.

    It is safe to kill, and to run again.
    """
    if not all(each.strip() for each in ids):
        raise UsageError("An Associate ID is blank.")
    feeds = installation.config.feeds
    person_columns = {name: f.person_column for name, f in feeds.items() if f.person_column}
    fact_rows = feed_rows = 0
    with installation.warehouse as warehouse:
        files = list(stored_files(installation))
        exports = [each for each in files if not (each.area.feed or each.is_error_file)]
        people = _identify_all(installation, ids, by, exports)
        for person in people:
            in_feeds = feed_rows_of(warehouse, person_columns, person.associate_id)
            if not (person.positions or in_feeds or _is_known(installation, files, person)):
                raise PlatformError(
                    f"Nobody has the Associate ID {person.associate_id}. Nothing was erased."
                )
            fact_rows += rows_of(warehouse, person.associate_id).height
            feed_rows += in_feeds
        if write:
            # First, so that from now on every load leaves them out.
            for person in people:
                record_erasure(installation.lake, person)
            for person in people:
                blank_person(warehouse, person, person_columns)
            with warehouse.prepared() as layout:
                staging.clear_abandoned(warehouse.database, layout.others, timedelta(0))
            warehouse.database.purge()
            shutil.rmtree(installation.feed_scratch, ignore_errors=True)
    touched, uncleared = _scrub_lake(installation, people, write=write)
    return ErasureReport(not write, fact_rows, feed_rows, touched, uncleared, _limits(installation))


def _scrub_lake(
    installation: Installation, people: list[Erased], *, write: bool
) -> tuple[list[str], list[str]]:
    """Search every file. Returns those that held the people, and those that cannot be read."""
    lake = installation.lake
    touched, uncleared = [], []
    for file in tracked(list(stored_files(installation)), "Searching files"):
        try:
            if new := scrubbed(installation, file, people):
                touched.append(file.entry.path)
                if write:
                    rewrite(installation, file, new, people)
        except UnreadableFile as error:
            uncleared.append(f"{file.entry.path} ({error})")
    silver = Silver(lake)
    entries = [*lake.store.files(silver.folder), *lake.store.files(lake.exports.parsed)]
    for entry in tracked(entries, "Searching the silver layer"):
        if entry.name.endswith(".parquet") and scrub_silver(
            installation, entry, people, write=write
        ):
            touched.append(entry.path)
    if write:
        lake.remove_leftovers(installation.config, before=datetime.now(UTC))
    return touched, uncleared


def _limits(installation: Installation) -> list[str]:
    limits = [
        "Not searched: backups, and folders or tables that the platform did not fill.",
        installation.warehouse.dialect.retention,
        installation.lake.store.soft_delete_note,
    ]
    feeds = installation.config.feeds
    if others := [name for name, feed in feeds.items() if not feed.person_column]:
        limits.append(f"Not searched, for want of a person_column: {', '.join(others)}.")
    return list(filter(None, limits))


def _is_known(installation: Installation, files: list[StoredFile], person: Erased) -> bool:
    """Whether someone with no position is in some file, or has been erased before."""
    for file in files:
        with suppress(UnreadableFile):
            if scrubbed(installation, file, [person]):
                return True
    return any(
        each.associate_id == person.associate_id for each in erased_people(installation.lake)
    )


def _identify_all(
    installation: Installation, ids: Sequence[str], by: str, exports: list[StoredFile]
) -> list[Erased]:
    """Gather what the warehouse and the exports know of each person."""
    in_files: list[pl.DataFrame] = []
    impersonal: dict[str, set[str]] = {each: set() for each in ids}
    for file in tracked(exports, "Looking for them"):
        with suppress(UnreadableFile):
            export = open_export(installation, file, file.read())
            day = pl.lit(_day_of(installation, file), pl.Date)
            theirs = export.rows.filter(belongs_to(ids, ()))
            in_files.append(
                theirs.select(*EVIDENCE, "WholeName", day=day, file=pl.lit(file.entry.path))
            )
            if file.receipt and file.receipt.state in GOOD:
                for each in ids:
                    impersonal[each] |= export.impersonal_cells(belongs_to([each], ()))
    return [_identify(installation, each, by, in_files, impersonal[each]) for each in impersonal]


def _day_of(installation: Installation, file: StoredFile) -> date | None:
    """The date on which a file shows who is employed. None for a withdrawn or undated one."""
    if file.receipt:
        return None if file.receipt.state in TAKEN_OUT else file.receipt.snapshot_date
    time = snapshot_time(file.entry.name, installation.config.reading.name_pattern)
    return time and time.date()


def _identify(
    installation: Installation,
    associate_id: str,
    by: str,
    in_files: list[pl.DataFrame],
    impersonal: set[str],
) -> Erased:
    """Make one person's record. Refuses anyone who is still employed, or about to start."""
    warehouse, is_theirs = installation.warehouse, belongs_to([associate_id], ())
    stored = rows_of(warehouse, associate_id)
    undated = stored.with_columns(day=pl.lit(None, pl.Date), file=pl.lit(""))
    rows = pl.concat([undated, *in_files], how="diagonal").filter(is_theirs)

    newest = max(warehouse.snapshot_dates(), default=None)
    last_start = stored.select(START.max()).item() or date.min
    # A file that is not loaded counts only for what the warehouse cannot know yet.
    is_later = pl.lit(stored.is_empty()) | (last_start < START)
    latest = rows.filter(is_later, (newest or date.min) <= _DAY).filter(_DAY.max() == _DAY)
    if newest:
        loaded = warehouse.read_positions(newest, EVIDENCE).filter(is_theirs)
        loaded = loaded.with_columns(day=newest, file=pl.lit(f"the snapshot of {newest}"))
        latest = pl.concat([latest, loaded], how="diagonal_relaxed")
    if (employed := _not_ended(latest)).height:
        raise PlatformError(
            f"{associate_id} is still employed, or about to start, according to "
            f"{employed['file'][0]}, so nothing was erased. Load an export that shows their "
            "termination, or withdraw a wrong one."
        )

    found = Erased(
        associate_id=associate_id,
        positions=frozenset(rows["PositionID"]) - {""},
        marks=marks_in(rows),
        impersonal=frozenset(impersonal),
        starts=frozenset(rows.select(START).to_series().drop_nulls()),
        until=_last_day(rows, newest or date.today()),
        by=by,
        at=datetime.now(UTC),
    )
    earlier = [
        each for each in erased_people(installation.lake) if each.associate_id == associate_id
    ]
    return found.merged_with(earlier[0]) if earlier else found


def _last_day(rows: pl.DataFrame, newest: date) -> date:
    """Their termination as last stated, or else the last day on which a file had them employed."""
    dated = rows.filter(_DAY.max() == _DAY) if rows["day"].count() else rows
    if dated.height and dated.select(HAS_DATED_EXIT.all()).item():
        return min(max(dated["TerminationDate"]), newest)
    seen = _not_ended(rows)["day"].drop_nulls()
    return min(max(seen, default=min(rows["day"].drop_nulls(), default=newest)), newest)


def _not_ended(rows: pl.DataFrame) -> pl.DataFrame:
    """The positions that are held on their row's `day`, or will be."""
    return rows.filter(~has_ended(rows, _DAY))

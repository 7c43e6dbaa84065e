"""Erasing people: who they are, whether they may be, and every place that holds them."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta

import polars as pl

from hr_platform.erasure.people import Erased
from hr_platform.erasure.rows import EVIDENCE, START, belongs_to, marks_in
from hr_platform.errors import PlatformError
from hr_platform.exports.limits import UnreadableExport
from hr_platform.exports.statuses import ENDED, normalise_statuses
from hr_platform.lake.names import ERROR_FILE_SUFFIX, is_clutter
from hr_platform.lake.silver import Silver
from hr_platform.loading.installation import Installation
from hr_platform.loading.intake import remove_leftovers
from hr_platform.loading.scrubbing import StoredFile, open_export, rewrite, scrub_silver, scrubbed
from hr_platform.loading.status import time_in_name
from hr_platform.progress import tracked
from hr_platform.warehouse import staging
from hr_platform.warehouse.erasure import blank_person, feed_rows_of, rows_of


@dataclass
class Outcome:
    fact_rows: int = 0
    feed_rows: int = 0
    files: list[str] = field(default_factory=list)
    # Each file that may still hold their details, with the reason.
    uncleared: list[str] = field(default_factory=list)


def erase(installation: Installation, ids: Sequence[str], by: str, *, write: bool) -> Outcome:
    """Without `write`, only find out what would be touched. Safe to kill and to run again."""
    feeds = installation.config.feeds
    person_columns = {
        name: each.person_column for name, each in feeds.items() if each.person_column
    }
    outcome = Outcome()
    with installation.warehouse as warehouse:
        in_files = _rows_in_files(installation, ids)
        people = []
        for each in dict.fromkeys(ids):
            stored = rows_of(warehouse, each)
            feed_rows = feed_rows_of(warehouse, person_columns, each)
            people.append(_identify(installation, each, by, stored, in_files, feed_rows))
            outcome.fact_rows += stored.height
            outcome.feed_rows += feed_rows
        if write:
            # First, so that from now on every load leaves them out.
            for person in people:
                installation.erasures.record(person)
            for person in people:
                blank_person(warehouse, person, person_columns)
            with warehouse.prepared() as layout:
                staging.clear_abandoned(warehouse.database, layout.others, timedelta(0))
    if write:
        warehouse.database.purge()
        shutil.rmtree(installation.feed_scratch, ignore_errors=True)
    _scrub_lake(installation, people, outcome, write=write)
    return outcome


def _scrub_lake(
    installation: Installation, people: list[Erased], outcome: Outcome, *, write: bool
) -> None:
    lake = installation.lake
    for file in tracked(list(_stored_files(installation)), "Searching files"):
        try:
            new = scrubbed(installation, file, people)
        except UnreadableExport as error:
            outcome.uncleared.append(f"{file.entry.path} ({error})")
            continue
        if new:
            outcome.files.append(file.entry.path)
        if new and write:
            was_open = file.receipt and file.receipt.id in file.lake.ledger.open_ids
            if (receipt := rewrite(file, new, people)) and not was_open:
                file.lake.ledger.close(receipt)
    silver = Silver(lake)
    entries = [*lake.store.files(silver.folder), *lake.store.files(silver.parsed_folder)]
    for entry in tracked(entries, "Searching the silver layer"):
        if entry.name.endswith(".parquet") and scrub_silver(lake, entry, people, write=write):
            outcome.files.append(entry.path)
    if write:
        for each in [lake, *map(installation.feed_lake, installation.config.feeds)]:
            each.ledger.refresh()
            remove_leftovers(each, before=datetime.now(UTC))


def _stored_files(installation: Installation) -> Iterator[StoredFile]:
    feeds = [name for name, feed in installation.config.feeds.items() if feed.person_column]
    lakes = {"": installation.lake} | {name: installation.feed_lake(name) for name in feeds}
    for feed, lake in lakes.items():
        lake.ledger.refresh()
        receipts = lake.ledger.receipts.values()
        owners = {entry.path: each for each in receipts if (entry := lake.locate(each))}
        kept_aside = Silver(lake).parsed_folder
        # In the order in which files move, so that none slips past behind the search.
        for folder in (lake.unprocessed, kept_aside, lake.held, lake.processed):
            for entry in lake.store.files(folder):
                if is_clutter(entry.name) or (folder == kept_aside and ".parquet" in entry.name):
                    continue
                receipt = owners.get(entry.path)
                is_error_file = folder == kept_aside or (
                    folder == lake.held and not receipt and entry.name.endswith(ERROR_FILE_SUFFIX)
                )
                yield StoredFile(lake, entry, receipt, feed, is_error_file)


def _rows_in_files(installation: Installation, ids: Sequence[str]) -> list[pl.DataFrame]:
    """The EVIDENCE columns of their rows in the lake's exports, with each file's `day`."""
    found = []
    exports = [
        each for each in _stored_files(installation) if not (each.feed or each.is_error_file)
    ]
    for file in tracked(exports, "Looking for them"):
        with suppress(UnreadableExport):
            rows = open_export(installation, file, file.read()).rows.filter(belongs_to(ids, ()))
            receipt = file.receipt
            time = receipt.snapshot_time if receipt else time_in_name(installation, file.entry.name)
            counts = time and not (receipt and receipt.verdict == "withdrawn")
            day = pl.lit(time.date() if time and counts else None, pl.Date)
            found.append(rows.select(*EVIDENCE, day=day))
    return found


def _identify(
    installation: Installation,
    associate_id: str,
    by: str,
    stored: pl.DataFrame,
    in_files: list[pl.DataFrame],
    feed_rows: int,
) -> Erased:
    is_theirs = belongs_to([associate_id], ())
    undated = stored.with_columns(day=pl.lit(None, pl.Date))
    rows = pl.concat([undated, *in_files]).filter(is_theirs)
    before = {each.associate_id: each for each in installation.erasures.all()}.get(associate_id)
    if rows.is_empty() and not feed_rows and not before:
        raise PlatformError(f"Nobody has the Associate ID {associate_id}. Nothing was erased.")

    newest = max(installation.warehouse.snapshot_dates(), default=None)
    last_start = stored.select(START.max()).item() or date.min
    # A file that is not loaded counts only for what the warehouse cannot know yet.
    is_news = pl.lit(stored.is_empty()) | (last_start < START)
    latest = rows.filter(is_news, pl.col("day") >= (newest or date.min))
    latest = latest.filter(pl.col("day") == pl.col("day").max())
    if newest:
        positions = installation.warehouse.read_positions(newest)[0].fill_null("")
        loaded = positions.filter(is_theirs).with_columns(day=newest)
        latest = pl.concat([latest, loaded], how="diagonal_relaxed")
    if not _not_ended(latest).is_empty():
        raise PlatformError(
            f"{associate_id} is still employed, or is about to start, so nothing was erased. "
            "Load an export that shows their termination first."
        )

    last_known = [
        rows.select(pl.max_horizontal(START, "TerminationDate").max()).item(),
        # For someone who vanished. A file that is behind on a termination must not count.
        None if rows["TerminationDate"].count() else _not_ended(rows)["day"].max(),
        before and before.until,
    ]
    return Erased(
        associate_id=associate_id,
        positions=frozenset(rows["PositionID"]).union(before.positions if before else ()) - {""},
        marks=marks_in(rows).union(before.marks if before else ()),
        until=max(filter(None, last_known), default=newest or date.today()),
        by=by,
        at=datetime.now(UTC),
    )


def _not_ended(rows: pl.DataFrame) -> pl.DataFrame:
    """Positions that are held on their `day`, or will be."""
    termination = pl.col("TerminationDate")
    has_ended = (
        pl.when(termination >= START.fill_null(date.min))
        .then((termination <= pl.col("day")) | (termination == START).fill_null(False))
        .otherwise(normalise_statuses(rows["PositionStatus"]).is_in(ENDED))
    )
    return rows.filter(~has_ended)


def describe(installation: Installation, outcome: Outcome, *, written: bool) -> list[str]:
    """Claims no more than was done."""
    verb = "Erased" if written else "Would erase"
    lines = [
        f"{verb} their details in {outcome.fact_rows:,} rows of FactEmployee, and their name as "
        f"manager on other rows. Rows of feeds: {outcome.feed_rows:,}.",
        f"Files: {len(outcome.files):,}",
        *(f"  {path}" for path in outcome.files),
        "IDs, dates and codes stay, so no figure moves.",
        installation.warehouse.dialect.retention,
        installation.lake.store.soft_delete_note,
    ]
    if others := [
        name for name, feed in installation.config.feeds.items() if not feed.person_column
    ]:
        lines.append(f"Not searched, for want of a person_column: {', '.join(others)}.")
    lines += [
        f"Not cleared, since it cannot be read: {file}. Remove it with "
        "`hr-platform withdraw NAME --delete --reason TEXT`, then erase again."
        for file in outcome.uncleared
    ]
    return list(filter(None, lines))

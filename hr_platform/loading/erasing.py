"""Erasing people: who they are, whether they may be, and every place that holds them."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from hr_platform.erasure.people import Erased
from hr_platform.errors import PlatformError
from hr_platform.exports.limits import UnreadableExport
from hr_platform.lake.names import ERROR_FILE_SUFFIX, is_clutter
from hr_platform.lake.silver import Silver
from hr_platform.loading.identifying import identify
from hr_platform.loading.installation import Installation
from hr_platform.loading.intake import remove_leftovers
from hr_platform.loading.scrubbing import StoredFile, rewrite, scrub_silver, scrubbed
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
        files = list(_stored_files(installation))
        exports = [each for each in files if not (each.feed or each.is_error_file)]
        people = identify(installation, ids, by, exports)
        for person in people:
            feed_rows = feed_rows_of(warehouse, person_columns, person.associate_id)
            if not (person.positions or feed_rows or _is_known(installation, files, person)):
                raise PlatformError(
                    f"Nobody has the Associate ID {person.associate_id}. Nothing was erased."
                )
            outcome.fact_rows += rows_of(warehouse, person.associate_id).height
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


def _is_known(installation: Installation, files: list[StoredFile], person: Erased) -> bool:
    """Someone with no position may still be in a file, or have been erased before."""
    for file in files:
        with suppress(UnreadableExport):
            if scrubbed(installation, file, [person]):
                return True
    return any(each.associate_id == person.associate_id for each in installation.erasures.all())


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


def describe(installation: Installation, outcome: Outcome, *, written: bool) -> list[str]:
    """Claims no more than was done."""
    verb = "Erased" if written else "Would erase"
    lines = [
        f"{verb} their details in {outcome.fact_rows:,} rows of FactEmployee, and their name as "
        f"manager on other rows. Rows of feeds: {outcome.feed_rows:,}.",
        f"Files: {len(outcome.files):,}",
        *(f"  {path}" for path in outcome.files),
        "IDs, dates and codes stay, so no figure moves. The marts hold nothing else.",
        "Not searched: backups, and folders or tables that the platform did not fill.",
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

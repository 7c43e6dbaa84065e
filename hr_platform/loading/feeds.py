"""The way of a feed's files: all that wait load together, or are held together."""

import logging
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import polars as pl

from hr_platform.exports.faults import describe_faults, error_file
from hr_platform.exports.limits import UnreadableExport, check_size
from hr_platform.exports.pipeline import one_ahead
from hr_platform.feeds.batch import Batch
from hr_platform.feeds.reader import FeedFile, FeedOptions, read_feed_file
from hr_platform.lake.lake import Lake
from hr_platform.lake.names import archive_name
from hr_platform.lake.outbox import News, Outbox
from hr_platform.lake.receipts import Receipt, checksum_of
from hr_platform.lake.store import ChangedError
from hr_platform.loading.filing import keep_error_file, place_error_file
from hr_platform.loading.installation import Installation
from hr_platform.loading.lasting import scrub_on_arrival, still_erased
from hr_platform.loading.status import feed_arrivals, time_in_name
from hr_platform.progress import tracked
from hr_platform.star.tables import TEXT_LENGTH
from hr_platform.warehouse.erasure import blank_person
from hr_platform.warehouse.feed_tables import feed_options
from hr_platform.warehouse.feeds import FeedLoad, logged_files

log = logging.getLogger(__name__)


def load_feed(
    installation: Installation, name: str, run_id: str, settled: Collection[str] | None = None
) -> list[Receipt]:
    """Returns the batch's receipts. With `settled`, a folder that has other files is left."""
    lake = installation.feed_lake(name)
    _finish_batch(installation, name, lake)
    waiting = feed_arrivals(lake, name)
    if not waiting or (settled is not None and not {each.id for each in waiting} <= set(settled)):
        return []
    with _scratch_folder(installation) as folder:
        batch = Batch(options_of(installation, name), folder)
        receipts = judge_batch(installation, lake, waiting, batch.options, batch)
        # Faulty files last: after a kill in between, those left must not pass as a good batch.
        for receipt in sorted(receipts, key=lambda each: each.rows is None):
            lake.ledger.add(receipt)
        if accepted := [each for each in receipts if each.verdict == "accepted"]:
            FeedLoad(installation.warehouse, name, batch, _log_rows(accepted, run_id)).run()
            # Another machine may have erased somebody while this one was reading.
            columns = {name: batch.options.feed.person_column or ""}
            for person in still_erased(installation, name):
                if person.associate_id not in batch.options.erased:
                    blank_person(installation.warehouse, person, columns)
    _finish_batch(installation, name, lake)
    return receipts


def options_of(installation: Installation, name: str) -> FeedOptions:
    config = installation.config
    options = feed_options(
        installation.warehouse, name, config.feeds[name], config.reading.date_order
    )
    return replace(options, erased=[each.associate_id for each in still_erased(installation, name)])


def judge_batch(
    installation: Installation,
    lake: Lake,
    waiting: list[Receipt],
    options: FeedOptions,
    batch: Batch | None,
) -> list[Receipt]:
    """Read every file, oldest first, into `batch` if one is given."""

    def age(receipt: Receipt) -> tuple[datetime, datetime, str]:
        named = time_in_name(installation, receipt.name) or datetime.min
        return (named, receipt.arrived_at, receipt.name)

    # A command that failed and is run again sends its files a second time.
    seen: set[tuple[str, str]] = set()
    if options.feed.mode == "append":
        logged = logged_files(installation.warehouse, waiting[0].feed)
        seen.update(logged.select("FileName", "Checksum").rows())
        accepted = [each for each in lake.ledger.receipts.values() if each.verdict == "accepted"]
        seen.update((each.name, checksum) for each in accepted for checksum in each.rewritten)
    in_order = sorted(waiting, key=age)
    verdicts = one_ahead(_verdicts(lake, in_order, options, seen))
    judged: list[Receipt] = []
    for _, (receipt, file) in zip(tracked(in_order, "Reading files"), verdicts, strict=True):
        judged.append(receipt)
        if batch and file and all(each.verdict != "held" for each in judged):
            batch.add(file)
    faulty = next((each for each in judged if each.verdict == "held"), None)
    if faulty is None:
        return judged
    reason = f"it came with {faulty.name}, which is held"
    return [
        each.changed(verdict="held", reason=reason) if each.verdict == "accepted" else each
        for each in judged
    ]


def _verdicts(
    lake: Lake, receipts: list[Receipt], options: FeedOptions, seen: set[tuple[str, str]]
) -> Iterator[tuple[Receipt, FeedFile | None]]:
    for waiting in receipts:
        receipt, file = _judge(lake, waiting, options, seen)
        if file:
            # What one file proves about its dates holds for the rest.
            options = replace(options, date_order=file.date_order or options.date_order)
            seen.add((receipt.name, receipt.checksum))
        yield receipt, file


def _judge(
    lake: Lake, receipt: Receipt, options: FeedOptions, seen: set[tuple[str, str]]
) -> tuple[Receipt, FeedFile | None]:
    entry = lake.locate(receipt)
    if entry is None:
        raise ChangedError(f"{receipt.path} changed while it was in use. Try again.")
    try:
        check_size(entry.size)
        content = lake.store.read(entry.path, entry.version)
        receipt = receipt.changed(checksum=checksum_of(content))
        if (receipt.name, receipt.checksum) in seen:
            reason = "the same name and bytes as an earlier file"
            return receipt.changed(verdict="duplicate", reason=reason, rows=0), None
        file = read_feed_file(content, receipt.name, options)
    except UnreadableExport as error:
        keep_error_file(lake, receipt, error_file(None, [str(error)]))
        return receipt.changed(verdict="held", reason=str(error)), None
    if not file.faults.is_empty():
        keep_error_file(lake, receipt, error_file(file.faults))
        return receipt.changed(verdict="held", reason=describe_faults(file.faults)), None
    accepted = receipt.changed(
        verdict="accepted",
        rows=file.rows,
        ignored_columns=file.ignored,
        missing_columns=file.missing,
    )
    return accepted, file


def _finish_batch(installation: Installation, name: str, lake: Lake) -> None:
    """Archive what is committed, and put aside what is held. The rest is read again."""
    lake.ledger.refresh()
    if not lake.ledger.open:
        return
    committed = set(logged_files(installation.warehouse, name)["ReceiptID"])
    for receipt in tracked(lake.ledger.open, "Archiving"):
        with suppress(ChangedError):
            if receipt.verdict == "accepted" and receipt.id not in committed:
                lake.ledger.drop(receipt)
            else:
                _put_away(installation, lake, _found_again(lake, receipt))


def _found_again(lake: Lake, receipt: Receipt) -> Receipt:
    """A file that was touched or restored since its commit must not load a second time."""
    entry = lake.store.stat(receipt.moving_from or receipt.path) if lake.has_lost(receipt) else None
    if entry and checksum_of(lake.store.read(entry.path, entry.version)) in receipt.checksums:
        return lake.ledger.replace(receipt, receipt.changed(waiting_version=entry.version))
    return receipt


def _put_away(installation: Installation, lake: Lake, receipt: Receipt) -> None:
    if receipt.verdict == "held":
        receipt = lake.move(receipt, lake.held, receipt.name)
        place_error_file(lake, receipt)
    else:
        own = installation.config.feeds[receipt.feed].archive_pattern
        pattern = own or installation.config.archive.pattern
        receipt = lake.move(receipt, lake.processed, archive_name(pattern, receipt.name))
    receipt = scrub_on_arrival(installation, lake, receipt)
    state = "loaded" if receipt.verdict == "accepted" else receipt.verdict
    log.info("%s of the feed %s is %s", receipt.name, receipt.feed, state)
    news = News(name=receipt.name, state=state, detail=receipt.reason or receipt.contents)
    Outbox(installation.lake).post(receipt.id, news)
    lake.ledger.close(receipt)


def _log_rows(receipts: list[Receipt], run_id: str) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "ReceiptID": [each.id for each in receipts],
            "FileName": [each.name[:TEXT_LENGTH] for each in receipts],
            "Checksum": [each.checksum for each in receipts],
            "RowsRead": [each.rows for each in receipts],
            "RunID": run_id,
        }
    )


@contextmanager
def _scratch_folder(installation: Installation) -> Iterator[Path]:
    """The writer's lock keeps other runs out of it, so what is there was left by a kill."""
    folder = installation.feed_scratch
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)

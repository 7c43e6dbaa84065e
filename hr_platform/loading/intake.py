"""Gives each waiting file its verdict, oldest first."""

import logging
from collections.abc import Collection
from datetime import UTC, date, datetime, timedelta

from hr_platform.errors import PlatformError
from hr_platform.lake.lake import Lake
from hr_platform.lake.receipts import Receipt
from hr_platform.lake.silver import Silver
from hr_platform.lake.store import ChangedError, MissingError
from hr_platform.loading.failures import explained
from hr_platform.loading.installation import Installation
from hr_platform.loading.judge import Judge
from hr_platform.loading.status import arrivals, time_in_name
from hr_platform.progress import tracked

log = logging.getLogger(__name__)

# No write takes this long, so what is older was left by a kill.
ABANDONED_AFTER = timedelta(hours=1)
# The verdicts that can change which file a date has.
CHANGING = ("accepted", "withdrawn")


def judge_files(
    installation: Installation,
    judge: Judge,
    *,
    settled: Collection[str] | None = None,
    rebuild: tuple[date, date] | None = None,
) -> list[str]:
    """Returns what failed; a file that fails stays where it is and delays no other.

    `settled` limits the new files to those receipt IDs. `rebuild` is a backfill's first and last
    date, between which inherited files are needed.
    """
    lake = installation.lake
    for receipt in [each for each in lake.ledger.receipts.values() if lake.has_lost(each)]:
        Silver(lake).discard(receipt)
        lake.ledger.drop(receipt)

    def inherited() -> list[Receipt]:
        changing = {each.snapshot_date for each in lake.ledger.open if each.verdict in CHANGING}
        return [
            receipt
            for receipt in judge.inherited
            if receipt.id not in lake.ledger.receipts
            and (day := receipt.snapshot_date)
            and (day in changing or (rebuild and rebuild[0] <= day <= rebuild[1]))
        ]

    queue = [
        receipt
        for receipt in arrivals(installation, lake.waiting_files())
        if settled is None or receipt.id in settled
    ]
    queue += [
        held.changed(snapshot_time=held.snapshot_time or time_in_name(installation, held.name))
        for held in lake.ledger.receipts.values()
        if held.verdict == "held" and held.judged_under != judge.rules
    ]
    failures = _judge_in_order(lake, judge, queue + inherited())
    # A file that was just accepted may have an inherited rival for its date.
    failures += _judge_in_order(lake, judge, inherited())
    for released in lake.ledger.open:
        if released.verdict == "accepted" and not released.judged_under:
            lake.ledger.replace(released, released.changed(judged_under=judge.rules))
    return list(dict.fromkeys(failures))


def _judge_in_order(lake: Lake, judge: Judge, queue: list[Receipt]) -> list[str]:
    failures = []
    for receipt in tracked(sorted(queue, key=lambda one: one.rank), "Reading files"):
        try:
            with explained():
                _judge_and_record(lake, judge, receipt)
        except (ChangedError, MissingError):
            log.info("%s changed or left while it was being read", receipt.name)
        except PlatformError as error:
            failures.append(f"{receipt.name}: {error}")
    return failures


def _judge_and_record(lake: Lake, judge: Judge, receipt: Receipt) -> None:
    before = lake.ledger.receipts.get(receipt.id)
    if before:
        judged = lake.ledger.replace(before, judge.judge(receipt))
    else:
        if not receipt.inherited:
            # The file's own time orders one batch; only the clock orders it after earlier ones.
            receipt = receipt.changed(arrived_at=lake.ledger.next_arrival())
        judged = lake.ledger.add(judge.judge(receipt))
    log.info("%s is %s%s", judged.name, judged.verdict, judged.reason and f": {judged.reason}")


def remove_leftovers(lake: Lake, before: datetime | None = None) -> None:
    """Delete what killed runs left behind, since it holds personal details."""
    before = before or datetime.now(UTC) - ABANDONED_AFTER
    silver = Silver(lake)
    for folder in (
        lake.unprocessed,
        lake.processed,
        lake.held,
        silver.folder,
        silver.parsed_folder,
    ):
        lake.store.remove_unfinished(folder, before)
    for entry in lake.store.files(silver.parsed_folder):
        if entry.modified < before and entry.name.partition(".")[0] not in lake.ledger.open_ids:
            lake.store.delete(entry.path)

"""What the sensor should start next. It lists and reads receipts, and opens no export."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from pydantic import BaseModel

from hr_platform.lake.receipts import awaits_commit, checksum_of, receipt_id
from hr_platform.lake.store import Entry
from hr_platform.loading.installation import Installation

# An upload to Azure shows as an empty file until its first flush.
EMPTY_FILE_SECONDS = 600
LONGEST_BACK_OFF_SECONDS = 1800


@dataclass(frozen=True)
class Work:
    kind: Literal["intake", "load", "feed", "marts"]
    files: tuple[str, ...] = ()
    days: tuple[date, ...] = ()
    feed: str = ""
    # Anything else that makes this work differ from work that was tried before.
    cause: str = ""

    @property
    def key(self) -> str:
        return checksum_of(repr(self).encode())[:16]


class Memory(BaseModel):
    """Losing it costs one more wait or one early retry, never a file."""

    first_seen: dict[str, float] = {}
    attempts: dict[str, tuple[int, float]] = {}
    reported_failure: str = ""


def next_work(
    installation: Installation, memory: Memory, now: float, *, rules_changed: bool
) -> Work | None:
    """The first outstanding work that is not waiting out its back-off. Updates `memory`."""
    outstanding = _outstanding(installation, memory, now, rules_changed=rules_changed)
    keys = {work.key for work in outstanding}
    memory.attempts = {key: tried for key, tried in memory.attempts.items() if key in keys}
    for work in outstanding:
        count, not_before = memory.attempts.get(work.key, (0, now))
        if now >= not_before:
            wait = installation.config.sensor.retry_seconds * 2 ** min(count, 20)
            memory.attempts[work.key] = (count + 1, now + min(wait, LONGEST_BACK_OFF_SECONDS))
            return work
    return None


def _outstanding(
    installation: Installation, memory: Memory, now: float, *, rules_changed: bool
) -> list[Work]:
    lake = installation.lake
    settle_seconds = installation.config.sensor.settle_seconds
    waiting = {receipt_id(entry): entry for entry in lake.waiting_files()}
    opened = lake.ledger.read_open()
    feed_lakes = {name: installation.feed_lake(name) for name in installation.config.feeds}
    feed_files = {name: each.waiting_files() for name, each in feed_lakes.items()}
    present = [*waiting, *(receipt_id(each) for files in feed_files.values() for each in files)]
    # An ID changes with the file's size or version, so a growing file starts its wait anew.
    memory.first_seen = {each: memory.first_seen.get(each, now) for each in present}

    def has_settled(entry: Entry) -> bool:
        wait = settle_seconds if entry.size else max(settle_seconds, EMPTY_FILE_SECONDS)
        return now - memory.first_seen[receipt_id(entry)] >= wait

    unjudged = waiting.keys() - {receipt.id for receipt in opened}
    settled = tuple(sorted(each for each in unjudged if has_settled(waiting[each])))
    loadable = [
        receipt
        for receipt in opened
        if awaits_commit(receipt, opened) and receipt.judged_under and not lake.has_lost(receipt)
    ]
    unsettled = sorted({each.id for each in opened} - {each.id for each in loadable})

    work = []
    if settled or unsettled or rules_changed:
        work.append(
            Work("intake", settled, cause=f"{unsettled} {installation.config.judging_rules}")
        )
    if loadable:
        days = tuple(sorted({each.snapshot_date for each in loadable if each.snapshot_date}))
        work.append(Work("load", tuple(sorted(each.id for each in loadable)), days))
    for name, files in feed_files.items():
        if all(map(has_settled, files)) and (files or feed_lakes[name].ledger.read_open()):
            work.append(Work("feed", tuple(map(receipt_id, files)), feed=name))
    more_coming = any(waiting[each].size and each not in settled for each in unjudged)
    if not more_coming and installation.marts_mark.is_stale():
        work.append(Work("marts", cause=installation.marts_mark.wanted()))
    return work

"""Which of a feed's files its table is made of, and in what order. It needs the receipts alone."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import date, datetime
from itertools import groupby, pairwise

from hr_platform.config import Config
from hr_platform.lake.lake import as_sent
from hr_platform.lake.receipts import GOOD, Receipt, State
from hr_platform.readers.file_names import snapshot_time

# The states in which a file's date can give undated files their place.
_DATING = GOOD | {State.WAITING}


def named_day(name: str, config: Config) -> date | None:
    moment = snapshot_time(name, config.reading.name_pattern)
    return moment.date() if moment else None


def in_feed_order(files: Iterable[Receipt], config: Config) -> tuple[Receipt, ...]:
    return tuple(each for edition in editions(files, config) for each in edition)


def editions(files: Iterable[Receipt], config: Config) -> list[tuple[Receipt, ...]]:
    """Group the files into editions: those of one date that came together. Oldest date first.

    An undated file goes with the newest date of its batch. A batch without dates follows all that
    came before it.
    """
    found, newest = [], datetime.min
    by_batch = sorted(files, key=lambda each: (each.batch_time, each.arrived_at, each.name))
    for batch, members in groupby(by_batch, lambda each: each.batch_time):
        timed = [(snapshot_time(e.name, config.reading.name_pattern), e) for e in members]
        own = max((time for time, each in timed if time and each.state in _DATING), default=None)
        newest = max(newest, own or newest)
        by_day = defaultdict(list)
        for time, each in sorted(timed, key=lambda pair: pair[0] or datetime.min):
            place = time or own or newest
            by_day[place.date()].append((place, each))
        for day in by_day.values():
            found.append((max(place for place, _ in day), batch, tuple(each for _, each in day)))
    return [edition for *_, edition in sorted(found, key=lambda each: each[:2])]


def files_in_force(
    files: Iterable[Receipt], committed: Collection[str], mode: str, config: Config
) -> tuple[Receipt, ...]:
    """Those of a feed's `files` that its table should be made of, in order."""
    good = [
        each
        for each in files
        if each.state in GOOD or (each.state == State.DISCARDED and each.id in committed)
    ]
    if mode == "replace":
        return next(reversed(_with_rows(good, config)), ())
    if mode == "upsert":
        return in_feed_order(good, config)
    # Under format 1 a new warehouse was filled by sending files again, so one can be here twice.
    first_with: dict[tuple[str, str], Receipt] = {}
    for each in sorted(good, key=lambda each: (each.batch_time, each.arrived_at)):
        if (each.name, each.checksum) not in first_with:
            first_with |= dict.fromkeys(identities(each), each)
    return in_feed_order((e for e in good if first_with[e.name, e.checksum] is e), config)


def successors(files: Iterable[Receipt], config: Config) -> dict[str, Receipt]:
    """For the ID of each file that has lost its place in a replace feed, a file that took it."""
    # Format 1 did not record which files came together.
    placed = [each for each in files if each.state in GOOD and each.batch]
    pairs = pairwise(_with_rows(placed, config))
    return {each.id: newer[-1] for older, newer in pairs for each in older}


def identities(receipt: Receipt) -> list[tuple[str, str]]:
    """The names and checksums that a feed's file has had."""
    names = (receipt.name, as_sent(receipt.path.rpartition("/")[2]))
    return [(name, checksum) for name in names for checksum in receipt.checksums]


def _with_rows(files: Sequence[Receipt], config: Config) -> list[tuple[Receipt, ...]]:
    """The editions that can replace a table, since one without rows never empties it."""
    return [each for each in editions(files, config) if any(file.rows for file in each)]

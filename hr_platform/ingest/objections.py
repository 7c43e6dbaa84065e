"""Compares an export with all the files around it, and gathers the reasons to hold it."""

from dataclasses import dataclass
from datetime import date
from itertools import chain

from hr_platform.adp.comparison import Comparer, are_parts
from hr_platform.adp.export import Export
from hr_platform.adp.pairs import Roster
from hr_platform.ingest.neighbours import Neighbour, Neighbours
from hr_platform.installation import Installation
from hr_platform.lake.receipts import TAKEN_OUT, Changes, Receipt

_ONE_PART = (
    "another file of its date has other people, so both are only parts of the workforce (export "
    "all payroll companies in one file)"
)
_BASELINE_GONE = "what it was held against has been taken out, so only a release loads it"


@dataclass(frozen=True)
class Objections:
    """What the comparison found. With no reason, the file may load."""

    reasons: list[str]
    # The dates of the snapshots that gave the reasons, by their files' IDs.
    against: dict[str, date]
    lost_columns: set[str]
    changes: Changes


def compare(
    installation: Installation, receipt: Receipt, export: Export, neighbours: Neighbours
) -> Objections:
    """Compare a file with the snapshot before it, the one after it, and its date's other files."""
    day = receipt.snapshot_date
    assert day
    comparer = Comparer(installation.schema, export, day, installation.config.holds)
    earlier = neighbours.until(day)
    baselines = [next(earlier, None)]
    # What the warehouse has for the date of an old script's file may be this same partial file.
    if receipt.is_legacy and baselines[0] and baselines[0].roster.day == day:
        baselines[:0] = filter(None, [next(earlier, None)])
    comparisons = [
        comparer.with_earlier(_roster(each), lambda: _roster(next(earlier, None)))
        for each in baselines
    ]
    baseline, first = baselines[0], comparisons[0]
    found = [
        (reason, each)
        for each, comparison in zip(baselines, comparisons, strict=True)
        for reason in comparison.reasons
    ]
    if not found and (later := next(neighbours.after(day), None)):
        found += [(each, later) for each in comparer.with_later(later.roster, _roster(baseline))]
    if found or not baseline:
        for other in chain(filter(None, baselines), neighbours.undecided(day)):
            if other.roster.day == day and are_parts(comparer.file, other.roster):
                found.append((_ONE_PART, other))

    reasons = list(dict.fromkeys(reason for reason, _ in found))
    against = {each.file_id: each.roster.day for _, each in found if each}
    gone = {
        key: when
        for key, when in receipt.held_against.items()
        if not _stands(neighbours.others.get(key), when) and not _succeeds(baseline, when, receipt)
    }
    if gone and not reasons:
        reasons = [receipt.reason.removesuffix(f"; {_BASELINE_GONE}"), _BASELINE_GONE]
    changes = Changes(
        since=baseline.roster.day if baseline else None,
        joined=first.joined,
        left=first.left,
        vanished=first.vanished,
        rewrites=first.rewrites,
    )
    lost = {column for each in comparisons for column in each.lost_columns}
    return Objections(reasons, against | gone, lost, changes)


def _stands(file: Receipt | None, day: date) -> bool:
    return bool(file and file.state not in TAKEN_OUT and file.snapshot_date == day)


def _succeeds(baseline: Neighbour | None, day: date, held: Receipt) -> bool:
    """Whether `baseline` is newer than what `day` had, and not what it has fallen back to."""
    if baseline and baseline.roster.day == day:
        return not baseline.receipt or baseline.receipt.arrived_at > held.arrived_at
    return bool(baseline and baseline.roster.day > day)


def _roster(neighbour: Neighbour | None) -> Roster | None:
    return neighbour.roster if neighbour else None

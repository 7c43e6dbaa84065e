"""Which files each date's rows come from: one export or, with `parts`, one for each company."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from hr_platform.lake.receipts import GOOD, Receipt, checksum_of, digest_of


@dataclass(frozen=True)
class Snapshot:
    """A date, and the files that its rows come from. With none, the date is to be taken out."""

    day: date
    # Oldest first. A later one replaces an earlier one's rows of its payroll companies.
    files: tuple[Receipt, ...] = ()
    # The parts that must come before the date is loaded.
    awaited: tuple[str, ...] = ()
    # The parts that a release lets it go without.
    waived: tuple[str, ...] = ()

    @property
    def ids(self) -> frozenset[str]:
        return frozenset(each.id for each in self.files)

    @property
    def id(self) -> str:
        """The ID of its one file, or else one that stands for them all."""
        ids = sorted(self.ids)
        return digest_of(" ".join(ids)) if len(ids) > 1 else "".join(ids)

    @property
    def name(self) -> str:
        return ", ".join(each.name for each in self.files)

    @property
    def checksum(self) -> str:
        """The checksum of its one file, or else the SHA-256 of theirs, sorted and joined."""
        checksums = sorted(each.checksum for each in self.files)
        joined = "".join(checksums)
        return checksum_of(joined.encode()) if len(checksums) > 1 else joined


def snapshots_by_date(receipts: Iterable[Receipt]) -> dict[date, Snapshot]:
    """Each date that has a good export, oldest first, whether or not it awaits a part."""
    by_date = defaultdict(list)
    for each in sorted(receipts, key=lambda each: each.rank):
        if each.snapshot_date:
            by_date[each.snapshot_date].append(each)
    snapshots = (_snapshot(day, files) for day, files in by_date.items())
    return {each.day: each for each in snapshots if each.files}


def winners(receipts: Iterable[Receipt]) -> dict[date, Snapshot]:
    """The snapshots that are whole, and so belong in the warehouse."""
    return {day: each for day, each in snapshots_by_date(receipts).items() if not each.awaited}


def expected_parts(files: Iterable[Receipt]) -> tuple[str, ...]:
    """The parts that a date's good `files` were accepted under."""
    contents = (each.contents for each in files if each.state in GOOD and each.contents)
    return tuple(dict.fromkeys(part for each in contents for part in each.expected_parts))


def _snapshot(day: date, files: list[Receipt]) -> Snapshot:
    """Take the latest file of each part, back to the latest that has the whole workforce."""
    expected, covered = expected_parts(files), set[str]()
    in_force: list[Receipt] = []
    for file in (each for each in reversed(files) if each.state in GOOD):
        if not file.parts:
            is_replaced = expected and covered.issuperset(expected)
            return Snapshot(day, tuple(in_force if is_replaced else [file, *in_force]))
        if not covered.issuperset(file.parts):
            in_force.insert(0, file)
            covered.update(file.parts)
    excused = {part for each in files for one in each.decisions for part in one.without_parts}
    lacking = [each for each in expected if each not in covered]
    awaited = tuple(each for each in lacking if each not in excused)
    return Snapshot(day, tuple(in_force), awaited, tuple(e for e in lacking if e in excused))

"""The default command, marts included, on one more daily file after a short and a long history."""

from functools import partial
from itertools import islice
from pathlib import Path

from benchmarks.measuring import Measured, fresh, in_turn, platform, target
from hr_platform.sample.exports import write_exports

SMALL, LARGE = 10_000, 40_000
FEW, MANY = 30, 730
# Files are written, loaded and deleted this many at a time, to bound the disk that they take.
BATCH = 100


def run(folder: Path, repeats: int) -> None:
    """Each repeat loads the next day's file, so that no installation has to be copied."""
    short, long = (_installed(folder, SMALL, days, 2 * repeats) for days in (FEW, MANY))
    sides = {
        f"after {FEW} files, --no-marts": partial(_load_without_marts, short),
        f"after {FEW} files": partial(_load_next, short),
        f"after {MANY} files, --no-marts": partial(_load_without_marts, long),
        f"after {MANY} files": partial(_load_next, long),
    }
    bare, early, _, late = in_turn(f"One more file of {SMALL:,} people", sides, repeats).values()
    target("with the marts, times --no-marts", early.seconds / bare.seconds, 4)
    target(f"after {MANY} files, times after {FEW}", late.seconds / early.seconds, 1.3)

    sides = {
        f"after {days} files": partial(_load_next, _installed(folder, LARGE, days, repeats))
        for days in (FEW, MANY)
    }
    early, late = in_turn(f"One more file of {LARGE:,} people", sides, repeats).values()
    target(f"after {MANY} files, times after {FEW}", late.seconds / early.seconds, 2)
    target("MB", late.megabytes, 2000)


def _installed(folder: Path, people: int, days: int, needed: int) -> Path:
    """An installation with fresh marts, and at least `needed` files to come.

    One from an earlier run serves until its history has grown by a tenth.
    """
    place = folder / f"marts-{people}-{days}"
    if len(_coming(place)) < needed:
        print(f"Preparing {days} daily files of {people:,} people", flush=True)
        written = fresh(place) / "written"
        snapshots = days + max(needed, days // 10)
        files = write_exports(written, people=people, snapshots=snapshots, seed=1, daily=True)
        history = islice(files, days)
        while batch := list(islice(history, BATCH)):
            platform(place, "load", "--no-marts", *batch)
            for each in batch:
                each.unlink()
        list(files)
        # Renamed last, so that a set-up that was interrupted is never taken for a whole one.
        written.rename(place / "coming")
    platform(place, "load")
    return place


def _coming(place: Path) -> list[Path]:
    return sorted(place.glob("coming/*.csv"))


def _load_next(place: Path, *options: str) -> Measured:
    file = _coming(place)[0]
    measured = platform(place, "load", *options, file)
    file.unlink()
    return measured


def _load_without_marts(place: Path) -> Measured:
    measured = _load_next(place, "--no-marts")
    # Not timed. The next refresh would otherwise have two new dates.
    platform(place, "load")
    return measured

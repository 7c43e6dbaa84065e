"""A year of daily files: loading it, rebuilding it, and working beside it."""

from pathlib import Path

from benchmarks.measuring import Measured, fresh, in_turn, platform, python, target
from hr_platform.sample.exports import write_exports

DAYS, ROWS = 365, 5_000
LOAD = ("load", "--no-marts")


def run(folder: Path, repeats: int) -> None:
    files = list(
        write_exports(
            folder / "daily", people=ROWS, snapshots=DAYS + 2, seed=1, daily=True, attributes=False
        )
    )
    first, *year, last = files
    one, whole, work = fresh(folder / "one"), folder / "year", folder / "work"
    platform(one, *LOAD, first)

    def backfill() -> Measured:
        (fresh(work, whole) / "hr_data" / "warehouse.duckdb").unlink()
        return platform(work, "backfill", "--no-marts")

    sides = {
        "the second file": lambda: platform(fresh(work, one), *LOAD, year[0]),
        "73 files": lambda: platform(fresh(work, one), *LOAD, *year[:73]),
        "365 files": lambda: platform(fresh(whole, one), *LOAD, *year),
        "their backfill": backfill,
        "one more file": lambda: platform(fresh(work, whole), *LOAD, last),
    }
    second, fifth, loaded, rebuilt, more = in_turn("Files of 5,000 rows", sides, repeats).values()
    target("365 files, times one", loaded.seconds / second.seconds, 40)
    target("their backfill, times one", rebuilt.seconds / second.seconds, 40)
    target("memory for 365 files, times that for 73", loaded.megabytes / fifth.megabytes, 1.1)
    target("one more file, times the second", more.seconds / second.seconds, 1.3)

    # The sensor is idle only once the marts are built.
    for installation in (one, whole):
        platform(installation, "load")

    def tick(installation: Path) -> Measured:
        ticks = python(installation, "-m", "benchmarks.sides.ticks")
        return Measured(ticks.last_number, ticks.megabytes)

    sides = {
        "a sensor tick after one file": lambda: tick(one),
        "a sensor tick after the year": lambda: tick(whole),
        'python -c "import dagster"': lambda: python(whole, "-c", "import dagster"),
        "hr-platform --help": lambda: platform(whole, "--help"),
        "hr-platform status": lambda: platform(whole, "status"),
    }
    early, late, dagster, helped, status = in_turn("Beside the year", sides, repeats).values()
    target("a tick, times the early one", late.seconds / early.seconds, 1.3)
    target("--help, times the import", helped.seconds / dagster.seconds, 1)
    target("status, times the import", status.seconds / dagster.seconds, 1)

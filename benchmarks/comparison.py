"""What comparing a large export with the snapshot before it adds to its load."""

from pathlib import Path

from benchmarks.measuring import fresh, in_turn, platform, python, target
from hr_platform.sample.exports import write_exports

COMPARED, ALONE = "hr-platform load --no-marts", "the same, without the comparison"


def run(folder: Path, repeats: int) -> None:
    first, second = write_exports(
        folder / "two-months", people=1_000_000, snapshots=2, seed=1, attributes=False
    )
    installed, work = fresh(folder / "installed"), folder / "work"
    platform(installed, "load", "--no-marts", first)
    load = ("load", "--no-marts", second)
    sides = {
        COMPARED: lambda: platform(fresh(work, installed), *load),
        ALONE: lambda: python(fresh(work, installed), "-m", "benchmarks.sides.uncompared", *load),
    }
    results = in_turn("1,000,000 rows after as many", sides, repeats)
    target("times without the comparison", results[COMPARED].seconds / results[ALONE].seconds, 1.1)

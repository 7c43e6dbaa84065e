"""The invented files that all sides read."""

from pathlib import Path

from benchmarks.measuring import platform
from hr_platform.sample.exports import write_exports

SMALL = 200


def export(folder: Path, rows: int) -> Path:
    place = folder / f"rows-{rows}"
    return next(place.glob("*.csv"), None) or next(
        write_exports(place, people=rows, snapshots=1, seed=1, attributes=False)
    )


def with_one_small_snapshot(folder: Path, large: Path, **variables: str) -> Path:
    """An installation that holds the first rows of `large`, a month before it."""
    folder.mkdir(parents=True, exist_ok=True)
    small = folder / "Employees_20251130_060000.csv"
    with large.open("rb") as lines:
        small.write_bytes(b"".join(lines.readline() for _ in range(SMALL + 1)))
    platform(folder, "load", "--no-marts", small, **variables)
    return folder

"""The invented files that all sides read."""

import shutil
from pathlib import Path

from benchmarks.measuring import fresh, platform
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


def with_three_years(folder: Path, people: int) -> Path:
    """An installation with 36 monthly files, pay and gender. One from an earlier suite serves."""
    place = folder / f"three-years-{people}"
    if not (place / "hr_data/lake/gold/current.json").exists():
        print(f"Preparing 36 monthly files of {people:,} people", flush=True)
        files = list(write_exports(fresh(place) / "in", people=people, snapshots=36, seed=1))
        rules = "[attributes.annual_pay]\n[attributes.gender]\n"
        (place / "hr.toml").write_text(rules, encoding="utf-8")
        platform(place, "load", "--no-marts", *files)
        shutil.rmtree(place / "in")
    platform(place, "load")
    return place

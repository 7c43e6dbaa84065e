"""The commands `report` and `list` for a small and a large company, and as of an earlier day."""

from functools import partial
from pathlib import Path

from benchmarks.files import with_three_years
from benchmarks.measuring import Measured, fresh, in_turn, platform, python, target

SMALL, LARGE = 5_000, 50_000
# The sample's last file but one, so that nearly all of the history counts.
AS_OF = "2025-11-30"
COMMANDS = (
    "report --out report.html",
    "report --out report.xlsx",
    "list leavers --names --out leavers.xlsx",
    "list roster --names --out roster.csv",
    "list roster --names --out roster.xlsx",
)
_REQUEST_REBUILD = """
from hr_platform.installation import load_lake_and_rules
from hr_platform.lake.gold import Gold
Gold(load_lake_and_rules()[0]).request_rebuild()
"""


def run(folder: Path, repeats: int) -> None:
    places = {people: with_three_years(folder, people) for people in (SMALL, LARGE)}
    for command in COMMANDS:
        sides = {
            f"{people:,} people": partial(platform, place, *command.split())
            for people, place in places.items()
        }
        small, large = in_turn(command, sides, repeats).values()
        target(f"{LARGE:,} people, times {SMALL:,}", large.seconds / small.seconds, 2)

    for people, place in places.items():
        sides = {
            "a full refresh": partial(_full_refresh, place),
            "report --as-of, the first time": partial(_first_as_of, place),
            "report --as-of, again": partial(_as_of, place),
        }
        refresh, first, _ = in_turn(f"As of a day, {people:,} people", sides, repeats).values()
        target("the first --as-of, times a full refresh", first.seconds / refresh.seconds, 1)


def _full_refresh(place: Path) -> Measured:
    python(place, "-c", _REQUEST_REBUILD)
    return platform(place, "load")


def _first_as_of(place: Path) -> Measured:
    """It includes dbt's compiling of the models."""
    fresh(place / "hr_data" / "dbt" / "compiled")
    return _as_of(place)


def _as_of(place: Path) -> Measured:
    return platform(place, "report", "--as-of", AS_OF, "--out", "as_of.html")

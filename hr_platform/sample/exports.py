"""Writes the invented company as ADP would export it."""

from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from hr_platform.errors import UsageError
from hr_platform.sample import INVENTED
from hr_platform.sample.adp_columns import export_rows
from hr_platform.sample.draws import RandomDraws
from hr_platform.sample.workforce import LAST_DAY, Workforce

MAX_PEOPLE = 5_000_000
MAX_YEARS = 100


def write_exports(
    folder: Path,
    *,
    people: int,
    snapshots: int,
    seed: int,
    daily: bool = False,
    attributes: bool = True,
) -> Iterator[Path]:
    """Write one export for each month end (or day) up to the end of 2025, oldest first.

    The first file has `people` rows. The same arguments give the same bytes. Without
    `attributes`, the files have only the 35 columns that the old script reads.
    """
    most = MAX_YEARS * (365 if daily else 12)
    if not 1 <= people <= MAX_PEOPLE:
        raise UsageError(f"The number of people must be from 1 to {MAX_PEOPLE:,}.")
    if not 1 <= snapshots <= most:
        raise UsageError(f"The number of snapshots must be from 1 to {most:,}.")
    days = _snapshot_days(snapshots, daily)
    paths = {day: folder / f"{INVENTED}_{day:%Y%m%d}_060000.csv" for day in days}
    if set(folder.glob(f"{INVENTED}_*.csv")) - set(paths.values()):
        raise UsageError(
            f"{folder} has exports of another invented company, which would mix with these. "
            "Delete them, or choose another folder."
        )
    workforce = Workforce(people, days[0], seed)
    draws = RandomDraws(str(seed), key="person")
    folder.mkdir(parents=True, exist_ok=True)
    for day, path in paths.items():
        if day > workforce.day:
            workforce.advance(day)
        # Written under a temporary name, so that a watched folder never shows half an export.
        partial = folder / f".{path.name}.tmp"
        export_rows(workforce.positions.lazy(), day, draws, attributes).sink_csv(
            partial, include_bom=True, line_terminator="\r\n", date_format="%m/%d/%Y"
        )
        yield partial.replace(path)


def _snapshot_days(count: int, daily: bool) -> list[date]:
    days = [LAST_DAY]
    while len(days) < count:
        days.append(days[-1] - timedelta(days=1 if daily else days[-1].day))
    return days[::-1]

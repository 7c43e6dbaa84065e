"""What the old script may have left wrong. None of it blocks a load."""

from collections.abc import Iterator, Sequence
from datetime import date

import polars as pl

from hr_platform.findings import Finding
from hr_platform.star.tables import FACT_EMPLOYEE, LOAD_LOG
from hr_platform.warehouse import dates, dimensions, load_log
from hr_platform.warehouse.audit import count_positions
from hr_platform.warehouse.database import Database
from hr_platform.warehouse.layout import Layout

# A date dips when it lacks this share of the rows that both its neighbours have, and this many.
DIP_SHARE = 0.2
DIP_ROWS = 5
MAX_LISTED = 10
RELOAD = (
    "If the whole export is in the lake, run `hr-platform backfill --from DATE --to DATE`; "
    "otherwise export that date again and load it."
)


def find_damage(database: Database, layout: Layout) -> Iterator[Finding]:
    if FACT_EMPLOYEE in layout:
        yield from _in_dates(database, layout)
    if layout.dimensions:
        members = dimensions.read_members(database, layout, layout.dimensions)
        repeated = members.filter(pl.struct("Dimension", "Key").is_duplicated())
        yield from _warning(
            "Repeated dimension keys",
            [
                f"Dim{subject} key {key}"
                for subject, key in sorted(set(repeated.select("Dimension", "Key").iter_rows()))
            ],
            "Leave one row for each key: a report that joins on it counts its facts twice.",
        )


def _in_dates(database: Database, layout: Layout) -> Iterator[Finding]:
    keys = dates.read_keys(database, layout)
    entries = load_log.read(database, layout[LOAD_LOG]) if LOAD_LOG in layout else {}
    loaded = load_log.in_force(entries)
    withdrawn = {load.snapshot_date for load in entries.values()} - loaded.keys()
    days = sorted(keys.keys_of.keys() - withdrawn)
    groups = {day: found for day in days if (found := keys.to_read(day))}
    counted = count_positions(database, layout, list(groups.values()))
    counts = {day: counted[group[0]] for day, group in groups.items() if group[0] in counted}

    emptied = [day for day in days if keys.own(day) and day not in counts]
    yield from _warning("Dates without facts", emptied, RELOAD)
    doubled = [day for day, (rows, positions) in counts.items() if rows > positions]
    yield from _warning("Dates with doubled rows", doubled, RELOAD)
    shared = [
        f"key {key} ({' and '.join(map(str, sorted(sharing)))})"
        for key, sharing in sorted(keys.dates_of.items())
        if len(sharing) > 1 and not all(keys.own(day) for day in sharing)
    ]
    yield from _warning("One key for two dates", shared, f"Load each of the dates again. {RELOAD}")
    changed = [day for day, load in loaded.items() if day in counts and counts[day][0] != load.rows]
    yield from _warning(
        "Dates changed since we loaded them", changed, f"Switch the old script off. {RELOAD}"
    )
    dips = _dips({day: positions for day, (_, positions) in counts.items()})
    yield from _warning(
        "Dates with far fewer rows than their neighbours",
        dips,
        "The export may have been partial. If so, export that date again and load it.",
    )


def _dips(positions: dict[date, int]) -> list[str]:
    counts = pl.DataFrame(list(positions.items()), {"day": pl.Date, "rows": pl.Int64}, orient="row")
    rows = pl.col("rows")
    # A first date has nothing to dip from: a company may simply have grown.
    usual = pl.when(rows.shift(1).is_not_null()).then(
        pl.min_horizontal(rows.shift(1), rows.shift(-1))
    )
    dips = counts.with_columns(usual=usual).filter(
        pl.col("usual") - rows >= DIP_ROWS, rows < pl.col("usual") * (1 - DIP_SHARE)
    )
    return [f"{day} ({found:,} beside {beside:,})" for day, found, beside in dips.iter_rows()]


def _warning(subject: str, found: Sequence[object], fix: str) -> Iterator[Finding]:
    if found:
        more = f" and {len(found) - MAX_LISTED} more" if len(found) > MAX_LISTED else ""
        yield Finding(subject, "warning", ", ".join(map(str, found[:MAX_LISTED])) + more, fix)

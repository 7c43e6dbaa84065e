"""Counts the faults in a date's facts, for FactEmployee's asset checks."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from hr_platform.config import Kind
from hr_platform.schema.tables import DATE_KEY
from hr_platform.warehouse.database import one_of
from hr_platform.warehouse.facts import current_loads, read_load_log
from hr_platform.warehouse.keys import read_date_keys, read_members
from hr_platform.warehouse.layout import Layout


@dataclass(frozen=True)
class DateAudit:
    snapshot_date: date
    rows: int
    # Rows beyond the first for their position.
    repeated_positions: int
    # Keys in these rows, counted each time, that their dimension lacks.
    orphan_keys: int
    # Keys in use here that their dimension or DimDate holds twice, and a date's second key.
    duplicate_keys: int
    # None for a date that no load of ours is in force for.
    rows_logged: int | None


def audit(layout: Layout, days: Sequence[date]) -> list[DateAudit]:
    keys = read_date_keys(layout)
    keys_of = {day: keys.to_read(day) for day in days}
    groups = [each for each in keys_of.values() if each]
    positions = count_positions(layout, groups)
    references = _count_references(layout, [key for each in groups for key in each])
    logged = current_loads(read_load_log(layout))
    audits = []
    for day in days:
        used = [key for key in keys_of[day] if key in references]
        rows, distinct = positions.get(keys_of[day][0], (0, 0)) if used else (0, 0)
        ambiguous = sum(keys.rows_of[key] > 1 for key in used) + len(used[1:])
        audits.append(
            DateAudit(
                day,
                rows,
                repeated_positions=rows - distinct,
                orphan_keys=sum(references[key][0] for key in used),
                duplicate_keys=sum(references[key][1] for key in used) + ambiguous,
                rows_logged=logged[day].rows if day in logged else None,
            )
        )
    return audits


def count_positions(layout: Layout, groups: list[list[int]]) -> dict[int, tuple[int, int]]:
    """Rows and distinct positions for each date's group of keys, under the group's first."""
    facts = layout[layout.schema.facts]
    key = facts[DATE_KEY.name]
    merged = " ".join(f"WHEN {other} THEN {each[0]}" for each in groups for other in each[1:])
    group = f"CASE {key} {merged} ELSE {key} END" if merged else key
    position = layout.database.dialect.exact_text.format(facts["PositionID"])
    counts = layout.database.query(
        f"SELECT {group} AS date_key, COUNT(*) AS facts, COUNT(DISTINCT {position}) AS positions "
        f"FROM {facts} WHERE {one_of(key, (each for keys in groups for each in keys))} "
        f"GROUP BY {group}",
        dict.fromkeys(("key", "rows", "positions"), "integer"),
    )
    return {row[0]: row[1:] for row in counts.iter_rows()}


def _count_references(layout: Layout, date_keys: list[int]) -> dict[int, tuple[int, int]]:
    """Orphan and duplicate dimension keys, for each date key that has facts."""
    facts = layout[layout.schema.facts]
    date_key = facts[DATE_KEY.name]
    columns: dict[str, Kind] = {"Dimension": "text"}
    columns |= dict.fromkeys(("DateKey", "Key", "uses"), "integer")
    used = layout.database.query(
        " UNION ALL ".join(
            f"SELECT '{each.subject}' AS subject, {date_key}, {facts[each.key.name]}, "
            f"COUNT(*) AS uses FROM {facts} WHERE {one_of(date_key, date_keys)} "
            f"GROUP BY {date_key}, {facts[each.key.name]}"
            for each in layout.schema.dimensions
        ),
        columns,
    )
    held = read_members(layout).rows.group_by("Dimension", "Key").len()
    counts = (
        used.join(held, ["Dimension", "Key"], "left")
        .group_by("DateKey")
        .agg(pl.col("uses").filter(pl.col("len").is_null()).sum(), (pl.col("len") > 1).sum())
    )
    return {row[0]: row[1:] for row in counts.iter_rows()}

"""Reading back the dates that the warehouse holds, the old script's included."""

from datetime import date

import polars as pl

from hr_platform.star import members as rules
from hr_platform.star.schemas import schema_of
from hr_platform.star.tables import (
    DATE_KEY,
    FACT_EMPLOYEE,
    POSITION_COLUMNS,
    UNDEFINED_KEY,
    Column,
)
from hr_platform.warehouse import dates, dimensions
from hr_platform.warehouse.database import Database, one_of
from hr_platform.warehouse.layout import Layout
from hr_platform.warehouse.stored import StoredTable

_BY_NAME = {column.name: column for column in POSITION_COLUMNS}
_COMPARED = [
    _BY_NAME[name]
    for name in (
        *("PositionID", "AssociateID", "PayrollCompanyCode", "PositionStatus"),
        *("HireDate", "RehireDate", "TerminationDate"),
    )
]


def snapshot_dates(database: Database, layout: Layout) -> list[date]:
    if FACT_EMPLOYEE not in layout:
        return []
    facts = layout[FACT_EMPLOYEE]
    sql = f"SELECT DISTINCT {facts[DATE_KEY.name]} FROM {facts}"
    used = set(database.query(sql, {"key": "integer"})["key"])
    keys = dates.read_keys(database, layout)
    return sorted(day for day in keys.keys_of if used.intersection(keys.to_read(day)))


def read_positions(
    database: Database, layout: Layout, day: date
) -> tuple[pl.DataFrame, tuple[str, ...]]:
    if FACT_EMPLOYEE not in layout:
        return pl.DataFrame(schema=schema_of(_COMPARED)), ()
    facts = layout[FACT_EMPLOYEE]
    on_day = one_of(facts[DATE_KEY.name], dates.read_keys(database, layout).to_read(day))
    positions = database.query(
        f"SELECT {facts.listed([column.name for column in _COMPARED])} FROM {facts} WHERE {on_day}",
        {column.name: column.kind for column in _COMPARED},
    )
    # The old script may have doubled the rows, and a char(n) column pads its text.
    positions = positions.with_columns(pl.col(pl.String).fill_null("").str.strip_chars()).unique()

    filled = {column.name: _is_filled(facts, column) for column in POSITION_COLUMNS}
    filled |= _coded(database, layout)
    counts = ", ".join(
        f"MAX(CASE WHEN {condition} THEN 1 ELSE 0 END) AS filled_{number}"
        for number, condition in enumerate(filled.values())
    )
    found = database.query(
        f"SELECT {counts} FROM {facts} WHERE {on_day}", dict.fromkeys(filled, "integer")
    )
    return positions.sort("PositionID"), tuple(name for name in filled if found[name].item())


def _is_filled(facts: StoredTable, column: Column) -> str:
    stored = facts[column.name]
    if column.kind == "boolean":
        return f"CAST({stored} AS INTEGER) = 1"
    return f"NULLIF({stored}, '') IS NOT NULL" if column.kind == "text" else f"{stored} IS NOT NULL"


def _coded(database: Database, layout: Layout) -> dict[str, str]:
    """For each code column, the condition that a fact has a real code."""
    if not layout.dimensions:
        return {}
    members = dimensions.read_members(database, layout, layout.dimensions)
    undefined = members.filter(rules.is_undefined(layout.numbered))
    conditions = {}
    for dimension in layout.dimensions:
        keys = {UNDEFINED_KEY, *undefined.filter(Dimension=dimension.subject)["Key"]}
        key = layout[FACT_EMPLOYEE][dimension.key.name]
        conditions[dimension.code.name] = f"NOT {one_of(key, keys)}"
    return conditions

"""Keeps the spelling and description of our own members the same in any order of loading.

A code is spelt as in the oldest snapshot that has it, and described as in the newest that gives a
description. That needs what every date said, since any date can be replaced or withdrawn. What
each payroll company calls a department is kept too, because a member has only one description.
"""

from datetime import date

import polars as pl

from hr_platform.config import Kind
from hr_platform.schema.members import pick_code_and_description
from hr_platform.schema.tables import COMPANY_DEPARTMENTS, UNDEFINED_KEY, Dimension, dtype_of
from hr_platform.warehouse.database import Database, date_sql, one_of
from hr_platform.warehouse.keys import as_rows
from hr_platform.warehouse.layout import MEMBER_HISTORY, Layout
from hr_platform.warehouse.stored import StoredTable

_HISTORY: dict[str, Kind] = {
    "Key": "integer",
    "Dimension": "text",
    "SnapshotDate": "date",
    "Code": "text",
    "Description": "text",
}
_MEMBER = ["Dimension", "Key"]
_WORDING = [*_MEMBER, "Code", "Description"]
# Beyond this, reading every member's history is cheaper than naming the members.
_MAX_LISTED_KEYS = 1000


def update_descriptions(
    layout: Layout, day: date, keyed: pl.DataFrame, members: pl.DataFrame
) -> None:
    """Record the `keyed` codes that `day` has, and reword the `members` that this affects.

    It runs in the facts' transaction, so that a file which is never loaded leaves no wording
    behind.
    """
    ours = [each for each in layout.schema.dimensions if each.table.name in layout.ours]
    history = layout[MEMBER_HISTORY]
    on_day = f"{history['SnapshotDate']} = {date_sql(day)}"
    is_ours = pl.col("Dimension").is_in([each.subject for each in ours])
    said = pick_code_and_description(keyed.filter(is_ours, pl.col("Key") != UNDEFINED_KEY), "Key")
    said = said.with_columns(SnapshotDate=day).select(list(_HISTORY))
    before = _read(layout.database, f"SELECT {_columns(history)} FROM {history} WHERE {on_day}")
    if not before.is_empty():
        layout.database.execute(f"DELETE FROM {history} WHERE {on_day}")

    # An observed code that agrees with the table changes nothing, so most loads read no history.
    differing = said.lazy().join(members.lazy(), _WORDING, "anti")
    taken_back = before.lazy().filter(is_ours).join(said.lazy(), _WORDING, "anti")
    in_doubt = pl.concat([differing, taken_back]).collect(engine="in-memory")
    if not in_doubt.is_empty():
        current = members.join(in_doubt, _MEMBER, "semi")
        others = _oldest_and_newest(layout.database, history, current["Key"].unique().to_list())
        changes = _changes(current, said, before, others)
        for dimension in ours:
            changed = changes.filter(pl.col("Dimension") == dimension.subject)
            _update(layout.database, dimension, layout[dimension.table], changed)
    rows = said.with_columns(pl.col("Description").replace("", None))
    layout.database.insert(history, [rows.rename({"Key": "MemberKey"})])


def replace_company_departments(
    layout: Layout, day: date, departments: pl.DataFrame | None
) -> None:
    """Replace what `day` says about each company's departments, whoever owns DimDepartment."""
    table = layout[COMPANY_DEPARTMENTS]
    layout.database.execute(f"DELETE FROM {table} WHERE {table['SnapshotDate']} = {date_sql(day)}")
    if departments is not None:
        rows = departments.with_columns(SnapshotDate=day)
        layout.database.insert(table, [rows.select(COMPANY_DEPARTMENTS.column_names)])


def wording_until(layout: Layout, day: date) -> pl.DataFrame:
    """The Description that the snapshots up to `day` give each member, perhaps a blank one.

    A member that no snapshot describes is left out, since its description was typed in.
    """
    if MEMBER_HISTORY not in layout:
        return pl.DataFrame(schema={name: dtype_of(kind) for name, kind in _HISTORY.items()})
    history = layout[MEMBER_HISTORY]
    member = f"{history['MemberKey']}, {history['Dimension']}"
    when, description = history["SnapshotDate"], history["Description"]
    # Each wording once, with the last of those days on which it was used.
    used = _read(
        layout.database,
        f"SELECT {member}, MAX(CASE WHEN {when} <= {date_sql(day)} THEN {when} END), "
        f"MIN({history['Code']}), {description} FROM {history} "
        f"WHERE {description} IS NOT NULL GROUP BY {member}, {description}",
    )
    by_then = pl.when(pl.col("SnapshotDate").is_not_null()).then("Description")
    said = used.with_columns(Description=by_then.otherwise(pl.lit("")))
    return pick_code_and_description(said, "Key")


def _changes(
    current: pl.DataFrame, said: pl.DataFrame, before: pl.DataFrame, others: pl.DataFrame
) -> pl.DataFrame:
    """The `current` members whose wording must change, with their new wording.

    `said` is what the date says now, `before` what it said until now, and `others` what the other
    dates say.
    """
    chosen = pick_code_and_description(pl.concat([others, said]), "Key")
    # Where no snapshot gives a description, one that somebody typed in stays. Any other came from
    # this date's earlier file, or from a file that added the member and was never loaded.
    typed_in = (
        current.join(pl.concat([others, before]), _MEMBER, "semi")
        .join(before, [*_MEMBER, "Description"], "anti")
        .select(*_MEMBER, TypedIn="Description")
    )
    return (
        chosen.join(current, _MEMBER, "semi")
        .join(typed_in, _MEMBER, "left")
        .with_columns(
            Description=pl.coalesce(pl.col("Description").replace("", None), "TypedIn", pl.lit(""))
        )
        .join(current, _WORDING, "anti")
    )


def _oldest_and_newest(database: Database, history: StoredTable, keys: list[int]) -> pl.DataFrame:
    """Each member's oldest row, and its newest described."""
    member = f"PARTITION BY {history['Dimension']}, {history['MemberKey']}"
    day = history["SnapshotDate"]
    undescribed = f"CASE WHEN {history['Description']} IS NULL THEN 1 ELSE 0 END"
    wanted = one_of(history["MemberKey"], keys) if len(keys) <= _MAX_LISTED_KEYS else "1 = 1"
    return _read(
        database,
        f"SELECT {_columns(history)} FROM (SELECT {_columns(history)}, "
        f"ROW_NUMBER() OVER ({member} ORDER BY {day}) AS from_oldest, "
        f"ROW_NUMBER() OVER ({member} ORDER BY {undescribed}, {day} DESC) AS from_newest "
        f"FROM {history} WHERE {wanted}) ranked WHERE from_oldest = 1 OR from_newest = 1",
    )


def _update(
    database: Database, dimension: Dimension, table: StoredTable, members: pl.DataFrame
) -> None:
    key = table[dimension.key.name]
    for part in members.iter_slices(database.dialect.max_parameters // 4):
        rows = table.fit(as_rows(dimension, table, part)).select(dimension.table.column_names[1:])
        cases = " ".join(f"WHEN {each:d} THEN ?" for each in part["Key"])
        assignments = ", ".join(f"{table[name]} = CASE {key} {cases} END" for name in rows.columns)
        database.execute(
            f"UPDATE {table} SET {assignments} WHERE {one_of(key, part['Key'])}",
            [value for column in rows.iter_columns() for value in column],
        )


def _columns(history: StoredTable) -> str:
    return history.listed(MEMBER_HISTORY.column_names)


def _read(database: Database, sql: str) -> pl.DataFrame:
    return database.query(sql, _HISTORY).with_columns(pl.col("Description").fill_null(""))

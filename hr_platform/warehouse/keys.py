"""Reads the keys of DimDate and the dimensions, and gives new ones. A key never changes."""

from collections.abc import Collection, Iterable
from datetime import date

import polars as pl

from hr_platform.errors import WarehouseError
from hr_platform.schema.members import (
    UNDEFINED_DESCRIPTION,
    Members,
    is_undefined,
    look_up_keys,
    pick_code_and_description,
    undefined_code,
)
from hr_platform.schema.tables import (
    DATE_KEY,
    DIM_DATE,
    LOAD_LOG,
    UNDEFINED_KEY,
    Column,
    Dimension,
    Table,
    dtypes_of,
)
from hr_platform.warehouse.database import Database, one_of
from hr_platform.warehouse.layout import Layout
from hr_platform.warehouse.legacy import DateKeys
from hr_platform.warehouse.stored import StoredTable

_MEMBER_COLUMNS = (
    Column("Dimension"),
    Column("Key", "integer"),
    Column("Code"),
    Column("Description"),
)


def read_date_keys(layout: Layout) -> DateKeys:
    if DIM_DATE not in layout:
        return DateKeys([])
    table = layout[DIM_DATE]
    rows = layout.database.query(
        f"SELECT {table['DateAutoID']}, CAST({table['TransactionDate']} AS DATE) FROM {table}",
        {"key": "integer", "day": "date"},
    ).drop_nulls()
    keys = DateKeys(rows.iter_rows())
    sharing = [day for day in keys.keys_of if keys.shared(day)]
    if not sharing or layout.schema.facts not in layout:
        return keys
    used = used_date_keys(layout, [key for day in sharing for key in keys.own(day)])
    rewritten = {day for day in sharing if used.intersection(keys.own(day))}
    if LOAD_LOG in layout:
        log = layout[LOAD_LOG]
        sql = f"SELECT DISTINCT {log['SnapshotDate']} FROM {log}"
        rewritten.update(layout.database.query(sql, {"day": "date"})["day"])
    return DateKeys(rows.iter_rows(), rewritten)


def used_date_keys(layout: Layout, among: Iterable[int]) -> set[int]:
    """Those of the keys under which FactEmployee has rows."""
    facts = layout[layout.schema.facts]
    key = facts[DATE_KEY.name]
    sql = f"SELECT DISTINCT {key} FROM {facts} WHERE {one_of(key, among)}"
    return set(layout.database.query(sql, {"key": "integer"})["key"])


def read_members(layout: Layout) -> Members:
    """The members of all the dimensions that exist, in one query."""
    types = layout.database.dialect.types
    selects = []
    for dimension, table in layout.dimensions.items():
        code = table[dimension.code.name]
        if table.column(dimension.code.name).kind == "integer":
            code = f"CAST(CAST({code} AS {types['integer']}) AS {types['text']})"
        selects.append(
            f"SELECT '{dimension.subject}' AS subject, {table[dimension.key.name]} AS member_key, "
            f"{code} AS member_code, {table[dimension.description.name]} AS described FROM {table}"
        )
    if not selects:
        return Members(pl.DataFrame(schema=dtypes_of(_MEMBER_COLUMNS)))
    kinds = {column.name: column.kind for column in _MEMBER_COLUMNS}
    rows = layout.database.query(" UNION ALL ".join(selects), kinds)
    return Members.tidied(rows, layout.integer_coded)


def add_dates(layout: Layout, days: Collection[date]) -> None:
    """Give the next keys to the dates that have none of their own."""

    def unseen() -> list[date]:
        keys = read_date_keys(layout)
        return sorted({day for day in days if keys.to_write(day) is None})

    def add() -> None:
        if new := unseen():
            _insert_with_keys(layout, DIM_DATE, pl.DataFrame({"TransactionDate": new}))

    # Most loads bring nothing new, and then need not wait for the write lock.
    if unseen():
        layout.transact(add)


def add_members(layout: Layout, dimensions: Collection[Dimension], codes: pl.DataFrame) -> None:
    """Give the next keys to the observed `codes` that are no member of their dimension yet."""
    codes = codes.filter(pl.col("Dimension").is_in([each.subject for each in dimensions]))

    def unseen(members: Members) -> pl.DataFrame:
        return look_up_keys(codes, members).filter(pl.col("Key").is_null())

    def add() -> None:
        for dimension in _with_key_0_free(layout, dimensions, read_members(layout)):
            _add_undefined(layout.database, dimension, layout[dimension.table])
        new = pick_code_and_description(unseen(read_members(layout)), "Folded").sort("Folded")
        for dimension in dimensions:
            if (own := new.filter(Dimension=dimension.subject)).height:
                rows = as_rows(dimension, layout[dimension.table], own)
                _insert_with_keys(layout, dimension.table, rows)
        if subject := unseen(read_members(layout))["Dimension"].first():
            raise WarehouseError(
                f"The codes of Dim{subject!s} are of a type that does not keep a new code as it is "
                "written. Correct the file, or change that column to text."
            )

    members = read_members(layout)
    if unseen(members).height or _with_key_0_free(layout, dimensions, members):
        layout.transact(add)


def as_rows(dimension: Dimension, table: StoredTable, members: pl.DataFrame) -> pl.DataFrame:
    """Members under the dimension's own column names, without their keys."""

    def if_room(name: str, text: pl.Expr) -> pl.Expr:
        return pl.when(table.column(name).holds(text)).then(text).otherwise(pl.lit(""))

    code, description = dimension.code.name, dimension.description.name
    integer_coded = [dimension.subject] if table.column(code).kind == "integer" else []
    undefined = pl.when(is_undefined(integer_coded))
    named = undefined.then(if_room(code, undefined_code(integer_coded)))
    described = undefined.then(if_room(description, pl.lit(UNDEFINED_DESCRIPTION)))
    rows = members.select(
        named.otherwise("Code").alias(code), described.otherwise("Description").alias(description)
    )
    name = f"{dimension.subject}Name"
    if name.lower() in table.columns:
        return rows.with_columns(if_room(name, pl.col(description)).alias(name))
    return rows


def _with_key_0_free(
    layout: Layout, dimensions: Collection[Dimension], members: Members
) -> list[Dimension]:
    """The dimensions that can take UNDF under key 0. Elsewhere it is added like any other code."""
    taken = set(members.rows.filter(Key=UNDEFINED_KEY)["Dimension"])
    return [
        each
        for each in dimensions
        if each.subject not in taken and not layout[each.table].column(each.key.name).identity
    ]


def _add_undefined(database: Database, dimension: Dimension, table: StoredTable) -> None:
    blank = pl.DataFrame({"Dimension": dimension.subject, "Code": "", "Description": ""})
    key = pl.lit(UNDEFINED_KEY).alias(dimension.key.name)
    database.insert(table, [as_rows(dimension, table, blank).select(key, pl.all())])


def _insert_with_keys(layout: Layout, table: Table, rows: pl.DataFrame) -> None:
    """Add rows to DimDate or a dimension under new keys. The caller holds the write lock."""
    stored, key = layout[table], table.columns[0].name
    if stored.column(key).identity:
        repeats = f"SELECT COUNT({stored[key]}) - COUNT(DISTINCT {stored[key]}) FROM {stored}"
        before = layout.database.number(repeats)
        layout.database.insert(stored, [rows])
        if layout.database.number(repeats) > before:
            raise WarehouseError(
                f"{stored.name}.{stored.column(key).name} generates keys that are already in "
                "use. Restart its sequence above the highest key."
            )
        return
    # Facts may point past the highest key, at a row that someone has deleted.
    users = [stored] if table.name in layout.ours else [stored, layout[layout.schema.facts]]
    tops = " UNION ALL ".join(f"SELECT MAX({each[key]}) AS top_key FROM {each}" for each in users)
    highest = max(0, layout.database.number(f"SELECT MAX(top_key) FROM ({tops}) tops"))
    keys = pl.int_range(highest + 1, highest + 1 + rows.height, eager=True).alias(key)
    layout.database.insert(stored, [pl.DataFrame([keys, *rows.iter_columns()])])

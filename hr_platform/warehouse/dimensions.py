"""The six dimensions: reading their members and adding the unseen."""

from collections.abc import Collection

import polars as pl

from hr_platform.star import members as rules
from hr_platform.star.tables import DIMENSIONS, UNDEFINED_KEY, Dimension, Kind
from hr_platform.warehouse.bookkeeping import WRITE_LOCK
from hr_platform.warehouse.database import Database
from hr_platform.warehouse.errors import WarehouseError
from hr_platform.warehouse.keys import insert_with_keys
from hr_platform.warehouse.layout import Layout
from hr_platform.warehouse.stored import StoredTable

_MEMBERS: dict[str, Kind] = {
    "Dimension": "text",
    "Key": "integer",
    "Code": "text",
    "Description": "text",
}
_BY_SUBJECT = {dimension.subject: dimension for dimension in DIMENSIONS}


def read_members(
    database: Database, layout: Layout, only: Collection[Dimension] = DIMENSIONS
) -> pl.DataFrame:
    types = database.dialect.types
    selects = []
    for dimension in only:
        table = layout[dimension.table]
        code = table[dimension.code.name]
        if table.column(dimension.code.name).kind == "integer":
            code = f"CAST(CAST({code} AS {types['integer']}) AS {types['text']})"
        selects.append(
            f"SELECT '{dimension.subject}' AS subject, {table[dimension.key.name]} AS member_key, "
            f"{code} AS member_code, {table[dimension.description.name]} AS described FROM {table}"
        )
    members = database.query(" UNION ALL ".join(selects), _MEMBERS).drop_nulls("Key")
    return members.with_columns(
        pl.col("Code").fill_null("").str.strip_chars(), pl.col("Description").fill_null("")
    )


def store(database: Database, layout: Layout, dimension: Dimension, mentions: pl.DataFrame) -> None:
    def known() -> pl.DataFrame:
        return read_members(database, layout, [dimension])

    if rules.match(mentions, known(), layout.numbered)["Key"].has_nulls():
        database.transact(layout[WRITE_LOCK], lambda: allocate(database, layout, mentions, known()))


def allocate(
    database: Database, layout: Layout, mentions: pl.DataFrame, members: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The mentions with their keys, and the members that now exist. Call it in a transaction."""
    keyed = rules.match(mentions, members, layout.numbered)
    if not keyed["Key"].has_nulls():
        return keyed, members
    unseen = rules.settle(keyed.filter(pl.col("Key").is_null()), "Folded").sort("Folded")
    for (subject,), new in unseen.group_by("Dimension"):
        dimension = _BY_SUBJECT[str(subject)]
        rows = as_rows(dimension, layout[dimension.table], new)
        insert_with_keys(database, layout, dimension.table, rows)
    members = read_members(database, layout)
    keyed = rules.match(mentions, members, layout.numbered)
    if lost := keyed.filter(pl.col("Key").is_null())["Dimension"].first():
        dimension = _BY_SUBJECT[str(lost)]
        table = layout[dimension.table]
        raise WarehouseError(
            f"{table.name}.{table.column(dimension.code.name).name} does not keep a new code as "
            "it is written. Correct the file, or change the column to text."
        )
    return keyed, members


def add_undefined(database: Database, layout: Layout) -> None:
    """Add member 0 where key 0 is free. Elsewhere the first blank code adds UNDF like any other."""
    tables = {
        dimension: table
        for dimension, table in layout.dimensions.items()
        if not table.column(dimension.key.name).identity
    }
    counts = " UNION ALL ".join(
        f"SELECT '{dimension.subject}' AS subject, COUNT(*) AS members FROM {table} "
        f"WHERE {table[dimension.key.name]} = {UNDEFINED_KEY}"
        for dimension, table in tables.items()
    )

    def lacking() -> pl.DataFrame:
        found = database.query(counts, {"Dimension": "text", "members": "integer"})
        return found.filter(pl.col("members") == 0)

    def add() -> None:
        blank = lacking().with_columns(Code=pl.lit(""), Description=pl.lit(""))
        for (subject,), member in blank.group_by("Dimension"):
            dimension = _BY_SUBJECT[str(subject)]
            row = as_rows(dimension, tables[dimension], member)
            key = pl.lit(UNDEFINED_KEY).alias(dimension.key.name)
            database.insert(tables[dimension], [row.select(key, pl.all())])

    if tables and not lacking().is_empty():
        database.transact(layout[WRITE_LOCK], add)


def as_rows(dimension: Dimension, table: StoredTable, members: pl.DataFrame) -> pl.DataFrame:
    """Members under the dimension's own column names, without their keys."""

    def if_room(name: str, text: pl.Expr) -> pl.Expr:
        return pl.when(table.column(name).holds(text)).then(text).otherwise(pl.lit(""))

    code, description = dimension.code.name, dimension.description.name
    numbered = [dimension.subject] if table.column(code).kind == "integer" else []
    undefined = pl.when(rules.is_undefined(numbered))
    named = undefined.then(if_room(code, rules.undefined_code(numbered)))
    described = undefined.then(if_room(description, pl.lit(rules.UNDEFINED_DESCRIPTION)))
    rows = members.select(
        named.otherwise("Code").alias(code), described.otherwise("Description").alias(description)
    )
    name = f"{dimension.subject}Name"
    if name.lower() in table.columns:
        return rows.with_columns(if_room(name, pl.col(description)).alias(name))
    return rows

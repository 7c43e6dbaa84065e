"""Finds and blanks erased people in one schema of a warehouse.

Which cells go is decided in Python, by the rules that files are blanked by. The result is sent
through a staging table, since a warehouse may keep a statement's text and bound values.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import date

import polars as pl

from hr_platform.config import Feed, Kind
from hr_platform.errors import WarehouseError
from hr_platform.privacy.erased import Erased, VacatedKeys
from hr_platform.privacy.inventory import Places
from hr_platform.privacy.people import IDENTITY_COLUMNS, details_in, find_targets, without_targets
from hr_platform.privacy.search import Search, lines_in
from hr_platform.privacy.vacated_keys import find_vacated
from hr_platform.progress import tracked
from hr_platform.readers.feed_file import LOADED_AT
from hr_platform.readers.grid import column_key
from hr_platform.readers.ids import has_id
from hr_platform.schema.tables import (
    ATTRIBUTE_KEYS,
    DATE_KEY,
    DIM_DATE,
    FEED_LOG,
    LOAD_LOG,
    Column,
    dtypes_of,
)
from hr_platform.warehouse import catalog
from hr_platform.warehouse.attribute_tables import value_columns
from hr_platform.warehouse.database import Database
from hr_platform.warehouse.feed_tables import find_feed_table, read_feed_log
from hr_platform.warehouse.keys import read_date_keys
from hr_platform.warehouse.layout import Layout
from hr_platform.warehouse.staging import staged
from hr_platform.warehouse.stored import StoredTable, as_parsed
from hr_platform.warehouse.warehouse import Warehouse

_OWN_KEY = (DATE_KEY.name, "PositionID", "AssociateID")
_MANAGER_KEY = (DATE_KEY.name, "ManagerPositionID", "ManagerName")


@dataclass(frozen=True)
class Change:
    """An UPDATE or DELETE without its WHERE, and the values that pick out its rows."""

    table: StoredTable
    statement: str
    # Under the table's own column names.
    rows: pl.DataFrame


@dataclass
class Survey:
    """What one schema holds of the erased people."""

    changes: list[Change] = field(default_factory=list)
    # The rows that the changes are for: their own facts, their reports', and so on.
    fact_rows: int = 0
    manager_rows: int = 0
    feed_rows: int = 0
    attribute_rows: int = 0
    # Whether the open attribute table has some of those, so that the open marts may have them too.
    were_open: bool = False
    vacated: list[VacatedKeys] = field(default_factory=list)
    # By table: the rows in which a search would still find them afterwards.
    traces: dict[str, int] = field(default_factory=dict)


def distinct_people(warehouse: Warehouse) -> pl.DataFrame:
    """Each distinct row of the facts' identity columns, and the last `day` that has it."""
    declared = warehouse.schema.facts
    columns = [*declared.select(IDENTITY_COLUMNS), Column("day", "date")]
    with warehouse.inspected() as layout:
        if declared not in layout or DIM_DATE not in layout:
            return pl.DataFrame(schema=dtypes_of(columns))
        facts, dates, key = layout[declared], layout[DIM_DATE], DATE_KEY.name
        listed = ", ".join(f"f.{facts[name]}" for name in IDENTITY_COLUMNS)
        rows = warehouse.database.query(
            f"SELECT {listed}, MAX(CAST(d.{dates['TransactionDate']} AS DATE)) AS last_day "
            f"FROM {facts} f LEFT JOIN {dates} d ON d.{dates[key]} = f.{facts[key]} "
            f"GROUP BY {listed}",
            {each.name: each.kind for each in columns},
        )
    return as_parsed(rows)


def schemas_loaded_from(warehouse: Warehouse, receipt_ids: set[str]) -> list[str]:
    """The schemas of this database whose LoadLog has one of these receipts."""
    database, found = warehouse.database, []
    # Exasol has no such view. There, only the lake's note tells of other schemas.
    with warehouse, suppress(WarehouseError):
        schemas = database.query(
            "SELECT DISTINCT TABLE_SCHEMA FROM INFORMATION_SCHEMA.TABLES "
            f"WHERE UPPER(TABLE_NAME) = '{LOAD_LOG.name.upper()}'",
            {"name": "text"},
        )
        for schema in schemas["name"]:
            # Another installation's schema may be closed to us.
            with suppress(WarehouseError, KeyError):
                log = catalog.read_tables(database, schema)[LOAD_LOG.name.lower()]
                sql = f"SELECT DISTINCT {log['ReceiptID']} FROM {log}"
                if receipt_ids.intersection(database.query(sql, {"id": "text"})["id"]):
                    found.append(schema)
    return found


def survey(
    warehouse: Warehouse, places: Places, people: Sequence[Erased], search: Search
) -> Survey:
    """Work out what is to be changed, and search what would be left. This writes nothing."""
    found = Survey()
    with warehouse.inspected() as layout:
        if warehouse.schema.facts in layout:
            _survey_facts(layout, people, search, found)
        for name, table in _feed_tables(warehouse.database, places):
            feeds = places.feeds.get(name, ())
            rows = _read_feed(warehouse.database, table)
            is_theirs, change = _rows_in_feed(table, rows, feeds, people)
            found.feed_rows += int(is_theirs.sum())
            found.changes += filter(None, [change])
            if feeds and (keys := find_vacated(feeds[0], table, rows, is_theirs, people[0].salt)):
                files = frozenset(read_feed_log(warehouse, name)["ReceiptID"])
                found.vacated.append(keys.model_copy(update={"files": files}))
            gone = [each for each in people if not each.back]
            is_unknown = not _person_columns(table, feeds)
            lines = lines_in(rows.filter(~is_theirs))
            found.traces[table.name] = search.count(lines, gone, by_id_alone=is_unknown)
    return found


def apply(warehouse: Warehouse, changes: Sequence[Change]) -> None:
    """Make the changes in one transaction."""
    if not changes:
        return
    database = warehouse.database
    with warehouse.prepared(), ExitStack() as stages:
        statements = [_with_staged_rows(database, each, stages) for each in changes]

        def write() -> None:
            for statement in statements:
                database.execute(statement)

        warehouse.transact(write)


def delete_feed_rows(
    warehouse: Warehouse, name: str, feeds: Sequence[Feed], people: Sequence[Erased]
) -> bool:
    """Delete these people's rows in one feed's table, and say whether it had any."""
    with warehouse:
        if not (people and (table := find_feed_table(warehouse.database, name))):
            return False
        change = _rows_in_feed(table, _read_feed(warehouse.database, table), feeds, people)[1]
        apply(warehouse, [change] if change else [])
        return change is not None


def _survey_facts(layout: Layout, people: Sequence[Erased], search: Search, found: Survey) -> None:
    database, declared = layout.database, layout.schema.facts
    facts, details = layout[declared], details_in(declared)
    names = list(dict.fromkeys([*_OWN_KEY, *_MANAGER_KEY, *IDENTITY_COLUMNS, *details]))
    kinds = {each.name: each.kind for each in declared.select(names)}
    dates_of, key = read_date_keys(layout).dates_of, facts[DATE_KEY.name]
    keys = database.query(f"SELECT DISTINCT {key} FROM {facts}", {"key": "integer"})["key"]
    own, reports, positions, traces = [], [], [], 0
    for each in tracked(keys.to_list(), "Searching the facts"):
        on_day = f"{key} IS NULL" if each is None else f"{key} = {each:d}"
        stored = database.query(f"SELECT {facts.listed(names)} FROM {facts} WHERE {on_day}", kinds)
        rows = as_parsed(stored)
        targets = find_targets(rows.lazy(), people, max(dates_of.get(each, ()), default=date.min))
        has_details = pl.any_horizontal(pl.col(details) != "")
        is_theirs, is_own, is_report = rows.select(
            theirs=targets.is_own,
            own=targets.is_own & has_details,
            report=targets.names_as_manager & (pl.col("ManagerName") != ""),
        )
        positions.append(stored.filter(is_theirs).select(each.name for each in ATTRIBUTE_KEYS))
        own.append(stored.filter(is_own).select(_OWN_KEY))
        reports.append(stored.filter(is_report).select(_MANAGER_KEY))
        left = without_targets(declared, rows.lazy(), targets).drop(DATE_KEY.name).collect()
        traces += search.count(lines_in(left), targets.people)
    found.fact_rows = sum(each.height for each in own)
    found.manager_rows = sum(each.height for each in reports)
    found.traces[facts.name] = traces
    for parts, columns in ((own, details), (reports, ["ManagerName"])):
        if any(each.height for each in parts):
            blanks = ", ".join(
                f"{facts[name]} = '{'' if facts.column(name).nullable else facts.blank}'"
                for name in columns
            )
            found.changes.append(Change(facts, f"UPDATE {facts} SET {blanks}", pl.concat(parts)))
    for is_restricted, table in layout.attribute_tables.items():
        if change := _attribute_change(layout, table, positions):
            found.changes.append(change)
            found.attribute_rows += change.rows.height
            found.were_open |= not is_restricted


def _attribute_change(
    layout: Layout, table: StoredTable, positions: Sequence[pl.DataFrame]
) -> Change | None:
    """The change that blanks all but the open attributes of each date's `positions`."""
    names = value_columns(table)
    if table.schema != layout.database.dialect.restricted_schema:
        names = layout.schema.restricted_in(names)
    keys = {each.name: each.kind for each in ATTRIBUTE_KEYS}
    has_value = " OR ".join(f"{table[name]} IS NOT NULL" for name in names)
    found = [
        layout.database.query(
            f"SELECT {table.listed(list(keys))} FROM {table} "
            f"WHERE {table[DATE_KEY.name]} = {theirs[DATE_KEY.name][0]:d} AND ({has_value})",
            keys,
        ).join(theirs, list(keys), "semi")
        for theirs in (positions if names else [])
        if theirs[DATE_KEY.name].count()
    ]
    if not any(each.height for each in found):
        return None
    blanks = ", ".join(f"{table[name]} = NULL" for name in names)
    return Change(table, f"UPDATE {table} SET {blanks}", pl.concat(found))


def _feed_tables(database: Database, places: Places) -> Iterator[tuple[str, StoredTable]]:
    """The table of each feed that was ever loaded, or declared with a person column."""
    tables, names = catalog.read_tables(database), set(places.feeds)
    if log := tables.get(FEED_LOG.name.lower()):
        sql = f"SELECT DISTINCT {log['FeedName']} FROM {log}"
        names.update(database.query(sql, {"name": "text"})["name"])
    return ((name, tables[name]) for name in sorted(names) if name in tables)


def _read_feed(database: Database, table: StoredTable) -> pl.DataFrame:
    """A feed's table, each column named by its index, since Polars reads some names as patterns."""
    rows = database.query(f"SELECT {table.listed(list(table.columns))} FROM {table}")
    return pl.DataFrame(each.alias(str(place)) for place, each in enumerate(rows))


def _person_columns(table: StoredTable, feeds: Sequence[Feed]) -> list[str]:
    keys = dict.fromkeys(column_key(each.person_column or "") for each in feeds)
    return [key for key in keys if key in table.columns]


def _rows_in_feed(
    table: StoredTable, rows: pl.DataFrame, feeds: Sequence[Feed], people: Sequence[Erased]
) -> tuple[pl.Series, Change | None]:
    """Which rows are theirs, and the change that deletes those.

    An earlier person column counts where the later ones are blank. Of somebody who is back, only
    the rows that were loaded before their erasure go.
    """
    keys = _person_columns(table, feeds)
    if not keys or rows.is_empty():
        return pl.repeat(False, rows.height, eager=True), None
    place = {key: str(index) for index, key in enumerate(table.columns)}

    def cells(key: str) -> pl.Expr:
        is_text = table.columns[key].kind == "text"
        return pl.col(place[key]).cast(pl.String if is_text else pl.Int64, strict=False)

    person = pl.coalesce(cells(key).cast(pl.String).replace("", None) for key in keys)
    is_theirs = has_id(person, (one for each in people if not each.back for one in each.ids))
    loaded_at = table.columns.get(time := LOADED_AT.name.lower())
    match_on = {key: cells(key) for key in keys}
    if loaded_at and loaded_at.kind == "timestamp" and any(each.back for each in people):
        loaded = match_on[time] = pl.col(place[time]).cast(pl.Datetime("us"))
        for each in (each for each in people if each.back):
            is_old = (loaded < each.at.replace(tzinfo=None)).fill_null(False)
            is_theirs |= has_id(person, each.ids) & is_old
    chosen = rows.select(is_theirs).to_series()
    values = pl.DataFrame(
        rows.filter(chosen).select(each).to_series().alias(key) for key, each in match_on.items()
    )
    return chosen, Change(table, f"DELETE FROM {table}", values) if values.height else None


def _with_staged_rows(database: Database, change: Change, stages: ExitStack) -> str:
    """Stage a change's rows, and return its whole statement."""
    table, dialect = change.table, database.dialect
    kinds: dict[str, Kind] = {n: table.column(n).kind or "text" for n in change.rows.columns}
    columns = [Column(f"c{index}", kind) for index, kind in enumerate(kinds.values())]
    rows = pl.DataFrame(e.alias(c.name) for e, c in zip(change.rows, columns, strict=True)).unique()
    stage = stages.enter_context(staged(database, columns, lambda: [rows]))
    # Each side is compared as a value that is never NULL, since some warehouses take no OR here.
    comparable: dict[Kind, Callable[[str], str]] = {
        "text": lambda sql: dialect.exact_text.format(f"COALESCE(NULLIF({sql}, ''), ' ')"),
        "integer": "COALESCE({}, -1)".format,
    }
    same = " AND ".join(
        " = ".join(
            map(comparable.get(each.kind, str), (f"s.{stage[each.name]}", f"{table}.{table[name]}"))
        )
        for name, each in zip(kinds, columns, strict=True)
    )
    return f"{change.statement} WHERE EXISTS (SELECT 1 FROM {stage} s WHERE {same})"

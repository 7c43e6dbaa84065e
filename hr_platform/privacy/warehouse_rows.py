"""Finds and blanks a person in the warehouse. Their details are only ever sent as bound values."""

from collections.abc import Collection, Mapping

import polars as pl

from hr_platform.privacy.people import EVIDENCE, NAMES, Erased, details_in, managers_named
from hr_platform.schema.tables import dtypes_of
from hr_platform.warehouse import catalog
from hr_platform.warehouse.stored import StoredTable
from hr_platform.warehouse.warehouse import Warehouse

Condition = tuple[str, list[object]]


def rows_of(warehouse: Warehouse, associate_id: str) -> pl.DataFrame:
    """The EVIDENCE columns of the person's rows in all snapshots."""
    columns = warehouse.schema.facts.select(EVIDENCE)
    with warehouse.inspected() as layout:
        if warehouse.schema.facts not in layout:
            return pl.DataFrame(schema=dtypes_of(columns))
        facts = layout[warehouse.schema.facts]
        is_own, values = _own(facts, str(facts), associate_id, [])
        sql = f"SELECT {facts.listed(list(EVIDENCE))} FROM {facts} WHERE {is_own}"
        rows = warehouse.database.query(sql, {each.name: each.kind for each in columns}, values)
    return rows.fill_null("")


def feed_rows_of(warehouse: Warehouse, person_columns: Mapping[str, str], associate_id: str) -> int:
    """Count a person's rows in the feeds. `person_columns` has each feed's column of IDs."""
    with warehouse:
        return sum(
            warehouse.database.number(f"SELECT COUNT(*) FROM {table} WHERE {condition}", values)
            for table, (condition, values) in _in_feeds(warehouse, person_columns, associate_id)
        )


def blank_person(warehouse: Warehouse, erased: Erased, person_columns: Mapping[str, str]) -> None:
    """Blank a person in FactEmployee and delete their rows in the feeds, in one transaction."""
    database = warehouse.database
    with warehouse.prepared() as layout:
        facts = layout[warehouse.schema.facts]
        in_feeds = _in_feeds(warehouse, person_columns, erased.associate_id)
        blank = {
            name: f"{facts[name]} = '{_blank(facts, name)}'"
            for name in details_in(warehouse.schema.facts)
        }
        manager = facts["ManagerName"]
        without_manager = f"UPDATE {facts} SET {manager} = '{_blank(facts, 'ManagerName')}'"
        is_theirs, theirs = _own(facts, "m", erased.associate_id, erased.positions)
        # Where the manager's position is somebody else's on that date, so is the name.
        position = f"m.{facts['PositionID']}"
        unproven = (
            f"NOT EXISTS (SELECT 1 FROM {facts} m "
            f"WHERE m.{facts['DateAutoID']} = {facts}.{facts['DateAutoID']} "
            f"AND {position} = {facts}.{facts['ManagerPositionID']} AND NOT {_is_blank(position)} "
            f"AND CASE WHEN {is_theirs} THEN 1 ELSE 0 END = 0)"
        )

        def work() -> None:
            is_own, values = _own(facts, str(facts), erased.associate_id, erased.positions)
            database.execute(
                f"UPDATE {facts} SET {', '.join(blank.values())} WHERE {is_own}", values
            )
            names = database.query(f"SELECT DISTINCT {manager} FROM {facts}", {"name": "text"})
            others = database.query(
                f"SELECT DISTINCT {facts.listed(list(NAMES))} FROM {facts}",
                dict.fromkeys(NAMES, "text"),
            )
            named = managers_named(names["name"], erased.marks, others)
            for column, wanted in (
                (facts["ManagerPositionID"], erased.positions),
                (manager, named),
            ):
                if wanted:
                    database.execute(
                        f"{without_manager} WHERE {_among(column, wanted)} AND {unproven}",
                        [*sorted(wanted), *theirs],
                    )
            for table, (condition, ids) in in_feeds:
                database.execute(f"DELETE FROM {table} WHERE {condition}", ids)

        warehouse.transact(work)


def _blank(facts: StoredTable, name: str) -> str:
    return "" if facts.column(name).nullable else facts.blank


def _is_blank(column: str) -> str:
    # Written so, it also holds where the empty text is NULL.
    return f"(COALESCE(NULLIF({column}, ''), ' ') = ' ')"


def _among(column: str, values: Collection[str]) -> str:
    return f"{column} IN ({', '.join('?' * len(values))})"


def _own(facts: StoredTable, row: str, associate_id: str, positions: Collection[str]) -> Condition:
    """The condition that `row` is the person's, and its parameters."""
    associate, position = f"{row}.{facts['AssociateID']}", f"{row}.{facts['PositionID']}"
    theirs = sorted({associate_id, *positions})
    condition = f"({associate} = ? OR ({_is_blank(associate)} AND {_among(position, theirs)}))"
    return condition, [associate_id, *theirs]


def _in_feeds(
    warehouse: Warehouse, person_columns: Mapping[str, str], associate_id: str
) -> list[tuple[StoredTable, Condition]]:
    tables = catalog.read_tables(warehouse.database)
    found: list[tuple[StoredTable, Condition]] = []
    for name, header in person_columns.items():
        if table := tables.get(name.lower()):
            column = table.column(" ".join(header.split()))
            if column.kind == "text":
                found.append((table, (f"UPPER({column.quoted}) = ?", [associate_id.upper()])))
            elif associate_id.isdecimal():
                found.append((table, (f"{column.quoted} = ?", [int(associate_id)])))
    return found

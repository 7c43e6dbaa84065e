"""The star's tables as they stand, whether we created them or took them over."""

from dataclasses import dataclass, replace

from hr_platform.star.capacity import Capacity, Width
from hr_platform.star.tables import (
    DIM_DATE,
    DIMENSIONS,
    FACT_EMPLOYEE,
    LOAD_LOG,
    POSITION_COLUMNS,
    Column,
    Dimension,
    Kind,
    Table,
)
from hr_platform.warehouse.bookkeeping import (
    CREATED_TABLES,
    FORMAT_VERSION,
    MEMBER_HISTORY,
    WRITE_LOCK,
)
from hr_platform.warehouse.catalog import read_tables
from hr_platform.warehouse.database import Database
from hr_platform.warehouse.errors import WarehouseError
from hr_platform.warehouse.stored import StoredColumn, StoredTable

TABLES = (
    WRITE_LOCK,
    CREATED_TABLES,
    MEMBER_HISTORY,
    LOAD_LOG,
    DIM_DATE,
    *(dimension.table for dimension in DIMENSIONS),
    FACT_EMPLOYEE,
)
_DIMENSION_OF = {dimension.table.name: dimension for dimension in DIMENSIONS}
# The other kinds of column that hold a value without changing it.
_ALSO_HOLDS: dict[Kind, Kind] = {"date": "timestamp", "boolean": "integer"}


@dataclass(frozen=True)
class Layout:
    # The tables of TABLES that exist, under their declared names and with our column names.
    tables: dict[str, StoredTable]
    ours: frozenset[str]
    # Every other table of the schema.
    others: tuple[StoredTable, ...]
    lock_rows: int

    def __getitem__(self, table: Table) -> StoredTable:
        return self.tables[table.name]

    def __contains__(self, table: Table) -> bool:
        return table.name in self.tables

    @property
    def missing(self) -> list[Table]:
        return [table for table in TABLES if table not in self]

    @property
    def dimensions(self) -> dict[Dimension, StoredTable]:
        return {each: self[each.table] for each in DIMENSIONS if each.table in self}

    @property
    def numbered(self) -> list[str]:
        """The dimensions whose codes are integers."""
        return [
            dimension.subject
            for dimension, table in self.dimensions.items()
            if table.column(dimension.code.name).kind == "integer"
        ]

    def capacity(self) -> Capacity:
        columns = {
            column.name: table.column(column.name)
            for dimension, table in self.dimensions.items()
            for column in (dimension.code, dimension.description)
        }
        integer_codes = {name: c.largest for name, c in columns.items() if c.kind == "integer"}
        if FACT_EMPLOYEE in self:
            columns |= {c.name: self[FACT_EMPLOYEE].column(c.name) for c in POSITION_COLUMNS}
        widths = {name: c.width for name, c in columns.items() if c.width and c.width.is_narrow}
        return Capacity(widths=widths, integer_codes=integer_codes)


def inspect(database: Database) -> Layout:
    """Look, without writing. A table that cannot be used is refused by its column's name."""
    found = read_tables(database)
    stored = {table: found.pop(table.name.lower(), None) for table in TABLES}
    lock_rows = _check_format(database, lock) if (lock := stored[WRITE_LOCK]) else 0
    recorded: list[str] = []
    if created := stored[CREATED_TABLES]:
        sql = f"SELECT {created['TableName']} FROM {created}"
        recorded = database.query(sql, {"name": "text"})["name"].to_list()
    # One that has been rebuilt with other columns is no longer ours.
    ours = frozenset(
        table.name
        for table, each in stored.items()
        if each
        and (table.name in recorded or table in (WRITE_LOCK, CREATED_TABLES))
        and list(each.columns)[: len(table.columns)] == [n.lower() for n in table.column_names]
    )
    tables = {
        table.name: _bound(table, each, table.name in ours)
        for table, each in stored.items()
        if each
    }
    return Layout(tables, ours, tuple(found.values()), lock_rows)


def extra_columns(table: Table, stored: StoredTable) -> list[StoredColumn]:
    """The columns that someone else added, and that a new row must fill."""
    known = {name.lower() for name in table.column_names}
    return [c for name, c in stored.columns.items() if name not in known and c.needs_value]


def _check_format(database: Database, lock: StoredTable) -> int:
    sql = f"SELECT {lock['FormatVersion']} FROM {lock}"
    versions = database.query(sql, {"version": "integer"})["version"].to_list()
    if max(versions, default=0) > FORMAT_VERSION:
        raise WarehouseError(
            f"The warehouse has format {max(versions)}, and this version of hr-platform knows "
            f"format {FORMAT_VERSION}. Upgrade hr-platform."
        )
    return len(versions)


def _bound(table: Table, stored: StoredTable, ours: bool) -> StoredTable:
    dimension = _DIMENSION_OF.get(table.name)
    if dimension:
        stored = _by_position(dimension, stored)
    columns = dict(stored.columns)
    for column in table.columns:
        if dimension and column not in (dimension.key, dimension.code, dimension.description):
            continue
        _check_kind(stored, column, is_code=bool(dimension and column == dimension.code))
        if ours and column.kind == "text":
            found = stored.column(column.name)
            # Where text has no length, or one in bytes, the limit is still the same.
            if found.width is None or not found.width.is_narrow:
                columns[column.name.lower()] = replace(found, width=Width())
    for extra in extra_columns(table, stored):
        if extra.kind is None:
            raise WarehouseError(
                f"{stored.name}.{extra.name} is NOT NULL, and of a type that we cannot fill. "
                "Allow NULL in it."
            )
    return replace(stored, columns=columns)


def _by_position(dimension: Dimension, stored: StoredTable) -> StoredTable:
    """As the old script reads a dimension: key, code, description (fourth in DimLocation)."""
    wanted = dimension.table.column_names
    found = list(stored.columns.values())
    if len(found) < len(wanted):
        raise WarehouseError(
            f"{stored.name} has no column {len(found) + 1}, which is read as "
            f"{wanted[len(found)]}. Add it, or set HR_SCHEMA to another schema."
        )
    names = [name.lower() for name in wanted]
    names += [f"column {number + 1}" for number in range(len(wanted), len(found))]
    if dimension.has_name and not (found[2].kind == "text" and "name" in found[2].name.lower()):
        names[2] = "column 3"
    return replace(stored, columns=dict(zip(names, found, strict=True)))


def _check_kind(stored: StoredTable, column: Column, is_code: bool) -> None:
    found = stored.column(column.name)
    also = "integer" if is_code else _ALSO_HOLDS.get(column.kind, column.kind)
    if found.kind not in (column.kind, also):
        raise WarehouseError(
            f"{stored.name}.{found.name} is used as {column.name}, so it must be a column of "
            f"{column.kind} type. Change it, or set HR_SCHEMA to another schema."
        )

"""The warehouse as the rest of the platform sees it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from itertools import chain
from typing import Self, TypeVar

import polars as pl

from hr_platform.lake.store import Store
from hr_platform.schema.members import Facts, Members, is_undefined
from hr_platform.schema.tables import DATE_KEY, Capacity, Dimension, Schema, Table, dtypes_of
from hr_platform.settings import Settings
from hr_platform.warehouse import catalog, keys, legacy, staging
from hr_platform.warehouse.audit import DateAudit, audit, count_positions
from hr_platform.warehouse.database import Database, one_of
from hr_platform.warehouse.dialect import DbtOutput, Dialect
from hr_platform.warehouse.dialects import find_dialect
from hr_platform.warehouse.facts import (
    Load,
    ShouldWrite,
    current_loads,
    latest,
    read_load_log,
    replace_date,
)
from hr_platform.warehouse.layout import Layout, inspect, prepare
from hr_platform.warehouse.stored import StoredTable

T = TypeVar("T")
# DuckDB caches all that a connection has touched, so a long run takes a new one this often.
DATES_PER_CONNECTION = 25


def open_warehouse(settings: Settings, schema: Schema, lake: Store) -> "Warehouse":
    """The warehouse that the settings name. This checks them, and connects to nothing yet."""
    return Warehouse(find_dialect(settings.warehouse)(settings, lake), schema)


class Warehouse:
    """The star, the logs and the marts of one installation. An instance belongs to one thread.

    A `with` block shares one connection, opened at first use and closed when the block ends.
    Outside a block, each call opens and closes its own.
    """

    def __init__(self, dialect: Dialect, schema: Schema) -> None:
        self.dialect = dialect
        self.schema = schema
        self.database = Database(dialect)
        self._depth = 0
        self._dates_written = 0
        self._layout: Layout | None = None

    def __enter__(self) -> Self:
        self._depth += 1
        return self

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._layout = None
            self.database.close()

    @contextmanager
    def prepared(self) -> Iterator[Layout]:
        """A block in which all the tables exist."""
        with self:
            if self._layout is None:
                layout = prepare(self.database, self.schema)
                staging.clear_abandoned(self.database, layout.others)
                self._layout = layout
            yield self._layout

    @contextmanager
    def inspected(self) -> Iterator[Layout]:
        """A block for reading, which creates nothing."""
        with self:
            yield self._layout or inspect(self.database, self.schema)

    def transact(self, work: Callable[[], T]) -> T:
        """Run `work` as the only writer. See `Database.transact`."""
        with self.prepared() as layout:
            return layout.transact(work)

    def prepare(self) -> Capacity:
        """Create the tables that are missing, and say what they can hold."""
        with self.prepared() as layout:
            return layout.capacity()

    def capacity(self) -> Capacity:
        with self.inspected() as layout:
            return layout.capacity()

    def add_dates(self, days: Collection[date]) -> None:
        """Give a key in DimDate to each date that has none."""
        with self.prepared() as layout:
            keys.add_dates(layout, days)

    def add_members(self, dimensions: Collection[Dimension], codes: pl.DataFrame) -> None:
        """Give a key in its dimension to each observed code that has none."""
        with self.prepared() as layout:
            keys.add_members(layout, dimensions, codes)

    def replace_date(self, load: Load, facts: Facts | None, should_write: ShouldWrite) -> bool:
        """Delete a date's facts and insert `facts`, if any, in one transaction."""
        with self.prepared() as layout:
            self._dates_written += 1
            if self._dates_written % DATES_PER_CONNECTION == 0:
                self.database.close()
            return replace_date(layout, load, facts, should_write)

    def audit(self, days: Sequence[date]) -> list[DateAudit]:
        with self.prepared() as layout:
            audits: list[DateAudit] = []
            for start in range(0, len(days), DATES_PER_CONNECTION):
                if start:
                    self.database.close()
                audits += audit(layout, days[start : start + DATES_PER_CONNECTION])
            return audits

    def load_log(self) -> dict[int, Load]:
        with self.inspected() as layout:
            return read_load_log(layout)

    def current_loads(self) -> dict[date, Load]:
        return current_loads(self.load_log())

    def snapshot_dates(self, besides: Collection[date] = ()) -> list[date]:
        """The dates that have facts, whether we or the old script loaded them."""
        with self.inspected() as layout:
            if self.schema.facts not in layout:
                return []
            date_keys = keys.read_date_keys(layout)
            keys_of = {
                day: date_keys.to_read(day) for day in date_keys.keys_of if day not in besides
            }
            used = keys.used_date_keys(layout, chain(*keys_of.values()))
            return sorted(day for day, each in keys_of.items() if used.intersection(each))

    def count_rows(self, table: Table) -> int:
        with self.inspected() as layout:
            if table not in layout:
                return 0
            return self.database.number(f"SELECT COUNT(*) FROM {layout[table]}")

    def members(self) -> Members:
        with self.inspected() as layout:
            return keys.read_members(layout)

    def read_star(self, table: Table, days: Collection[date] | None = None) -> pl.DataFrame:
        """A table of the star under our column names. `days` limits FactEmployee to those dates."""
        with self.inspected() as layout:
            if table not in layout:
                return pl.DataFrame(schema=dtypes_of(table.columns))
            stored = layout[table]
            kinds = {
                each.name: each.kind
                for each in table.columns
                if each.name.lower() in stored.columns
            }
            for dimension in self.schema.dimensions:
                if dimension.table == table and dimension.subject in layout.integer_coded:
                    kinds[dimension.code.name] = "integer"
            where = "" if days is None else f" WHERE {self._on_days(layout, days)}"
            return self.database.query(
                f"SELECT {stored.listed(list(kinds))} FROM {stored}{where}", kinds
            )

    def read_attributes(self, day: date, *, restricted: bool) -> pl.DataFrame:
        """PositionID, and those of the attributes that are on and have their column, for a date."""
        _, position, *declared = self.schema.attribute_table(restricted).columns
        with self.inspected() as layout:
            if not (table := layout.attribute_tables.get(restricted)):
                return pl.DataFrame(schema=dtypes_of([position]))
            stored = {name: each.kind for name, each in table.columns.items()}
            kinds = {position.name: position.kind}
            kinds |= {
                each.name: each.kind for each in declared if stored.get(each.name) == each.kind
            }
            on_day = self._on_days(layout, [day], table)
            return self.database.query(
                f"SELECT {table.listed(list(kinds))} FROM {table} WHERE {on_day}", kinds
            )

    def find_table(self, name: str, *, in_marts: bool = False) -> pl.DataFrame | None:
        """All of a feed's table or a mart, or None if it is not there."""
        with self:
            schema = self.dialect.marts_schema if in_marts else self.dialect.schema
            table = catalog.read_tables(self.database, schema).get(name.lower())
            return self.database.query(f"SELECT * FROM {table}") if table else None

    def read_positions(self, day: date, names: Sequence[str]) -> pl.DataFrame:
        """Some columns of a date's facts, with one row for each position."""
        columns = self.schema.facts.select(names)
        with self.inspected() as layout:
            if self.schema.facts not in layout:
                return pl.DataFrame(schema=dtypes_of(columns))
            facts, on_day = layout[self.schema.facts], self._on_days(layout, [day])
            return legacy.read_positions(self.database, facts, on_day, columns)

    def read_snapshot(self, day: date) -> pl.DataFrame:
        """A date's facts with one row for each position, and codes in place of keys."""
        dimensions = self.schema.dimensions
        with self:
            rows = self.read_positions(day, self.schema.facts.column_names[1:])
            members = self.members()
        defined = members.rows.filter(~is_undefined(members.integer_coded)).unique(
            ["Dimension", "Key"]
        )
        return rows.with_columns(
            pl.col(each.key.name)
            .replace_strict(
                *defined.filter(Dimension=each.subject).select("Key", "Code"),
                default="",
                return_dtype=pl.String,
            )
            .alias(each.code.name)
            for each in dimensions
        ).drop(each.key.name for each in dimensions)

    def filled_columns(self, day: date) -> list[str]:
        """The snapshot's columns that have any value in a date's facts."""
        with self.inspected() as layout:
            if self.schema.facts not in layout:
                return []
            facts, on_day = layout[self.schema.facts], self._on_days(layout, [day])
            members = keys.read_members(layout)
            return legacy.filled_columns(self.database, self.schema, facts, on_day, members)

    def find_damage(self) -> Iterator[legacy.Damage]:
        """What the old script may have left wrong."""
        with self.inspected() as layout:
            if self.schema.facts in layout:
                date_keys = keys.read_date_keys(layout)
                groups = {day: date_keys.to_read(day) for day in sorted(date_keys.keys_of)}
                counted = count_positions(layout, list(filter(None, groups.values())))
                counts = {day: counted[g[0]] for day, g in groups.items() if g and g[0] in counted}
                logged = {day: load.rows for day, load in latest(self.load_log()).items()}
                yield from legacy.damage_in_dates(date_keys, counts, logged)
            yield from legacy.damage_in_members(keys.read_members(layout))

    def dbt_output(self) -> DbtOutput:
        return self.dialect.dbt_output()

    def _on_days(
        self, layout: Layout, days: Collection[date], table: StoredTable | None = None
    ) -> str:
        """The condition that a fact, or a row of `table`, belongs to one of `days`."""
        date_keys = keys.read_date_keys(layout)
        wanted = (key for day in days for key in date_keys.to_read(day))
        return one_of((table or layout[self.schema.facts])[DATE_KEY.name], wanted)

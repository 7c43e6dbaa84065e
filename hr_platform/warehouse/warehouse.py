"""The warehouse as the rest of the platform sees it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from typing import Self, TypeVar

import polars as pl

from hr_platform.star.capacity import Capacity
from hr_platform.star.members import as_mentions
from hr_platform.star.schemas import schema_of
from hr_platform.star.tables import DIM_DATE, EMPLOYEE_SNAPSHOT, LOAD_LOG, Dimension
from hr_platform.warehouse import catalog, dates, dimensions, load_log, snapshots, staging
from hr_platform.warehouse.audit import DATES_AT_ONCE, DateAudit, audit
from hr_platform.warehouse.bookkeeping import WRITE_LOCK
from hr_platform.warehouse.database import Database
from hr_platform.warehouse.dialect import DbtOutput, Dialect
from hr_platform.warehouse.errors import WarehouseError
from hr_platform.warehouse.facts import Replacement, ShouldWrite
from hr_platform.warehouse.layout import Layout, inspect
from hr_platform.warehouse.load_log import Load
from hr_platform.warehouse.preparation import prepare

T = TypeVar("T")


class Warehouse:
    """A `with` block shares one connection, opened at first use and closed when the block ends.

    Outside a block, each call opens and closes its own. An instance belongs to one thread.
    """

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.database = Database(dialect)
        self._depth = 0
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
                layout = prepare(self.database)
                staging.clear_abandoned(self.database, layout.others)
                self._layout = layout
            yield self._layout

    @contextmanager
    def inspected(self) -> Iterator[Layout]:
        """A block for reading, which creates nothing."""
        with self:
            yield self._layout or inspect(self.database)

    def transact(self, work: Callable[[], T]) -> T:
        """Run `work` as the only writer. See `Database.transact`."""
        with self.prepared() as layout:
            return self.database.transact(layout[WRITE_LOCK], work)

    def prepare(self) -> Capacity:
        with self.prepared() as layout:
            return layout.capacity()

    def capacity(self) -> Capacity:
        with self.inspected() as layout:
            return layout.capacity()

    def snapshot_dates(self) -> list[date]:
        with self.inspected() as layout:
            return snapshots.snapshot_dates(self.database, layout)

    def read_positions(self, day: date) -> tuple[pl.DataFrame, tuple[str, ...]]:
        """A date's positions, and the snapshot columns that have any value on it."""
        with self.inspected() as layout:
            return snapshots.read_positions(self.database, layout, day)

    def current_loads(self) -> dict[date, Load]:
        with self.inspected() as layout:
            if LOAD_LOG not in layout:
                return {}
            return load_log.in_force(load_log.read(self.database, layout[LOAD_LOG]))

    def store_dates(self, days: pl.DataFrame) -> int:
        """Add the unseen dates, and return DimDate's number of rows."""
        with self.prepared() as layout:
            dates.store(self.database, layout, days["TransactionDate"])
            return self.database.number(f"SELECT COUNT(*) FROM {layout[DIM_DATE]}")

    def store_members(self, dimension: Dimension, members: pl.DataFrame) -> int:
        """Add the unseen codes, and return the dimension's number of rows."""
        with self.prepared() as layout:
            mentions = as_mentions(dimension, members.lazy()).collect()
            dimensions.store(self.database, layout, dimension, mentions)
            return self.database.number(f"SELECT COUNT(*) FROM {layout[dimension.table]}")

    def replace_snapshot(self, load: Load, rows: pl.LazyFrame, should_write: ShouldWrite) -> bool:
        """Make `rows` the facts of their date, unless `should_write` declines.

        That is asked under the write lock, perhaps more than once, with the load now in force.
        """
        with self.prepared() as layout:
            return Replacement(self.database, layout, load, rows, should_write).run()

    def remove_snapshot(self, day: date, run_id: str, should_write: ShouldWrite) -> bool:
        nothing = pl.LazyFrame(schema=schema_of(EMPLOYEE_SNAPSHOT.columns))
        return self.replace_snapshot(Load(day, "", "", "", 0, run_id), nothing, should_write)

    def audit(self, days: Sequence[date]) -> list[DateAudit]:
        with self.prepared() as layout:
            audits: list[DateAudit] = []
            for start in range(0, len(days), DATES_AT_ONCE):
                if start:
                    self.database.close()
                audits += audit(self.database, layout, days[start : start + DATES_AT_ONCE])
            return audits

    def read_mart(self, name: str) -> pl.DataFrame:
        with self:
            schema = f"{self.dialect.schema}_marts"
            mart = catalog.read_tables(self.database, schema).get(name.lower())
            if mart is None:
                raise WarehouseError(
                    f"There is no {schema}.{name} yet. Run `hr-platform load` first, "
                    "without --no-marts."
                )
            return self.database.query(f"SELECT * FROM {mart}").rename(str.lower)

    def dbt_output(self) -> DbtOutput:
        return self.dialect.dbt_output()

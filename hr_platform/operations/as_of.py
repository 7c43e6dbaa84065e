"""Answers a question from the snapshots up to one day alone, and changes nothing."""

from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import date
from typing import TypeVar, get_args

import polars as pl

from hr_platform.config import Kind
from hr_platform.errors import PlatformError
from hr_platform.ingest.plan import Plan
from hr_platform.installation import Installation
from hr_platform.marts.in_memory import MemoryBuild, compile_project
from hr_platform.marts.queries import PublishedMarts
from hr_platform.schema.tables import DATE_KEY, dtype_of
from hr_platform.warehouse.facts import current_loads
from hr_platform.warehouse.history import dimensions_until, model_rows_until, snapshot_tables
from hr_platform.warehouse.mart_tables import MartTables
from hr_platform.warehouse.warehouse import Warehouse

T = TypeVar("T")
CHANGES = "stg_position_changes"
_DAY = pl.col("snapshot_date")
_KINDS: dict[pl.DataType, Kind] = {dtype_of(kind): kind for kind in get_args(Kind)}


def ask_as_of(
    installation: Installation, plan: Plan, day: date, question: Callable[[PublishedMarts], T]
) -> T:
    """Build the marts in memory for `question`. It needs no lease, since it only reads."""
    project = compile_project(installation.settings, installation.config)
    with closing(MemoryBuild(project)) as build:
        with installation.warehouse as warehouse:
            _Staging(warehouse, build, project.fact_columns).fill(plan, day)
        with closing(build.open_marts()) as marts:
            return question(marts)


class _Staging:
    """Fills a build's staging tables, so that it never needs every date's facts at once."""

    def __init__(self, warehouse: Warehouse, build: MemoryBuild, fact_columns: list[str]) -> None:
        self._warehouse, self._build, self._fact_columns = warehouse, build, fact_columns
        self._log = warehouse.load_log()

    def fill(self, plan: Plan, as_of: date) -> None:
        warehouse = self._warehouse
        stored = warehouse.snapshot_dates()
        if not (days := [each for each in stored if each <= as_of]):
            raise PlatformError(
                f"No snapshot is as old as {as_of}. Choose a day from {min(stored)} on."
            )
        if plan.stale_marts:
            changes = pl.concat(self._changes_from_facts(days))
        else:
            changes = self._kept_changes(days[-1])
        # A date of the old script's may have no usable row, and is then no snapshot.
        days = changes["snapshot_date"].unique().sort().to_list()
        self._put_facts({days[-1]: self._read(days[-1])})
        self._build.put(dimensions_until(warehouse, as_of))
        # The dimensions' model refers to stg_loads only for the order of building.
        snapshots = self._snapshots(days)
        self._build.put({CHANGES: changes, "stg_snapshots": snapshots, "stg_loads": snapshots})

        is_same = max(warehouse.load_log(), default=0) == plan.warehouse.last_load_id and (
            plan.stale_marts
            or MartTables(warehouse).built_from() == plan.warehouse.marts_built_from
        )
        if not is_same:
            raise PlatformError("A load changed the warehouse while it was read. Ask again.")

    def _kept_changes(self, last: date) -> pl.DataFrame:
        """The changes up to `last`, as the last refresh stored them. No later date affects them."""
        self._put_facts({last: {name: rows.clear() for name, rows in self._read(last).items()}})
        self._build.put({"stg_snapshots": self._snapshots([last])})
        kinds = {
            name: "integer" if dtype.is_integer() else _KINDS[dtype]
            for name, dtype in self._build.select(CHANGES).schema.items()
        }
        return model_rows_until(self._warehouse, CHANGES, kinds, last)

    def _changes_from_facts(self, days: list[date]) -> Iterator[pl.DataFrame]:
        """The changes worked out from two dates' facts at a time, for when the marts are stale."""
        previous: dict[date, dict[str, pl.DataFrame]] = {}
        facts = self._warehouse.schema.facts.name
        for day in days:
            tables = self._read(day)
            if (tables[facts]["PositionID"].str.strip_chars(" ") != "").any():
                self._put_facts(previous | {day: tables})
                self._build.put({"stg_snapshots": self._snapshots([*previous, day]).tail(1)})
                yield self._build.select(CHANGES)
                previous = {day: tables}

    def _read(self, day: date) -> dict[str, pl.DataFrame]:
        return snapshot_tables(self._warehouse, day, self._fact_columns)

    def _put_facts(self, by_day: dict[date, dict[str, pl.DataFrame]]) -> None:
        facts, names = self._warehouse.schema.facts.name, next(iter(by_day.values()))
        keys = pl.concat(
            tables[facts].select(date_key=DATE_KEY.name).unique().with_columns(snapshot_date=day)
            for day, tables in by_day.items()
        )
        joined = {name: pl.concat(each[name] for each in by_day.values()) for name in names}
        self._build.put(joined | {"stg_date_keys": keys})

    def _snapshots(self, days: list[date]) -> pl.DataFrame:
        """The model stg_snapshots for these days alone."""
        loads = current_loads(self._log)
        load_ids = {each.snapshot_date: number for number, each in self._log.items()}
        files = pl.DataFrame(
            [(day, each.file_name, each.checksum, load_ids[day]) for day, each in loads.items()],
            {"snapshot_date": pl.Date, "file_name": str, "checksum": str, "load_id": int},
            orient="row",
        )
        return (
            pl.DataFrame({"snapshot_date": days})
            .with_columns(
                snapshot_number=pl.int_range(1, pl.len() + 1),
                previous_snapshot_date=_DAY.shift(1),
                next_snapshot_date=_DAY.shift(-1),
                stamp=pl.lit(""),
            )
            .join(files, "snapshot_date", "left", maintain_order="left")
        )

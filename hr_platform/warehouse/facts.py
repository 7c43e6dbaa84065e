"""Replacing one date's facts, whole or not at all."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack

import polars as pl

from hr_platform.star import members as rules
from hr_platform.star.facts import fact_batches
from hr_platform.star.tables import DATE_KEY, FACT_EMPLOYEE, LOAD_LOG, Column
from hr_platform.warehouse import dates, descriptions, dimensions, load_log
from hr_platform.warehouse.bookkeeping import WRITE_LOCK
from hr_platform.warehouse.database import Database, one_of
from hr_platform.warehouse.errors import WarehouseError
from hr_platform.warehouse.layout import Layout
from hr_platform.warehouse.load_log import Load
from hr_platform.warehouse.staging import staged
from hr_platform.warehouse.stored import StoredTable

ShouldWrite = Callable[[Load | None], bool]


class Replacement:
    """One change to one date. Taking a date out is replacing it with no rows."""

    def __init__(
        self,
        database: Database,
        layout: Layout,
        load: Load,
        rows: pl.LazyFrame,
        should_write: ShouldWrite,
    ) -> None:
        self._database = database
        self._layout = layout
        self._facts = layout[FACT_EMPLOYEE]
        self._load = load
        self._day = load.snapshot_date
        self._rows = rows
        self._should_write = should_write
        self._mentions = database.attempt(rules.mentions_in(rows, self._day).collect)
        self._stage: StoredTable | None = None
        self._sent_load_ids: set[int] = set()

    def run(self) -> bool:
        database, lock = self._database, self._layout[WRITE_LOCK]
        with ExitStack() as cleanup:
            if database.dialect.stages_first and not self._mentions.is_empty():
                # Staged rows carry their keys, so new members are committed ahead of them.
                members = dimensions.read_members(database, self._layout)
                keyed = rules.match(self._mentions, members, self._layout.numbered)
                if keyed["Key"].has_nulls():
                    allocated = database.transact(lock, self._allocate_if_wanted)
                    if not isinstance(allocated, pl.DataFrame):
                        return False
                    keyed = allocated
                self._stage = self._fill_stage(keyed, cleanup)
            return database.transact(lock, self._write)

    def _allocate_if_wanted(self) -> pl.DataFrame | bool:
        return self._is_wanted(self._log_entries()) and self._allocate()[0]

    def _write(self) -> bool:
        entries = self._log_entries()
        if any(self._is_this_load(entries.get(load_id)) for load_id in self._sent_load_ids):
            # An earlier attempt was committed, and only the answer was lost.
            return True
        if not self._is_wanted(entries):
            return False
        keyed, members = self._allocate()
        self._replace_facts(keyed)
        descriptions.record(self._database, self._layout, self._day, keyed, members)
        self._sent_load_ids.add(load_log.append(self._database, self._layout[LOAD_LOG], self._load))
        return True

    def _replace_facts(self, keyed: pl.DataFrame) -> None:
        database, facts = self._database, self._facts
        keys = dates.read_keys(database, self._layout)
        if own := keys.own(self._day):
            database.execute(f"DELETE FROM {facts} WHERE {one_of(facts[DATE_KEY.name], own)}")
        if not self._load.checksum and self._day not in keys.keys_of:
            return
        key = dates.key_to_write(database, self._layout, keys, self._day)
        if self._stage:
            self._copy(self._stage, key)
        else:
            database.insert(facts, fact_batches(self._rows, keyed, key))
        stored = database.number(
            f"SELECT COUNT(*) FROM {facts} WHERE {facts[DATE_KEY.name]} = {key}"
        )
        if stored != self._load.rows:
            raise WarehouseError(
                f"{facts.name} would hold {stored:,} rows for {self._day}, but "
                f"{self._load.rows:,} were accepted, so the date stays as it was. "
                "Run `hr-platform doctor`."
            )

    def _fill_stage(self, keyed: pl.DataFrame, cleanup: ExitStack) -> StoredTable:
        facts = self._facts
        ours = {name.lower(): name for name in FACT_EMPLOYEE.column_names}
        columns = [
            Column(ours.get(name, name), column.kind)
            for name, column in facts.columns.items()
            if column.kind and (name in ours or column.needs_value)
        ]
        keys = [column.name for column in FACT_EMPLOYEE.columns if column.kind == "integer"]

        def frames() -> Iterator[pl.DataFrame]:
            # The date's key is only known inside the transaction.
            return map(facts.fit, fact_batches(self._rows, keyed, date_key=0))

        return cleanup.enter_context(staged(self._database, columns, frames, required=keys))

    def _copy(self, stage: StoredTable, date_key: int) -> None:
        values = {
            name: f"COALESCE({column.quoted}, '')" if column.kind == "text" else column.quoted
            for name, column in stage.columns.items()
        } | {DATE_KEY.name.lower(): str(date_key)}
        self._database.execute(
            f"INSERT INTO {self._facts} ({self._facts.listed(list(values))}) "
            f"SELECT {', '.join(values.values())} FROM {stage}"
        )

    def _allocate(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        members = dimensions.read_members(self._database, self._layout)
        return dimensions.allocate(self._database, self._layout, self._mentions, members)

    def _log_entries(self) -> dict[int, Load]:
        return load_log.read(self._database, self._layout[LOAD_LOG], self._day)

    def _is_wanted(self, entries: dict[int, Load]) -> bool:
        return bool(self._should_write(load_log.in_force(entries).get(self._day)))

    def _is_this_load(self, entry: Load | None) -> bool:
        load = self._load
        return bool(entry and (entry.run_id, entry.receipt_id) == (load.run_id, load.receipt_id))

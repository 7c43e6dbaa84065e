"""Loads rows into a feed's table, in one transaction with FeedLog."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl

from hr_platform.readers.feed_file import LOADED_AT
from hr_platform.readers.values import is_older
from hr_platform.schema.tables import FEED_LOG, Column
from hr_platform.warehouse import catalog
from hr_platform.warehouse.database import Database
from hr_platform.warehouse.feed_rows import ROW_NUMBER, SOURCE_FIELDS, FeedRows
from hr_platform.warehouse.feed_tables import (
    find_feed_table,
    read_feed_log,
    read_stamps,
    stamp_sql,
    time_sql,
)
from hr_platform.warehouse.staging import staged
from hr_platform.warehouse.stored import StoredTable
from hr_platform.warehouse.warehouse import Warehouse

_NUMBER = Column(ROW_NUMBER, "integer")
_LOADED = "loaded"
_STAMPS_PER_STATEMENT = 500


class FeedLoad:
    """One transaction on a feed's table. With `rebuild`, it first undoes all earlier loads."""

    def __init__(
        self,
        warehouse: Warehouse,
        name: str,
        rows: FeedRows,
        files: pl.DataFrame,
        *,
        rebuild: bool,
        note_displaced: Callable[[int], None],
    ) -> None:
        """`files` has FEED_LOG's columns, except FeedName and LoadedAt.

        `note_displaced` is told before the commit how many rows from elsewhere the load removes.
        """
        self._note_displaced = note_displaced
        self._warehouse = warehouse
        self._database = warehouse.database
        self._name = name
        self._rebuild = rebuild
        self._rows = rows
        self._feed = rows.options.feed
        self._now = datetime.now(UTC).replace(tzinfo=None)
        self._files = files.with_columns(FeedName=pl.lit(name.lower()), LoadedAt=self._now)
        self._columns = rows.columns | {_LOADED: LOADED_AT} | SOURCE_FIELDS

    def run(self) -> None:
        with self._warehouse.prepared(), ExitStack() as cleanup:
            self._log = table_with(self._database, FEED_LOG.name, FEED_LOG.columns)
            if self._rows.rows:
                self._load(cleanup)
            else:
                self._transact(lambda: True)
            table = find_feed_table(self._database, self._name)
        # A column that the feed no longer loads is empty now, but its bytes may be left.
        if self._rebuild and table and len(table.columns) > len(self._columns):
            self._database.purge()

    def _load(self, cleanup: ExitStack) -> None:
        table = table_with(self._database, self._name, self._columns.values())
        # From here on, the table's columns go by the names that the frames use.
        ours = {field: table.column(column.name) for field, column in self._columns.items()}
        others = [each for each in table.columns.values() if each not in ours.values()]
        self._table = replace(table, columns={f"o{n}": e for n, e in enumerate(others)} | ours)
        # Only a staged column can be cast, and decimals come as text.
        must_stage = self._database.dialect.stages_first or any(e.scale for e in ours.values())
        if must_stage or not self._transact(self._insert_directly):
            self._insert_staged(cleanup)

    def _transact(self, write: Callable[[], bool]) -> bool:
        """Log the files and `write` their rows. If that returns False, nothing is committed."""

        def work() -> bool:
            logged = read_feed_log(self._warehouse, self._name)
            is_logged = self._files["ReceiptID"].is_in(logged["ReceiptID"].implode())
            # An earlier attempt or another loader may have done it.
            if is_logged.any() and not self._rebuild:
                return True
            table = find_feed_table(self._database, self._name)
            times = logged["LoadedAt"]
            may_displace = self._rebuild or self._feed.mode != "append"
            foreign = self._count_foreign(table, times) if may_displace else 0
            displaced = self._undo(table, logged) if self._rebuild else 0
            self._database.insert(self._log, [self._files])
            # Files that are only applied again leave alone what others have added since.
            if self._feed.mode == "replace" and self._rows.rows and not is_logged.all():
                self._database.execute(f"DELETE FROM {self._table}")
            if not write():
                return False
            if foreign:
                times = pl.concat([times, self._files["LoadedAt"]])
                displaced += foreign - self._count_foreign(table, times)
            if displaced > 0:
                self._note_displaced(displaced)
            return True

        return self._warehouse.transact(work)

    def _insert_directly(self) -> bool:
        """Load without a staging table. Returns False if stored rows must be compared first."""
        if self._feed.mode == "upsert" and self._count():
            return False
        self._database.insert(self._table, self._frames(numbered=False))
        return True

    def _insert_staged(self, cleanup: ExitStack) -> None:
        """Load through a staging table, where SQL can compare the rows with the stored ones."""
        fields = [key for key, e in self._table.columns.items() if e.needs_value and e.kind]
        fields = list(dict.fromkeys([*self._columns, *fields]))
        columns = [Column(each, self._table.column(each).kind or "text") for each in fields]
        stage = cleanup.enter_context(staged(self._database, [_NUMBER, *columns], self._frames))
        stale = None
        if self._feed.mode == "upsert" and self._feed.newest_by:
            stale = cleanup.enter_context(staged(self._database, [_NUMBER], list))

        def write() -> bool:
            is_fresh = self._leave_out_stale(stage, stale) if stale else "1 = 1"
            if self._feed.mode == "upsert":
                self._database.execute(
                    f"DELETE FROM {self._table} WHERE EXISTS (SELECT 1 FROM {stage} s "
                    f"WHERE {self._same_key(stage, str(self._table))} AND {is_fresh})"
                )
            values = ", ".join(self._staged_value(stage, each) for each in fields)
            self._database.execute(
                f"INSERT INTO {self._table} ({self._table.listed(fields)}) "
                f"SELECT {values} FROM {stage} s WHERE {is_fresh}"
            )
            return True

        self._transact(write)

    def _staged_value(self, stage: StoredTable, field: str) -> str:
        """A staged column in the table's type. A decimal is staged as text, to keep its digits."""
        column, value = self._table.column(field), f"s.{stage[field]}"
        if not column.scale:
            return value
        precision = len(str(column.largest)) + column.scale
        return f"CAST({value} AS DECIMAL({precision}, {column.scale}))"

    def _leave_out_stale(self, stage: StoredTable, stale: StoredTable) -> str:
        """Note the staged rows that are older than a stored one. Returns the test for the rest."""
        field = self._rows.field(self._feed.newest_by or "")
        kind = self._columns[field].kind
        pairs = self._database.query(
            f"SELECT s.{stage[ROW_NUMBER]}, s.{stage[field]} AS incoming, "
            f"t.{self._table[field]} AS kept "
            f"FROM {stage} s JOIN {self._table} t ON {self._same_key(stage, 't')}",
            {ROW_NUMBER: "integer", "incoming": kind, "kept": kind},
        )
        # Compared here, because no warehouse reads text as dates the way that the feed does.
        is_stale = is_older(pairs["incoming"], pairs["kept"], self._rows.options.date_order)
        self._database.insert(stale, [pairs.filter(is_stale).select(ROW_NUMBER).unique()])
        number = stage[ROW_NUMBER]
        return f"NOT EXISTS (SELECT 1 FROM {stale} o WHERE o.{number} = s.{number})"

    def _same_key(self, stage: StoredTable, stored: str) -> str:
        def exact(field: str, sql: str) -> str:
            is_text = self._columns[field].kind == "text" and not self._table.column(field).scale
            return self._database.dialect.exact_text.format(sql) if is_text else sql

        return " AND ".join(
            f"{exact(each, self._staged_value(stage, each))} = "
            f"{exact(each, f'{stored}.{self._table[each]}')}"
            for each in self._rows.key_fields
        )

    def _frames(self, *, numbered: bool = True) -> Iterator[pl.DataFrame]:
        for frame in self._rows.frames():
            stamped = self._table.filled(frame.with_columns(pl.lit(self._now).alias(_LOADED)))
            yield stamped if numbered else stamped.drop(ROW_NUMBER)

    def _undo(self, table: StoredTable | None, logged: pl.DataFrame) -> int:
        """Delete the feed's log and the rows that it loaded. Returns how many others went too."""
        database, log = self._database, self._log
        database.execute(f"DELETE FROM {log} WHERE {log['FeedName']} = ?", [self._name.lower()])
        if table is None:
            return 0
        own = read_stamps(database, table, logged["LoadedAt"]).filter("is_own")
        for part in own.iter_slices(_STAMPS_PER_STATEMENT):
            stamps = ", ".join(time_sql(database, each) for each in part["stamp"])
            database.execute(
                f"DELETE FROM {table} WHERE {stamp_sql(database, table)} IN ({stamps})"
            )
        # A column that keeps only the day cannot tell our rows from that day's others.
        is_by_day = own.height and table.column(LOADED_AT.name).kind == "date"
        return max(int(own["rows"].sum()) - int(logged["RowsRead"].sum()), 0) if is_by_day else 0

    def _count_foreign(self, table: StoredTable | None, load_times: pl.Series) -> int:
        """The number of rows that none of the feed's loads wrote."""
        if table is None:
            return 0
        stamps = read_stamps(self._database, table, load_times)
        return int(stamps.filter(~pl.col("is_own"))["rows"].sum())

    def _count(self) -> int:
        return self._database.number(f"SELECT COUNT(*) FROM {self._table}")


def table_with(database: Database, name: str, columns: Iterable[Column]) -> StoredTable:
    """The table, created or widened to have `columns`. Call it outside a transaction."""
    dialect = database.dialect
    wanted = catalog.declared(dialect, name, columns)
    if name.lower() not in (tables := catalog.read_tables(database)):
        catalog.create_table(database, wanted)
        tables = catalog.read_tables(database)
    [table] = catalog.with_scales(database, tables[name.lower()])
    for key, column in wanted.columns.items():
        if key not in table.columns:
            kind = dialect.types[column.kind or "text"]
            database.define(f"ALTER TABLE {table} ADD {column.quoted} {kind}")
    # The catalog calls every number an integer, so the feed's own kinds replace its kinds.
    found = {
        key: replace(table.columns[key], kind=column.kind) if key in table.columns else column
        for key, column in wanted.columns.items()
    }
    return replace(table, columns=table.columns | found)

"""Loading a feed's batch in one transaction, with the log that keeps it from loading twice."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl

from hr_platform.feeds.batch import ROW_NUMBER, Batch
from hr_platform.feeds.reader import LOADED_AT
from hr_platform.feeds.values import recency
from hr_platform.star.tables import FEED_LOG, Column, Kind
from hr_platform.warehouse import catalog
from hr_platform.warehouse.feed_tables import table_with
from hr_platform.warehouse.staging import staged
from hr_platform.warehouse.stored import StoredTable
from hr_platform.warehouse.warehouse import Warehouse

_NUMBER = Column(ROW_NUMBER, "integer")
_LOADED = "loaded"


def logged_files(warehouse: Warehouse, name: str) -> pl.DataFrame:
    """ReceiptID, FileName and Checksum of each file that the feed has committed."""
    columns: dict[str, Kind] = dict.fromkeys(("ReceiptID", "FileName", "Checksum"), "text")
    with warehouse:
        log = catalog.read_tables(warehouse.database).get(FEED_LOG.name.lower())
        if log is None:
            return pl.DataFrame(schema=dict.fromkeys(columns, pl.String))
        sql = f"SELECT {log.listed(list(columns))} FROM {log} WHERE {log['FeedName']} = ?"
        return warehouse.database.query(sql, columns, [name.lower()])


class FeedLoad:
    def __init__(self, warehouse: Warehouse, name: str, batch: Batch, files: pl.DataFrame) -> None:
        """`files` has FEED_LOG's columns, but for FeedName and LoadedAt."""
        self._warehouse = warehouse
        self._database = warehouse.database
        self._name = name
        self._batch = batch
        self._feed = batch.options.feed
        self._now = datetime.now(UTC).replace(tzinfo=None)
        self._files = files.with_columns(FeedName=pl.lit(name.lower()), LoadedAt=self._now)
        self._columns = batch.columns | {_LOADED: LOADED_AT}

    def run(self) -> None:
        with self._warehouse.prepared(), ExitStack() as cleanup:
            self._log = table_with(self._database, FEED_LOG.name, FEED_LOG.columns)
            if not self._batch.rows:
                self._warehouse.transact(self._log_once)
                return
            table = table_with(self._database, self._name, self._columns.values())
            # From here on, the table's columns go by the names that the frames use.
            ours = {field: table.column(column.name) for field, column in self._columns.items()}
            others = {key: each for key, each in table.columns.items() if each not in ours.values()}
            self._table = replace(
                table, columns={f"other {k}": v for k, v in others.items()} | ours
            )
            if self._database.dialect.stages_first or not self._warehouse.transact(self._direct):
                self._staged(cleanup)

    def _direct(self) -> bool:
        """Without a staging table. False where stored rows have to be compared first."""
        if self._feed.mode == "upsert" and self._count():
            return False
        if self._log_once():
            self._empty_if_replacing()
            self._database.insert(self._table, self._frames(numbered=False))
        return True

    def _staged(self, cleanup: ExitStack) -> None:
        columns = [Column(field, column.kind) for field, column in self._columns.items()]
        stage = cleanup.enter_context(staged(self._database, [_NUMBER, *columns], self._frames))
        stale = None
        if self._feed.mode == "upsert" and self._feed.newest_by:
            stale = cleanup.enter_context(staged(self._database, [_NUMBER], list))

        def write() -> bool:
            if not self._log_once():
                return False
            is_fresh = self._leave_out_stale(stage, stale) if stale else "1 = 1"
            if self._feed.mode == "upsert":
                self._database.execute(
                    f"DELETE FROM {self._table} WHERE EXISTS (SELECT 1 FROM {stage} s "
                    f"WHERE {self._same_key(stage, str(self._table))} AND {is_fresh})"
                )
            fields = list(self._columns)
            self._empty_if_replacing()
            self._database.execute(
                f"INSERT INTO {self._table} ({self._table.listed(fields)}) "
                f"SELECT {stage.listed(fields)} FROM {stage} s WHERE {is_fresh}"
            )
            return True

        self._warehouse.transact(write)

    def _empty_if_replacing(self) -> None:
        if self._feed.mode == "replace":
            self._database.execute(f"DELETE FROM {self._table}")

    def _leave_out_stale(self, stage: StoredTable, stale: StoredTable) -> str:
        """Note the staged rows that are older than a stored one. Returns the test for the rest."""
        field = self._batch.field(self._feed.newest_by or "")
        kind = self._columns[field].kind
        pairs = self._database.query(
            f"SELECT s.{stage[ROW_NUMBER]}, s.{stage[field]} AS incoming, "
            f"t.{self._table[field]} AS kept "
            f"FROM {stage} s JOIN {self._table} t ON {self._same_key(stage, 't')}",
            {ROW_NUMBER: "integer", "incoming": kind, "kept": kind},
        )
        # Compared here, because no warehouse reads text as dates the way that the feed does.
        order = self._batch.options.date_order
        ages = recency(pl.concat([pairs["incoming"], pairs["kept"]]), order)
        incoming, kept = ages.fill_null(float("-inf")).head(pairs.height), ages.tail(pairs.height)
        self._database.insert(stale, [pairs.filter(incoming < kept).select(ROW_NUMBER).unique()])
        number = stage[ROW_NUMBER]
        return f"NOT EXISTS (SELECT 1 FROM {stale} o WHERE o.{number} = s.{number})"

    def _same_key(self, stage: StoredTable, stored: str) -> str:
        def exact(field: str, sql: str) -> str:
            is_text = self._columns[field].kind == "text"
            return self._database.dialect.exact_text.format(sql) if is_text else sql

        return " AND ".join(
            f"{exact(each, f's.{stage[each]}')} = {exact(each, f'{stored}.{self._table[each]}')}"
            for each in self._batch.key_fields
        )

    def _frames(self, *, numbered: bool = True) -> Iterator[pl.DataFrame]:
        for frame in self._batch.frames():
            stamped = frame.with_columns(pl.lit(self._now).alias(_LOADED))
            yield stamped if numbered else stamped.drop(ROW_NUMBER)

    def _log_once(self) -> bool:
        """False if an earlier attempt, or another loader, has committed any of these files."""
        logged = logged_files(self._warehouse, self._name)["ReceiptID"]
        if self._files["ReceiptID"].is_in(logged.implode()).any():
            return False
        self._database.insert(self._log, [self._files])
        return True

    def _count(self) -> int:
        return self._database.number(f"SELECT COUNT(*) FROM {self._table}")

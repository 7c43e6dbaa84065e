"""A feed's table: what it holds, and loading files into it in one transaction with FeedLog."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl

from hr_platform.config import DateOrder, Feed, Kind
from hr_platform.errors import WarehouseError
from hr_platform.readers.feed_file import LOADED_AT, FeedFile, FeedOptions
from hr_platform.readers.grid import column_key
from hr_platform.readers.values import proven_order, recency
from hr_platform.schema.tables import FEED_LOG, Column, dtype_of, dtypes_of
from hr_platform.warehouse import catalog
from hr_platform.warehouse.database import Database, date_sql
from hr_platform.warehouse.staging import staged
from hr_platform.warehouse.stored import StoredTable
from hr_platform.warehouse.warehouse import Warehouse

ROW_NUMBER = "n"
_BATCH = "batch"

_NUMBER = Column(ROW_NUMBER, "integer")
_LOADED = "loaded"


class FeedRows:
    """The rows of a feed's files as one table, kept on disk so that memory holds a file at a time.

    Its frames call their columns c0, c1 and so on, because Polars would read some of users' headers
    as patterns.
    """

    def __init__(self, options: FeedOptions, folder: Path) -> None:
        self.options = options
        self.columns: dict[str, Column] = {}
        self.rows = 0
        self._folder = folder
        self._fields: dict[str, str] = {}
        self._parts: list[Path] = []
        self._key_hashes: list[pl.Series] = []

    def field(self, header: str) -> str:
        """The name that the frames give a header."""
        return self._fields[column_key(header)]

    @property
    def key_fields(self) -> list[str]:
        return [self.field(header) for header in self.options.feed.key]

    def add(self, file: FeedFile, batch: int = 0) -> None:
        """Add the next file's rows. `batch` is the same for the files that came together."""
        if not file.rows:
            return
        for column in file.columns:
            field = self._fields.setdefault(column_key(column.name), f"c{len(self._fields)}")
            self.columns.setdefault(field, column)
        frame = pl.DataFrame(
            values.alias(self.field(column.name))
            for column, values in zip(file.columns, file.values, strict=True)
        )
        feed = self.options.feed
        self.options = replace(self.options, date_order=file.date_order)
        # In an append feed, a row never replaces one of an earlier batch.
        frame = frame.with_columns(pl.lit(batch if feed.mode == "append" else 0).alias(_BATCH))
        if feed.newest_by or (feed.key and feed.mode != "append"):
            self._key_hashes.append(frame.select(self.key_fields).hash_rows())
        self._parts.append(self._folder / f"{len(self._parts)}.arrow")
        frame.write_ipc(self._parts[-1])
        self.rows += file.rows

    def frames(self) -> Iterator[pl.DataFrame]:
        """Each file's numbered rows with all columns, less those that a newer row replaces."""
        outdated = self._outdated()
        for frame in self._numbered():
            lacking = [
                pl.lit(None, dtype_of(column.kind)).alias(field)
                for field, column in self.columns.items()
                if field not in frame
            ]
            whole = frame.with_columns(lacking).select(*self.columns, ROW_NUMBER)
            yield whole.join(outdated, ROW_NUMBER, "anti") if outdated.height else whole

    def _numbered(self, fields: list[str] | None = None) -> Iterator[pl.DataFrame]:
        start = 0
        for part in self._parts:
            frame = pl.read_ipc(part, columns=fields)
            yield frame.with_columns(pl.int_range(start, start + frame.height).alias(ROW_NUMBER))
            start += frame.height

    def _outdated(self) -> pl.DataFrame:
        """The numbers of the rows that a newer row of their key replaces."""
        hashes = pl.concat(self._key_hashes) if self._key_hashes else pl.Series([], dtype=pl.UInt64)
        if hashes.n_unique() == hashes.len():
            return pl.DataFrame(schema={ROW_NUMBER: pl.Int64})
        is_shared = hashes.is_duplicated()
        newest_by = self.options.feed.newest_by
        fields = list(
            dict.fromkeys(
                [_BATCH, *self.key_fields, *([self.field(newest_by)] if newest_by else [])]
            )
        )

        rivals = pl.concat(
            frame.filter(is_shared.slice(frame[ROW_NUMBER][0], frame.height))
            for frame in self._numbered(fields)
        )
        age = recency(rivals[self.field(newest_by)], self.options.date_order) if newest_by else 0
        ranked = rivals.with_columns(age=age).sort("age", ROW_NUMBER)
        return ranked.filter(~pl.struct(_BATCH, *self.key_fields).is_last_distinct()).select(
            ROW_NUMBER
        )


def feed_options(
    warehouse: Warehouse, name: str, feed: Feed, date_order: DateOrder | None
) -> FeedOptions:
    """The options that make files fit the table as it stands. This writes nothing."""
    with warehouse:
        table = catalog.read_tables(warehouse.database).get(name.lower())
    stored = dict(table.columns) if table else {}
    stored.pop(LOADED_AT.name.lower(), None)
    for header, kind in feed.types.items():
        column = stored.get(column_key(header))
        if column and column.kind != _as_catalogued(kind):
            raise WarehouseError(
                f"The feed declares {header} as {kind}, but {name}.{column.name} is of another "
                "type. Change the column or the feed."
            )
    kinds = {key: column.kind for key, column in stored.items() if column.kind}
    widths = {
        key: each.width for key, each in stored.items() if each.width and each.width.is_narrow
    }
    options = FeedOptions(feed, date_order, kinds, widths)
    times = stored.get(column_key(feed.newest_by or "")) if feed.mode == "upsert" else None
    if not (table and times and times.kind == "text"):
        return options
    # ISO dates prove nothing about the order of day and month, so one stands for them all.
    known = warehouse.database.query(
        f"SELECT MAX({times.quoted}) AS known FROM {table} UNION SELECT MAX({times.quoted}) "
        f"FROM {table} WHERE {times.quoted} LIKE '%/%' OR {times.quoted} LIKE '__-%' "
        f"GROUP BY SUBSTRING({times.quoted}, 1, 5)",
        {"known": "text"},
    )["known"].drop_nulls()
    return replace(options, date_order=date_order or proven_order(known), stored_times=known)


def describe_table(warehouse: Warehouse, name: str) -> tuple[dict[str, str], int]:
    """The kind of each of the table's columns, and its number of rows."""
    with warehouse:
        table = catalog.read_tables(warehouse.database).get(name.lower())
        if table is None:
            return {}, 0
        kinds = {each.name: each.kind or "other" for each in table.columns.values()}
        shown = {name: "number" if kind == "integer" else kind for name, kind in kinds.items()}
        return shown, warehouse.database.number(f"SELECT COUNT(*) FROM {table}")


def read_feed_log(warehouse: Warehouse, name: str) -> pl.DataFrame:
    """FeedLog's row for each file that the feed has committed."""
    columns = FEED_LOG.select(["ReceiptID", "FileName", "Checksum", "RowsRead", "LoadedAt"])
    with warehouse:
        log = catalog.read_tables(warehouse.database).get(FEED_LOG.name.lower())
        if log is None:
            return pl.DataFrame(schema=dtypes_of(columns))
        kinds = {each.name: each.kind for each in columns}
        sql = f"SELECT {log.listed(list(kinds))} FROM {log} WHERE {log['FeedName']} = ?"
        return warehouse.database.query(sql, kinds, [name.lower()])


def forget_dropped_table(warehouse: Warehouse, name: str) -> None:
    """Clear a feed's FeedLog if somebody has dropped its table, so that it is filled again."""
    database = warehouse.database
    with warehouse:
        # Read first, since another machine creates the table before it logs a file.
        logged = read_feed_log(warehouse, name)
        tables = catalog.read_tables(database)
        if logged["RowsRead"].sum() and name.lower() not in tables:
            log = tables[FEED_LOG.name.lower()]
            sql = f"DELETE FROM {log} WHERE {log['FeedName']} = ?"
            warehouse.transact(lambda: database.execute(sql, [name.lower()]))


class FeedLoad:
    """One transaction on a feed's table. With `rebuild`, it first undoes all earlier loads."""

    def __init__(
        self, warehouse: Warehouse, name: str, rows: FeedRows, files: pl.DataFrame, *, rebuild: bool
    ) -> None:
        """`files` has FEED_LOG's columns, but for FeedName and LoadedAt."""
        self._warehouse = warehouse
        self._database = warehouse.database
        self._name = name
        self._rebuild = rebuild
        self._rows = rows
        self._feed = rows.options.feed
        self._now = datetime.now(UTC).replace(tzinfo=None)
        self._files = files.with_columns(FeedName=pl.lit(name.lower()), LoadedAt=self._now)
        self._columns = rows.columns | {_LOADED: LOADED_AT}

    def run(self) -> None:
        with self._warehouse.prepared(), ExitStack() as cleanup:
            self._log = _table_with(self._database, FEED_LOG.name, FEED_LOG.columns)
            if not self._rows.rows:
                self._warehouse.transact(self._log_once)
                return
            table = _table_with(self._database, self._name, self._columns.values())
            # From here on, the table's columns go by the names that the frames use.
            ours = {field: table.column(column.name) for field, column in self._columns.items()}
            others = {key: each for key, each in table.columns.items() if each not in ours.values()}
            self._table = replace(
                table, columns={f"other {k}": v for k, v in others.items()} | ours
            )
            if self._database.dialect.stages_first or not self._warehouse.transact(self._direct):
                self._staged(cleanup)

    def _direct(self) -> bool:
        """Load without a staging table. Returns False if stored rows must be compared first."""
        if not self._log_once():
            return True
        if self._feed.mode == "upsert" and self._count():
            return False
        self._empty_if_replacing()
        self._database.insert(self._table, self._frames(numbered=False))
        return True

    def _staged(self, cleanup: ExitStack) -> None:
        """Load through a staging table, where SQL can compare the rows with the stored ones."""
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
        field = self._rows.field(self._feed.newest_by or "")
        kind = self._columns[field].kind
        pairs = self._database.query(
            f"SELECT s.{stage[ROW_NUMBER]}, s.{stage[field]} AS incoming, "
            f"t.{self._table[field]} AS kept "
            f"FROM {stage} s JOIN {self._table} t ON {self._same_key(stage, 't')}",
            {ROW_NUMBER: "integer", "incoming": kind, "kept": kind},
        )
        # Compared here, because no warehouse reads text as dates the way that the feed does.
        order = self._rows.options.date_order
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
            for each in self._rows.key_fields
        )

    def _frames(self, *, numbered: bool = True) -> Iterator[pl.DataFrame]:
        for frame in self._rows.frames():
            stamped = frame.with_columns(pl.lit(self._now).alias(_LOADED))
            yield stamped if numbered else stamped.drop(ROW_NUMBER)

    def _log_once(self) -> bool:
        """Log the files. Returns False if an earlier attempt or another loader has already."""
        logged = read_feed_log(self._warehouse, self._name)
        if self._rebuild:
            self._undo(logged["LoadedAt"].to_list())
        elif self._files["ReceiptID"].is_in(logged["ReceiptID"].implode()).any():
            return False
        self._database.insert(self._log, [self._files])
        return True

    def _undo(self, load_times: list[datetime]) -> None:
        """Delete the feed's log and the rows that it loaded. Rows from elsewhere stay."""
        database, log = self._database, self._log
        database.execute(f"DELETE FROM {log} WHERE {log['FeedName']} = ?", [self._name.lower()])
        table = catalog.read_tables(database).get(self._name.lower())
        column = table.columns.get(LOADED_AT.name.lower()) if table else None
        if not (column and load_times):
            return
        # A table that somebody else made may round the time, or keep only its date.
        span = (min(load_times) - timedelta(seconds=1), max(load_times) + timedelta(seconds=1))
        first, last = (
            date_sql(each.date())
            if column.kind == "date"
            else f"CAST('{each:%Y-%m-%d %H:%M:%S.%f}' AS {database.dialect.types['timestamp']})"
            for each in span
        )
        database.execute(f"DELETE FROM {table} WHERE {column.quoted} BETWEEN {first} AND {last}")

    def _count(self) -> int:
        return self._database.number(f"SELECT COUNT(*) FROM {self._table}")


def _table_with(database: Database, name: str, columns: Iterable[Column]) -> StoredTable:
    """The table, created or widened to have `columns`. Call it outside a transaction."""
    dialect = database.dialect
    wanted = catalog.declared(dialect, name, columns)
    if name.lower() not in (tables := catalog.read_tables(database)):
        catalog.create_table(database, wanted)
        tables = catalog.read_tables(database)
    table = tables[name.lower()]
    for key, column in wanted.columns.items():
        if key not in table.columns:
            kind = dialect.types[column.kind or "text"]
            database.define(f"ALTER TABLE {table} ADD {column.quoted} {kind}")
    # The catalog does not tell whole numbers from others, and the feed does.
    found = {
        key: replace(table.columns[key], kind=column.kind) if key in table.columns else column
        for key, column in wanted.columns.items()
    }
    return replace(table, columns=table.columns | found)


def _as_catalogued(kind: Kind) -> Kind:
    return "integer" if kind == "float" else kind

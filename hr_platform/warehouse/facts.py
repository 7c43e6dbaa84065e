"""Replaces one date's facts and attributes in one transaction, and records that in LoadLog."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from datetime import UTC, date, datetime

import polars as pl

from hr_platform.errors import WarehouseError
from hr_platform.lake.silver import ROW_GROUP
from hr_platform.schema.members import Facts
from hr_platform.schema.tables import DATE_KEY, LOAD_LOG, LOAD_PARTS, TEXT_LENGTH, Column, dtypes_of
from hr_platform.warehouse.attribute_tables import rows_for
from hr_platform.warehouse.database import Database, date_sql, one_of
from hr_platform.warehouse.descriptions import replace_company_departments, update_descriptions
from hr_platform.warehouse.keys import read_date_keys, read_members
from hr_platform.warehouse.layout import Layout
from hr_platform.warehouse.staging import staged
from hr_platform.warehouse.stored import StoredTable


@dataclass(frozen=True)
class Load:
    """One entry of LoadLog. The entry that takes a date out has no file."""

    snapshot_date: date
    run_id: str
    receipt_id: str = ""
    file_name: str = ""
    checksum: str = ""
    rows: int = 0
    # Where it was made of several files: the name, the checksum and the receipt's ID of each.
    parts: tuple[tuple[str, str, str], ...] = ()
    # Known once the entry is written.
    loaded_at: datetime | None = field(default=None, compare=False)

    @property
    def receipt_ids(self) -> frozenset[str]:
        return frozenset(filter(None, [each[-1] for each in self.parts] or [self.receipt_id]))


# Asked under the write lock, with the load that is in force for the date. It may be asked again.
ShouldWrite = Callable[[Load | None], bool]


def replace_date(
    layout: Layout, load: Load, facts: Facts | None, should_write: ShouldWrite
) -> bool:
    """Delete a date's facts and insert `facts`, if any, in one transaction.

    Returns False, and changes nothing, if `should_write` declines.
    """
    database, table, day = layout.database, layout[layout.schema.facts], load.snapshot_date
    attributes = list(rows_for(layout.attribute_tables, facts.attributes)) if facts else []
    stages: dict[str, StoredTable] = {}
    sent_load_ids: set[int] = set()

    def write() -> bool:
        entries = read_load_log(layout, day)
        sent = [entries[each] for each in sent_load_ids if each in entries]
        if any((one.run_id, one.receipt_id) == (load.run_id, load.receipt_id) for one in sent):
            # An earlier attempt was committed, and only the answer was lost.
            return True
        if not should_write(current_loads(entries).get(day)):
            return False
        own_keys = read_date_keys(layout).own(day)
        for each in (table, *layout.attribute_tables.values()):
            database.execute(f"DELETE FROM {each} WHERE {one_of(each[DATE_KEY.name], own_keys)}")
        members = read_members(layout).rows
        codes = facts.codes if facts else members.clear().with_columns(SnapshotDate=day)
        if facts:
            orphans = codes.join(members, ["Dimension", "Key"], "anti").height
            if orphans or facts.date_key not in own_keys:
                raise WarehouseError(
                    f"A key for {day} has gone since it was given, so the date stays as it was. "
                    "Run `hr-platform load`."
                )
            _insert(layout, load, facts, stages.get(str(table)))
        for each, rows in attributes:
            _insert_attributes(database, each, rows, stages.get(str(each)))
        update_descriptions(layout, day, codes, members)
        replace_company_departments(layout, day, facts.departments if facts else None)
        sent_load_ids.add(_append_to_log(layout, load))
        return True

    with ExitStack() as stack:
        if facts and database.dialect.stages_first:
            stages[str(table)] = stack.enter_context(_staged(layout, facts.rows))
            for each, rows in attributes:
                stages[str(each)] = stack.enter_context(_staged_attributes(database, each, rows))
        return layout.transact(write)


def _insert(layout: Layout, load: Load, facts: Facts, stage: StoredTable | None) -> None:
    database, table = layout.database, layout[layout.schema.facts]
    if stage:
        values = [
            f"COALESCE({column.quoted}, '')" if column.kind == "text" else column.quoted
            for column in stage.columns.values()
        ]
        database.execute(
            f"INSERT INTO {table} ({table.listed(list(stage.columns))}) "
            f"SELECT {', '.join(values)} FROM {stage}"
        )
    else:
        database.insert(table, _batches(facts.rows))
    on_day = f"{table[DATE_KEY.name]} = {facts.date_key}"
    if (stored := database.number(f"SELECT COUNT(*) FROM {table} WHERE {on_day}")) != load.rows:
        raise WarehouseError(
            f"{table.name} would hold {stored:,} rows for {load.snapshot_date}, but {load.rows:,} "
            "were accepted, so the date stays as it was. Run `hr-platform doctor`."
        )


def _insert_attributes(
    database: Database, table: StoredTable, rows: pl.LazyFrame, stage: StoredTable | None
) -> None:
    if stage:
        names = list(stage.columns)
        database.execute(
            f"INSERT INTO {table} ({table.listed(names)}) SELECT {stage.listed(names)} FROM {stage}"
        )
    else:
        database.insert(table, _batches(rows))


def _staged_attributes(
    database: Database, table: StoredTable, rows: pl.LazyFrame
) -> AbstractContextManager[StoredTable]:
    columns = [Column(name, table.column(name).kind or "text") for name in rows.collect_schema()]
    restricted = table.schema == database.dialect.restricted_schema
    return staged(database, columns, lambda: _batches(rows), [DATE_KEY.name], restricted=restricted)


def _staged(layout: Layout, rows: pl.LazyFrame) -> AbstractContextManager[StoredTable]:
    """Send the rows ahead by the bulk path, so that the transaction itself is short."""
    declared, table = layout.schema.facts, layout[layout.schema.facts]
    ours = {name.lower(): name for name in declared.column_names}
    columns = [
        Column(ours.get(name, name), column.kind)
        for name, column in table.columns.items()
        if column.kind and (name in ours or column.needs_value)
    ]
    keys = declared.names_of("integer")
    return staged(layout.database, columns, lambda: map(table.fit, _batches(rows)), keys)


def read_load_log(layout: Layout, day: date | None = None) -> dict[int, Load]:
    """The entries of one date or of all, by LoadID, oldest first."""
    if LOAD_LOG not in layout:
        return {}
    log = layout[LOAD_LOG]
    names = [
        *("LoadID", "SnapshotDate", "RunID", "ReceiptID"),
        *("FileName", "Checksum", "RowsLoaded", "LoadedAt"),
    ]
    where = f" WHERE {log['SnapshotDate']} = {date_sql(day)}" if day else ""
    entries = layout.database.query(
        f"SELECT {log.listed(names)} FROM {log}{where} ORDER BY {log['LoadID']}",
        {column.name: column.kind for column in LOAD_LOG.select(names)},
    )
    parts = defaultdict(list)
    if LOAD_PARTS in layout and entries.height:
        table, first = layout[LOAD_PARTS], entries["LoadID"][0]
        for load_id, *file in layout.database.query(
            f"SELECT {table.listed(LOAD_PARTS.column_names)} FROM {table} "
            f"WHERE {table['LoadID']} >= {first:d}",
            {column.name: column.kind for column in LOAD_PARTS.columns},
        ).iter_rows():
            parts[load_id].append(tuple(file))
    return {
        key: Load(day, run, receipt, name, checksum, rows, tuple(sorted(parts[key])), at)
        for key, day, run, receipt, name, checksum, rows, at in entries.fill_null("").iter_rows()
    }


def latest(entries: dict[int, Load]) -> dict[date, Load]:
    """Each date's last entry."""
    return dict(sorted({load.snapshot_date: load for load in entries.values()}.items()))


def current_loads(entries: dict[int, Load]) -> dict[date, Load]:
    """The load that each date's facts came from. A date that was taken out has none."""
    return {day: load for day, load in latest(entries).items() if load.checksum}


def _append_to_log(layout: Layout, load: Load) -> int:
    database, log = layout.database, layout[LOAD_LOG]
    load_id = database.number(f"SELECT MAX({log['LoadID']}) FROM {log}") + 1
    entry = {
        "LoadID": load_id,
        "SnapshotDate": load.snapshot_date,
        "FileName": load.file_name[:TEXT_LENGTH] or None,
        "Checksum": load.checksum or None,
        "RowsLoaded": load.rows,
        "LoadedAt": datetime.now(UTC).replace(tzinfo=None),
        "RunID": load.run_id,
        "ReceiptID": load.receipt_id or None,
    }
    database.insert(log, [pl.DataFrame([entry], dtypes_of(LOAD_LOG.columns))])
    if parts := [(load_id, name[:TEXT_LENGTH], *rest) for name, *rest in load.parts]:
        rows = pl.DataFrame(parts, dtypes_of(LOAD_PARTS.columns), orient="row")
        database.insert(layout[LOAD_PARTS], [rows])
    return load_id


def _batches(rows: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """Collect the rows in slices, since Polars' own batches read far ahead of a slow warehouse."""
    for start in itertools.count(step=ROW_GROUP):
        batch = rows.slice(start, ROW_GROUP).collect(engine="in-memory")
        yield batch
        if batch.height < ROW_GROUP:
            return

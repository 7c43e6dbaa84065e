"""Compares each feed's table, value by value, with what its files give. It names no cell."""

from collections.abc import Iterator

import polars as pl

from hr_platform.config import Kind
from hr_platform.errors import WarehouseError
from hr_platform.ingest.feeds.feed_order import files_in_force
from hr_platform.ingest.feeds.feed_reading import FeedReader, RebuildError
from hr_platform.ingest.plan import Plan
from hr_platform.ingest.verify.findings import BACKFILL, LOAD, Finding
from hr_platform.installation import Installation
from hr_platform.lake.receipts import State
from hr_platform.readers.feed_header import among
from hr_platform.readers.numbers import shortest
from hr_platform.readers.values import is_older
from hr_platform.schema.tables import dtype_of
from hr_platform.warehouse import catalog
from hr_platform.warehouse.database import Database
from hr_platform.warehouse.feed_rows import ROW_NUMBER, SOURCE_FIELDS, FeedRows
from hr_platform.warehouse.feed_tables import find_feed_table, read_feed_log, read_stamps, stamp_sql
from hr_platform.warehouse.stored import StoredColumn, StoredTable, as_parsed

_STAMP: dict[str, Kind] = {"stamp": "timestamp"}


def feed_findings(installation: Installation, plan: Plan) -> Iterator[Finding]:
    """How each feed's table differs from its files in force. This changes and creates nothing."""
    for name in installation.config.feeds:
        # Unfinished work is a difference already, and until it is done the table cannot agree.
        if not (plan.work[name].load or plan.work[name].reopen):
            with installation.warehouse:
                yield from _findings(installation, plan, name)


def _findings(installation: Installation, plan: Plan, name: str) -> Iterator[Finding]:
    config, warehouse = installation.config, installation.warehouse
    database, committed = warehouse.database, plan.warehouse.feed_files[name]
    files = files_in_force(plan.lake[name].receipts, committed, config.feeds[name].mode, config)
    table = find_feed_table(database, name)
    if table is None:
        if any(each.rows for each in files):
            yield Finding("feeds", f"the table {name} is missing", LOAD)
        return
    stamps = read_stamps(database, table, read_feed_log(warehouse, name)["LoadedAt"])
    if foreign := stamps.filter(~pl.col("is_own"))["rows"].sum():
        yield Finding("feeds", f"{foreign:,} rows of {name} came from elsewhere")
    if any(each.state == State.DISCARDED for each in files):
        yield Finding("feeds", f"{name} was not compared, since a file of it was deleted")
        return
    if any(each.batch is None for each in files):
        yield Finding("feeds", f"{name} is compared once `load` has told its batches apart")
        return
    try:
        rows = FeedReader(installation, name).read_again(plan, files)
    except RebuildError as error:
        yield Finding("feeds", f"{name} cannot be made from its files", f"{error.why}.")
        return
    except WarehouseError as error:
        yield Finding("feeds", f"{name} could not be compared", str(error))
        return
    if lost := [e.name for e in rows.columns.values() if e.name.lower() not in table.columns]:
        yield Finding("feeds", f"{name} lacks the column {lost[0]}", BACKFILL)
        return
    own = stamps.filter("is_own")["stamp"]
    [table] = catalog.with_scales(database, table)
    lacking, spare = _count_differing(database, table, rows, own)
    if lacking or spare:
        text = (
            f"{name} lacks {lacking:,} rows of its files, and has {spare:,} that they do not give"
        )
        yield Finding("feeds", text, BACKFILL)


def _count_differing(
    database: Database, table: StoredTable, rows: FeedRows, own_stamps: pl.Series
) -> tuple[int, int]:
    """The numbers of rows that only the files have, and that only the table has of the feed's."""
    sources = {key: e for key, e in SOURCE_FIELDS.items() if e.name.lower() in table.columns}
    columns = {field: table.column(each.name) for field, each in (rows.columns | sources).items()}
    kinds: dict[str, Kind] = {field: each.kind for field, each in (rows.columns | sources).items()}
    for number, column in enumerate(_left_out(table, rows)):
        columns[f"left out {number}"], kinds[f"left out {number}"] = column, column.kind or "text"
    stored = _read(database, table, columns, kinds)
    is_own = pl.col("stamp").is_in(own_stamps.implode()).fill_null(False)
    own, foreign = stored.filter(is_own).drop("stamp"), stored.filter(~is_own).drop("stamp")
    # Rows that are older than these columns may not know their file.
    own = own.drop(each for each in sources if own[each].has_nulls())
    if not rows.rows:
        return 0, stored.filter(is_own).height
    given = pl.concat([own.clear(), *rows.frames()], how="diagonal_relaxed")
    given = _without_outdated(given, foreign, rows).select(own.columns).cast(own.schema)
    tallies = (
        as_parsed(each).hash_rows().to_frame("row").with_columns(count=sign)
        for each, sign in ((given, 1), (own, -1))
    )
    balance = pl.concat(tallies).group_by("row").sum()["count"]
    return int(balance.clip(lower_bound=0).sum()), -int(balance.clip(upper_bound=0).sum())


def _left_out(table: StoredTable, rows: FeedRows) -> list[StoredColumn]:
    """The table's columns that `drop` or `keep` leaves out. Its own rows have them blank."""
    loaded = {each.name.lower() for each in rows.columns.values()}
    others = [each for key, each in table.columns.items() if key not in loaded]
    left_out = among([each.name for each in others], rows.ignored)
    return [
        each
        for each, is_left_out in zip(others, left_out, strict=True)
        if is_left_out and each.kind and each.nullable and not each.has_default
    ]


def _read(
    database: Database, table: StoredTable, columns: dict[str, StoredColumn], kinds: dict[str, Kind]
) -> pl.DataFrame:
    """The table's `columns` in the types that files give them, and each row's `stamp`."""
    decimals = [field for field, each in columns.items() if each.scale and kinds[field] == "text"]
    listed = [
        # As text, since a driver may hand a decimal over as a float.
        f"CAST({each.quoted} AS {database.dialect.types['text']})"
        if field in decimals
        else each.quoted
        for field, each in columns.items()
    ]
    aliased = (f"{sql} AS c{n}" for n, sql in enumerate([*listed, stamp_sql(database, table)]))
    stored = database.query(f"SELECT {', '.join(aliased)} FROM {table}")
    # A column of single precision stays so, since it never had the other digits.
    stored = pl.DataFrame(
        (each if each.dtype == pl.Float32 else each.cast(dtype_of(kind))).alias(field)
        for each, (field, kind) in zip(stored, (kinds | _STAMP).items(), strict=True)
    )
    return stored.with_columns(shortest(stored[each]) for each in decimals)


def _without_outdated(given: pl.DataFrame, foreign: pl.DataFrame, rows: FeedRows) -> pl.DataFrame:
    """Leave out the rows that an upsert passes over for a newer one from elsewhere."""
    feed = rows.options.feed
    if feed.mode != "upsert" or not feed.newest_by or foreign.is_empty():
        return given
    field = rows.field(feed.newest_by)
    pairs = given.join(foreign.select(*rows.key_fields, kept=field), rows.key_fields)
    is_stale = is_older(pairs[field], pairs["kept"], rows.options.date_order)
    return given.join(pairs.filter(is_stale), ROW_NUMBER, "anti")

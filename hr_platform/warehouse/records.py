"""Copies of the lake's records, so that what was decided outlives a restore of the lake."""

import json
from collections.abc import Callable, Collection
from dataclasses import astuple, dataclass

import polars as pl

from hr_platform.lake.receipts import Receipt, digest_of
from hr_platform.schema.tables import TEXT_LENGTH, Column, Table, dtypes_of
from hr_platform.warehouse import catalog
from hr_platform.warehouse.warehouse import Warehouse

RECORDS = Table(
    "PlatformRecord",
    "One row for each piece of the JSON of a receipt or an erasure.",
    (
        Column("RecordKind"),
        Column("RecordID"),
        Column("Title"),
        Column("Decisions", "integer"),
        Column("Digest"),
        Column("Piece", "integer"),
        Column("Content"),
    ),
)


@dataclass(frozen=True)
class Heading:
    """A record without its content: enough to tell whether the copy is up to date."""

    kind: str
    id: str
    title: str
    decisions: int
    digest: str


@dataclass(frozen=True)
class Record:
    kind: str
    id: str
    # JSON in ASCII, so that each piece fits any text column.
    content: str
    # For a receipt: its file's name, and how many corrections it has had.
    title: str = ""
    decisions: int = 0

    @classmethod
    def of(cls, receipt: Receipt) -> "Record":
        content = json.dumps(receipt.model_dump(mode="json", exclude_defaults=True))
        return cls(kind_of(receipt.feed), receipt.id, content, receipt.name, receipt.corrections)

    @property
    def heading(self) -> Heading:
        title = self.title[:TEXT_LENGTH]
        return Heading(self.kind, self.id, title, self.decisions, digest_of(self.content))


def kind_of(source: str) -> str:
    """The kind of record that a source's receipts are."""
    return f"feed {source.lower()}" if source else "export"


def read_headings(warehouse: Warehouse) -> list[Heading]:
    rows = _select(warehouse, RECORDS.column_names[:5], "Piece", 0)
    return [Heading(*row) for row in rows.fill_null("").iter_rows()]


def read_records(warehouse: Warehouse, kind: str) -> dict[str, str]:
    """The JSON of each record of one kind, by its ID."""
    pieces = _select(warehouse, ["RecordID", "Piece", "Content"], "RecordKind", kind).sort("Piece")
    return dict(pieces.group_by("RecordID").agg(pl.col("Content").str.join()).iter_rows())


def write_records(warehouse: Warehouse, find: Callable[[], Collection[Record]]) -> None:
    """Store the records that `find` returns, in place of their earlier versions.

    It is asked again under the write lock, so that no machine stores an older copy over a newer.
    """
    if not find():
        return
    database = warehouse.database
    with warehouse.prepared():
        if (table := catalog.read_tables(database).get(RECORDS.name.lower())) is None:
            table = catalog.declared(database.dialect, RECORDS.name, RECORDS.columns)
            catalog.create_table(database, table)

        def write() -> None:
            rows = _in_pieces(find())
            firsts = rows.filter(Piece=0).select("RecordKind", "RecordID")
            for (kind,), records in firsts.group_by("RecordKind"):
                for part in records.iter_slices(database.dialect.max_parameters - 1):
                    database.execute(
                        f"DELETE FROM {table} WHERE {table['RecordKind']} = ? "
                        f"AND {table['RecordID']} IN ({', '.join('?' * part.height)})",
                        [kind, *part["RecordID"]],
                    )
            database.insert(table, [rows])

        warehouse.transact(write)


def _in_pieces(records: Collection[Record]) -> pl.DataFrame:
    rows = [(*astuple(each.heading), 0, each.content) for each in records]
    return (
        pl.DataFrame(rows, dtypes_of(RECORDS.columns), orient="row")
        .with_columns(pl.col("Content").str.extract_all(f"(?s).{{1,{TEXT_LENGTH}}}"))
        .explode("Content")
        .with_columns(Piece=pl.int_range(pl.len()).over("RecordKind", "RecordID"))
    )


def _select(warehouse: Warehouse, names: list[str], column: str, value: object) -> pl.DataFrame:
    columns = RECORDS.select(names)
    with warehouse:
        table = catalog.read_tables(warehouse.database).get(RECORDS.name.lower())
        if table is None:
            return pl.DataFrame(schema=dtypes_of(columns))
        sql = f"SELECT {table.listed(names)} FROM {table} WHERE {table[column]} = ?"
        return warehouse.database.query(sql, {each.name: each.kind for each in columns}, [value])

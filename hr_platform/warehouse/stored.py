"""A table as the warehouse really has it, and the fitting of frames to it."""

from dataclasses import dataclass
from datetime import datetime

import polars as pl

from hr_platform.config import Kind
from hr_platform.errors import WarehouseError
from hr_platform.schema.tables import Width, dtype_of

LARGEST_INTEGER = 2**63 - 1
# For the NOT NULL columns that others added to a table, about which an export says nothing.
FILLERS: dict[Kind, object] = {
    "text": "",
    "integer": 0,
    "boolean": False,
    "date": datetime(1900, 1, 1).date(),
    "timestamp": datetime(1900, 1, 1),
}


@dataclass(frozen=True)
class StoredColumn:
    name: str
    quoted: str
    # None for a type that we never write.
    kind: Kind | None
    width: Width | None = None
    largest: int = LARGEST_INTEGER
    nullable: bool = True
    has_default: bool = False
    identity: bool = False
    # A number's decimals: None where its type's name does not say. See `catalog.with_scales`.
    scale: int | None = 0
    is_float: bool = False

    @property
    def needs_value(self) -> bool:
        return not (self.nullable or self.has_default or self.identity)

    def holds(self, text: pl.Expr) -> pl.Expr:
        if self.width is None:
            return pl.lit(True)
        length = text.str.len_bytes() if self.width.unit == "bytes" else text.str.len_chars()
        return length <= self.width.size


@dataclass(frozen=True)
class StoredTable:
    """A table in the warehouse.

    In SQL text, `f"{table}"` is its full name and `table["Column"]` a column's, both quoted.
    """

    schema: str
    name: str
    quoted: str
    # In the table's order, under our names for them in lower case.
    columns: dict[str, StoredColumn]
    # What stands for blank text where NULL is refused.
    blank: str = ""

    def __str__(self) -> str:
        return self.quoted

    def __getitem__(self, name: str) -> str:
        return self.column(name).quoted

    def column(self, name: str) -> StoredColumn:
        if column := self.columns.get(name.lower()):
            return column
        raise WarehouseError(
            f"{self.name} has no column {name}. Add it, or set HR_SCHEMA to another schema."
        )

    def listed(self, names: list[str]) -> str:
        return ", ".join(self[name] for name in names)

    def fit(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The frame in this table's types, with a filler in each NOT NULL column that it lacks.

        What would not fit is refused here, because some warehouses cut it without a word.
        """
        return self.filled(pl.DataFrame([self._fitted(values) for values in frame.iter_columns()]))

    def filled(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The frame with a filler in each NOT NULL column that it lacks."""
        given = {name.lower() for name in frame.columns}
        return frame.with_columns(
            pl.lit(self.blank if column.kind == "text" else FILLERS[column.kind])
            .cast(dtype_of(column.kind))
            .alias(name)
            for name, column in self.columns.items()
            if column.needs_value and column.kind and name not in given
        )

    def _fitted(self, values: pl.Series) -> pl.Series:
        column = self.column(values.name)
        if column.kind and values.dtype != dtype_of(column.kind):
            given, values = values, values.cast(dtype_of(column.kind), strict=False)
            if values.null_count() > given.null_count():
                raise self._does_not_fit(column, f"holds {column.kind}s, and a value is not one")
        if values.has_nulls() and not column.nullable:
            raise self._does_not_fit(column, "is NOT NULL, and a value is blank")
        is_limited = column.largest < LARGEST_INTEGER and values.dtype.is_numeric()
        if is_limited and (values.abs() > column.largest).any():
            raise self._does_not_fit(column, f"holds numbers up to {column.largest:,}, no larger")
        if (
            (width := column.width)
            # Bytes are far quicker to count than characters, and never fewer.
            and (values.str.len_bytes() > width.size).any()
            and not pl.select(column.holds(pl.lit(values)).all()).item()
        ):
            raise self._does_not_fit(column, f"holds {width.size} {width.unit}; a value is longer")
        if self.blank and column.kind == "text" and not column.nullable:
            return values.replace("", self.blank)
        return values

    def _does_not_fit(self, column: StoredColumn, problem: str) -> WarehouseError:
        return WarehouseError(
            f"{self.name}.{column.name} {problem}. Correct the file, or change the column."
        )


def as_parsed(rows: pl.DataFrame) -> pl.DataFrame:
    """Text as it was parsed, since some warehouses keep a blank as NULL, or pad it."""
    return rows.with_columns(pl.col(pl.String).fill_null("").str.strip_chars(" "))

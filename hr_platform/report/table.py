"""A table of the report, apart from the format that shows it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from hr_platform.report.wording import Kind

Row = dict[str, Any]


class Column(NamedTuple):
    key: str
    label: str
    kind: Kind = "count"
    # Left out on a narrow screen.
    minor: bool = False
    bar: bool = False
    # Left off the page where it is zero throughout.
    rare: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    columns: list[Column]
    # A row with a true `indented` is a part of the last one without.
    rows: list[Row]
    when_empty: str = "Nobody was employed."
    total: Row | None = None

    @property
    def columns_in_use(self) -> list[Column]:
        return [
            column
            for column in self.columns
            if not column.rare or any(row[column.key] for row in self.rows)
        ]


MONTH = Column("month_start", "Month", "month")

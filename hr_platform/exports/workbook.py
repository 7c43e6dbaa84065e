"""An .xlsx or .xls workbook as a grid."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from hr_platform.exports.grid import (
    HEADER_SEARCH_ROWS,
    PADDING,
    PAST_THE_HEADER,
    Block,
    HeaderScore,
    header_index,
    named_cells,
)
from hr_platform.exports.limits import UnreadableExport

XLSX, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class SheetGrid:
    sheet: str
    header: tuple[str, ...]
    header_line: int
    titles: tuple[Sequence[str], ...]
    # The whole sheet from its first row, as trimmed text, each column named by its index.
    cells: pl.DataFrame

    def blocks(self, indexes: Sequence[int]) -> Iterator[Block]:
        names = self.cells.columns
        overflows = pl.any_horizontal(False, *(pl.col(n) != "" for n in names[len(self.header) :]))
        rows = (
            self.cells.with_columns(
                line=pl.int_range(1, pl.len() + 1), text=pl.concat_str(names, separator="\t")
            )
            .slice(self.header_line)
            .filter(pl.col("text").str.contains(r"[^\t]"))
        )
        yield Block(
            rows.filter(~overflows).select("line", "text", *map(str, indexes)),
            rows.filter(overflows).select("line", "text", problem=pl.lit(PAST_THE_HEADER)),
            rows["text"].str.contains("\0", literal=True).any(),
        )


def is_workbook(data: bytes) -> bool:
    return data.startswith((XLSX, _XLS))


def open_workbook(data: bytes, score: HeaderScore) -> SheetGrid | None:
    """The sheet with the best header. Others, such as the report's criteria, are passed over."""
    found = []
    for name, cells in _read_sheets(data).items():
        rows = cells.head(HEADER_SEARCH_ROWS).rows()
        scores = [score(row) for row in rows]
        if points := max(scores, default=0):
            index = header_index(scores)
            grid = SheetGrid(name, named_cells(rows[index]), index + 1, tuple(rows[:index]), cells)
            found.append((points, grid))
    found = [each for each in found if each[1].cells.height > each[1].header_line] or found[:1]
    if not found:
        return None
    (best, grid), *others = sorted(found, key=lambda each: -each[0])
    if any(2 * points > best for points, _ in others):
        raise UnreadableExport("more than one sheet has the table's headers; keep one of them")
    return grid


def _read_sheets(data: bytes) -> dict[str, pl.DataFrame]:
    # Imported here, since a CSV needs neither parser.
    from hr_platform.exports import xls, xlsx

    read = xlsx.read_sheets if data.startswith(XLSX) else xls.read_sheets
    try:
        return {name: _trimmed(columns) for name, columns in read(data).items()}
    except UnreadableExport:
        raise
    except BaseException as error:
        # A panic in fastexcel is no Exception, and its class cannot be imported.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
    # Damage shows as many kinds of error. Some quote cells, so none is chained to ours.
    raise UnreadableExport("it is damaged or has a password; save it again as .xlsx or CSV")


def _trimmed(columns: list[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame({str(index): column for index, column in enumerate(columns)}).select(
        pl.all().fill_null("").str.strip_chars(PADDING).str.replace_all("\r\n", "\n", literal=True)
    )

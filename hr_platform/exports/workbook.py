"""An .xlsx or .xls workbook as a grid."""

import io
import logging
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO

import fastexcel
import polars as pl

from hr_platform.exports import limits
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

_XLSX, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# The parser holds every cell between a sheet's corners, so one far-off value costs gigabytes.
_SMALL_AREA = 5_000_000
_MOST_AREA_PER_VALUE = 20
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]+)(\d+)["'][^>]*(?<!/)>""")

# The parser warns of each sheet that is a chart.
logging.getLogger("calamine").setLevel(logging.ERROR)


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
    return data.startswith((_XLSX, _XLS))


def open_workbook(data: bytes, score: HeaderScore) -> SheetGrid | None:
    """The sheet with the best header. Others, such as the report's criteria, are passed over."""
    found = []
    for name, cells in _read_sheets(data):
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


def _read_sheets(data: bytes) -> list[tuple[str, pl.DataFrame]]:
    try:
        if data.startswith(_XLSX):
            _check_package(data)
        book = fastexcel.read_excel(data)
        sheets = (
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            for name in book.sheet_names
        )
        return [(sheet.name, _as_text(sheet)) for sheet in sheets if sheet.visible == "visible"]
    except (UnreadableExport, KeyboardInterrupt, SystemExit, MemoryError):
        raise
    except BaseException:
        pass  # Damage shows as many kinds of error, a Rust panic included, and some quote cells.
    raise UnreadableExport(
        "it is damaged, has a password, or is an archive and not a workbook; "
        "save it again as .xlsx or CSV"
    )


def _as_text(sheet: fastexcel.ExcelSheet) -> pl.DataFrame:
    limits.check_columns(sheet.width)
    if not sheet.width:
        return pl.DataFrame()
    batch, errors = sheet.to_arrow_with_errors()
    columns = pl.DataFrame(batch).get_columns()
    # A failed formula comes back empty, and would pass for a blank Termination Date.
    failed = defaultdict(list)
    for error in errors.errors if errors else ():
        row, column = error.offset_position
        failed[column].append(row)
    for column, rows in failed.items():
        columns[column] = columns[column].scatter(rows, "#N/A")
    return pl.DataFrame({str(index): column for index, column in enumerate(columns)}).select(
        pl.all().fill_null("").str.strip_chars(PADDING).str.replace_all("\r\n", "\n", literal=True)
    )


def _check_package(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        if sum(part.file_size for part in package.infolist()) > limits.MAX_BYTES:
            raise UnreadableExport("unpacked, it is past the limit of 2 GiB; save it as CSV")
        for part in package.infolist():
            if part.filename.lower().endswith(".xml"):
                with package.open(part) as xml:
                    _check_extent(xml)


def _check_extent(xml: IO[bytes]) -> None:
    """Measure a sheet by its cells' addresses, since the size that it declares may be wrong."""
    values = rows = columns = 0
    rest = b""
    while piece := xml.read(limits.MAX_LINE_BYTES):
        whole, bracket, rest = (rest + piece).rpartition(b"<")
        rest = bracket + rest
        limits.check_line(len(rest))
        if addresses := _FILLED_CELL.findall(whole):
            letters, numbers = zip(*addresses, strict=True)
            values += len(addresses)
            rows = max(rows, *map(int, set(numbers)))
            columns = max(columns, *map(_column_number, set(letters)))
            limits.check_columns(columns)
            limits.check_rows(rows - 1)
    if rows * columns > max(_SMALL_AREA, values * _MOST_AREA_PER_VALUE):
        raise UnreadableExport(
            f"a sheet reaches row {rows:,} and column {columns:,} but is nearly empty, which is "
            "past the limit; clear the stray cells, or save it as CSV"
        )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))

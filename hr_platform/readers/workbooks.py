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
import xlrd

from hr_platform.readers import limits
from hr_platform.readers.faults import bad_text_in
from hr_platform.readers.grid import (
    HEADER_SEARCH_ROWS,
    PADDING,
    PAST_THE_HEADER,
    XLSX,
    Block,
    HeaderScore,
    header_index,
    named_cells,
)
from hr_platform.readers.limits import UnreadableFile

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
            bad_text_in(rows["text"]),
        )


def open_workbook(data: bytes, score: HeaderScore) -> SheetGrid | None:
    """Choose the sheet with the best header. Others, such as the report's criteria, are ignored."""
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
        raise UnreadableFile("more than one sheet has the table's headers; keep one of them")
    return grid


def _read_sheets(data: bytes) -> dict[str, pl.DataFrame]:
    read = _read_xlsx if data.startswith(XLSX) else _read_xls
    try:
        return {name: _trimmed(columns) for name, columns in read(data).items()}
    except UnreadableFile:
        raise
    except BaseException as error:
        # A panic in fastexcel is no Exception, and its class cannot be imported.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
    # Damage shows as many kinds of error. Some quote cells, so none is chained to ours.
    raise UnreadableFile("it is damaged or has a password; save it again as .xlsx or CSV")


def _trimmed(columns: list[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame({str(index): column for index, column in enumerate(columns)}).select(
        pl.all().fill_null("").str.strip_chars(PADDING).str.replace_all("\r\n", "\n", literal=True)
    )


def _read_xls(data: bytes) -> dict[str, list[pl.Series]]:
    """The visible sheets as text.

    fastexcel reads .xls too, but a damaged one aborts the process.
    """
    book = xlrd.open_workbook(file_contents=data, logfile=io.StringIO())
    return {
        sheet.name: [
            pl.Series(
                [_xls_text(cell, book.datemode) for cell in sheet.col(index)], dtype=pl.String
            )
            for index in range(sheet.ncols)
        ]
        for sheet in book.sheets()
        if sheet.ncols and not sheet.visibility
    }


def _xls_text(cell: xlrd.sheet.Cell, date_mode: int) -> str:
    match cell.ctype:
        case xlrd.XL_CELL_DATE:
            return str(xlrd.xldate_as_datetime(cell.value, date_mode))
        case xlrd.XL_CELL_NUMBER:
            return str(cell.value).removesuffix(".0")
        case xlrd.XL_CELL_BOOLEAN:
            return "true" if cell.value else "false"
        case xlrd.XL_CELL_ERROR:
            return "#N/A"
    return cell.value


def _read_xlsx(data: bytes) -> dict[str, list[pl.Series]]:
    """The visible sheets as text."""
    _check_package(data)
    book = fastexcel.read_excel(data)
    sheets = (
        book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        for name in book.sheet_names
    )
    return {
        each.name: _xlsx_text(each) for each in sheets if each.visible == "visible" and each.width
    }


def _xlsx_text(sheet: fastexcel.ExcelSheet) -> list[pl.Series]:
    limits.check_columns(sheet.width)
    batch, errors = sheet.to_arrow_with_errors()
    columns = pl.DataFrame(batch).get_columns()
    # A failed formula comes back empty, and would pass for a blank Termination Date.
    failed = defaultdict(list)
    for error in errors.errors if errors else ():
        row, column = error.offset_position
        failed[column].append(row)
    for column, rows in failed.items():
        columns[column] = columns[column].scatter(rows, "#N/A")
    return columns


def _check_package(data: bytes) -> None:
    """Refuse a workbook that would take too much memory, before it is parsed."""
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        if sum(part.file_size for part in package.infolist()) > limits.MAX_BYTES:
            raise UnreadableFile("unpacked, it is past the limit of 2 GiB; save it as CSV")
        if "xl/workbook.xml" not in package.namelist():
            raise UnreadableFile(
                "it is an archive, or a workbook of another kind; unpack it, or save it as .xlsx"
            )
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
        raise UnreadableFile(
            f"a sheet reaches row {rows:,} and column {columns:,} but is nearly empty, which is "
            "past the limit; clear the stray cells, or save it as CSV"
        )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))

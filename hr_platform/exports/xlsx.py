"""The visible sheets of an .xlsx workbook, as text."""

import io
import logging
import re
import zipfile
from collections import defaultdict
from typing import IO

import fastexcel
import polars as pl

from hr_platform.exports import limits
from hr_platform.exports.limits import UnreadableExport

# The parser holds every cell between a sheet's corners, so one far-off value costs gigabytes.
_SMALL_AREA = 5_000_000
_MOST_AREA_PER_VALUE = 20
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]+)(\d+)["'][^>]*(?<!/)>""")

# The parser warns of each sheet that is a chart.
logging.getLogger("calamine").setLevel(logging.ERROR)


def read_sheets(data: bytes) -> dict[str, list[pl.Series]]:
    _check_package(data)
    book = fastexcel.read_excel(data)
    sheets = (
        book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        for name in book.sheet_names
    )
    return {
        each.name: _as_text(each) for each in sheets if each.visible == "visible" and each.width
    }


def _as_text(sheet: fastexcel.ExcelSheet) -> list[pl.Series]:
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
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        if sum(part.file_size for part in package.infolist()) > limits.MAX_BYTES:
            raise UnreadableExport("unpacked, it is past the limit of 2 GiB; save it as CSV")
        if "xl/workbook.xml" not in package.namelist():
            raise UnreadableExport(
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
        raise UnreadableExport(
            f"a sheet reaches row {rows:,} and column {columns:,} but is nearly empty, which is "
            "past the limit; clear the stray cells, or save it as CSV"
        )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))

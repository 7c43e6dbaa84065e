"""A workbook as plain cells, and back. Comments, caches and properties, which can hold details
too, do not survive that."""

import io
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

import openpyxl
import xlrd
import xlsxwriter

from hr_platform.exports.workbook import XLSX


class Cell(NamedTuple):
    value: Any = None
    number_format: str = "General"
    is_error: bool = False


@dataclass
class Sheet:
    name: str
    is_visible: bool
    rows: list[list[Cell]]


def read_sheets(data: bytes) -> list[Sheet]:
    if data.startswith(XLSX):
        book = openpyxl.load_workbook(io.BytesIO(data), data_only=True, keep_links=False)
        return [
            Sheet(
                sheet.title,
                sheet.sheet_state == "visible",
                [
                    [Cell(c.value, c.number_format, c.data_type == "e") for c in row]
                    for row in sheet
                ],
            )
            for sheet in book.worksheets
        ]
    old = xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=io.StringIO())
    return [
        Sheet(each.name, not each.visibility, [[_old_cell(old, c) for c in row] for row in each])
        for each in old.sheets()
    ]


def _old_cell(book: xlrd.Book, cell: xlrd.sheet.Cell) -> Cell:
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return Cell(xlrd.error_text_from_code[cell.value], is_error=True)
    number_format = book.format_map[book.xf_list[cell.xf_index].format_key].format_str or "General"
    if cell.ctype == xlrd.XL_CELL_DATE:
        return Cell(xlrd.xldate_as_datetime(cell.value, book.datemode), number_format)
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return Cell(bool(cell.value))
    return Cell(None if cell.value == "" else cell.value, number_format)


def as_xlsx(sheets: list[Sheet]) -> bytes:
    result = io.BytesIO()
    as_values = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    with xlsxwriter.Workbook(result, as_values) as book:
        # Fixed, so that equal workbooks get equal checksums.
        book.set_properties({"created": datetime(2000, 1, 1)})
        style = cache(lambda number_format: book.add_format({"num_format": number_format}))
        for sheet in sheets:
            copy = book.add_worksheet(sheet.name[:31] or None)
            (copy.activate if sheet.is_visible else copy.hide)()
            for line, cells in enumerate(sheet.rows):
                for index, cell in enumerate(cells):
                    if cell.is_error:
                        copy.write_formula(line, index, "=NA()", value=cell.value)
                    elif cell.value is not None:
                        copy.write(line, index, cell.value, style(cell.number_format))
    return result.getvalue()

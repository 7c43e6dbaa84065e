"""The visible sheets of an .xls workbook, as text.

fastexcel reads this format too, but a damaged file makes it abort the whole process.
"""

import io

import polars as pl
import xlrd


def read_sheets(data: bytes) -> dict[str, list[pl.Series]]:
    book = xlrd.open_workbook(file_contents=data, logfile=io.StringIO())
    return {
        sheet.name: [
            pl.Series([_as_text(cell, book.datemode) for cell in sheet.col(index)], dtype=pl.String)
            for index in range(sheet.ncols)
        ]
        for sheet in book.sheets()
        if sheet.ncols and not sheet.visibility
    }


def _as_text(cell: xlrd.sheet.Cell, date_mode: int) -> str:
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

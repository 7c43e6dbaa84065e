"""Changes a few rows of a text file or a workbook, and leaves every other value as it was."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

import polars as pl
import xlrd

from hr_platform.readers.delimited import DelimitedGrid, cell_text
from hr_platform.readers.faults import UNCALCULATED
from hr_platform.readers.grid import PADDING, Grid, plain_text
from hr_platform.readers.signatures import ZIP
from hr_platform.readers.workbooks import EPOCH_1904, SheetGrid

# From a row's cells to its new cells, or to None to remove the row.
Edit = Callable[[list[str]], list[str] | None]
_NOTES = re.compile(r"(?i)(?:docProps|comments|persons|pivotCache|externalLinks|drawings).*\.xml$")
LINES_OF_ROW = pl.col("text").str.count_matches("\n", literal=True) + 1


@dataclass(frozen=True)
class Edits:
    """The changes to one of a file's tables."""

    grid: Grid
    # By the line on which a row starts: the number of lines that it takes, and its edit.
    rows: Mapping[int, tuple[int, Edit]]
    # For everything outside the tables: titles and other sheets.
    outside: Edit


class Cell(NamedTuple):
    value: Any = None
    number_format: str = "General"
    is_error: bool = False


@dataclass
class Sheet:
    name: str
    is_visible: bool
    rows: list[list[Cell]]


def edited(data: bytes, tables: Sequence[Edits]) -> bytes:
    """Apply the edits. Returns `data` itself if nothing changes, and any workbook as .xlsx."""
    if isinstance(grid := tables[0].grid, DelimitedGrid):
        return _edited_text(data, grid, tables[0])
    return _edited_workbook(data, tables)


def _edited_text(data: bytes, grid: DelimitedGrid, edits: Edits) -> bytes:
    text = data.decode(grid.encoding)
    mark = text[:1] if text.startswith("\ufeff") else ""
    newline = "" if grid.has_old_line_ends else "\n"
    lines = io.StringIO(text.removeprefix(mark), newline=newline).readlines()
    titles = dict.fromkeys(range(1, grid.header_line), (1, edits.outside))
    is_changed = False
    for line, (count, edit) in {**titles, **edits.rows}.items():
        span = slice(line - 1, line - 1 + count)
        record = "".join(lines[span])
        if (new := _edited_record(record, grid, edit)) != record:
            lines[span] = [new, *[""] * (count - 1)]
            is_changed = True
    return (mark + "".join(lines)).encode(grid.encoding) if is_changed else data


def _edited_record(record: str, grid: DelimitedGrid, edit: Edit) -> str:
    body, separator = record.rstrip("\r\n"), grid.grammar.separator
    written = [cell[:-1] for cell in re.findall(grid.grammar.cell, body + separator)]
    cells = [cell_text(cell).strip('"').strip(PADDING) for cell in written]
    new = edit(cells)
    if new is None:
        return ""
    kept = (
        # A stray quote stays, since it decides how the lines after it are read.
        raw if after == before else after + '"' * (raw.count('"') % 2)
        for raw, before, after in zip(written, cells, new, strict=True)
    )
    return separator.join(kept) + record[len(body) :]


def _edited_workbook(data: bytes, tables: Sequence[Edits]) -> bytes:
    sheets = {sheet.name: sheet for sheet in read_sheets(data)}
    rows = {}
    for edits in tables:
        grid = edits.grid
        assert isinstance(grid, SheetGrid)
        _fill_in(sheets[grid.sheet], grid)
        rows[grid.sheet] = _edited_rows(sheets[grid.sheet], edits, grid.header_line, grid.left)
    outside = tables[0].outside
    new = [
        Sheet(
            name if outside([name]) == [name] else "",
            sheet.is_visible,
            list(rows.get(name) or _edited_rows(sheet, tables[0], len(sheet.rows) + 1, 0)),
        )
        for name, sheet in sheets.items()
    ]
    is_unchanged = new == list(sheets.values()) and all(outside([e]) == [e] for e in notes_in(data))
    return data if is_unchanged else _as_xlsx(new, from_1904=tables[0].grid.epoch == EPOCH_1904)


def notes_in(workbook: bytes) -> list[str]:
    """The texts of an .xlsx outside its cells: its authors, comments and caches."""
    if not workbook.startswith(ZIP):
        return []
    with zipfile.ZipFile(io.BytesIO(workbook)) as package:
        parts = [package.read(name) for name in package.namelist() if _NOTES.search(name)]
    texts = (re.findall(rb'>([^<]+)<| (?:v|displayName)="([^"]+)"', each) for each in parts)
    return list({b"".join(one).decode(errors="ignore") for each in texts for one in each})


def _fill_in(sheet: Sheet, grid: SheetGrid) -> None:
    """Give cells the values that the reader saw, since the rewrite has no merges or formulas."""
    for row, column in grid.layout.uncalculated:
        sheet.rows[row][column] = Cell(UNCALCULATED)
    for column, top, bottom in grid.layout.merges:
        for cells in sheet.rows[top + 1 : bottom + 1]:
            cells[column] = sheet.rows[top][column]


def _edited_rows(sheet: Sheet, edits: Edits, header_line: int, left: int) -> Iterator[list[Cell]]:
    for line, cells in enumerate(sheet.rows, 1):
        is_outside = line < header_line
        if not is_outside and line not in edits.rows:
            yield cells
            continue
        values = ("" if cell.value is None else str(cell.value) for cell in cells[left:])
        texts = [plain_text(value.removesuffix(".0")) for value in values]
        new = (edits.outside if is_outside else edits.rows[line][1])(texts)
        if new is not None:
            changes = zip(cells[left:], texts, new, strict=True)
            yield cells[:left] + [
                c if after == before else Cell(after or None) for c, before, after in changes
            ]


def read_sheets(data: bytes) -> list[Sheet]:
    # Imported here, like xlsxwriter below, since every load imports this module and few use it.
    import openpyxl

    if data.startswith(ZIP):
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
        Sheet(each.name, not each.visibility, [[_xls_cell(old, c) for c in row] for row in each])
        for each in old.sheets()
    ]


def _xls_cell(book: xlrd.Book, cell: xlrd.sheet.Cell) -> Cell:
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return Cell(xlrd.error_text_from_code[cell.value], is_error=True)
    number_format = book.format_map[book.xf_list[cell.xf_index].format_key].format_str or "General"
    if cell.ctype == xlrd.XL_CELL_DATE:
        return Cell(xlrd.xldate_as_datetime(cell.value, book.datemode), number_format)
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return Cell(bool(cell.value))
    return Cell(None if cell.value == "" else cell.value, number_format)


def _as_xlsx(sheets: list[Sheet], *, from_1904: bool) -> bytes:
    """Write a workbook from values alone, since its comments and caches can hold details too."""
    import xlsxwriter

    result = io.BytesIO()
    as_values = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    with xlsxwriter.Workbook(result, as_values | {"date_1904": from_1904}) as book:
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

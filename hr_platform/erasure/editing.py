"""Changes a few rows of a text file or a workbook, and leaves every other value as it was."""

import io
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import xlsxwriter
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from hr_platform.exports.delimited import DelimitedGrid
from hr_platform.exports.grid import PADDING, Grid
from hr_platform.exports.workbook import SheetGrid

# From a row's cells to its new cells, or to None to remove the row.
Edit = Callable[[list[str]], list[str] | None]


@dataclass(frozen=True)
class Edits:
    # By the line on which a row starts: the number of lines that it takes, and its edit.
    rows: Mapping[int, tuple[int, Edit]]
    # For everything outside the table: titles and other sheets.
    outside: Edit


def edited(data: bytes, grid: Grid, edits: Edits) -> bytes:
    """`data` itself if nothing changes. A workbook of either kind comes back as .xlsx."""
    if isinstance(grid, DelimitedGrid):
        return _edited_text(data, grid, edits)
    assert isinstance(grid, SheetGrid)
    return _edited_workbook(data, grid, edits)


def _edited_text(data: bytes, grid: DelimitedGrid, edits: Edits) -> bytes:
    text = data.decode(grid.text.encoding)
    mark = text[:1] if text.startswith("\ufeff") else ""
    lines = io.StringIO(text.removeprefix(mark), newline=grid.text.newline).readlines()
    titles = dict.fromkeys(range(1, grid.header_line), (1, edits.outside))
    is_changed = False
    for line, (count, edit) in {**titles, **edits.rows}.items():
        span = slice(line - 1, line - 1 + count)
        record = "".join(lines[span])
        if (new := _edited_record(record, grid, edit)) != record:
            lines[span] = [new, *[""] * (count - 1)]
            is_changed = True
    return (mark + "".join(lines)).encode(grid.text.encoding) if is_changed else data


def _edited_record(record: str, grid: DelimitedGrid, edit: Edit) -> str:
    body, separator = record.rstrip("\r\n"), grid.dialect.separator
    written = [cell[:-1] for cell in re.findall(grid.dialect.cell, body + separator)]
    cells = [cell.strip(PADDING).strip('"').strip(PADDING) for cell in written]
    new = edit(cells)
    if new is None:
        return ""
    kept = (
        # A stray quote stays, since it decides how the lines after it are read.
        raw if after == before else after + '"' * (raw.count('"') % 2)
        for raw, before, after in zip(written, cells, new, strict=True)
    )
    return separator.join(kept) + record[len(body) :]


def _edited_workbook(data: bytes, grid: SheetGrid, edits: Edits) -> bytes:
    """Written anew from its values, since comments, caches and properties can hold details too."""
    source = CalamineWorkbook.from_filelike(io.BytesIO(data))
    result = io.BytesIO()
    as_values = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    book = xlsxwriter.Workbook(result, as_values | {"default_date_format": "yyyy-mm-dd"})
    book.set_properties({"created": datetime(2000, 1, 1)})
    is_changed = False
    for about in source.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet, copy = source.get_sheet_by_name(about.name), book.add_worksheet(about.name[:31])
        is_table = about.name == grid.sheet
        if is_table:
            copy.activate()
        elif about.visible != SheetVisibleEnum.Visible:
            copy.hide()
        top, left = sheet.start or (0, 0)
        removed = 0
        for line, values in enumerate(sheet.to_python(), top + 1):
            if not is_table or line < grid.header_line:
                new = _edited_values(values, edits.outside)
            else:
                new = _edited_values(values, edits.rows[line][1]) if line in edits.rows else values
            is_changed |= new != values
            if new is None:
                removed += 1
            else:
                copy.write_row(line - 1 - removed, left, new)
    book.close()
    return result.getvalue() if is_changed else data


def _edited_values(values: list[Any], edit: Edit) -> list[Any] | None:
    cells = [str(value).removesuffix(".0").strip(PADDING) for value in values]
    new = edit(cells)
    if new is None:
        return None
    changes = zip(values, cells, new, strict=True)
    return [value if after == before else after for value, before, after in changes]

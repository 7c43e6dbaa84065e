"""Changes a few rows of a text file or a workbook, and leaves every other value as it was."""

import io
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import polars as pl

from hr_platform.erasure.workbooks import Cell, Sheet, as_xlsx, read_sheets
from hr_platform.exports.delimited import DelimitedGrid
from hr_platform.exports.grid import PADDING, Grid
from hr_platform.exports.workbook import XLSX, SheetGrid

# From a row's cells to its new cells, or to None to remove the row.
Edit = Callable[[list[str]], list[str] | None]
LINES_OF_ROW = pl.col("text").str.count_matches("\n", literal=True) + 1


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
    sheets = read_sheets(data)
    new = [
        Sheet(
            sheet.name if edits.outside([sheet.name]) == [sheet.name] else "",
            sheet.is_visible,
            list(_edited_rows(sheet, grid, edits, from_first_value=data.startswith(XLSX))),
        )
        for sheet in sheets
    ]
    return data if new == sheets else as_xlsx(new)


def _edited_rows(
    sheet: Sheet, grid: SheetGrid, edits: Edits, *, from_first_value: bool
) -> Iterator[list[Cell]]:
    # The reader numbers the columns of an .xlsx from the first that has a value.
    used = (i for cells in sheet.rows for i, cell in enumerate(cells) if cell.value is not None)
    left = min(used, default=0) if from_first_value else 0
    for line, cells in enumerate(sheet.rows, 1):
        is_outside = sheet.name != grid.sheet or line < grid.header_line
        if not is_outside and line not in edits.rows:
            yield cells
            continue
        values = ("" if cell.value is None else str(cell.value) for cell in cells[left:])
        texts = [value.removesuffix(".0").strip(PADDING) for value in values]
        new = (edits.outside if is_outside else edits.rows[line][1])(texts)
        if new is not None:
            changes = zip(cells[left:], texts, new, strict=True)
            yield cells[:left] + [
                c if after == before else Cell(after or None) for c, before, after in changes
            ]

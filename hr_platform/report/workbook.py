"""The report as an Excel workbook: a summary, then one sheet for each table of the page."""

from io import BytesIO
from typing import Any

import xlsxwriter
from xlsxwriter.worksheet import Worksheet

from hr_platform.report.figures import Figures
from hr_platform.report.presentation import TERMS, UNKNOWN, Column, Kind, Table, format_value
from hr_platform.report.sections import build_tables
from hr_platform.report.summary import Summary, summarise

_NUMBER_FORMATS: dict[Kind, str] = {
    "text": "@",
    "count": "#,##0",
    "change": "+#,##0;-#,##0;0",
    "decimal": "#,##0.0",
    "percent": "0.0%",
    "month": "mmm yyyy",
    "day": "d mmm yyyy",
}
_BLUE = "#1F4E79"
_TITLE: dict[str, Any] = {"bold": True, "font_size": 14, "font_color": _BLUE}
_NOTE: dict[str, Any] = {"font_color": "#55626F"}
_HEADER: dict[str, Any] = {"bold": True, "font_color": "white", "bg_color": _BLUE}
_HEADER_ROW = 3


def render_workbook(figures: Figures) -> bytes:
    """The bytes of an .xlsx file."""
    output = BytesIO()
    summary = summarise(figures)
    with xlsxwriter.Workbook(output, {"in_memory": True}) as book:
        book.set_properties({"title": summary.title})
        _write_summary(_Sheet(book, "Summary"), summary)
        for table in build_tables(figures).values():
            _write_table(_Sheet(book, table.title), table)
    return output.getvalue()


class _Sheet:
    """A worksheet that is set up for printing, with the report's cell formats."""

    def __init__(self, book: xlsxwriter.Workbook, name: str) -> None:
        self._book = book
        self.cells: Worksheet = book.add_worksheet(name)
        self.cells.hide_gridlines(2)
        self.cells.set_landscape()
        self.cells.fit_to_pages(1, 0)
        self.cells.set_footer("&L&A&RPage &P of &N")

    def style(self, **properties: Any) -> Any:
        return self._book.add_format({"valign": "top"} | properties)

    def put(self, row: int, column: int, value: Any, kind: Kind = "text", **style: Any) -> None:
        """Write one cell as its declared kind, so that text never becomes a formula or a link."""
        align = "left" if kind in ("text", "month", "day") else "right"
        cell = self.style(**{"num_format": _NUMBER_FORMATS[kind], "align": align} | style)
        if value is None and kind == "text":
            self.cells.write_blank(row, column, None, cell)
        elif value is None:
            # A formula would read a blank cell as zero.
            self.cells.write_string(row, column, UNKNOWN, cell)
        elif kind in ("month", "day"):
            self.cells.write_datetime(row, column, value, cell)
        elif kind != "text":
            self.cells.write_number(row, column, value, cell)
        elif value.startswith("<r>"):
            # XlsxWriter would take this for its own markup, unless it comes in pieces.
            self.cells.write_rich_string(row, column, value[0], value[1], value[2:], cell)
        else:
            self.cells.write_string(row, column, value, cell)

    def paragraph(self, row: int, columns: range, text: str, width: int, **style: Any) -> None:
        """Write wrapped text across `columns`, which hold about `width` characters a line."""
        self.cells.merge_range(row, columns[0], row, columns[-1], "", self.style(**style))
        self.put(row, columns[0], text, num_format="General", text_wrap=True, **style)
        # The height is estimated, because Excel does not fit a row to merged cells.
        self.cells.set_row(row, 15 * (len(text) // width + 1) + 4)


def _write_summary(sheet: _Sheet, summary: Summary) -> None:
    for column, width in enumerate((26, 12, 72)):
        sheet.cells.set_column(column, column, width)
    sheet.cells.fit_to_pages(1, 1)
    sheet.put(0, 0, summary.title, **_TITLE)
    sheet.put(1, 0, summary.source, **_NOTE)
    sheet.put(3, 0, summary.answer, bold=True, font_size=12)
    row = 4
    sheet.paragraph(row, range(3), summary.explanation, 110)
    for change in summary.changes:
        row += 1
        sheet.paragraph(row, range(3), change, 110)
    for caution in summary.cautions:
        row += 1
        sheet.paragraph(row, range(3), caution, 110, bg_color="#FDF6E3")
    row += 1
    sheet.paragraph(row, range(3), summary.basis, 110, **_NOTE)
    row += 2
    for column, label in enumerate(("Key figures", None, None)):
        sheet.put(row, column, label, **_HEADER)
    for figure in summary.key_figures:
        row += 1
        sheet.put(row, 0, figure.label)
        sheet.put(row, 1, figure.value, figure.kind, bold=True)
        sheet.put(row, 2, figure.context, indent=1, **_NOTE)
    row += 2
    for column, label in enumerate(("Terms", None, None)):
        sheet.put(row, column, label, **_HEADER)
    for term, meaning in TERMS.items():
        row += 1
        sheet.put(row, 0, term)
        sheet.paragraph(row, range(1, 3), meaning, 84, **_NOTE)


def _width(table: Table, column: Column) -> int:
    """Enough for each value, and for the label on two lines."""
    values = (format_value(row.get(column.key), column.kind) for row in table.rows)
    texts = [*column.label.split(" ", 1), *values]
    return min(90, max(7, *map(len, texts)) + 4)


def _write_table(sheet: _Sheet, table: Table) -> None:
    sheet.put(0, 0, table.title, **_TITLE)
    widths = [_width(table, column) for column in table.columns_in_use]
    for index, width in enumerate(widths):
        sheet.cells.set_column(index, index, width)
    sheet.paragraph(1, range(len(widths)), table.note, sum(widths), **_NOTE)
    if not table.rows:
        sheet.put(_HEADER_ROW, 0, table.when_empty)
        return
    sheet.cells.set_row(_HEADER_ROW, 32)
    last_row = _HEADER_ROW + len(table.rows)
    has_parts = any(row.get("indented") for row in table.rows)
    for index, column in enumerate(table.columns_in_use):
        is_left_aligned = column.kind in ("text", "month", "day")
        # An indent keeps text clear of the numbers to its left.
        indent = int(is_left_aligned and index > 0)
        align = "left" if is_left_aligned else "right"
        header = _HEADER | {"text_wrap": True, "valign": "bottom"}
        sheet.put(_HEADER_ROW, index, column.label, align=align, indent=indent, **header)
        for number, row in enumerate(table.rows, _HEADER_ROW + 1):
            is_part = bool(row.get("indented"))
            style = {
                "indent": indent + (is_part and is_left_aligned),
                "bold": has_parts and not is_part,
            }
            if column.key in row:
                sheet.put(number, index, row[column.key], column.kind, **style)
        if table.total:
            sheet.put(
                last_row + 1, index, table.total.get(column.key), column.kind, bold=True, top=1
            )
    sheet.cells.freeze_panes(_HEADER_ROW + 1, 1)
    sheet.cells.repeat_rows(_HEADER_ROW)

"""An .xlsx or .xls workbook as a grid."""

import io
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

import fastexcel
import polars as pl
import xlrd

from hr_platform.errors import first_few
from hr_platform.readers import limits
from hr_platform.readers.currency_formats import CURRENCY_CELLS, currency_in
from hr_platform.readers.faults import UNCALCULATED, bad_text_in
from hr_platform.readers.grid import (
    HEADER_SEARCH_ROWS,
    PADDING,
    PAST_THE_HEADER,
    Block,
    HeaderScore,
    header_index,
    named_cells,
    without_formula,
)
from hr_platform.readers.limits import EmptyFile, UnreadableFile
from hr_platform.readers.signatures import ZIP
from hr_platform.readers.xlsx_package import Merge, SheetLayout, read_package

# Day 0 of Excel's two ways of counting. The first allows for its 29 February 1900.
EPOCH_1900, EPOCH_1904 = date(1899, 12, 30), date(1904, 1, 1)
_MOST_SHEETS_NAMED = 5
_DAMAGED = "it is damaged or has a password; save it again as .xlsx or CSV"

# The parser warns of each sheet that is a chart.
logging.getLogger("calamine").setLevel(logging.ERROR)


@dataclass(frozen=True)
class _Sheet:
    name: str
    is_visible: bool
    # From the sheet's first row and its column `left`, as trimmed text, each named by its index.
    cells: pl.DataFrame
    left: int
    layout: SheetLayout
    epoch: date


@dataclass(frozen=True)
class SheetGrid:
    sheet: str
    header: tuple[str, ...]
    header_line: int
    titles: tuple[Sequence[str], ...]
    # The whole sheet from its first row and its column `left`, each column named by its index.
    cells: pl.DataFrame
    left: int
    # The merged ranges that have been filled down, and the formulas that have been marked.
    layout: SheetLayout
    epoch: date

    @property
    def currencies(self) -> pl.DataFrame:
        cells = pl.DataFrame(self.layout.currencies, CURRENCY_CELLS, orient="row")
        return cells.with_columns(pl.col("line") + 1, pl.col("index") - self.left)

    def split(self, text: pl.Expr) -> pl.Expr:
        return text.str.split("\t")

    def blocks(self, indexes: Sequence[int]) -> Iterator[Block]:
        names = self.cells.columns
        overflows = pl.any_horizontal(False, *(pl.col(n) != "" for n in names[len(self.header) :]))
        text = pl.concat_str(pl.all().str.replace_all("\t", " ", literal=True), separator="\t")
        rows = (
            self.cells.with_columns(line=pl.int_range(1, pl.len() + 1), text=text)
            .slice(self.header_line)
            .filter(pl.col("text").str.contains(r"[^\t]"))
        )
        yield Block(
            rows.filter(~overflows).select("line", "text", *map(str, indexes)),
            rows.filter(overflows).select("line", "text", problem=pl.lit(PAST_THE_HEADER)),
            bad_text_in(rows["text"]) | ({UNCALCULATED} if self.layout.uncalculated else set()),
        )


def open_workbook(data: bytes, score: HeaderScore, wanted: str | None) -> SheetGrid | None:
    """Choose the `wanted` sheet, or else the one with the table. A lone sheet needs no choosing."""
    sheets = _read_sheets(data)
    if named := _named(sheets, wanted):
        return _as_grid(named, score) if _points(named, score) else None
    shown = [each for each in sheets if each.is_visible and each.cells.width]
    if wanted and len(shown) > 1:
        raise UnreadableFile(
            f'it has no sheet "{wanted}", only {_listed(shown)}; rename one, or change `sheet` in '
            "hr.toml"
        )
    tables = _with_tables(shown, score)
    if len(tables) > 1:
        raise UnreadableFile(
            f"more than one sheet has the table's headers: {_listed(tables)}; keep one, or name it "
            "as `sheet` in hr.toml, under [reading] or the feed"
        )
    return _as_grid(tables[0], score) if tables else None


def open_tables(data: bytes, score: HeaderScore, wanted: str | None) -> list[SheetGrid]:
    """The `wanted` sheet, and each that could be taken for the table without that setting."""
    sheets = _read_sheets(data)
    found = [_named(sheets, wanted), *_with_tables([e for e in sheets if e.is_visible], score)]
    distinct = {each.name: each for each in found if each and _points(each, score)}
    return [_as_grid(each, score) for each in distinct.values()]


def _named(sheets: list[_Sheet], name: str | None) -> _Sheet | None:
    key = (name or "").strip().casefold()
    return next((each for each in sheets if key and each.name.strip().casefold() == key), None)


def _listed(sheets: list[_Sheet]) -> str:
    return first_few([f'"{each.name[:31]}"' for each in sheets], _MOST_SHEETS_NAMED)


def _scores(sheet: _Sheet, score: HeaderScore) -> list[int]:
    return [score(row) for row in sheet.cells.head(HEADER_SEARCH_ROWS).rows()]


def _points(sheet: _Sheet, score: HeaderScore) -> int:
    return max(_scores(sheet, score), default=0)


def _with_tables(sheets: list[_Sheet], score: HeaderScore) -> list[_Sheet]:
    """The sheets with the best headers. Others, such as the report's criteria, are ignored."""
    headed = [each for each in sheets if _points(each, score)]
    filled = [
        each for each in headed if each.cells.height > header_index(_scores(each, score)) + 1
    ] or headed[:1]
    best = max((_points(each, score) for each in filled), default=0)
    return [each for each in filled if 2 * _points(each, score) > best]


def _as_grid(sheet: _Sheet, score: HeaderScore) -> SheetGrid:
    index = header_index(_scores(sheet, score))
    *titles, header = sheet.cells.head(index + 1).rows()
    if UNCALCULATED in header:
        raise UnreadableFile(
            "a header is a formula that was never calculated; open the file in Excel and save it"
        )
    last = sheet.cells.height - 1
    merges = [
        each._replace(bottom=min(each.bottom, last))
        for each in sheet.layout.merges
        if index < each.top < min(each.bottom, last)
        and 0 <= each.column - sheet.left < sheet.cells.width
    ]
    return SheetGrid(
        sheet.name,
        named_cells(header),
        index + 1,
        tuple(titles),
        _filled_down(sheet.cells, merges, sheet.left),
        sheet.left,
        replace(sheet.layout, merges=merges),
        sheet.epoch,
    )


def _filled_down(cells: pl.DataFrame, merges: list[Merge], left: int) -> pl.DataFrame:
    """Give each row of a merged range its value. A heading across columns stays one cell."""
    if sum(each.bottom - each.top for each in merges) > cells.height * cells.width:
        raise UnreadableFile(_DAMAGED)
    ranges = pl.DataFrame(merges, schema=dict.fromkeys(Merge._fields, pl.Int64), orient="row")
    covered = ranges.with_columns(row=pl.int_ranges(pl.col("top") + 1, pl.col("bottom") + 1))
    for (column,), each in covered.explode("row").sort("row").group_by("column"):
        values = cells[str(column - left)]
        cells = cells.with_columns(values.clone().scatter(each["row"], values[each["top"]]))
    return cells


def _read_sheets(data: bytes) -> list[_Sheet]:
    try:
        sheets = _read_xlsx(data) if data.startswith(ZIP) else _read_xls(data)
        if not any(each.cells.width for each in sheets):
            raise EmptyFile
        return sheets
    except UnreadableFile:
        raise
    except BaseException as error:
        # A panic in fastexcel is no Exception, and its class cannot be imported.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
    # Damage shows as many kinds of error. Some quote cells, so none is chained to ours.
    raise UnreadableFile(_DAMAGED)


def _trimmed(columns: list[pl.Series]) -> pl.DataFrame:
    """The cells as plain text, down to the last row with a value. No columns, if none has one."""
    cells = pl.DataFrame({str(index): column for index, column in enumerate(columns)}).select(
        pl.all().fill_null("").str.strip_chars(PADDING).str.replace_all("\r\n", "\n", literal=True)
    )
    cells = cells.with_columns(
        without_formula(pl.col(each.name)) for each in cells if each.str.starts_with('="').any()
    )
    last = max((each for column in cells for each in (column != "").arg_true().tail(1)), default=-1)
    return cells.head(last + 1) if last >= 0 else pl.DataFrame()


def _read_xls(data: bytes) -> list[_Sheet]:
    """The sheets as text.

    fastexcel reads .xls too, but a damaged one aborts the process.
    """
    book = xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=io.StringIO())
    formats = {key: currency_in(each.format_str or "") for key, each in book.format_map.items()}
    currencies = [formats.get(each.format_key) for each in book.xf_list]
    sheets = []
    for sheet in book.sheets():
        columns = [
            pl.Series([_xls_text(cell, book.datemode) for cell in sheet.col(i)], dtype=pl.String)
            for i in range(sheet.ncols)
        ]
        merges = [Merge(left, top, end - 1) for top, end, left, _ in sheet.merged_cells]
        layout = SheetLayout(merges, currencies=_xls_currencies(sheet, currencies))
        epoch = EPOCH_1904 if book.datemode else EPOCH_1900
        sheets.append(_Sheet(sheet.name, not sheet.visibility, _trimmed(columns), 0, layout, epoch))
    return sheets


def _xls_currencies(
    sheet: xlrd.sheet.Sheet, by_style: Sequence[str | None]
) -> list[tuple[int, int, str]]:
    """The row, the column and the currency of each cell whose style shows one."""
    if not any(by_style):
        return []
    return [
        (row, column, currency)
        for row in range(sheet.nrows)
        for column in range(sheet.ncols)
        if (currency := by_style[sheet.cell_xf_index(row, column)])
    ]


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


def _read_xlsx(data: bytes) -> list[_Sheet]:
    """The sheets as text."""
    package = read_package(data)
    epoch = EPOCH_1904 if package.counts_from_1904 else EPOCH_1900
    book = fastexcel.read_excel(data)
    sheets = []
    for name in book.sheet_names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        layout = package.sheets.get(name, SheetLayout())
        left = sheet.available_columns()[0].absolute_index if sheet.width else 0
        cells = _trimmed(_xlsx_text(sheet, left, layout) if sheet.width else [])
        sheets.append(_Sheet(name, sheet.visible == "visible", cells, left, layout, epoch))
    return sheets


def _xlsx_text(sheet: fastexcel.ExcelSheet, left: int, layout: SheetLayout) -> list[pl.Series]:
    """The columns, with a mark in each formula that has no result.

    Such a cell comes back empty, and would pass for a blank Termination Date.
    """
    limits.check_columns(sheet.width)
    batch, errors = sheet.to_arrow_with_errors()
    height = max(batch.num_rows, *(row + 1 for row, _ in layout.uncalculated), 0)
    columns = [each.extend_constant(None, height - each.len()) for each in pl.DataFrame(batch)]
    failed = defaultdict(list)
    for error in errors.errors if errors else ():
        row, column = error.offset_position
        failed[column, "#N/A"].append(row)
    for row, column in layout.uncalculated:
        if 0 <= column - left < len(columns):
            failed[column - left, UNCALCULATED].append(row)
    for (column, mark), rows in failed.items():
        columns[column] = columns[column].scatter(rows, mark)
    return columns

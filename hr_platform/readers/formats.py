"""Opens a file of any format as a header and text cells."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import date

import polars as pl

from hr_platform.readers.currency_formats import CURRENCY_CELLS
from hr_platform.readers.delimited import DelimitedGrid, open_delimited
from hr_platform.readers.faults import NUL, bad_text_in
from hr_platform.readers.grid import HEADER_SEARCH_ROWS, PADDING, Grid, HeaderScore
from hr_platform.readers.labels import read_feed_body, stated_counts
from hr_platform.readers.limits import EmptyFile, UnreadableFile
from hr_platform.readers.numbers import DecimalMark
from hr_platform.readers.packing import unpack
from hr_platform.readers.signatures import PARQUET, XLS, ZIP, check_format
from hr_platform.readers.structured import (
    is_json,
    json_cells,
    parquet_cells,
    read_parquet,
    split_records,
)
from hr_platform.schema.tables import header_key

NO_HEADER = f"it has no header in the first {HEADER_SEARCH_ROWS} rows"
_NONE_MALFORMED = pl.DataFrame(schema={"line": pl.Int64, "problem": pl.String})


@dataclass(frozen=True)
class Cells:
    """All the columns of a file, for a table that we know nothing about."""

    header: tuple[str, ...]
    # line, and the trimmed cells ('' when blank), each column named by its index.
    rows: pl.DataFrame
    # line and problem, for rows that could not be split into cells.
    malformed_rows: pl.DataFrame
    # The patterns of BAD_TEXT that a cell may match.
    bad_text: frozenset[str] = frozenset([NUL])
    has_titles: bool = False
    # In CSV, nothing but its place says that a row is the header.
    is_header_a_guess: bool = False
    epoch: date | None = None
    # None in a format whose cells have types.
    separator: str | None = None
    # Where the format itself says which it is.
    decimal_mark: DecimalMark | None = None
    # The cells whose format shows a currency.
    currencies: pl.DataFrame = field(default_factory=CURRENCY_CELLS.to_frame)


def open_grid(
    data: bytes, score: HeaderScore, separator: str | None = None, sheet: str | None = None
) -> Grid | None:
    """Find the table in a workbook or a text file. None if no row scores as its header."""
    data = unpack(data).content
    if not data.startswith((ZIP, XLS)):
        check_format(data)
        return open_delimited(data, score, separator)
    # Imported here, since a CSV needs neither of its two parsers.
    from hr_platform.readers.workbooks import open_workbook

    return open_workbook(data, score, sheet)


def open_grids(
    content: bytes, score: HeaderScore, separator: str | None, sheet: str | None
) -> Sequence[Grid]:
    """Every table that a setting could choose in an unpacked file, for an erasure to search."""
    if not content.startswith((ZIP, XLS)):
        return [grid] if (grid := open_grid(content, score, separator)) else []
    from hr_platform.readers.workbooks import open_tables

    return open_tables(content, score, sheet)


def score_by(known: Collection[str]) -> HeaderScore:
    """Find a header by the keys of some `known` columns, or else as the first row past titles."""
    wanted = set(map(header_key, known))

    def score(cells: Sequence[str]) -> int:
        filled = {header_key(cell) for cell in cells if cell}
        is_hint = cells[0].lower().startswith("sep=") if cells else False
        return 0 if is_hint else min(len(filled), 2) + 2 * len(filled.intersection(wanted))

    return score


def read_cells(
    data: bytes,
    name: str,
    known: Collection[str],
    separator: str | None = None,
    sheet: str | None = None,
) -> Cells:
    """Read every column of a file. `known` is as for `score_by`."""
    file = unpack(data)
    data = file.content
    if data.startswith(PARQUET):
        frame = read_parquet(data)
        header, rows = parquet_cells(frame)
        has_decimals = any(each.is_decimal() for each in frame.dtypes)
        return Cells(
            header, _trimmed(rows), _NONE_MALFORMED, decimal_mark="." if has_decimals else None
        )
    if is_json(file, name):
        records = split_records(data)
        header, rows = json_cells(records.rows.filter("is_object"))
        others = records.rows.filter(~pl.col("is_object"))
        malformed_rows = others.select("line", problem=pl.lit("not a JSON object"))
        # JSON writes a NUL as an escape, which shows only in the cell.
        bad_text = bad_text_in(records.rows["json"], records.encoding) | {NUL}
        return Cells(header, _trimmed(rows), malformed_rows, bad_text)
    try:
        grid = open_grid(data, score_by(known), separator, sheet)
    except EmptyFile:
        return Cells((), _NONE_MALFORMED.select("line"), _NONE_MALFORMED)
    if grid is None:
        raise UnreadableFile(f"{NO_HEADER}; move the table to the top")
    return _grid_cells(grid)


def _trimmed(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(pl.exclude("line").fill_null("").str.strip_chars(PADDING))


def _grid_cells(grid: Grid) -> Cells:
    body = read_feed_body(grid)
    stated = stated_counts(body.totals["text"])
    if stated and stated[-1] != body.rows.height + body.malformed_rows.height:
        raise UnreadableFile(
            f"its total line counts {stated[-1]} rows, but it has {body.rows.height:,}"
        )
    return Cells(
        grid.header,
        body.rows,
        body.malformed_rows.drop("text"),
        body.bad_text,
        has_titles=any(any(cells) for cells in grid.titles),
        is_header_a_guess=True,
        epoch=grid.epoch,
        separator=separator_of(grid),
        currencies=grid.currencies,
    )


def separator_of(grid: Grid) -> str | None:
    """What stands between the cells of a text file. A workbook has none."""
    return grid.grammar.separator if isinstance(grid, DelimitedGrid) else None

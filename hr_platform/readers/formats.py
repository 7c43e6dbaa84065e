"""Opens a file of any format as a header and text cells. Only JSON is told by its name."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from hr_platform.readers.delimited import open_delimited
from hr_platform.readers.faults import NUL, bad_text_in
from hr_platform.readers.grid import (
    BARE_SUMS,
    CERTAIN_TOTAL,
    PADDING,
    PARQUET,
    XLS,
    XLSX,
    Grid,
    HeaderScore,
    column_key,
    stated_counts,
)
from hr_platform.readers.limits import UnreadableFile, check_size
from hr_platform.readers.structured import (
    is_json,
    json_cells,
    parquet_cells,
    read_parquet,
    split_records,
)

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


def open_grid(data: bytes, score: HeaderScore, separator: str | None = None) -> Grid | None:
    """Find the table in a workbook or a text file. None if no row scores as its header."""
    check_size(len(data))
    if not data.startswith((XLSX, XLS)):
        return open_delimited(data, score, separator)
    # Imported here, since a CSV needs neither of its two parsers.
    from hr_platform.readers.workbooks import open_workbook

    return open_workbook(data, score)


def open_any_grid(data: bytes, known: Collection[str], separator: str | None) -> Grid | None:
    """Find a table by the keys of some `known` columns, or else by the first row past titles."""

    def score(cells: Sequence[str]) -> int:
        filled = {column_key(cell) for cell in cells if cell}
        is_hint = cells[0].lower().startswith("sep=") if cells else False
        return 0 if is_hint else min(len(filled), 2) + 2 * len(filled.intersection(known))

    return open_grid(data, score, separator)


def read_cells(data: bytes, name: str, known: Collection[str], separator: str | None) -> Cells:
    """Read every column of a file. `known` and `separator` are as for `open_any_grid`."""
    if data.startswith(PARQUET):
        header, rows = parquet_cells(read_parquet(data))
        return Cells(header, _trimmed(rows), _NONE_MALFORMED)
    if is_json(name):
        records = split_records(data)
        header, rows = json_cells(records.rows.filter("is_object"))
        others = records.rows.filter(~pl.col("is_object"))
        malformed_rows = others.select("line", problem=pl.lit("not a JSON object"))
        # JSON writes a NUL as an escape, which shows only in the cell.
        bad_text = bad_text_in(records.rows["json"], records.encoding) | {NUL}
        return Cells(header, _trimmed(rows), malformed_rows, bad_text)
    grid = open_any_grid(data, known, separator)
    return _grid_cells(grid) if grid else Cells((), _NONE_MALFORMED.select("line"), _NONE_MALFORMED)


def _trimmed(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(pl.exclude("line").fill_null("").str.strip_chars(PADDING))


def _grid_cells(grid: Grid) -> Cells:
    """All rows but repeats of the header and certain totals. Any other Total may well be data."""
    is_total = pl.col("text").str.contains(CERTAIN_TOTAL)
    is_header = pl.all_horizontal(pl.col(str(i)) == name for i, name in enumerate(grid.header))
    rows, malformed_rows, totals = [], [], []
    bad_text: frozenset[str] = frozenset()
    last = pl.Series(dtype=pl.String)
    for block in grid.blocks(range(len(grid.header))):
        kept = block.rows
        is_spare = kept.select(is_total | is_header).to_series()
        if is_spare.any():
            totals.append(kept.filter(is_total)["text"])
            kept = kept.filter(~is_spare)
        rows.append(kept.drop("text"))
        last = kept["text"].tail(1) if kept.height else last
        totals.append(block.malformed_rows.filter(is_total)["text"])
        malformed_rows.append(block.malformed_rows.filter(~is_total).drop("text"))
        bad_text |= block.bad_text
    body = pl.concat(rows, rechunk=False)
    if len(grid.header) > 1 and last.str.contains(BARE_SUMS).any():
        body = body.head(-1)
    has_titles = any(any(cells) for cells in grid.titles)
    cells = Cells(
        grid.header, body, pl.concat(malformed_rows), bad_text, has_titles, is_header_a_guess=True
    )
    stated = stated_counts(pl.concat(totals))
    if stated and stated[-1] != cells.rows.height + cells.malformed_rows.height:
        raise UnreadableFile(
            f"its total line counts {stated[-1]} rows, but it has {cells.rows.height:,}"
        )
    return cells

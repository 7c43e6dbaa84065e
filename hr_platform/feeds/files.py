"""A feed's file, whatever its format, as a header and rows of text cells."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from hr_platform.exports import limits
from hr_platform.exports.formats import open_grid
from hr_platform.exports.grid import PADDING, Grid
from hr_platform.exports.limits import UnreadableExport
from hr_platform.feeds.headers import column_key
from hr_platform.feeds.json_files import SUFFIXES, json_cells, split_records

PARQUET = b"PAR1"
# Only ADP's own wording: in a table that we know nothing about, "Total" may well be a row.
TOTAL_LINE = (
    r'(?i)^[\s",;|]*'
    r"(?:(?:report|grand) totals?\b|totals for [^\t;|]*:|count of employees in report)"
)
STATED_COUNT = r"(?i)count of employees in report\D*([0-9][0-9,]*)"
# But not as the last one, with nothing but sums and gaps beside it.
_SUM_LINE = r'(?i)^[\s",;|]*totals?:?[\d\s",;|.$-]*$'
_NO_PROBLEMS = pl.DataFrame(schema={"line": pl.Int64, "problem": pl.String})


@dataclass(frozen=True)
class Cells:
    header: tuple[str, ...]
    # line, and the trimmed cells ('' when blank), each column named by its index.
    rows: pl.DataFrame
    # line and problem, for rows that could not be split into cells.
    misfits: pl.DataFrame
    may_hold_nul: bool = True
    has_titles: bool = False
    # In CSV, nothing but its place says that a row is the header.
    is_header_a_guess: bool = False


def is_json(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def read_cells(data: bytes, name: str, known: Collection[str], separator: str | None) -> Cells:
    """`known` holds the keys of columns that the feed is known to have, to tell the header by."""
    if data.startswith(PARQUET):
        return _parquet_cells(read_parquet(data))
    if is_json(name):
        records = split_records(data).rows
        header, rows = json_cells(records.filter("is_object"))
        misfits = records.filter(~pl.col("is_object"))
        problem = pl.lit("not a JSON object")
        return Cells(header, _trimmed(rows), misfits.select("line", problem=problem))
    grid = feed_grid(data, known, separator)
    if grid is None:
        return Cells((), _NO_PROBLEMS.select("line"), _NO_PROBLEMS)
    return _grid_cells(grid)


def feed_grid(data: bytes, known: Collection[str], separator: str | None) -> Grid | None:
    def score(cells: Sequence[str]) -> int:
        # Without known names, the header is the first row that is more than a title.
        filled = {column_key(cell) for cell in cells if cell}
        is_hint = cells[0].lower().startswith("sep=") if cells else False
        return 0 if is_hint else min(len(filled), 2) + 2 * len(filled.intersection(known))

    return open_grid(data, score, separator)


def read_parquet(data: bytes) -> pl.DataFrame:
    try:
        scan = pl.scan_parquet(data)
        limits.check_columns(len(scan.collect_schema()))
        limits.check_rows(scan.select(pl.len()).collect().item())
        return scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise UnreadableExport(
            "it is a damaged or unfinished Parquet file; send it again"
        ) from None


def _parquet_cells(frame: pl.DataFrame) -> Cells:
    texts = pl.DataFrame(_as_text(each).alias(str(index)) for index, each in enumerate(frame))
    rows = texts.with_columns(line=pl.int_range(1, frame.height + 1))
    return Cells(tuple(frame.columns), _trimmed(rows), _NO_PROBLEMS)


def _as_text(values: pl.Series) -> pl.Series:
    if values.dtype.is_nested():
        as_json = values.alias("v").to_frame().to_struct().struct.json_encode()
        return as_json.str.strip_prefix('{"v":').str.strip_suffix("}").replace("null", None)
    if values.dtype == pl.Binary:
        return values.bin.encode("hex")
    if values.dtype == pl.Duration:
        return values.dt.to_string()
    if values.dtype.is_float():
        # pandas writes whole numbers with gaps as floats, and the gaps as NaN.
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return values.cast(pl.String)


def _trimmed(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(pl.exclude("line").fill_null("").str.strip_chars(PADDING))


def _grid_cells(grid: Grid) -> Cells:
    is_total = pl.col("text").str.contains(TOTAL_LINE)
    is_header = pl.all_horizontal(pl.col(str(i)) == name for i, name in enumerate(grid.header))
    rows, misfits, totals, has_nul = [], [], [], False
    last = pl.Series(dtype=pl.String)
    for block in grid.blocks(range(len(grid.header))):
        kept = block.rows
        is_spare = kept.select(is_total | is_header).to_series()
        if is_spare.any():
            totals.append(kept.filter(is_total)["text"])
            kept = kept.filter(~is_spare)
        rows.append(kept.drop("text"))
        last = kept["text"].tail(1) if kept.height else last
        totals.append(block.misfits.filter(is_total)["text"])
        misfits.append(block.misfits.filter(~is_total).drop("text"))
        has_nul |= block.has_nul
    body = pl.concat(rows, rechunk=False)
    if len(grid.header) > 1 and last.str.contains(_SUM_LINE).any():
        body = body.head(-1)
    has_titles = any(any(cells) for cells in grid.titles)
    cells = Cells(
        grid.header, body, pl.concat(misfits), has_nul, has_titles, is_header_a_guess=True
    )
    stated = pl.concat(totals).str.extract(STATED_COUNT).drop_nulls().str.replace_all(",", "")
    if stated.len() and int(stated[-1]) != cells.rows.height + cells.misfits.height:
        raise UnreadableExport(
            f"its total line counts {stated[-1]} rows, but it has {cells.rows.height:,}"
        )
    return cells

"""A file as a header and rows of text cells, and the patterns of its rows that are not data."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol, TypeVar

import polars as pl

Item = TypeVar("Item")

# The bytes that each binary format starts with.
XLSX, XLS, PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"

HEADER_SEARCH_ROWS = 60
# How much a row looks like the header. 0 rules it out.
HeaderScore = Callable[[Sequence[str]], int]

# What is trimmed from a cell: every kind of space, zero-width ones too, and the byte-order mark.
PADDING = (
    "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff"
    "\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u200b"
)

CUT_SHORT = "the file ends in the middle of this row"
PAST_THE_HEADER = "a value stands to the right of the last header"
MALFORMED_SCHEMA = pl.Schema({"line": pl.Int64, "text": pl.String, "problem": pl.String})

CELL_START, _CELL_END = r'(?:^|[,;\t|])[\s"\ufeff]*', r'[\s"]*(?:$|[,;\t|])'
_ROW_START = r'(?i)^[\s",;|]*'
_COUNT = r"count of employees in report|total (?:employees|records|rows)|(?:record|row) count"
# A label of a total in any cell. Other signs must confirm it, since data can say Total too.
TOTAL_LABEL = (
    rf"(?i){CELL_START}(?:(?:(?:report|grand|sub)[- ]?)?totals?(?: for |\s*:|{_CELL_END})"
    rf"|(?:{_COUNT})\s*(?:[:0-9]|{_CELL_END}))"
)
STARTS_WITH_TOTAL = rf"{_ROW_START}(?:report |grand )?total"
# Wording that no row of data starts with, so it needs no other sign.
CERTAIN_TOTAL = (
    rf"{_ROW_START}(?:(?:report|grand) totals?\b|totals for [^\t;|]*:|count of employees in report)"
)
# The word Total, with nothing but sums and gaps beside it.
BARE_SUMS = rf'{_ROW_START}totals?:?[\d\s",;|.$-]*$'
PAGE_NOTE = (
    rf"{_ROW_START}(?:page [0-9]|end of report|confidential\b"
    r"|(?:report )?(?:generated|exported|printed|run)(?: on | by| at |:| [0-9]))"
)
STATED_COUNT = rf'(?i)(?:{_COUNT})[\s:",;|]*([0-9]{{1,3}}(?:[,.][0-9]{{3}})+\b|[0-9]+)'


@dataclass(frozen=True)
class Block:
    """A stretch of the file, without its blank rows.

    `line` is where a row starts, as an editor or a sheet numbers it. `text` is the whole row with
    separators between its cells, so it holds the columns that nobody asked for: never store it.
    """

    # line, text, and the trimmed cells ('' when blank), each column named by its index.
    rows: pl.DataFrame
    # Rows whose cells cannot be matched to the header, as MALFORMED_SCHEMA.
    malformed_rows: pl.DataFrame
    # The patterns of BAD_TEXT that some row matches. Only those are looked for cell by cell.
    bad_text: frozenset[str] = frozenset()


class Grid(Protocol):
    """A table that was found in a file."""

    @property
    def header(self) -> tuple[str, ...]:
        """The trimmed headers, up to the last that is not blank."""

    @property
    def header_line(self) -> int: ...

    @property
    def titles(self) -> tuple[Sequence[str], ...]:
        """The cells of the rows above the header. They can hold names."""

    def blocks(self, indexes: Sequence[int]) -> Iterator[Block]:
        """The rows below the header, in order, with the columns at `indexes`."""


def without_lines(rows: pl.DataFrame, lines: pl.Series) -> pl.DataFrame:
    """Drop the rows on `lines`. It streams, so that only the chunks which lose a row are copied."""
    if lines.is_empty():
        return rows
    return rows.lazy().filter(~pl.col("line").is_in(lines.implode())).collect(engine="streaming")


def header_index(scores: Sequence[int]) -> int:
    """Choose the header: the first row that scores well, so that a later one cannot hide rows."""
    return next(index for index, score in enumerate(scores) if 2 * score > max(scores))


def named_cells(cells: Sequence[str]) -> tuple[str, ...]:
    """The cells up to the last that is not blank."""
    width = max((index + 1 for index, cell in enumerate(cells) if cell), default=0)
    return tuple(cells[:width])


def one_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Yield the items while a thread makes the next, so that two stages of reading overlap.

    No item may be None.
    """
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(lambda: next(items, None))
        while (item := coming.result()) is not None:
            coming = thread.submit(lambda: next(items, None))
            yield item


def column_key(header: str) -> str:
    """A feed's header without case and spacing, since those do not make another column."""
    return " ".join(header.split()).lower()


def stated_counts(total_lines: pl.Series) -> list[int]:
    """The numbers of rows that total lines state, from top to bottom."""
    stated = total_lines.str.extract(STATED_COUNT).str.replace_all("[,.]", "")
    return stated.cast(pl.Int64, strict=False).drop_nulls().to_list()

"""A file as a header and rows of text cells."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from typing import Protocol, TypeVar

import polars as pl

Item = TypeVar("Item")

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

# A formula that only quotes a text, as in ="007". Programs write it to keep Excel off the zeros.
_QUOTING_FORMULA = r'^="((?:[^"]|"")*)"$'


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

    @property
    def epoch(self) -> date | None:
        """The day from which a workbook counts its dates. A text file does not say."""

    @property
    def currencies(self) -> pl.DataFrame:
        """The cells whose format shows a currency, as CURRENCY_CELLS. A text file has none."""

    def split(self, text: pl.Expr) -> pl.Expr:
        """All the cells in each row's `text`, as a list. It is slow, so it is for a few rows."""

    def blocks(self, indexes: Sequence[int]) -> Iterator[Block]:
        """The rows below the header, in order, with the columns at `indexes`."""


def without_formula(cell: pl.Expr) -> pl.Expr:
    """Each cell, or its text where it is written as ="text"."""
    quoted = cell.str.extract(_QUOTING_FORMULA).str.replace_all('""', '"', literal=True)
    return pl.coalesce(quoted.str.strip_chars(PADDING), cell)


def plain_text(cell: str) -> str:
    """One cell, trimmed and as `without_formula` gives it."""
    quoted = re.match(_QUOTING_FORMULA, cell.strip(PADDING))
    return (quoted[1].replace('""', '"') if quoted else cell).strip(PADDING)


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

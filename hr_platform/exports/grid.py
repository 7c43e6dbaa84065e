"""A file as a header and rows of text cells, whatever its format and whatever its columns mean."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import polars as pl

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
MISFIT_SCHEMA = pl.Schema({"line": pl.Int64, "text": pl.String, "problem": pl.String})


@dataclass(frozen=True)
class Block:
    """A stretch of the file, without its blank rows.

    `line` is where a row starts, as an editor or a sheet numbers it. `text` is the whole row with
    separators between its cells, so it holds the columns that nobody asked for: never store it.
    """

    # line, text, and the trimmed cells ('' when blank), each column named by its index.
    rows: pl.DataFrame
    # Rows whose cells cannot be matched to the header, as MISFIT_SCHEMA.
    misfits: pl.DataFrame
    # Whether any cell holds a NUL character, which some warehouses refuse and others cut at.
    has_nul: bool = False


class Grid(Protocol):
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
    """Streaming copies only the chunks that lose a row."""
    if lines.is_empty():
        return rows
    return rows.lazy().filter(~pl.col("line").is_in(lines.implode())).collect(engine="streaming")


def header_index(scores: Sequence[int]) -> int:
    """The first good row, not the best: a better header further down must not hide rows."""
    return next(index for index, score in enumerate(scores) if 2 * score > max(scores))


def named_cells(cells: Sequence[str]) -> tuple[str, ...]:
    width = max((index + 1 for index, cell in enumerate(cells) if cell), default=0)
    return tuple(cells[:width])

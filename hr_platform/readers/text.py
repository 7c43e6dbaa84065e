"""Bytes as text, and the grammar of delimited text as patterns that Python and Polars both read."""

import json
from dataclasses import dataclass

import charset_normalizer

from hr_platform.readers.grid import PADDING
from hr_platform.readers.limits import UnreadableFile

NOT_TEXT = (
    "it is not a workbook, nor text in one encoding (UTF-8, UTF-16 or Windows-1252), or it is cut "
    "in the middle of a letter; export it again as CSV or .xlsx"
)

_QUOTED = r'"[^"]*(?:""[^"]*)*"'

# Past this many cells, a pattern that both checks and counts them outgrows the engine's cache.
_WIDTH_OF_ONE_PATTERN = 120


def decode(data: bytes) -> charset_normalizer.CharsetMatch:
    """Decode a file as UTF-8, UTF-16 or Windows-1252.

    The first bytes name a Unicode encoding, and Windows-1252 serves if that does not fit them all.
    No text is weighed (`chunk_size`), since a title or an unusual name would mislead the choice.
    """
    unicode = json.detect_encoding(data).removesuffix("-sig")
    match = charset_normalizer.from_bytes(
        data, cp_isolation=[unicode, "cp1252"], steps=1, chunk_size=0, preemptive_behaviour=False
    ).best()
    if match is None:
        raise UnreadableFile(NOT_TEXT)
    return match


@dataclass(frozen=True)
class Grammar:
    """The patterns for one separator.

    Polars' CSV reader fills a short row with blanks and lets a stray quote swallow lines, so it
    is given only the rows that these patterns have found to be tidy.
    """

    separator: str

    @property
    def _between(self) -> str:
        return rf"\x{ord(self.separator):02x}"

    @property
    def _space(self) -> str:
        return "[" + " \t\r".replace(self.separator, "") + "]*"

    @property
    def _any_cell(self) -> str:
        # Quotes count only where they enclose the whole cell. Any other is an ordinary character.
        return rf'(?:{self._space}(?:{_QUOTED}|="[^"\n]*"){self._space}|[^{self._between}\n]*)'

    @property
    def cell(self) -> str:
        """One cell and the separator after it."""
        return self._any_cell + self._between

    @property
    def record(self) -> str:
        """One row and its line end. A quoted cell may hold line ends of its own."""
        return rf"{self._any_cell}(?:{self._between}{self._any_cell})*\n"

    @property
    def closed_line(self) -> str:
        """A line that leaves no quote open."""
        cell = rf'{self._space}(?:{_QUOTED}{self._space}|[^"\s{self._between}][^{self._between}]*)?'
        return rf"^{cell}(?:{self._between}{cell})*$"

    @property
    def blank(self) -> str:
        return rf'^(?:[{PADDING}{self._between}\x00\x1a]|"[ ]*")*$'

    def tidy(self, named: int, width: int) -> list[str]:
        """Patterns that a tidy row matches: `width` cells, blank past `named`, and none padded."""
        bare_edge, bare = rf'[^"{self._between}\x00{PADDING}]', rf'[^"{self._between}\x00\r\n]'
        edge, inner = rf'(?:[^"\x00{PADDING}]|"")', r'(?:[^"\x00\r\n]|"")'
        # A quoted cell that starts with = may be a formula around its text.
        first = rf'(?:[^="\x00{PADDING}]|"")'
        cell = rf'(?:{bare_edge}(?:{bare}*{bare_edge})?|"(?:{first}(?:{inner}*{edge})?)?")?'

        def counted(each: str) -> str:
            spare = rf'(?:{self._between}(?:"")?){{{width - named}}}'
            return rf"^{each}(?:{self._between}{each}){{{named - 1}}}{spare}$"

        if width <= _WIDTH_OF_ONE_PATTERN:
            return [counted(cell)]
        return [
            rf"^{cell}(?:{self._between}{cell})*$",
            counted(rf'(?:[^"{self._between}]|"[^"]*")*'),
        ]

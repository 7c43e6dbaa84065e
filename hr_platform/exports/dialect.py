"""The grammar of delimited text, as patterns that Python and Polars both read.

Polars' CSV reader fills a short row with blanks and lets a stray quote swallow lines, so it is
given only rows that these patterns have found to be tidy.
"""

from dataclasses import dataclass

from hr_platform.exports.grid import PADDING

_QUOTED = r'"[^"]*(?:""[^"]*)*"'


@dataclass(frozen=True)
class Dialect:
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
        return rf"(?:{self._space}{_QUOTED}{self._space}|[^{self._between}\n]*)"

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

    def tidy(self, named: int, width: int) -> str:
        """A row of `width` cells, blank past the first `named`, that needs no trimming."""
        bare_edge, bare = rf'[^"{self._between}\x00{PADDING}]', rf'[^"{self._between}\x00\r\n]'
        edge, inner = rf'(?:[^"\x00{PADDING}]|"")', r'(?:[^"\x00\r\n]|"")'
        cell = rf'(?:{bare_edge}(?:{bare}*{bare_edge})?|"(?:{edge}(?:{inner}*{edge})?)?")?'
        return (
            rf"^{cell}(?:{self._between}{cell}){{{named - 1}}}"
            rf'(?:{self._between}(?:"")?){{{width - named}}}$'
        )

"""Finds the rows whose cells slid sideways, as when one is deleted or inserted in a spreadsheet.

Such a row has the right length, but can carry a salary or a birth date into an open column.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from hr_platform.adp.attribute_headers import indexes_of
from hr_platform.adp.attribute_values import unmasked
from hr_platform.adp.codes import ETHNICITIES, RACES
from hr_platform.adp.headers import ColumnMapping
from hr_platform.readers.faults import SSN
from hr_platform.readers.numbers import read_numbers
from hr_platform.schema.attributes import BUILT_IN, Attribute, AttributeKind

SLID = "its cells may have slid sideways, since {} (a release leaves the row out)"
# An erasure writes this in the cells of a slid row, so that the row is still found.
ERASED_CELL = "#SLID"

# For each kind of value: its spellings, each with the columns whose own values can look the same.
_SPELLINGS: dict[str, dict[str, str | None]] = {
    "a date": {
        r"^(?:[0-9]{1,2}/[0-9]{1,2}/|[0-9]{1,2}-[A-Za-z]{3}-)(?:19|20)?\d\d(?:$| \d+:)": None,
        r"^(?:19|20)[0-9]{2}-[01][0-9]-[0-3][0-9](?:$|[ T])": None,
    },
    "a salary": {
        r"^(?:[$€£] ?[0-9][0-9.,]*|[0-9]{2,3},[0-9]{3}(?:\.[0-9]+)?)$": None,
        r"^[1-9][0-9]{1,2}[. ]?[0-9]{3}(?:[.,][0-9]+)?(?: €)?$": "Code|ID|Number|Date|Mobile",
    },
    "a gender": {"^(?i:(?:[mf] - )?(?:fe)?male|(?:wo)?man)$": "Name"},
    "a race": {f"^(?i:{'|'.join([*RACES.values(), *ETHNICITIES.values()])})$": "Name"},
    "an email address": {r"^[^@\s]+@\S+\.\w+$": "Name|Mobile"},
    "a Social Security number": {f"^{SSN}$": "ID|Number"},
}
# What the columns hold, by their names in the snapshot or as attributes.
_HOLDS = {
    **dict.fromkeys(("HireDate", "RehireDate", "TerminationDate", "birth_year"), "a date"),
    **dict.fromkeys(("WorkEmail", "PersonalEmail"), "an email address"),
    **{"annual_pay": "a salary", "gender": "a gender", "ethnicity": "a race"},
}
_SSN_HEADER = re.compile(r"\bssn\b|social security|tax id", re.IGNORECASE)


@dataclass(frozen=True)
class _Border:
    """A column whose values can be recognised, and a column beside it, as names in a frame."""

    what: str
    home: str
    beside: str
    # The spellings of such a value that `beside` never has of its own.
    pattern: str


class SlideFinder:
    """Looks for slid rows under one header. It takes frames of `line` and columns by index."""

    def __init__(
        self, header: Sequence[str], mappings: Mapping[str, ColumnMapping], on: Sequence[Attribute]
    ) -> None:
        restricted = [e for e in (*BUILT_IN.values(), *on) if e.restricted and e.name != "currency"]
        # The kind of each column that has a restricted detail, whether or not it is listed.
        self.restricted = {i: each.kind for each in restricted for i in indexes_of(header, [each])}
        # A user's own attribute may hold anything, so it is evidence of nothing.
        built_in = (each for each in (*restricted, *on) if each.name in BUILT_IN)
        names = {i: each.name for each in built_in for i in indexes_of(header, [each])}
        names |= {each.indexes[0]: name for name, each in mappings.items()}
        self.indexes = {*names, *self.restricted}
        # Only the open columns are searched, since each search takes time.
        self._borders = [e for e in _borders(header, names) if int(e.beside) not in self.restricted]

    def strays(self, *frames: pl.DataFrame) -> pl.DataFrame:
        """`line` and `reason` for the rows with a value beside its own column, and not in it."""
        found = [pl.DataFrame(schema={"line": pl.Int64, "reason": pl.String})]
        holding = {name: each for each in frames for name in each.columns}
        searches = (
            holding[each.beside].lazy().filter(pl.col(each.beside).str.contains(each.pattern))
            for each in self._borders
        )
        matches = pl.collect_all(each.select("line") for each in searches)
        for border, rows in zip(self._borders, matches, strict=True):
            cells = holding[border.beside][border.beside]
            # Where most of a column looks so, that is how its own values are written.
            if rows.height > 1 and 2 * rows.height > (cells != "").sum():
                continue
            if rows.height and border.home in holding:
                home = holding[border.home].select("line", border.home).join(rows, "line", "semi")
                rows = home.filter(~_holds(home[border.home], border.what))
            reason = SLID.format(f"{border.what} stands beside its column")
            found.append(rows.select("line").with_columns(reason=pl.lit(reason)))
        return pl.concat(found).unique("line", keep="first", maintain_order=True)

    def lacking(self, misread: pl.DataFrame) -> pl.DataFrame:
        """`line` and `reason` for those of the `misread` rows that lack a restricted value.

        Their dates are unreadable, and may be a salary and a birth date.
        """
        in_place = (_is_in_place(misread[str(i)], kind) for i, kind in self.restricted.items())
        reason = SLID.format("a date is unreadable and a restricted value is missing")
        rows = misread.filter(~pl.all_horizontal(True, *in_place))
        return rows.select("line").with_columns(reason=pl.lit(reason))


def _borders(header: Sequence[str], names: Mapping[int, str]) -> Iterator[_Border]:
    """The borders under a header, whose read columns have `names`. SSNs are never read."""
    holds = {i: "a Social Security number" for i, e in enumerate(header) if _SSN_HEADER.search(e)}
    holds |= {index: _HOLDS[name] for index, name in names.items() if name in _HOLDS}
    for home, what in holds.items():
        for beside in (home - 1, home + 1):
            if beside not in names or holds.get(beside) == what:
                continue
            called = f"{names[beside]} {header[beside].title()}"
            patterns = [
                pattern
                for pattern, lookalikes in _SPELLINGS[what].items()
                if not (lookalikes and re.search(lookalikes, called))
            ]
            if patterns:
                yield _Border(what, str(home), str(beside), _any_of(*patterns, f"^{ERASED_CELL}$"))


def _any_of(*patterns: str) -> str:
    """One pattern with a single anchor, so that a cell is dismissed by its first characters."""
    return f"^(?:{'|'.join(each.removeprefix('^') for each in patterns)})"


def _holds(cells: pl.Series, what: str) -> pl.Series:
    return cells.str.contains(_any_of(*_SPELLINGS[what])) | _is_masked(cells)


def _is_masked(cells: pl.Series) -> pl.Series:
    """Which cells are a mask or a dash. An erasure may leave those, so they count as values."""
    return (cells != "") & (unmasked(cells) == "")


def _is_in_place(cells: pl.Series, kind: AttributeKind) -> pl.Series:
    """Which cells of a restricted column have a value of its kind."""
    if kind == "decimal":
        read = read_numbers(cells, None)
        return _is_masked(cells) | read["number"].is_not_null() | read["is_other_mark"]
    if kind in ("date", "integer"):
        return _is_masked(cells) | cells.str.contains("[0-9]")
    return cells != ""

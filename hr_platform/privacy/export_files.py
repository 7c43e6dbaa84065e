"""Blanks erased people in the bytes of an export, or of its error file."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

import polars as pl

from hr_platform.adp.export import read_export
from hr_platform.adp.headers import HeaderMatcher, ReadOptions, header_key
from hr_platform.privacy.editing import LINES_OF_ROW, Edit, Edits, edited
from hr_platform.privacy.people import (
    EVIDENCE,
    Erased,
    Targets,
    details_in,
    find_targets,
    marked_words,
    words_of,
)
from hr_platform.readers.faults import FAULT_SCHEMA, SSN, SSN_MASK
from hr_platform.readers.formats import open_grid
from hr_platform.readers.limits import UnreadableFile
from hr_platform.readers.values import read_dates
from hr_platform.schema.tables import Schema

Role = Literal["accepted", "undecided", "error file"]

# Headers that we do not load, as header_key spells them.
_WHOLE_NAME = re.compile(r"(payroll|legal|full|employee|associate|worker)?name")
_ABOUT_A_MANAGER = re.compile("reportsto|manager|supervisor|approver|lead")
_DIRECT_MANAGERS_DETAIL = re.compile("^reportsto.*(name|mail|phone|mobile)")
_SUBTOTAL = re.compile(r"totals? for\b", re.IGNORECASE)


@dataclass(frozen=True)
class Columns:
    """What each of a file's columns is to an erasure, as sets of indexes."""

    loaded: set[int]
    details: set[int]
    kept: set[int]
    manager: set[int]
    about_managers: set[int]
    has_associates: bool
    # In a file that was not accepted, a cell may stand under the wrong header.
    may_have_slid: bool


class ExportFile:
    """An export, opened so that people can be looked up in it and blanked."""

    def __init__(
        self, schema: Schema, data: bytes, options: ReadOptions, day: date, role: Role
    ) -> None:
        """Raises UnreadableFile where the file has no header to go by."""
        matcher = HeaderMatcher(schema, options.aliases)
        grid = open_grid(data, matcher.score)
        if grid is None:
            raise UnreadableFile("it has no Position ID column")
        self._schema = schema
        self._data = data
        self._options = options
        self._day = day
        self._grid = grid
        self._role = role
        self._details = details_in(schema.snapshot)
        self._mappings = matcher.mappings(grid.header)
        self._loaded = self._indexes(*self._mappings)
        self._about_managers = self._unloaded(_ABOUT_A_MANAGER.search)
        whole_names = self._unloaded(_WHOLE_NAME.fullmatch)
        blocks = list(grid.blocks(sorted(self._loaded | self._about_managers | whole_names)))
        self._malformed_rows = pl.concat(block.malformed_rows for block in blocks)

        def cells(*indexes: int) -> pl.Expr:
            return pl.col(str(min(indexes))) if indexes else pl.lit("")

        named = (*EVIDENCE, "ManagerName", "ManagerPositionID")
        rows = pl.concat(block.rows for block in blocks).with_columns(
            WholeName=cells(*whole_names), **{name: cells(*self._indexes(name)) for name in named}
        )
        days = [name for name in schema.snapshot.names_of("date") if name in EVIDENCE]
        texts = pl.concat(rows[name].unique() for name in days).unique()
        dates = read_dates(texts, texts.clear(), options.date_order, day)
        self.rows = rows.with_columns(
            *(dates.lookup(pl.col(name), "date") for name in days),
            pl.col("AssociateID").replace(SSN_MASK, ""),
        )

    def impersonal_cells(self, is_theirs: pl.Expr) -> set[str]:
        """The IDs, dates and codes on a person's rows, as this file writes them."""
        indexes = self._loaded - self._indexes(*self._details, "ManagerName")
        theirs = self.rows.filter(is_theirs).select(*map(str, indexes))
        return {cell for cells in theirs for cell in cells} - {""}

    def blanked(self, erased: Sequence[Erased]) -> bytes:
        """The file without the erased people's details. Its own bytes, if it holds none."""
        targets = find_targets(self.rows.lazy(), erased)
        # Until a renamed header has its alias, its dates and codes are in a column we do not load.
        spared = [each.impersonal for each in erased if self._role == "undecided"]
        row = RowEdits(self._columns(), targets, frozenset().union(*spared))
        has_no_id = pl.all_horizontal(
            ~pl.col("PositionID", "AssociateID").str.contains(r"^[^\s:]+$")
        )
        names_them = [
            pl.col(cells.name).is_in([c for c in cells.unique() if marked_words(c, targets.marks)])
            for cells in self.rows.select(*map(str, self._about_managers))
        ]
        edits: dict[int, tuple[int, Edit]] = {}
        for is_meant, edit in (
            (has_no_id, row.unaligned),
            (pl.any_horizontal(False, *names_them), row.naming_them),
            (targets.names_as_manager, row.reporting_to_them),
            (targets.is_own, row.own),
            (
                targets.is_own & targets.names_as_manager,
                lambda cells: row.reporting_to_them(row.own(cells)),
            ),
        ):
            for line, count in self.rows.filter(is_meant).select("line", LINES_OF_ROW).rows():
                edits[line] = (count, edit)
        for line, count in self._malformed_rows.select("line", LINES_OF_ROW).rows():
            edits |= dict.fromkeys(range(line, line + count), (1, row.unaligned))
        new = edited(self._data, self._grid, Edits(edits, row.unaligned))
        if (
            new is not self._data
            and self._role == "accepted"
            and not self._gives_the_same_facts(new)
        ):
            raise UnreadableFile("blanking it would change how its rows are read")
        return new

    def _columns(self) -> Columns:
        also_kept = {header_key(self._options.timestamp_column or "")} - {""}
        if self._role == "error file":
            also_kept.update(FAULT_SCHEMA)
        details = self._indexes(*self._details)
        return Columns(
            loaded=self._loaded,
            details=details,
            kept=(self._loaded - details) | self._unloaded(also_kept.__contains__),
            manager=self._indexes("ManagerName") | self._unloaded(_DIRECT_MANAGERS_DETAIL.search),
            about_managers=self._about_managers,
            has_associates="AssociateID" in self._mappings,
            may_have_slid=self._role != "accepted",
        )

    def _indexes(self, *names: str) -> set[int]:
        return {i for name in names if name in self._mappings for i in self._mappings[name].indexes}

    def _unloaded(self, matches: Callable[[str], object]) -> set[int]:
        keys = enumerate(map(header_key, self._grid.header))
        return {index for index, key in keys if matches(key)} - self._loaded

    def _gives_the_same_facts(self, new: bytes) -> bool:
        before, after = (
            read_export(self._schema, data, self._options, self._day).rows.drop(
                *self._details, "ManagerName"
            )
            for data in (self._data, new)
        )
        return before.equals(after)


@dataclass(frozen=True)
class RowEdits:
    """The edit for each kind of row, by its relation to the erased people."""

    columns: Columns
    targets: Targets
    # Values that stay in a column that we do not load.
    spared: frozenset[str]

    def own(self, cells: list[str]) -> list[str]:
        """Their own row keeps its IDs, dates and codes, and nothing else."""
        columns, ids = self.columns, self.targets.ids | self.targets.positions
        named = _named_in(cells, self.targets.marks) if columns.may_have_slid else set()

        def stays(index: int, cell: str) -> bool:
            if index not in columns.kept:
                return index not in columns.details and cell in self.spared
            is_detail = named.issuperset(words_of(cell)) or re.fullmatch(SSN, cell)
            return not (columns.may_have_slid and is_detail) or cell in ids

        return [cell if stays(index, cell) else "" for index, cell in enumerate(cells)]

    def reporting_to_them(self, cells: list[str]) -> list[str]:
        """A row that reports to them loses its manager's name and contacts."""
        return self.naming_them(
            ["" if i in self.columns.manager else c for i, c in enumerate(cells)]
        )

    def naming_them(self, cells: list[str]) -> list[str]:
        """A row that names them in any column about managers loses those cells."""
        about_managers, marks = self.columns.about_managers, self.targets.marks
        return [
            "" if index in about_managers and marked_words(cell, marks) else cell
            for index, cell in enumerate(cells)
        ]

    def unaligned(self, cells: list[str]) -> list[str]:
        targets = self.targets
        own_ids = targets.ids if self.columns.has_associates else targets.ids | targets.positions
        return blank_unaligned(cells, targets.marks, own_ids, targets.positions)


def blank_unaligned(
    cells: list[str], marks: Collection[str], ids: frozenset[str], positions: frozenset[str]
) -> list[str]:
    """Blank a title, a total or a malformed row, whose cells no header explains.

    If the row is theirs, only its IDs stay. Otherwise only the cells with their name go.
    """
    named = _named_in(cells, marks)
    label = next((cell for cell in cells if _SUBTOTAL.match(cell)), "")
    is_their_total = not named.union(*map(words_of, ids)).isdisjoint(words_of(label))
    # Their Position ID is also on their reports' rows, but never as the first cell.
    leads = any(cell in positions for cell in [each for each in cells if each][:1])
    if is_their_total or leads or not ids.isdisjoint(cells):
        kept = {cell: cell for cell in ids | positions}
        if label:
            kept[label] = "Totals For nobody:"
        return [kept.get(cell, "") for cell in cells]
    return [cell if named.isdisjoint(words_of(cell)) else "" for cell in cells]


def _named_in(cells: list[str], marks: Collection[str]) -> set[str]:
    return set().union(*(marked_words(text, marks) for text in (" ".join(cells), *cells)))

"""Blanks erased people in the bytes of an export, or of its error file."""

import re
from collections.abc import Callable, Sequence
from datetime import date
from typing import Literal

import polars as pl

from hr_platform.erasure.editing import LINES_OF_ROW, Edit, Edits, edited
from hr_platform.erasure.people import Erased, marked_words
from hr_platform.erasure.row_edits import Layout, RowEdits
from hr_platform.erasure.rows import DETAILS, EVIDENCE, find_targets
from hr_platform.exports.cells import DATE_COLUMNS
from hr_platform.exports.dates import read_dates
from hr_platform.exports.faults import SSN_MASK
from hr_platform.exports.formats import open_grid
from hr_platform.exports.headers import Vocabulary, header_key
from hr_platform.exports.limits import UnreadableExport
from hr_platform.exports.options import ReadOptions
from hr_platform.exports.reader import read_export

Role = Literal["accepted", "undecided", "error file"]

# Headers that we do not load, as header_key spells them.
_WHOLE_NAME = re.compile(r"(payroll|legal|full|employee|associate|worker)?name")
_ABOUT_A_MANAGER = re.compile("reportsto|manager|supervisor|approver|lead")
_DIRECT_MANAGERS_DETAIL = re.compile("^reportsto.*(name|mail|phone|mobile)")
_ERROR_FILE_COLUMNS = ("line", "column", "reason")


class ExportFile:
    def __init__(self, data: bytes, options: ReadOptions, day: date, role: Role) -> None:
        """Raises UnreadableExport where the file has no header to go by."""
        vocabulary = Vocabulary(options.aliases)
        grid = open_grid(data, vocabulary.score)
        if grid is None:
            raise UnreadableExport("it has no Position ID column")
        self._data, self._options, self._day, self._grid, self._role = (
            data,
            options,
            day,
            grid,
            role,
        )
        self._sources = vocabulary.sources(grid.header)
        self._loaded = self._indexes(*self._sources)
        self._about_managers = self._unloaded(_ABOUT_A_MANAGER.search)
        whole_names = self._unloaded(_WHOLE_NAME.fullmatch)
        blocks = list(grid.blocks(sorted(self._loaded | self._about_managers | whole_names)))
        self._misfits = pl.concat(block.misfits for block in blocks)

        def cells(*indexes: int) -> pl.Expr:
            return pl.col(str(min(indexes))) if indexes else pl.lit("")

        named = (*EVIDENCE, "ManagerName", "ManagerPositionID")
        rows = pl.concat(block.rows for block in blocks).with_columns(
            WholeName=cells(*whole_names), **{name: cells(*self._indexes(name)) for name in named}
        )
        texts = pl.concat(rows[name].unique() for name in DATE_COLUMNS).unique()
        dates = read_dates(texts, texts.clear(), options.date_order, day)
        self.rows = rows.with_columns(
            *(dates.lookup(pl.col(name), "date") for name in DATE_COLUMNS),
            pl.col("AssociateID").replace(SSN_MASK, ""),
        )

    def impersonal_cells(self, is_theirs: pl.Expr) -> set[str]:
        """Their IDs, dates and codes, as this file writes them."""
        indexes = self._loaded - self._indexes(*DETAILS, "ManagerName")
        theirs = self.rows.filter(is_theirs).select(*map(str, indexes))
        return {cell for cells in theirs for cell in cells} - {""}

    def blanked(self, erased: Sequence[Erased]) -> bytes:
        """The file's own bytes if it holds nothing of them."""
        targets = find_targets(self.rows.lazy(), erased)
        # Until a renamed header has its alias, its dates and codes are in a column we do not load.
        spared = [each.impersonal for each in erased if self._role == "undecided"]
        row = RowEdits(self._layout(), targets, frozenset().union(*spared))
        has_no_id = pl.all_horizontal(
            ~pl.col("PositionID", "AssociateID").str.contains(r"^[^\s:]+$")
        )
        mentions = [
            pl.col(cells.name).is_in([c for c in cells.unique() if marked_words(c, targets.marks)])
            for cells in self.rows.select(*map(str, self._about_managers))
        ]
        edits: dict[int, tuple[int, Edit]] = {}
        for is_meant, edit in (
            (has_no_id, row.loose),
            (pl.any_horizontal(False, *mentions), row.mention),
            (targets.names_as_manager, row.report),
            (targets.is_own, row.own),
            (targets.is_own & targets.names_as_manager, lambda cells: row.report(row.own(cells))),
        ):
            for line, count in self.rows.filter(is_meant).select("line", LINES_OF_ROW).rows():
                edits[line] = (count, edit)
        for line, count in self._misfits.select("line", LINES_OF_ROW).rows():
            edits |= dict.fromkeys(range(line, line + count), (1, row.loose))
        new = edited(self._data, self._grid, Edits(edits, row.loose))
        if (
            new is not self._data
            and self._role == "accepted"
            and not self._gives_the_same_facts(new)
        ):
            raise UnreadableExport("blanking it would change how its rows are read")
        return new

    def _layout(self) -> Layout:
        also_kept = {header_key(self._options.timestamp_column or "")} - {""}
        if self._role == "error file":
            also_kept.update(_ERROR_FILE_COLUMNS)
        details = self._indexes(*DETAILS)
        return Layout(
            loaded=self._loaded,
            details=details,
            kept=(self._loaded - details) | self._unloaded(also_kept.__contains__),
            manager=self._indexes("ManagerName") | self._unloaded(_DIRECT_MANAGERS_DETAIL.search),
            about_managers=self._about_managers,
            has_associates="AssociateID" in self._sources,
            may_have_slid=self._role != "accepted",
        )

    def _indexes(self, *names: str) -> set[int]:
        return {i for name in names if name in self._sources for i in self._sources[name].indexes}

    def _unloaded(self, matches: Callable[[str], object]) -> set[int]:
        keys = enumerate(map(header_key, self._grid.header))
        return {index for index, key in keys if matches(key)} - self._loaded

    def _gives_the_same_facts(self, new: bytes) -> bool:
        before, after = (
            read_export(data, self._options, self._day).rows.drop(*DETAILS, "ManagerName")
            for data in (self._data, new)
        )
        return before.equals(after)

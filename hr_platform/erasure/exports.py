"""Blanks erased people in the bytes of an export, or of its error file."""

import re
from collections.abc import Collection, Sequence
from datetime import date

import polars as pl

from hr_platform.erasure.editing import Edit, Edits, edited
from hr_platform.erasure.people import Erased, marked_words, words_of
from hr_platform.erasure.rows import DETAILS, EVIDENCE, Targets, find_targets
from hr_platform.exports.cells import DATE_COLUMNS
from hr_platform.exports.dates import read_dates
from hr_platform.exports.formats import open_grid
from hr_platform.exports.headers import Vocabulary, header_key
from hr_platform.exports.limits import UnreadableExport
from hr_platform.exports.options import ReadOptions
from hr_platform.exports.reader import read_export

_NEEDED = (*EVIDENCE, "ManagerName", "ManagerPositionID")
_SUBTOTAL = re.compile(r"totals? for\b", re.IGNORECASE)
_LINES = pl.col("text").str.count_matches("\n", literal=True) + 1


class ExportFile:
    def __init__(self, data: bytes, options: ReadOptions, day: date) -> None:
        """Raises UnreadableExport where the file has no header to go by."""
        vocabulary = Vocabulary(options.aliases)
        grid = open_grid(data, vocabulary.score)
        if grid is None:
            raise UnreadableExport("it has no Position ID column")
        self._data, self._options, self._day, self._grid = data, options, day, grid
        self._sources = vocabulary.sources(grid.header)
        found = {name: each.indexes[0] for name, each in self._sources.items() if name in _NEEDED}
        blocks = list(grid.blocks(sorted(set(found.values()))))
        self._misfits = pl.concat(block.misfits for block in blocks)
        rows = pl.concat(block.rows for block in blocks).select(
            "line",
            "text",
            **{name: pl.col(str(found[name])) if name in found else pl.lit("") for name in _NEEDED},
        )
        texts = pl.concat(rows[name].unique() for name in DATE_COLUMNS).unique()
        dates = read_dates(texts, texts.clear(), options.date_order, day)
        self.rows = rows.with_columns(dates.lookup(pl.col(name), "date") for name in DATE_COLUMNS)

    def blanked(self, erased: Sequence[Erased], also_keep: Collection[str] = ()) -> bytes:
        """The file's own bytes if it holds nothing of them."""
        targets = find_targets(self.rows.lazy(), erased)
        loaded = {index for each in self._sources.values() for index in each.indexes}
        kept_headers = {
            header_key(each) for each in (*also_keep, self._options.timestamp_column) if each
        }
        kept = loaded - self._indexes(*DETAILS) | {
            index
            for index, each in enumerate(self._grid.header)
            if header_key(each) in kept_headers
        }
        manager = self._indexes("ManagerName")

        def own(cells: list[str]) -> list[str]:
            return [cell if index in kept else "" for index, cell in enumerate(cells)]

        def report(cells: list[str]) -> list[str]:
            return [
                ""
                if i in manager or (i not in loaded and marked_words(cell, targets.marks))
                else cell
                for i, cell in enumerate(cells)
            ]

        loose = _loose_edit(targets, has_associates="AssociateID" in self._sources)
        has_no_id = pl.all_horizontal(
            ~pl.col("PositionID", "AssociateID").str.contains(r"^[^\s:]+$")
        )
        edits: dict[int, tuple[int, Edit]] = {}
        for is_meant, edit in (
            (has_no_id, loose),
            (targets.names_as_manager, report),
            (targets.is_own, own),
            (targets.is_own & targets.names_as_manager, lambda cells: report(own(cells))),
        ):
            for line, count in self.rows.filter(is_meant).select("line", _LINES).rows():
                edits[line] = (count, edit)
        for line, count in self._misfits.select("line", _LINES).rows():
            edits |= dict.fromkeys(range(line, line + count), (1, loose))
        new = edited(self._data, self._grid, Edits(edits, loose))
        if new is not self._data and not also_keep and not self._gives_the_same_figures(new):
            raise UnreadableExport("blanking it would change how its other rows are read")
        return new

    def _indexes(self, *names: str) -> set[int]:
        return {i for name in names if name in self._sources for i in self._sources[name].indexes}

    def _gives_the_same_figures(self, new: bytes) -> bool:
        def impersonal(data: bytes) -> pl.DataFrame:
            try:
                return read_export(data, self._options, self._day).rows.drop(
                    *DETAILS, "ManagerName"
                )
            except UnreadableExport:
                return pl.DataFrame()

        before = impersonal(self._data)
        return before.is_empty() or before.equals(impersonal(new))


def _loose_edit(targets: Targets, *, has_associates: bool) -> Edit:
    """For a title, a total or a broken row, whose cells have no header to tell what they are."""
    own_ids = targets.ids if has_associates else targets.ids | targets.positions
    id_words = {word for each in own_ids for word in words_of(each)}

    def edit(cells: list[str]) -> list[str]:
        named = marked_words(" ".join(cells), targets.marks)
        named.update(*(marked_words(cell, targets.marks) for cell in cells))
        label = next((cell for cell in cells if _SUBTOTAL.match(cell)), "")
        is_their_total = not (named | id_words).isdisjoint(words_of(label))
        if is_their_total or not own_ids.isdisjoint(cells):
            ids = targets.ids | targets.positions
            return [
                "Totals For nobody" if c and c == label else c if c in ids else "" for c in cells
            ]
        return [cell if named.isdisjoint(words_of(cell)) else "" for cell in cells]

    return edit

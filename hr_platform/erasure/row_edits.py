"""What erasure does to the cells of one row, by the row's relation to the person."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from hr_platform.erasure.people import marked_words, words_of
from hr_platform.erasure.rows import Targets
from hr_platform.exports.faults import SSN

_SUBTOTAL = re.compile(r"totals? for\b", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """Sets of column indexes."""

    loaded: set[int]
    details: set[int]
    kept: set[int]
    manager: set[int]
    about_managers: set[int]
    has_associates: bool
    # In a file that was not accepted, a cell may stand under the wrong header.
    may_have_slid: bool


@dataclass(frozen=True)
class RowEdits:
    layout: Layout
    targets: Targets
    # Values that stay in a column that we do not load.
    spared: frozenset[str]

    def own(self, cells: list[str]) -> list[str]:
        layout, ids = self.layout, self.targets.ids | self.targets.positions
        named = _named_in(cells, self.targets.marks) if layout.may_have_slid else set()

        def stays(index: int, cell: str) -> bool:
            if index not in layout.kept:
                return index not in layout.details and cell in self.spared
            is_detail = named.issuperset(words_of(cell)) or re.fullmatch(SSN, cell)
            return not (layout.may_have_slid and is_detail) or cell in ids

        return [cell if stays(index, cell) else "" for index, cell in enumerate(cells)]

    def report(self, cells: list[str]) -> list[str]:
        return self.mention(["" if i in self.layout.manager else c for i, c in enumerate(cells)])

    def mention(self, cells: list[str]) -> list[str]:
        about_managers, marks = self.layout.about_managers, self.targets.marks
        return [
            "" if index in about_managers and marked_words(cell, marks) else cell
            for index, cell in enumerate(cells)
        ]

    def loose(self, cells: list[str]) -> list[str]:
        targets = self.targets
        own_ids = targets.ids if self.layout.has_associates else targets.ids | targets.positions
        return loose_edit(cells, targets.marks, own_ids, targets.positions)


def loose_edit(
    cells: list[str], marks: Collection[str], ids: frozenset[str], positions: frozenset[str]
) -> list[str]:
    """For a title, a total or a broken row, whose cells have no header to tell what they are."""
    named = _named_in(cells, marks)
    label = next((cell for cell in cells if _SUBTOTAL.match(cell)), "")
    is_their_total = not named.union(*map(words_of, ids)).isdisjoint(words_of(label))
    # Their Position ID is also on their reports' rows, but never as the first cell.
    leads = any(cell in positions for cell in [each for each in cells if each][:1])
    if is_their_total or leads or not ids.isdisjoint(cells):
        return [
            "Totals For nobody:"
            if cell and cell == label
            else cell
            if cell in ids | positions
            else ""
            for cell in cells
        ]
    return [cell if named.isdisjoint(words_of(cell)) else "" for cell in cells]


def _named_in(cells: list[str], marks: Collection[str]) -> set[str]:
    return set().union(*(marked_words(text, marks) for text in (" ".join(cells), *cells)))

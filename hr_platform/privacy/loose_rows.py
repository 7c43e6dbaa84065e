"""Blanks the rows whose cells no header explains: titles, totals, other sheets, broken rows."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import polars as pl

from hr_platform.privacy.digests import Digests, name_words_found_in, spelling_of, words_of
from hr_platform.privacy.editing import Edit
from hr_platform.privacy.people import NAMES, spellings_in
from hr_platform.readers.ids import id_key
from hr_platform.readers.labels import SUM_WORD

_SUBTOTAL = re.compile(rf"totals? for\b|.+ {SUM_WORD}:?$", re.IGNORECASE)
# Outside a column of IDs, such a number may be anything.
SHORT_NUMBER = re.compile("[0-9]{1,4}")


@dataclass(frozen=True)
class OtherPeople:
    """The other people in a file. They are looked up only for a row that names the erased."""

    ids: pl.Series
    rows: pl.DataFrame | None = None

    @classmethod
    def listed_in(cls, rows: pl.DataFrame) -> "OtherPeople":
        return cls(pl.concat([rows["AssociateID"], rows["PositionID"]]), rows)

    @cached_property
    def _ids(self) -> set[str]:
        return _spellings(self.ids.unique())

    @cached_property
    def _names(self) -> set[str]:
        return set() if self.rows is None else spellings_in(self.rows.unique([*NAMES, "WholeName"]))

    def are_in(self, cells: list[str]) -> bool:
        """Whether the cells have the ID or the name of one of them."""
        texts = [*cells, *map(" ".join, pairwise(cells))]
        names = {spelling_of(words_of(each)) for each in texts}
        return self.has_id(cells) or not self._names.isdisjoint(names)

    def has_id(self, cells: list[str]) -> bool:
        return not self._ids.isdisjoint(_spellings(cells))


def blank_outside(
    cells: list[str], marks: Digests, others: OtherPeople, edit: Edit
) -> list[str] | None:
    """Blank a row above the table or on another sheet.

    It is about whoever it names first. If that is an erased person, all of it goes.
    """
    new, named = edit(cells), named_in(cells, marks)
    if not (new and named):
        return new
    first = next(index for index, cell in enumerate(cells) if not named.isdisjoint(words_of(cell)))
    after = [each for each in cells[first:] if named.isdisjoint(words_of(each))]
    # Their manager's name may follow theirs. An ID next to it is a namesake's own.
    if others.are_in(cells[:first]) or others.has_id(after[:1]):
        return new
    return [kept if kept != cell else "" for cell, kept in zip(cells, new, strict=True)]


def blank_unaligned(
    cells: list[str], marks: Digests, ids: frozenset[str], positions: frozenset[str]
) -> list[str]:
    """Blank a title, a total or a malformed row.

    If the row is theirs, only its IDs stay. Otherwise only the cells with their name go.
    """
    named, own_ids, own_positions = named_in(cells, marks), _spellings(ids), _spellings(positions)
    label = next((cell for cell in cells if _SUBTOTAL.match(cell)), "")
    is_their_total = not named.union(*map(words_of, ids)).isdisjoint(words_of(label))
    # Their Position ID is also on their reports' rows, but never as the first cell.
    leads = not own_positions.isdisjoint(_spellings([each for each in cells if each][:1]))
    if is_their_total or leads or not own_ids.isdisjoint(_spellings(cells)):
        kept = {cell: cell for cell in cells if _spellings([cell]) & (own_ids | own_positions)}
        if label:
            kept[label] = "Totals For nobody:"
        return [kept.get(cell, "") for cell in cells]
    return [cell if named.isdisjoint(words_of(cell)) else "" for cell in cells]


def named_in(cells: list[str], marks: Digests) -> set[str]:
    """The words of an erased person's name in a row, also where it is spread over cells."""
    return set().union(*(name_words_found_in(text, marks) for text in (" ".join(cells), *cells)))


def _spellings(ids: Iterable[str]) -> set[str]:
    """IDs in a form to compare. A short number keeps its zeros, so that no quantity matches."""
    keys = ((id_key(each), each) for each in ids if each)
    return {written if SHORT_NUMBER.fullmatch(key) else key for key, written in keys}

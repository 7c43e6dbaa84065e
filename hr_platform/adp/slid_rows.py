"""Finds rows whose cells may have slid sideways, taking a restricted value into an open column."""

from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from hr_platform.adp.attribute_headers import indexes_of
from hr_platform.adp.attribute_values import unmasked
from hr_platform.readers.numbers import read_numbers
from hr_platform.schema.attributes import BUILT_IN, Attribute, AttributeKind

SLID = (
    "its cells may have slid sideways, since a date is unreadable and a restricted value is "
    "missing (a release leaves the row out)"
)


def restricted_columns(header: Sequence[str], on: Iterable[Attribute]) -> dict[int, AttributeKind]:
    """The kind of each column that has a restricted detail, whether or not it is listed."""
    return {
        index: each.kind
        for each in (*BUILT_IN.values(), *on)
        if each.restricted and each.name != "currency"
        for index in indexes_of(header, [each])
    }


def slid_lines(rows: pl.DataFrame, restricted: Mapping[int, AttributeKind]) -> pl.Series:
    """The lines of those `rows` in which some restricted column lacks a value of its kind."""
    in_place = (_is_in_place(rows[str(index)], kind) for index, kind in restricted.items())
    return rows.filter(~pl.all_horizontal(True, *in_place))["line"]


def _is_in_place(cells: pl.Series, kind: AttributeKind) -> pl.Series:
    """A mask or a dash, as an erasure may leave, counts as a value."""
    is_filled, is_masked = cells != "", unmasked(cells) == ""
    if kind == "decimal":
        read = read_numbers(cells, None)
        return is_filled & (is_masked | read["number"].is_not_null() | read["is_other_mark"])
    if kind in ("date", "integer"):
        return is_filled & (is_masked | cells.str.contains("[0-9]"))
    return is_filled

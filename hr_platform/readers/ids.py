"""The one way in which people's IDs match: whatever their case, and a number's leading zeros."""

import re
from collections.abc import Iterable

import polars as pl

_PADDED_NUMBER = "^0+([0-9]+)$"


def id_key(text: str) -> str:
    """The spelling that is the same for all spellings of an ID."""
    return re.sub(_PADDED_NUMBER, r"\1", text.strip().upper())


def id_keys(cells: pl.Expr) -> pl.Expr:
    """`id_key` of each cell."""
    upper = cells.cast(pl.String).str.strip_chars().str.to_uppercase()
    return upper.str.replace(_PADDED_NUMBER, "$1")


def has_id(cells: pl.Expr, ids: Iterable[str]) -> pl.Expr:
    """Whether each cell is one of `ids`."""
    return id_keys(cells).is_in(list(set(map(id_key, ids)) - {""})).fill_null(False)

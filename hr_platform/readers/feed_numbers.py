"""A file's columns of numbers: their decimal marks, and whether each value fits its column."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from hr_platform.readers.numbers import (
    DecimalMark,
    is_unpadded,
    proven_mark,
    read_numbers,
    shortest,
)

AMBIGUOUS = (
    "its comma or point may mark thousands or decimals, and no other number shows which (write "
    "it like 1234.5; a release takes a point for decimals and a comma for thousands)"
)
OTHER_CURRENCY = "in another currency than the column's first"
OTHER_FORMAT = "formatted in another currency than the column's first (a release loads the number)"


@dataclass(frozen=True)
class Digits:
    """What an exact column holds: its largest whole part, and its number of decimals."""

    largest: int = 2**63 - 1
    scale: int = 0


@dataclass(frozen=True)
class NumberColumn:
    # Floats, integers or, so that no digit changes on the way, the plain text of decimals.
    values: pl.Series
    # For each reason why a cell cannot be loaded, the cells that it applies to.
    problems: dict[str, pl.Series]
    # The cells that were read with a decimal point for want of any proof.
    is_guessed: pl.Series
    mark: DecimalMark | None
    # The sign or the code beside each number, if any.
    currencies: pl.Series

    def formatted_in(self, shown: pl.Series) -> "NumberColumn":
        """With the currencies that a workbook's formats show, for numbers written without one."""
        currencies = self.currencies.fill_null(shown.set(self.values.is_null(), None))
        problems = self.problems | {OTHER_CURRENCY: _is_other_currency(currencies)}
        return replace(self, problems=problems, currencies=currencies)

    def doubts(self, shown: pl.Series) -> dict[str, pl.Series]:
        """For each reason to hold a feed's file, the cells that a release loads as they are."""
        is_other = self.formatted_in(shown).problems[OTHER_CURRENCY]
        return {AMBIGUOUS: self.is_guessed, OTHER_FORMAT: is_other & self.currencies.is_null()}


def read_number_columns(
    texts: Mapping[str, pl.Series],
    digits: Mapping[str, Digits | None],
    earlier: Mapping[str, DecimalMark | None],
    decided: Mapping[str, DecimalMark | None],
    separator: str | None,
    stated: DecimalMark | None = None,
) -> dict[str, NumberColumn]:
    """Read the columns that `digits` names, where None stands for a float.

    A column's decimal mark is the first of these:

    - the one `decided` when the file was first read, since an erasure may have removed the proof;
    - the one that its own numbers prove;
    - the one on which the other columns, `earlier` files and the format (`stated`) all agree.
    """
    proven = {name: proven_mark(texts[name]) for name in digits}
    columns = {}
    for name, mark in proven.items():
        shown = {*proven.values(), earlier.get(name), stated} - {None}
        agreed = shown.pop() if len(shown) == 1 else None
        chosen = decided.get(name) or mark or agreed
        columns[name] = _read_column(texts[name], digits[name], chosen, separator)
    return columns


def _is_other_currency(currencies: pl.Series) -> pl.Series:
    return currencies.is_not_null() & currencies.ne_missing(currencies.drop_nulls().first())


def _read_column(
    texts: pl.Series, digits: Digits | None, mark: DecimalMark | None, separator: str | None
) -> NumberColumn:
    read = read_numbers(texts, mark)
    numbers, is_guessed = read["number"], read["is_ambiguous"] & (mark is None)
    if separator in (None, ",") and is_unpadded(texts.filter(is_guessed)).all():
        is_guessed &= False
    problems = {
        "written with another decimal mark than other numbers": read["is_other_mark"]
        # Where cells have types, 1.125 may be a number among texts such as 1.234,50.
        | (mark == "," and separator is None and is_unpadded(texts)),
        OTHER_CURRENCY: _is_other_currency(read["currency"]),
    }
    if digits is None:
        values = numbers.cast(pl.Float64, strict=False)
        is_unfit = ~values.is_finite().fill_null(False)
        problems["not a number (write it like 1234.5)"] = is_unfit & (texts != "")
    else:
        # A spreadsheet that writes 1.23457E+11 has lost the other digits.
        numbers = shortest(numbers.set(numbers.str.contains("[eE]").fill_null(False), None))
        parts = numbers.str.splitn(".", 2).struct
        whole, decimals = parts[0].cast(pl.Int64, strict=False), parts[1].str.len_bytes()
        is_longer, is_unread = decimals > digits.scale, numbers.is_null() & (texts != "")
        if digits.scale:
            problems["not a number (write it like 1234.5)"] = is_unread
            problems[f"has more decimals than the column's {digits.scale}"] = is_longer
        else:
            problems["not a whole number"] = is_unread | is_longer
        fits = whole.is_between(-digits.largest, digits.largest).fill_null(False)
        problems[f"too large for a column of up to {digits.largest:,}"] = (
            numbers.is_not_null() & ~fits
        )
        values = numbers if digits.scale else whole
    # One reason for each cell.
    is_open = texts != ""
    for reason, is_bad in problems.items():
        problems[reason] = is_bad.fill_null(False) & is_open
        is_open &= ~problems[reason]
    return NumberColumn(
        values, problems, is_guessed, "." if is_guessed.any() else mark, read["currency"]
    )

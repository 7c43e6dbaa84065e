"""Reads an export's attributes, with one value for each position.

Their cells stay apart from the snapshot's, so they never decide which rows are positions, and no
fault shows one.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from hr_platform.adp.attribute_headers import attribute_header
from hr_platform.adp.attribute_values import (
    FileStyle,
    Values,
    read_amounts,
    read_values,
    unmasked,
    with_currency,
)
from hr_platform.adp.headers import ReadOptions
from hr_platform.readers.currency_formats import shown_in
from hr_platform.readers.feed_numbers import Digits, NumberColumn, read_number_columns
from hr_platform.readers.numbers import DecimalMark
from hr_platform.schema.attributes import Attribute
from hr_platform.schema.tables import LARGEST_DECIMAL, header_key

# A spreadsheet's quotient has many decimals, and those past the stored ones are rounded.
_DIGITS = Digits(LARGEST_DECIMAL, scale=30)
_TWO_COLUMNS = "another column with this header has another value"
_TWO_ROWS = "another row of this position has another value"
_VALUE, _KEPT = pl.col("value"), pl.col("kept")


@dataclass(frozen=True)
class WrittenAttributes:
    """The cells of a file's attributes."""

    attributes: tuple[Attribute, ...]
    header: tuple[str, ...]
    separator: str | None
    # line, kept (the line that stands for its position), and each column under its index.
    cells: pl.DataFrame
    # The cells whose format shows a currency, as CURRENCY_CELLS.
    currencies: pl.DataFrame


@dataclass(frozen=True)
class AttributeColumns:
    # In the order of the kept lines.
    columns: list[pl.Series]
    # line, column and reason, for the listed attributes.
    faults: list[pl.DataFrame]
    # For the others: how many cells were left blank.
    unreadable: dict[str, int]
    decimal_marks: dict[str, DecimalMark]


def read_attributes(
    written: WrittenAttributes, options: ReadOptions, style: FileStyle
) -> AttributeColumns:
    by_name = {each.name: each for each in written.attributes}
    header = attribute_header(written.header)
    indexes = {name: header.find(each.headers[0]) for name, each in by_name.items() if each.headers}
    headers = {name: " ".join(written.header[each[0]].split()) for name, each in indexes.items()}
    cells = {name: unmasked(written.cells[str(each[0])]) for name, each in indexes.items()}
    numbers = {
        name: each.formatted_in(_shown_currencies(written, cells, name))
        for name, each in _numbers(written, cells, options).items()
    }
    read = {
        name: read_amounts(by_name[name], each, numbers[name])
        if name in numbers
        else read_values(by_name[name], each, headers[name], style)
        for name, each in cells.items()
    }
    if "annual_pay" in read:
        read["annual_pay"], read["currency"] = with_currency(
            read["annual_pay"], read.get("currency"), numbers["annual_pay"].currencies
        )
        headers.setdefault("currency", headers["annual_pay"])

    columns, faults, unreadable = [], [], {}
    for name, attribute in by_name.items():
        rows = _with_conflicts(written, read[name], indexes.get(name, ()), attribute.is_listed)
        columns.append(rows.filter(pl.col("line") == _KEPT)["value"].alias(name))
        at_fault = rows.drop_nulls("reason")
        if attribute.is_listed:
            faults.append(at_fault.select("line", column=pl.lit(headers[name]), reason="reason"))
        elif lost := at_fault.filter(_VALUE.is_null())["kept"].n_unique():
            unreadable[headers[name]] = lost
    marks = {
        header_key(by_name[name].headers[0]): each.mark
        for name, each in numbers.items()
        if each.mark
    }
    return AttributeColumns(columns, faults, unreadable, marks)


def _numbers(
    written: WrittenAttributes, cells: Mapping[str, pl.Series], options: ReadOptions
) -> dict[str, NumberColumn]:
    """The amounts. FTE is read by a rule of its own, but may show the file's decimal mark."""
    keys = {e.name: header_key(e.headers[0]) for e in written.attributes if e.kind == "decimal"}
    if not keys.keys() - {"fte"}:
        return {}
    numbers = read_number_columns(
        cells,
        dict.fromkeys(keys, _DIGITS),
        {name: options.usual_decimal_marks.get(key) for name, key in keys.items()},
        {name: options.decimal_marks.get(key) for name, key in keys.items()},
        written.separator,
    )
    numbers.pop("fte", None)
    return numbers


def _shown_currencies(
    written: WrittenAttributes, cells: Mapping[str, pl.Series], name: str
) -> pl.Series:
    """The currency in each cell's format. A stated one overrules it, as formats are copied down."""
    shown = shown_in(written.currencies, cells[name], written.cells["line"])
    if name == "annual_pay" and "currency" in cells:
        return shown.set(cells["currency"] != "", None)
    return shown


def _with_conflicts(
    written: WrittenAttributes, read: Values, indexes: tuple[int, ...], is_listed: bool
) -> pl.DataFrame:
    """line, kept, value and reason. A value that another column or row contradicts is null."""
    cells = written.cells
    rows = cells.select("line", "kept", value=read.values, reason=read.reasons)
    for other in indexes[1:]:
        differs = cells[str(indexes[0])] != cells[str(other)]
        rows = rows.with_columns(
            value=pl.when(~differs).then(_VALUE),
            reason=pl.when(differs).then(pl.lit(_TWO_COLUMNS)).otherwise("reason"),
        )
    if rows["line"].equals(rows["kept"]):
        return rows
    readable = _VALUE.drop_nulls()
    differs_in_rows = (_VALUE if is_listed else readable).n_unique().over(_KEPT) > 1
    return rows.with_columns(
        value=pl.when(readable.n_unique().over(_KEPT) == 1).then(readable.first().over(_KEPT)),
        reason=pl.coalesce("reason", pl.when(differs_in_rows).then(pl.lit(_TWO_ROWS))),
    )

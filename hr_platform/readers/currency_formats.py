"""The currency that a workbook's cell shows through its number format, and not in its value."""

import re

import polars as pl

from hr_platform.readers.numbers import CURRENCY

# The cells that show one. `index` is the column's in the header.
CURRENCY_CELLS = pl.Schema({"line": pl.Int64, "index": pl.Int64, "currency": pl.String})

# As in [$€-407]: a sign, and perhaps the language that it is taken from.
_TAGGED = re.compile(r"\[\$([^]-]+)(?:-([^]]*))?]")
# Colours and conditions, characters that only pad, and quotes.
_NOT_SHOWN = re.compile(r'\[[^]]*]|[_*].|["\\]')
_DOLLARS = {
    **dict.fromkeys(("1009", "C0C", "EN-CA", "FR-CA"), "CAD"),
    **dict.fromkeys(("C09", "EN-AU"), "AUD"),
    **dict.fromkeys(("1409", "EN-NZ"), "NZD"),
    **dict.fromkeys(("80A", "ES-MX"), "MXN"),
    **dict.fromkeys(("1004", "4809", "EN-SG"), "SGD"),
}


def currency_in(number_format: str) -> str | None:
    """The sign or the code that a format puts beside a number, if any."""
    if tagged := _TAGGED.search(number_format):
        sign, language = tagged[1].strip(), (tagged[2] or "").upper().lstrip("0")
        return _DOLLARS.get(language, sign) if sign == "$" else sign
    if code := re.search(r'"\s*([A-Z]{3})\s*"', number_format):
        return code[1]
    shown = re.sub("[0#?]", " ", _NOT_SHOWN.sub("", number_format))
    found = re.search(rf"[A-Z]{{1,2}}\$|{CURRENCY}|[\u20a0-\u20c0]|\b(?:kr|zł|Kč|Ft)\b", shown)
    return found[0] if found else None


def shown_in(currencies: pl.DataFrame, cells: pl.Series, lines: pl.Series) -> pl.Series:
    """The currency that each of a column's `cells` shows, if any. They are named by its index."""
    column = currencies.filter(pl.col("index").cast(pl.String) == cells.name).unique("line")
    return lines.to_frame("line").join(column, "line", "left", maintain_order="left")["currency"]

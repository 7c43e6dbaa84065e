"""Numbers as people write them, such as `$71,234.50`, `71.234,50`, `(500)` and `1 200`.

They become plain text, as in `-1234.5`, so that no digit is lost before a column's type is known.
"""

from typing import Literal

import polars as pl

DecimalMark = Literal[".", ","]

CURRENCY = r"\b(?:US|CA?|AU?)\$|[$€£¥₹]|\b(?:USD|EUR|GBP|CAD|AUD|CHF)\b"
_SIGNED = r"^(?:\((?P<bracketed>[^()]+)\)|(?P<trailed>[^-+]+)-|(?P<sign>[-+])?\s*(?P<led>.+))$"
_GAP = r"[ \u00a0\u202f\u2009'\u2019]"
# What needs no rewriting but of its zeros. Three decimals are left out, since they may be a group.
_PLAIN = r"^-?[0-9]+(?:\.(?:[0-9]{1,2}|[0-9]{4,}))?$"
# How a program writes a number with three decimals: it adds no sign of currency, and no last zero.
_UNPADDED = r"^-?[1-9][0-9]{0,2}\.[0-9]{2}[1-9]$"
_TEXT = pl.col("text")


def proven_mark(texts: pl.Series) -> DecimalMark | None:
    """The decimal mark that more of the texts need, if either."""
    is_plain = texts.str.contains(_PLAIN)
    others = _readings(texts.filter(~is_plain & (texts != "")))
    has_point, has_comma = others["."].is_not_null(), others[","].is_not_null()
    points = texts.filter(is_plain & texts.str.contains(".", literal=True)).len()
    lead = points + others.filter(has_point).height - others.filter(has_comma).height
    return None if lead == 0 else "." if lead > 0 else ","


def read_numbers(texts: pl.Series, mark: DecimalMark | None) -> pl.DataFrame:
    """For each text its plain `number` or null, and its `currency` if it has one.

    `is_ambiguous` where the two marks give two numbers, as in 1,200. Without a `mark`, those are
    read with a decimal point. `is_other_mark` where only the other mark gives a number.
    """
    is_plain = texts.str.contains(_PLAIN if mark != "," else "^-?[0-9]+$")
    point, comma = pl.col("."), pl.col(",")
    chosen = pl.col(mark or ".")
    others = _readings(texts.filter(~is_plain & (texts != "")).unique()).select(
        "text",
        "currency",
        number=chosen,
        is_ambiguous=point != comma,
        is_other_mark=chosen.is_null() & pl.coalesce(point, comma).is_not_null(),
    )
    rows = texts.to_frame("text").join(others, "text", "left", maintain_order="left")
    return rows.select(
        pl.when(is_plain).then(_TEXT).otherwise("number").alias("number"),
        "currency",
        pl.col("is_ambiguous", "is_other_mark").fill_null(False),
    )


def is_unpadded(texts: pl.Series) -> pl.Series:
    """Which texts are like 1.125, as a program writes a number, and not like 1.200 or $1.125."""
    return texts.str.contains(_UNPADDED)


def shortest(numbers: pl.Series) -> pl.Series:
    """Plain numbers without needless zeros, so that equal numbers are equal texts."""
    return (
        numbers.str.replace(r"\.0*$|(\.[0-9]*[1-9])0+$", "${1}")
        .str.replace(r"^(-?)0+([0-9])", "${1}${2}")
        .str.replace(r"^(-?)\.", "${1}0.")
        .str.replace("^-?$|^-0$", "0")
    )


def _readings(texts: pl.Series) -> pl.DataFrame:
    """Each text with its `currency`, and under "." and "," its number with that decimal mark."""
    bare = (
        _TEXT.str.replace("\u2212", "-", literal=True)
        .str.replace(rf"^([-+(]?)\s*(?:{CURRENCY})\s*|\s*(?:{CURRENCY})(\)?)$", "${1}${2}")
        .str.extract_groups(_SIGNED)
    )
    digits = pl.coalesce("bracketed", "trailed", "led").str.strip_chars()
    is_negative = pl.col("led").is_null() | pl.col("sign").eq_missing("-")
    sign = pl.when(is_negative).then(pl.lit("-")).otherwise(pl.lit(""))

    def reading(mark: str, group: str) -> pl.Expr:
        grouped = rf"[1-9][0-9]{{0,2}}(?:(?:[{group}][0-9]{{3}})+|(?:{_GAP}[0-9]{{3}})+)"
        # India groups by two above the thousands.
        lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if group == "," else ""
        point = r"\.[0-9]*" if mark == "." else ",[0-9]+"
        ungrouped = rf"(?:[0-9]+(?:{point})?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
        fits = digits.str.contains(rf"^(?:{ungrouped}|(?:{grouped}{lakhs})(?:{point})?)$")
        plain = digits.str.replace_all(f"[{group}]|{_GAP}", "").str.replace(",", ".", literal=True)
        return pl.when(fits).then(sign + plain)

    # Where the sign of a dollar or a pound stands in front, a comma before three digits groups.
    is_grouped = _TEXT.str.contains(r"[$£]\s*[-(]?[0-9]+,[0-9]{3}\b")
    return (
        texts.to_frame("text")
        .with_columns(parts=bare, currency=_TEXT.str.extract(CURRENCY, 0))
        .unnest("parts")
        .select(
            "text",
            "currency",
            reading(".", ",").alias("."),
            pl.when(~is_grouped).then(reading(",", ".")).alias(","),
        )
    )

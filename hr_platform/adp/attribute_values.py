"""An attribute's cells as written become its values. One that cannot is null, with a reason."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl

from hr_platform.adp.cells import without_codes
from hr_platform.adp.codes import ETHNICITIES, RACES, as_gender, as_words
from hr_platform.config import DateOrder
from hr_platform.readers.faults import EXCEL_ERRORS, SSN, text_problems
from hr_platform.readers.feed_numbers import AMBIGUOUS, OTHER_CURRENCY, NumberColumn
from hr_platform.readers.values import YEARS_AHEAD, read_dates, typed
from hr_platform.schema.attributes import BUILT_IN, Attribute
from hr_platform.schema.tables import Width, dtype_of

# As in XXXX, $***.** and XX/XX/XXXX. One X is a gender.
_MASK = r"^[$€£]?[\s.,/-]*(?:[Xx*•][\s.,/-]*){3,}$"
_NO_BIRTH_YEAR = r"^(?:0000-..-..|[0-9]{1,2}[-/.][0-9]{1,2}(?:[-/.](?:[Xx*]+|0000))?)$"
_BIRTH_YEAR_ALONE = r"^(?:[Xx*]+[-/.][Xx*]+[-/.])?([0-9]{4})(?:\.0|[-/.][Xx*0]+[-/.][Xx*0]+)?$"
_AGES = (10, 120)
_LARGEST_FTE = 2
# A dollar or a yen sign fits several currencies.
_CURRENCIES = {
    **{"€": "EUR", "£": "GBP", "₹": "INR", "$": None},
    **{"US$": "USD", "C$": "CAD", "CA$": "CAD", "A$": "AUD", "AU$": "AUD"},
}
_WORDS = {
    **dict.fromkeys(BUILT_IN["ethnicity"].headers, RACES),
    "Ethnicity": ETHNICITIES,
}
_NOT_OF_KIND = {
    "text": "unreadable",
    "decimal": "not a number (write it like 1234.5)",
    "integer": "not a date of birth",
    "date": "not a date",
    "boolean": "neither Yes nor No",
}
_CELL = pl.col("cell")


@dataclass(frozen=True)
class Values:
    values: pl.Series
    # Why each cell is at fault, or null. A reason quotes no cell.
    reasons: pl.Series


@dataclass(frozen=True)
class FileStyle:
    """What the rest of a file says about how its cells are meant."""

    day: date
    date_order: DateOrder
    epoch: date | None
    bad_text: Collection[str]


def unmasked(cells: pl.Series) -> pl.Series:
    """Blank the cells that are masked, or have only a dash or NULL."""
    return cells.set(cells.str.contains(f"{_MASK}|^(?i:null|[-–])$"), "")


def read_values(attribute: Attribute, cells: pl.Series, header: str, style: FileStyle) -> Values:
    """Read any attribute but an amount. Each distinct cell is looked at once."""
    texts = cells.unique().alias("cell")
    if attribute.name == "fte":
        read = _fte(texts, header)
    elif attribute.name == "birth_year":
        read = _birth_years(texts, style)
    elif attribute.kind == "boolean":
        read = _flags(texts, attribute)
    elif attribute.kind == "date":
        read = _dates(texts, style)
    else:
        read = _texts(texts, attribute, style)
    return Values(
        *(
            cells.replace_strict(texts, each, return_dtype=each.dtype)
            for each in (read.values, read.reasons)
        )
    )


def read_amounts(attribute: Attribute, cells: pl.Series, numbers: NumberColumn) -> Values:
    """An attribute's numbers as decimals. One whose decimal mark was guessed keeps its value."""
    problems = dict(numbers.problems)
    if attribute.name == "annual_pay":
        # Each amount keeps its own currency.
        del problems[OTHER_CURRENCY]
        # Nobody earns 71.234 in a year, whatever the other numbers say about the point.
        is_small = numbers.values.cast(pl.Float64, strict=False).abs().is_between(1, 999.999)
        problems["too small for a year's pay, unless its mark is for thousands"] = (
            is_small & cells.str.contains(r"[.,][0-9]{3}(?:[^0-9]|$)")
        )
    values = numbers.values.cast(dtype_of("decimal"), strict=False)
    read = _checked(values, problems | _unread(cells, values, _NOT_OF_KIND["decimal"]))
    is_guessed = numbers.is_guessed.fill_null(False) & read.reasons.is_null()
    return Values(read.values, read.reasons.set(is_guessed, AMBIGUOUS))


def with_currency(pay: Values, stated: Values | None, signs: pl.Series) -> tuple[Values, Values]:
    """The pay and its currency, which its `signs` give where no column has `stated` it."""
    signed = signs.replace(_CURRENCIES)
    if stated is None:
        return pay, _checked(signed, {})
    is_other = signed.str.contains("^[A-Z]{3}$") & (signed != stated.values)
    agreed = _checked(pay.values, {"in another currency than its row states": is_other})
    return (
        Values(agreed.values, agreed.reasons.fill_null(pay.reasons)),
        Values(stated.values.fill_null(signed), stated.reasons),
    )


def _checked(values: pl.Series, problems: Mapping[str, pl.Series]) -> Values:
    """Give each cell the first of the problems that it has, and then no value."""
    found = [pl.when(is_bad).then(pl.lit(why)) for why, is_bad in problems.items()]
    none = pl.repeat(None, values.len(), dtype=pl.String)
    reasons = pl.select(pl.coalesce(*found, none)).to_series()
    return Values(pl.select(pl.when(reasons.is_null()).then(values)).to_series(), reasons)


def _unread(texts: pl.Series, values: pl.Series, reason: str) -> dict[str, pl.Series]:
    return {reason: values.is_null() & (texts != "")}


def _texts(texts: pl.Series, attribute: Attribute, style: FileStyle) -> Values:
    (header,), value = attribute.headers, _CELL
    if attribute.name == "currency":
        value = _CELL.str.to_uppercase().str.replace(r"^([A-Z]{3})\s+[-–]\s.*", "$1")
    elif header in ("Business Unit", "Job Change Reason"):
        value = without_codes(texts)
    elif header in BUILT_IN["gender"].headers:
        value = pl.coalesce(as_gender(_CELL), _CELL)
    elif words := _WORDS.get(header):
        # Other codes show that this column numbers the races.
        if words is ETHNICITIES and texts.str.contains("^[125-9]$").any():
            words = {}
        value = pl.coalesce(as_words(_CELL, words), _CELL) if words else _CELL
    problems = text_problems(texts, Width(), style.bad_text)
    problems["an error of Excel's"] = texts.is_in(EXCEL_ERRORS)
    if not attribute.restricted:
        problems["shaped like a Social Security number"] = texts.str.contains(SSN)
    return _checked(texts.to_frame().select(pl.when(_CELL != "").then(value)).to_series(), problems)


def _flags(texts: pl.Series, attribute: Attribute) -> Values:
    # As in `Y - Yes`, and the 1.0 of a column that has passed through a spreadsheet.
    words = texts.str.to_lowercase().str.replace(r"^\w\s+[-–]\s+|\.0$", "")
    reason = _NOT_OF_KIND["boolean"]
    if attribute.name == "voluntary":
        words = words.replace({"voluntary": "y", "v": "y", "involuntary": "n", "i": "n"})
        reason = "neither Voluntary nor Involuntary"
    values = typed(words, "boolean", None)
    return _checked(values, _unread(texts, values, reason))


def _dates(texts: pl.Series, style: FileStyle) -> Values:
    dates = read_dates(texts, texts.clear(), style.date_order, style.day, epoch=style.epoch)
    return Values(
        *texts.to_frame().select(**{e: dates.lookup(_CELL, e) for e in ("date", "problem")})
    )


def _fte(texts: pl.Series, header: str) -> Values:
    """Read shares of full time. They have no thousands, so a comma is a decimal mark too."""
    number = (
        _CELL.str.extract(r"^([0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)\s*%?$")
        .str.replace(",", ".", literal=True)
        .cast(dtype_of("decimal"), strict=False)
    )
    is_percent = _CELL.str.ends_with("%")
    if "%" in header:
        # A workbook has 0.5 in a cell that shows 50%.
        is_percent |= (number.filter(~is_percent) > _LARGEST_FTE).any()
    share = pl.when(is_percent).then(number / 100).otherwise(number).cast(dtype_of("decimal"))
    values = texts.to_frame().select(pl.when(share <= _LARGEST_FTE).then(share)).to_series()
    return _checked(values, _unread(texts, values, "not a share of full time, such as 0.5 or 50%"))


def _birth_years(texts: pl.Series, style: FileStyle) -> Values:
    """Read the year of each birth date, in either order of day and month."""
    youngest, oldest = (style.day.year - age for age in _AGES)
    texts = texts.set(texts.str.contains(_NO_BIRTH_YEAR), "")
    # This puts a two-digit year in the latest century in which the person is old enough to work.
    seen_from = style.day - timedelta(days=365.25 * (YEARS_AHEAD + _AGES[0]))
    orders: tuple[DateOrder, ...] = ("month-first", "day-first")
    readings = [
        read_dates(texts, texts.clear(), order, seen_from, epoch=style.epoch) for order in orders
    ]
    year = pl.coalesce(
        *(each.lookup(_CELL, "date").dt.year() for each in readings),
        _CELL.str.extract(_BIRTH_YEAR_ALONE).cast(pl.Int64),
    )
    values, is_no_date = texts.to_frame().select(
        year=pl.when(year.is_between(oldest, youngest)).then(year),
        is_no_date=year.is_null() & readings[0].lookup(_CELL, "problem").is_null(),
    )
    return _checked(values, {_NOT_OF_KIND["integer"]: values.is_null() & ~is_no_date})

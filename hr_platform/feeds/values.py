"""Text as typed values. Each function gives null where the text is blank or not of its type."""

from datetime import date

import polars as pl

from hr_platform.config import DateOrder
from hr_platform.exports.dates import read_dates
from hr_platform.star.tables import Kind

_MOMENT = pl.Datetime("us")
# Whole seconds come first, since they are the commonest and much the quickest to parse.
_ISO_FORMATS = (
    *(f"%Y-%m-%d{gap}%H:%M:%S{fraction}" for fraction in ("", "%.f") for gap in " T"),
    "%Y-%m-%d",
)
_FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0"), False
)
# ADP's placeholder for no date.
NO_DATE = r"^0+[-/.]0+[-/.]0+$"


def typed(texts: pl.Series, kind: Kind, order: DateOrder | None) -> pl.Series:
    match kind:
        case "integer":
            # Three zeros may be thousands.
            return texts.str.replace(r"\.00?$", "").cast(pl.Int64, strict=False)
        case "float":
            numbers = texts.cast(pl.Float64, strict=False)
            return numbers.set(~numbers.is_finite().fill_null(True), None)
        case "boolean":
            lowered = texts.str.to_lowercase()
            return lowered.replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)
        case "date":
            # The day as written, whatever zone follows it.
            dates = read_dates(texts.unique(), texts.clear(), order, date.today())
            return texts.to_frame("text").select(dates.lookup(pl.col("text"), "date")).to_series()
        case "timestamp":
            return _timestamps(texts, order)
    return texts.set(texts == "", None)


def recency(values: pl.Series, order: DateOrder | None) -> pl.Series:
    """Numbers that put a `newest_by` column in order. As text, 9/1 would follow 10/1."""
    if values.dtype.is_temporal():
        return values.cast(_MOMENT).cast(pl.Int64).cast(pl.Float64)
    numbers = typed(values.cast(pl.String), "float", order)
    if numbers.null_count() == values.null_count():
        return numbers
    return recency(_timestamps(values.fill_null(""), order), order)


def proven_order(texts: pl.Series) -> DateOrder | None:
    """The order of day and month that fits more of the texts, if either does."""
    spelled = texts.filter(texts.str.contains(r"^[0-9]{1,2}[-/]")).str.extract(r"^(\S+)").unique()
    if spelled.is_empty():
        return None
    by_month = typed(spelled, "date", "month-first").count()
    by_day = typed(spelled, "date", "day-first").count()
    return None if by_month == by_day else "month-first" if by_month > by_day else "day-first"


def _timestamps(texts: pl.Series, order: DateOrder | None) -> pl.Series:
    """In UTC where a zone is given. Only what is not plain ISO takes the slow way."""
    times = pl.repeat(None, texts.len(), dtype=_MOMENT, eager=True)
    is_open = texts != ""
    for spelling in _ISO_FORMATS:
        if texts.head(100).str.to_datetime(spelling, strict=False).count() == 0:
            continue
        parsed = texts.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
        # The parser would take 03-04-25 for the year 3.
        times = times.fill_null(parsed.set((parsed.dt.year() < 1900).fill_null(False), None))
        is_open &= times.is_null()
        if not is_open.any():
            return times
    dates = read_dates(texts.filter(is_open).unique(), texts.clear(), order, date.today())
    text = pl.col("text")
    day = dates.lookup(text, "date")
    has_time = day.is_not_null() & dates.lookup(text, "time").is_not_null()
    with_time = (dates.seconds(text) * 1_000_000).round().cast(pl.Int64, strict=False)
    moment = pl.when(has_time).then(with_time.cast(_MOMENT)).otherwise(day.cast(_MOMENT))
    return times.fill_null(texts.to_frame("text").select(moment).to_series())

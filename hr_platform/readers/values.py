"""Text as typed values, with dates in all the spellings that ADP and spreadsheets give them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from hr_platform.config import DateOrder, Kind
from hr_platform.readers.faults import BAD_TEXT, UNCALCULATED
from hr_platform.readers.file_names import MONTH_NUMBERS, MONTHS

# A two-digit year is at most this far after the snapshot; otherwise it is of the century before.
YEARS_AHEAD = 20
_EARLIEST_YEAR = 1900

_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
    r"(?P<a>[0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<gap>[-/. ]) ?"
    r"(?P<b>[0-9]{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ] ?"
    r"(?P<c>[0-9]{1,4})(?:(?:t|,? | at )(?P<time>[0-9].*))?$"
)
_TIME = (
    r"^(?P<hour>[01]?[0-9]|2[0-3])[:.](?P<minute>[0-5][0-9])"
    r"(?:[:.](?P<second>[0-5][0-9](?:\.[0-9]+)?))? ?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt|[ecmp][sd]?t|(?P<sign>[-+])(?P<zone>[0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?$"
)
# What databases and spreadsheets write for "none" and "never", as does any day of the year 9999.
_SENTINELS = (
    (1, 1, 1), (1753, 1, 1), (1899, 12, 30), (1899, 12, 31), (1900, 1, 0), (1900, 1, 1),
    (2999, 12, 31), (4712, 12, 31),
)  # fmt: skip
# The serial numbers of the years 1927 to 2099. Any other number is more likely a year or an amount.
_SERIALS = (10_000, 73_051)
_SENTINEL_SERIALS = (0, 1, 2_958_465)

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
ZERO_DATE = r"^0+[-/.]0+[-/.]0+$"


def _spellings(year: int, month: int, day: int) -> str:
    y, m, d, gap = (
        f"{year:04}",
        f"(?:0?{month}|{MONTHS[month - 1][:3]}[a-z]*)",
        f"0?{day}",
        "[-/., ]+",
    )
    orders = (gap.join(each) for each in ((y, m, d), (m, d, y), (d, m, y)))
    return "|".join([*orders, f"{y}{month:02}{day:02}"])


_NO_DATE = (
    r"(?i)^(?:[a-z]+day, )?(?:0+[-/.]0+[-/.]0+|0{8}|0?1/0?0/00"
    r"|\w+[-/. ]\w+[-/., ]+9999|9999[-/.]?[0-9]{1,2}[-/.]?[0-9]{2}|"
    + "|".join(_spellings(*each) for each in _SENTINELS)
    + r")(?:[t ][0-9].*)?$"
)


@dataclass(frozen=True)
class Dates:
    """What each distinct value of a file's date columns means."""

    order: DateOrder
    # The one order that fits them all, if the other does not.
    proven_order: DateOrder | None
    # text, date, stated (the date, but also a sentinel such as 12/31/9999), time (as written) and
    # problem (null for a date or a blank).
    values: pl.DataFrame
    # Some dates lack their padding or century, as Excel leaves them.
    look_resaved: bool

    def lookup(self, text: pl.Expr, field: str) -> pl.Expr:
        """The meaning of each `text`: one of the fields of `values`."""
        meanings = self.values[field]
        return text.replace_strict(
            self.values["text"], meanings, default=None, return_dtype=meanings.dtype
        )

    def seconds(self, text: pl.Expr) -> pl.Expr:
        """A number that puts timestamps in order, blanks first.

        A plain number stands for itself.
        """
        time = self.lookup(text, "time").str.extract_groups(_TIME).struct
        hour, minute, second, zone, zone_minute = (
            time.field(name).cast(pl.Float64).fill_null(0)
            for name in ("hour", "minute", "second", "zone", "zone_minute")
        )
        half = time.field("half")
        hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
        offset = pl.when(time.field("sign") == "-").then(-1).otherwise(1) * (
            zone * 60 + zone_minute
        )
        day = self.lookup(text, "stated").cast(pl.Int64)
        return pl.coalesce(
            pl.when(text == "").then(float("-inf")),
            text.cast(pl.Float64, strict=False).fill_nan(None),
            ((day * 24 + hour) * 60 + minute - offset) * 60 + second,
        )


def without_nulls(rows: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """Blank the cells of `columns` that say NULL, in any letter case, as a database writes it."""
    cell, null = pl.col(columns), "(?i)^null$"
    # Lengths are far quicker to compare than texts, and a column without one is not copied.
    found = rows.select(cell.filter(cell.str.len_bytes() == len("null")).str.contains(null).any())
    return rows.with_columns(pl.col(e.name).str.replace(null, "") for e in found if e.item())


def without_sentinels(texts: pl.Series) -> pl.Series:
    """Blank the texts that stand for no date."""
    return texts.set(texts.str.contains(_NO_DATE), "")


def serials_as_dates(text: pl.Expr, epoch: date | None) -> pl.Expr:
    """Spell a workbook's serial numbers as dates. Without its `epoch`, a number stays one."""
    if epoch is None:
        return text
    days = text.str.extract(r"^[0-9]{1,7}(?:\.[0-9]+)?$", 0).cast(pl.Float64)
    seconds = (days * 86_400).round().cast(pl.Int64)
    moment = pl.lit(epoch).cast(_MOMENT) + pl.duration(seconds=seconds)
    return (
        pl.when(days.is_between(*_SERIALS, closed="left"))
        .then(moment.dt.to_string("%Y-%m-%d %H:%M:%S"))
        .when(days.is_in([float(each) for each in _SENTINEL_SERIALS]))
        .then(pl.lit("00/00/0000"))
        .otherwise(text)
    )


def read_dates(
    days: pl.Series,
    stamps: pl.Series,
    order: DateOrder | None,
    snapshot_date: date,
    usual_order: DateOrder = "month-first",
    epoch: date | None = None,
) -> Dates:
    """Parse each distinct text once.

    Day and month are read in the given `order`, or the one that they prove, or the usual one.
    """
    text, a, b, c, time = (pl.col(name) for name in ("text", "a", "b", "c", "time"))
    plain = (
        serials_as_dates(text, epoch)
        .str.to_lowercase()
        .str.replace_all(r"\s{2,}|[^\S ]", " ")
        .str.replace(r"^((?:19|20)[0-9]{2})([0-9]{2})([0-9]{2})\b", "${1}-${2}-${3}")
    )
    year_first = a.str.contains(r"^[0-9]{4}$")
    named_first, named_second = a.str.contains("^[a-z]"), b.str.contains("^[a-z]")
    day_leads = named_second | ((pl.col("gap") == ".") & ~named_first)
    year = pl.when(year_first).then(a).otherwise(c)

    def reading(day_first: pl.Expr) -> pl.Expr:
        month = pl.when(year_first | day_first).then(b).otherwise(a)
        day = pl.when(year_first).then(c).when(day_first).then(a).otherwise(b)
        number = month.replace({name: str(each) for name, each in MONTH_NUMBERS.items()})
        iso = pl.concat_str("year", number, day, separator="-")
        return iso.str.to_date("%Y-%m-%d", strict=False, cache=False)

    parsed = (
        pl.concat([days, stamps])
        .unique()
        .to_frame("text")
        .with_columns(
            parts=plain.str.extract_groups(_DATE), is_none=plain.str.contains(f"^$|{_NO_DATE}")
        )
        .unnest("parts")
        .with_columns(
            year=pl.when(time.is_null() | time.str.contains(_TIME)).then(
                _full_year(year, snapshot_date)
            ),
            short=(year.str.len_bytes() == 2) | (a.str.len_bytes() == 1) | (b.str.len_bytes() == 1),
        )
        .with_columns(month_first=reading(day_leads), day_first=reading(~named_first))
    )
    fits_month, fits_day = parsed["month_first"].is_not_null(), parsed["day_first"].is_not_null()
    # A sentinel may have been typed in another order, so it counts only where no date does.
    telling = parsed.filter(fits_month != fits_day)
    telling = telling.filter(pl.col("is_none") == pl.col("is_none").all())
    needs_month, needs_day = (telling[each].count() > 0 for each in ("month_first", "day_first"))
    proven: DateOrder | None = (
        None if needs_month == needs_day else "day-first" if needs_day else "month-first"
    )
    order = order or proven or usual_order
    chosen = pl.col(order.replace("-", "_"))
    problem = (
        pl.when(chosen.is_not_null() | pl.col("is_none"))
        .then(None)
        .when(text == UNCALCULATED)
        .then(pl.lit(BAD_TEXT[UNCALCULATED]))
        .when(fits_month | fits_day)
        .then(pl.lit(f"not a date when read {order.replace('-', ' ')}, as the others are"))
        .when(text.str.contains(r"^[0-9]{5}(?:\.[0-9]+)?$"))
        .then(pl.lit("a number, not a date (in Excel, format the column as dates)"))
        .otherwise(pl.lit("not a date"))
    )
    day = pl.when(~pl.col("is_none")).then(chosen)
    values = parsed.select("text", "time", date=day, stated=chosen, problem=problem)
    short = parsed.filter("short", chosen.is_not_null())["text"]
    return Dates(order, proven, values, short.is_in(days.implode()).any())


def _full_year(written: pl.Expr, snapshot_date: date) -> pl.Expr:
    number = written.cast(pl.Int32, strict=False)
    latest = snapshot_date.year + YEARS_AHEAD
    return (
        pl.when(written.str.len_bytes() == 2)
        .then(latest - (latest - number) % 100)
        .when(number >= _EARLIEST_YEAR)
        .then(number)
    )


def typed(texts: pl.Series, kind: Kind, order: DateOrder | None) -> pl.Series:
    """Convert text to any `kind` but a number. The result is null where blank or not of it."""
    match kind:
        case "boolean":
            lowered = texts.str.to_lowercase()
            return lowered.replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)
        case "date":
            # The day as written, whatever zone follows it.
            dates = read_dates(texts.unique(), texts.clear(), order, date.today())
            return texts.to_frame("text").select(dates.lookup(pl.col("text"), "stated")).to_series()
        case "timestamp":
            return _timestamps(texts, order)
    return texts.set(texts == "", None)


def recency(values: pl.Series, order: DateOrder | None) -> pl.Series:
    """Numbers that put a feed's `newest_by` values in order. As text, 9/1 would follow 10/1."""
    if values.dtype.is_temporal():
        return values.cast(_MOMENT).cast(pl.Int64).cast(pl.Float64)
    numbers = values.cast(pl.String).cast(pl.Float64, strict=False)
    numbers = numbers.set(~numbers.is_finite().fill_null(True), None)
    if numbers.null_count() == values.null_count():
        return numbers
    return recency(_timestamps(values.fill_null(""), order), order)


def is_older(values: pl.Series, others: pl.Series, order: DateOrder | None) -> pl.Series:
    """Whether each `newest_by` value is older than the other beside it. A blank one is oldest."""
    ages = recency(pl.concat([values, others]), order)
    return ages.fill_null(float("-inf")).head(values.len()) < ages.tail(others.len())


def proven_order(texts: pl.Series) -> DateOrder | None:
    """The order of day and month that fits more of the texts, if either does."""
    spelled = texts.filter(texts.str.contains(r"^[0-9]{1,2}[-/]")).str.extract(r"^(\S+)").unique()
    if spelled.is_empty():
        return None
    by_month = typed(spelled, "date", "month-first").count()
    by_day = typed(spelled, "date", "day-first").count()
    return None if by_month == by_day else "month-first" if by_month > by_day else "day-first"


def _timestamps(texts: pl.Series, order: DateOrder | None) -> pl.Series:
    """Parse dates with times, into UTC where a zone is given. Plain ISO takes a quick path."""
    times = pl.repeat(None, texts.len(), dtype=_MOMENT, eager=True)
    is_open = texts != ""
    for spelling in _ISO_FORMATS:
        if texts.head(100).str.to_datetime(spelling, strict=False).count() == 0:
            continue
        parsed = texts.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
        # The parser would take 03-04-25 for the year 3.
        times = times.fill_null(
            parsed.set((parsed.dt.year() < _EARLIEST_YEAR).fill_null(False), None)
        )
        is_open &= times.is_null()
        if not is_open.any():
            return times
    dates = read_dates(texts.filter(is_open).unique(), texts.clear(), order, date.today())
    text = pl.col("text")
    day = dates.lookup(text, "stated")
    has_time = day.is_not_null() & dates.lookup(text, "time").is_not_null()
    with_time = (dates.seconds(text) * 1_000_000).round().cast(pl.Int64, strict=False)
    moment = pl.when(has_time).then(with_time.cast(_MOMENT)).otherwise(day.cast(_MOMENT))
    return times.fill_null(texts.to_frame("text").select(moment).to_series())

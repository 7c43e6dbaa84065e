"""The date and time that a file's name states."""

import re
from datetime import datetime

MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
MONTH_NUMBERS = {
    spelling: number for number, name in enumerate(MONTHS, 1) for spelling in (name, name[:3])
} | {"sept": 9}

_YEAR = r"(?P<year>(?:19|20)\d\d)"
_MONTH_NAME = rf"(?<![a-z])(?P<month>{'|'.join(MONTH_NUMBERS)})"
_GAP = r"[-_. ]"
_DATES = (
    rf"{_YEAR}(?P<gap>{_GAP})(?P<month>\d\d?)(?P=gap)(?P<day>\d\d?)",
    rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)",
    rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}",
    rf"(?P<month>\d\d?)(?P<gap>{_GAP})(?P<day>\d\d?)(?P=gap){_YEAR}",
    rf"(?P<day>\d\d?)(?P<gap>{_GAP})(?P<month>\d\d?)(?P=gap){_YEAR}",
    rf"(?P<month>\d\d)(?P<day>\d\d){_YEAR}",
    rf"(?P<day>\d\d?){_GAP}?{_MONTH_NAME}{_GAP}?{_YEAR}",
    rf"{_MONTH_NAME}{_GAP}?(?P<day>\d\d?),?{_GAP}{_YEAR}",
    rf"{_YEAR}{_GAP}{_MONTH_NAME}{_GAP}(?P<day>\d\d?)",
)
# Inside a lookahead, so that a match which is no date hides none that overlaps it.
_SPELLINGS = [re.compile(rf"(?<!\d)(?=(?P<date>{date}))", re.I | re.ASCII) for date in _DATES]

_HALF = r"(?:[-_ ]?(?P<half>[ap])m(?![a-z]))?"
_LEAD = r"(?:[-_. T]|[_ ]at[_ ]| - |__)"
_TIMES = [
    re.compile(time, re.I | re.ASCII)
    for time in (
        rf"{_LEAD}(?P<hour>\d\d?)(?P<gap>[-_.: h])(?P<minute>\d\d)"
        rf"(?:(?:(?P=gap)|m)(?P<second>\d\d)(?P<fraction>[.,]\d{{1,9}}|[-_]\d{{3}}(?:\d{{3}})?)?)?"
        rf"(?!\d){_HALF}",
        rf"{_LEAD}?(?P<hour>\d\d)(?P<minute>\d\d)"
        rf"(?:(?P<second>\d\d)(?P<fraction>[.,]\d{{1,9}}|[-_]?\d{{3}}(?:\d{{3}})?)?)?(?!\d){_HALF}",
    )
]


def snapshot_time(name: str, pattern: re.Pattern[str] | None = None) -> datetime | None:
    """The first date in `name`, at the time that follows it or else at midnight."""
    if pattern and (match := pattern.search(name)) and (moment := _moment(match.groupdict())):
        return moment
    matches = [match for spelling in _SPELLINGS for match in spelling.finditer(name)]
    stamps = (_stamp(name, match) for match in sorted(matches, key=re.Match.start))
    return next(filter(None, stamps), None)


def _stamp(name: str, date: re.Match[str]) -> datetime | None:
    end = date.end("date")
    # What follows may be an archive's stamp, whose year would pass for eight in the evening.
    if not _starts_a_date(name, end + 1):
        for spelling in _TIMES:
            time = spelling.match(name, end)
            if time and (moment := _moment(date.groupdict() | time.groupdict())):
                return moment
    return None if name[end : end + 1].isdigit() else _moment(date.groupdict())


def _starts_a_date(name: str, position: int) -> bool:
    match = _SPELLINGS[0].match(name, position)
    return bool(match and _moment(match.groupdict()))


def _moment(parts: dict[str, str]) -> datetime | None:
    try:
        year, hour = int(parts["year"]), int(parts.get("hour") or 0)
        if (half := parts.get("half")) and hour <= 12:
            hour = hour % 12 + (12 if half.lower() == "p" else 0)
        return datetime(
            year + 2000 if year < 100 else year,
            MONTH_NUMBERS.get((parts["month"] or "").lower()) or int(parts["month"]),
            int(parts["day"]),
            hour,
            int(parts.get("minute") or 0),
            int(parts.get("second") or 0),
            int((parts.get("fraction") or "").lstrip("-_.,")[:6].ljust(6, "0")),
        )
    except (TypeError, ValueError, OverflowError):
        return None

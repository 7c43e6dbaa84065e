"""One file of a feed as typed rows, by the feed's declaration and what its table already has."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import date

import polars as pl

from hr_platform.config import DateOrder, Feed, Kind
from hr_platform.readers.faults import BAD_TEXT, UNCALCULATED, text_problems
from hr_platform.readers.formats import Cells, read_cells
from hr_platform.readers.grid import column_key
from hr_platform.readers.limits import UnreadableFile
from hr_platform.readers.values import (
    ZERO_DATE,
    proven_order,
    recency,
    serials_as_dates,
    typed,
    without_nulls,
    without_sentinels,
)
from hr_platform.schema.tables import Column, Width

LOADED_AT = Column("LoadedAt", "timestamp")
LONGEST_NAME = 128
_LIKE_A_VALUE = re.compile(r"[\d\s./:,-]+|\S+@\S+")
# Null is somebody's name.
_NAME_HEADER = re.compile(r"name|^(?:first|middle|last)$", re.IGNORECASE)
_NOT_OF_KIND = {
    "integer": "not a whole number",
    "float": "not a number (write it like 1234.5)",
    "boolean": "not yes or no",
    "date": "not a date",
    "timestamp": "not a date and time",
}


@dataclass(frozen=True)
class FeedOptions:
    """How a feed's files are read."""

    feed: Feed
    date_order: DateOrder | None = None
    # What the table has already, by each column's key.
    kinds: dict[str, Kind] = field(default_factory=dict)
    widths: dict[str, Width] = field(default_factory=dict)
    # Some of the table's `newest_by` values, with which a file's must be comparable.
    stored_times: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.String))
    # Rows with one of these in the person column are left out.
    erased: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class FeedFile:
    """What can be loaded of a file. A bad cell is null, and a row with a bad key is left out."""

    columns: list[Column]
    # One series for each column. A list, since Polars reads some headers as patterns.
    values: list[pl.Series]
    # line, column, reason, and the row's kept cells as written.
    faults: pl.DataFrame
    ignored: tuple[str, ...] = ()
    # The table's columns that the file lacks.
    missing: tuple[str, ...] = ()
    date_order: DateOrder | None = None

    @property
    def rows(self) -> int:
        return self.values[0].len() if self.values else 0


def read_feed_file(data: bytes, name: str, options: FeedOptions) -> FeedFile:
    """Read all that can be read. Raises UnreadableFile where that is nothing."""
    feed = options.feed
    named = set(map(column_key, feed.named_columns))
    cells = read_cells(data, name, {*named, *options.kinds}, feed.separator, feed.sheet)
    malformed_rows = cells.malformed_rows.select("line", column=pl.lit(""), reason="problem")
    if not cells.header:
        return FeedFile([], [], malformed_rows)
    _check_header(cells, named, options.kinds)
    for index, header in enumerate(cells.header):
        if options.erased and column_key(header) == column_key(feed.person_column or ""):
            is_erased = is_among(pl.col(str(index)), options.erased, feed, options.kinds)
            cells = replace(cells, rows=cells.rows.filter(~is_erased))
    texts, ignored = _kept_columns(cells, feed)
    kinds = options.kinds | {column_key(header): kind for header, kind in feed.types.items()}
    columns = [Column(header, kinds.get(column_key(header), "text")) for header in texts]
    dated = {
        each.name: _as_dates(texts[each.name], each.name, feed, cells.epoch)
        for each in columns
        if each.kind in ("date", "timestamp")
    }
    if not options.date_order:
        newest_by = [each for each in texts if column_key(each) == column_key(feed.newest_by or "")]
        # A sentinel may have been typed in another order, so it counts only where no date does.
        for source in (texts | dated, texts) if dated or newest_by else ():
            written = pl.concat(source[each] for each in {*dated, *newest_by})
            options = replace(options, date_order=options.date_order or proven_order(written))
    texts |= dated
    values = [typed(texts[each.name], each.kind, options.date_order) for each in columns]

    faults = [malformed_rows]
    is_kept = pl.repeat(True, cells.rows.height, eager=True)
    for index, column in enumerate(columns):
        problems = _problems(column, texts[column.name], values[index], options, cells.bad_text)
        for reason, is_bad in problems.items():
            if is_bad.any():
                faults.append(_fault_rows(cells.rows["line"], texts, column.name, reason, is_bad))
                values[index] = values[index].set(is_bad, None)
                if column_key(column.name) in map(column_key, feed.key):
                    is_kept &= ~is_bad
    if not is_kept.all():
        values = [each.filter(is_kept) for each in values]
    all_faults = pl.concat(faults, how="diagonal").sort("line", maintain_order=True)
    missing = tuple(key for key in options.kinds if key not in map(column_key, [*texts, *ignored]))
    return FeedFile(columns, values, all_faults, ignored, missing, options.date_order)


def is_among(
    people: pl.Expr, ids: list[str], feed: Feed, kinds: dict[str, Kind] | None = None
) -> pl.Expr:
    """Whether each of `people` is one of `ids`, as the warehouse would compare them.

    Text matches in any letter case, and an integer column by value.
    """
    declared = (kinds or {}) | {column_key(header): kind for header, kind in feed.types.items()}
    if declared.get(column_key(feed.person_column or "")) == "integer":
        return people.str.strip_chars_start("0").is_in([each.lstrip("0") for each in ids])
    return people.str.to_uppercase().is_in([each.upper() for each in ids])


def _as_dates(texts: pl.Series, header: str, feed: Feed, epoch: date | None) -> pl.Series:
    """A date column with its serial numbers spelled out, and its sentinels blank.

    Where a sentinel tells rows apart or puts them in order, it stays.
    """
    texts = texts.to_frame("text").select(serials_as_dates(pl.col("text"), epoch)).to_series()
    is_vital = column_key(header) in map(column_key, [*feed.key, feed.newest_by or ""])
    return texts if is_vital else without_sentinels(texts)


def _check_header(cells: Cells, named: Collection[str], stored: Collection[str]) -> None:
    """Refuse a header that may be a row of data, or that belongs to another table.

    `named` are the keys that the feed declares, and `stored` those that its table has.
    """
    if not set(map(column_key, cells.header)).isdisjoint([*named, *stored]):
        return
    if stored:
        raise UnreadableFile(
            "it shares no column with the feed's table; check its header. If a wrong file made the "
            "table, withdraw that file and then drop the table"
        )
    has_values = any(map(_LIKE_A_VALUE.fullmatch, cells.header))
    if cells.is_header_a_guess and (has_values or (cells.has_titles and cells.rows.is_empty())):
        raise UnreadableFile(
            "its header cannot be told from its rows; name a column in the feed's `key`, `keep` "
            "or `types`"
        )


def _kept_columns(cells: Cells, feed: Feed) -> tuple[dict[str, pl.Series], tuple[str, ...]]:
    keep, drop = set(map(column_key, feed.keep)), set(map(column_key, feed.drop))
    texts: dict[str, pl.Series] = {}
    ignored = []
    others = [str(i) for i, header in enumerate(cells.header) if not _NAME_HEADER.search(header)]
    rows = without_nulls(cells.rows, others)
    for index, written in enumerate(cells.header):
        values = rows[str(index)]
        header = " ".join(written.split()) or f"Column{index + 1}"
        if column_key(header) in drop or (keep and column_key(header) not in keep):
            ignored.append(header)
        elif written or (values != "").any():
            _add(texts, header, values)
    found = {column_key(header): header for header in texts}
    if lacking := [each for each in feed.required_columns if column_key(each) not in found]:
        raise UnreadableFile(f"it has no column {lacking[0]}, which the feed in hr.toml names")
    if feed.split_email:
        header = found[column_key(feed.split_email)]
        parts = texts[header].str.splitn("@", 2).struct
        _add(texts, f"{header}UserName", parts[0].set(parts[1].is_null(), ""))
        _add(texts, f"{header}Domain", parts[1].fill_null(""))
    return texts, tuple(ignored)


def _add(texts: dict[str, pl.Series], header: str, values: pl.Series) -> None:
    if len(header) > LONGEST_NAME or "\0" in header:
        raise UnreadableFile(f"a header is longer than {LONGEST_NAME} characters, or damaged")
    if column_key(header) == column_key(LOADED_AT.name):
        raise UnreadableFile(f"it has a {LOADED_AT.name} of its own; list it under `drop`")
    if column_key(header) in map(column_key, texts):
        # A file without a header has a row of data here, so the text is not quoted.
        raise UnreadableFile(f"header {len(texts) + 1} repeats another; rename one of them")
    texts[header] = values


def _problems(
    column: Column,
    texts: pl.Series,
    values: pl.Series,
    options: FeedOptions,
    bad_text: Collection[str],
) -> dict[str, pl.Series]:
    """For each reason why a cell may not be loaded, which cells of the column it applies to."""
    feed, key = options.feed, column_key(column.name)
    problems = {}
    if column.kind == "text":
        problems = text_problems(texts, options.widths.get(key, Width()), bad_text)
        if feed.newest_by and key == column_key(feed.newest_by):
            ages = recency(pl.concat([values, options.stored_times]), options.date_order)
            unordered = ages.head(values.len()).is_null() & values.is_not_null()
            problems["not a date, a time or a number like the feed's others"] = unordered
    elif values.has_nulls():
        is_blank = (texts == "") | texts.str.contains(ZERO_DATE)
        is_formula = problems[BAD_TEXT[UNCALCULATED]] = texts == UNCALCULATED
        problems[_NOT_OF_KIND[column.kind]] = values.is_null() & ~is_blank & ~is_formula
    if key in map(column_key, feed.key):
        problems["blank, and part of the key"] = (texts == "") | texts.str.contains(ZERO_DATE)
    return problems


def _fault_rows(
    lines: pl.Series, texts: dict[str, pl.Series], header: str, reason: str, is_bad: pl.Series
) -> pl.DataFrame:
    own = lines.filter(is_bad).to_frame().with_columns(column=pl.lit(header), reason=pl.lit(reason))
    return own.hstack(
        [
            # A trailing space sets a header apart from the error file's own three.
            values.filter(is_bad).alias(f"{name} " if name in own.columns else name)
            for name, values in texts.items()
        ]
    )

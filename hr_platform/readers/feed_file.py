"""One file of a feed as typed rows, by the feed's declaration and what its table already has."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import polars as pl

from hr_platform.config import DateOrder, Feed, Kind
from hr_platform.errors import first_few
from hr_platform.readers.currency_formats import shown_in
from hr_platform.readers.faults import BAD_TEXT, UNCALCULATED, describe_faults, text_problems
from hr_platform.readers.feed_header import (
    among,
    is_stray_export,
    may_be_a_row,
    respelled,
    spelled_like,
)
from hr_platform.readers.feed_numbers import Digits, NumberColumn, read_number_columns
from hr_platform.readers.formats import Cells, read_cells
from hr_platform.readers.grid import column_key
from hr_platform.readers.ids import has_id
from hr_platform.readers.limits import UnreadableFile
from hr_platform.readers.numbers import DecimalMark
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
# The file that a row came from, and the date in its name or else the day on which it arrived.
SOURCE_COLUMNS = (Column("LoadedFile"), Column("LoadedFileDate", "date"))
LONGEST_NAME = 128
_MOST_NAMED = 3
# NULL is not blanked under such a header, since Null is a surname.
_NAME_HEADER = re.compile(r"name|^(?:first|middle|last)$", re.IGNORECASE)
_STRAY_EXPORT = (
    "it looks like an employee export, and shares few columns with this feed. If it is one, "
    "withdraw it and load it as an export; a release puts it in the feed's table, which is open"
)
_NOT_OF_KIND = {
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
    digits: dict[str, Digits] = field(default_factory=dict)
    # The names of the table's columns, and of those in the feed's earlier files.
    stored: tuple[str, ...] = ()
    earlier: tuple[str, ...] = ()
    # What earlier files have shown, by each column's key.
    decimal_marks: dict[str, DecimalMark] = field(default_factory=dict)
    # Whether the file was accepted before: under which `drop`, and without which new columns.
    is_reread: bool = False
    dropped_then: tuple[str, ...] = ()
    withheld: tuple[str, ...] = ()
    # Some of the table's `newest_by` values, with which a file's must be comparable.
    stored_times: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.String))
    # Rows with one of these IDs are left out, by the feed's person column or a former one.
    erased: list[str] = field(default_factory=list)
    person_columns: tuple[str, ...] = ()

    def after(self, file: "FeedFile") -> "FeedOptions":
        """The options for the next file, since what one file shows holds for the rest."""
        names = [*self.earlier, *(each.name for each in file.columns), *file.ignored]
        return replace(
            self,
            date_order=file.date_order or self.date_order,
            earlier=tuple(dict.fromkeys(names)),
            decimal_marks=self.decimal_marks | file.decimal_marks,
        )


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
    decimal_marks: dict[str, DecimalMark] = field(default_factory=dict)
    # The new columns that are left out because a dropped one is missing, and the reason.
    withheld: tuple[str, ...] = ()
    why_withheld: str = ""
    is_stray_export: bool = False

    @property
    def rows(self) -> int:
        return self.values[0].len() if self.values else 0

    @property
    def file_faults(self) -> list[str]:
        """The reasons to hold it that concern no single row."""
        return list(
            filter(None, [_STRAY_EXPORT if self.is_stray_export else "", self.why_withheld])
        )

    @property
    def reason(self) -> str:
        """Why the file loads only through a release. Empty if nothing is wrong with it."""
        return "; ".join(filter(None, [*self.file_faults, describe_faults(self.faults)]))


def read_feed_file(data: bytes, name: str, options: FeedOptions) -> FeedFile:
    """Read all that can be read. Raises UnreadableFile where that is nothing."""
    feed = options.feed
    known = {*feed.named_columns, *options.stored, *options.earlier}
    cells = read_cells(data, name, known, feed.separator, feed.sheet)
    if not cells.header:
        return FeedFile([], [], _malformed(cells))
    _check_header(cells, options)
    person_columns = list(filter(None, [feed.person_column, *options.person_columns]))
    for index, names_people in enumerate(among(cells.header, person_columns)):
        if options.erased and names_people:
            is_erased = has_id(pl.col(str(index)), options.erased)
            cells = replace(cells, rows=cells.rows.filter(~is_erased))
    texts, ignored = _kept_columns(cells, options)
    withheld, why = _withheld(list(texts), ignored, options)
    texts = {header: values for header, values in texts.items() if header not in withheld}
    file = _typed_file(cells, texts, replace(options, feed=respelled(feed, list(texts))))
    present = set(map(column_key, [*texts, *spelled_like(ignored, options.stored)]))
    missing = tuple(key for key in options.kinds if key not in present)
    return replace(
        file,
        ignored=ignored,
        missing=missing,
        withheld=withheld,
        why_withheld=why,
        is_stray_export=not options.is_reread and is_stray_export(cells.header, feed, known),
    )


def _typed_file(cells: Cells, texts: dict[str, pl.Series], options: FeedOptions) -> FeedFile:
    """Give each column its type, and find the cells that do not fit it."""
    feed = options.feed
    kinds = {column_key(header): kind for header, kind in feed.types.items()} | options.kinds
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
    texts = texts | dated
    numbers = _numbers(columns, texts, options, cells)

    faults, values, lines = [_malformed(cells)], [], cells.rows["line"]
    is_kept = pl.repeat(True, cells.rows.height, eager=True)
    for column in columns:
        text, number = texts[column.name], numbers.get(column.name)
        read = number.values if number else typed(text, column.kind, options.date_order)
        if number and not options.is_reread:
            doubts = number.doubts(shown_in(cells.currencies, text, lines))
            faults += [
                _fault_rows(lines, texts, column.name, reason, is_doubted)
                for reason, is_doubted in doubts.items()
                if is_doubted.any()
            ]
        for reason, is_bad in _problems(column, text, number or read, options, cells).items():
            if is_bad.any():
                faults.append(_fault_rows(lines, texts, column.name, reason, is_bad))
                read = read.set(is_bad, None)
                if column_key(column.name) in map(column_key, feed.key):
                    is_kept &= ~is_bad
        values.append(read)
    return FeedFile(
        # Decimals travel as text.
        [
            replace(column, kind="text") if each.dtype == pl.String else column
            for column, each in zip(columns, values, strict=True)
        ],
        values if is_kept.all() else [each.filter(is_kept) for each in values],
        pl.concat(faults, how="diagonal").sort("line", maintain_order=True),
        date_order=options.date_order,
        decimal_marks={column_key(name): each.mark for name, each in numbers.items() if each.mark},
    )


def _numbers(
    columns: list[Column], texts: dict[str, pl.Series], options: FeedOptions, cells: Cells
) -> dict[str, NumberColumn]:
    digits = {
        each.name: options.digits.get(
            column_key(each.name), Digits() if each.kind == "integer" else None
        )
        for each in columns
        if each.kind in ("integer", "float")
    }
    earlier = {name: options.decimal_marks.get(column_key(name)) for name in digits}
    decided = earlier if options.is_reread else {}
    return read_number_columns(texts, digits, earlier, decided, cells.separator, cells.decimal_mark)


def _malformed(cells: Cells) -> pl.DataFrame:
    return cells.malformed_rows.select("line", column=pl.lit(""), reason="problem")


def _as_dates(texts: pl.Series, header: str, feed: Feed, epoch: date | None) -> pl.Series:
    """A date column with its serial numbers spelled out, and its sentinels blank.

    Where a sentinel tells rows apart or puts them in order, it stays.
    """
    texts = texts.to_frame("text").select(serials_as_dates(pl.col("text"), epoch)).to_series()
    is_vital = column_key(header) in map(column_key, [*feed.key, feed.newest_by or ""])
    return texts if is_vital else without_sentinels(texts)


def _check_header(cells: Cells, options: FeedOptions) -> None:
    """Refuse a header that may be a row of data, or that belongs to another table."""
    feed, known = options.feed, [*options.stored, *options.earlier]
    if options.stored and not any(among(cells.header, [*feed.named_columns, *known])):
        raise UnreadableFile(
            "it shares no column with the feed's table; check its header. If a wrong file made the "
            "table, withdraw that file and then drop the table"
        )
    if may_be_a_row(cells, feed, known, needs_proof=not options.is_reread):
        raise UnreadableFile(
            "its header cannot be told from its rows. If it has none, add one; if it has, name its "
            "columns in the feed's `key`, `keep` or `types`"
        )
    if feed.keep and not any(among(cells.header, feed.keep)):
        raise UnreadableFile("it has none of the columns under `keep`; check its header")


def _kept_columns(
    cells: Cells, options: FeedOptions
) -> tuple[dict[str, pl.Series], tuple[str, ...]]:
    """The columns to load, spelled as the feed knows them, and the headers of the others."""
    feed = options.feed
    header = [" ".join(each.split()) or f"Column{i + 1}" for i, each in enumerate(cells.header)]
    is_wanted = among(header, feed.keep) if feed.keep else [not e for e in among(header, feed.drop)]
    others = [str(i) for i, each in enumerate(header) if not _NAME_HEADER.search(each)]
    rows = without_nulls(cells.rows, others)
    kept = [
        index
        for index, written in enumerate(cells.header)
        if is_wanted[index] and (written or (rows[str(index)] != "").any())
    ]
    names = [_apart_from_ours(header[index]) for index in kept]
    values = [rows[str(index)] for index in kept]
    declared = spelled_like(names, [*feed.required_columns, *feed.types])
    # Erasure looks for this column as it is declared, in the file and in the table.
    person = column_key(feed.person_column or "")
    lacking = [each for each in feed.required_columns if not among([each], names)[0]]
    lacking += [feed.person_column or ""] if person and person not in map(column_key, names) else []
    if lacking:
        raise UnreadableFile(f"it has no column {lacking[0]}, which the feed in hr.toml names")
    if feed.split_email:
        index = among(names, [feed.split_email]).index(True)
        parts = values[index].str.splitn("@", 2).struct
        declared += [f"{declared[index]}UserName", f"{declared[index]}Domain"]
        values += [parts[0].set(parts[1].is_null(), ""), parts[1].fill_null("")]
    texts: dict[str, pl.Series] = {}
    spelled = spelled_like(declared, [*options.stored, *options.earlier])
    for own, name, column in zip(declared, spelled, values, strict=True):
        _add(texts, own if column_key(own) == person else name, column)
    return texts, tuple(each for each, wanted in zip(header, is_wanted, strict=True) if not wanted)


def _apart_from_ours(header: str) -> str:
    """Prefix a header that is the name of one of SOURCE_COLUMNS."""
    is_ours = column_key(header) in (column_key(each.name) for each in SOURCE_COLUMNS)
    return f"Own{header}" if is_ours else header


def _withheld(
    kept: list[str], ignored: Sequence[str], options: FeedOptions
) -> tuple[tuple[str, ...], str]:
    """The columns to leave out of a file that lacks one under `drop`, and the reason for its hold.

    Any new column may be the dropped one, renamed.
    """
    feed, earlier = options.feed, options.earlier
    gone = _not_among(feed.drop, ignored)
    if not gone:
        return (), ""
    split = [f"{feed.split_email}{each}" for each in ("UserName", "Domain") if feed.split_email]
    undeclared = _not_among(kept, [*feed.required_columns, *feed.types, *split])
    if options.is_reread:
        # The table may have the renamed column by now, so only the files before this one count.
        went = [e for e in _not_among(gone, options.dropped_then) if among([e], earlier)[0]]
        new = _not_among(undeclared, earlier) if went else []
        gone, suspects = went or gone, {*new, *spelled_like(options.withheld, undeclared)}
        new = [each for each in undeclared if each in suspects]
    else:
        new = _not_among(undeclared, [*options.stored, *earlier])
    if not new:
        return (), ""
    lack = f"it lacks {gone[0]}, which is under `drop`"
    if not (options.is_reread or options.stored or earlier) or new == kept:
        raise UnreadableFile(
            f"{lack}, so any column may be that one renamed. List under `drop` only headers that "
            "the file has, or use `keep`"
        )
    return tuple(new), (
        f"{lack}, and has the new {first_few(new, _MOST_NAMED)}. Add a renamed column to "
        "`drop`, and one that may be loaded to `types`; a release leaves out any other"
    )


def _not_among(names: Sequence[str], known: Collection[str]) -> list[str]:
    return [name for name, is_in in zip(names, among(names, known), strict=True) if not is_in]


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
    values: pl.Series | NumberColumn,
    options: FeedOptions,
    cells: Cells,
) -> dict[str, pl.Series]:
    """For each reason why a cell may not be loaded, which cells of the column it applies to."""
    feed, key = options.feed, column_key(column.name)
    problems = {}
    if isinstance(values, NumberColumn):
        is_formula = problems[BAD_TEXT[UNCALCULATED]] = texts == UNCALCULATED
        problems |= {reason: is_bad & ~is_formula for reason, is_bad in values.problems.items()}
    elif column.kind == "text":
        problems = text_problems(texts, options.widths.get(key, Width()), cells.bad_text)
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

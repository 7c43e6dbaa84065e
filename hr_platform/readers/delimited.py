"""CSV and its kin as a grid. Rows are split a piece at a time, and only wanted cells are kept."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise

import polars as pl

from hr_platform.readers import limits
from hr_platform.readers.currency_formats import CURRENCY_CELLS
from hr_platform.readers.faults import bad_text_in
from hr_platform.readers.grid import (
    CUT_SHORT,
    HEADER_SEARCH_ROWS,
    MALFORMED_SCHEMA,
    PADDING,
    PAST_THE_HEADER,
    Block,
    HeaderScore,
    header_index,
    named_cells,
    one_ahead,
    plain_text,
    without_formula,
)
from hr_platform.readers.limits import EmptyFile, UnreadableFile
from hr_platform.readers.text import NOT_TEXT, Grammar, decode

SEPARATORS = ",;\t|"
PIECE_CHARACTERS = 6 * 2**20
_LONE_CARRIAGE_RETURN = re.compile(r"\r[^\r\n]")
# Blank lines and line breaks in cells are not rows, but only so many are worth telling apart.
_MOST_LINES_PER_ROW = 4
# In a narrower file, the lines of an honest address can each pass for a row.
_WIDTH_THAT_SHOWS_SWALLOWED_ROWS = 5
_ANY_VALUE = re.compile(f'[^{PADDING}{SEPARATORS}"\\x00\\x1a]')
_TEXT = pl.col("text")


@dataclass(frozen=True)
class DelimitedGrid:
    # The whole file, with lines that end in a line feed.
    text: str
    # The file's own encoding, and whether its lines end in a lone carriage return.
    encoding: str
    has_old_line_ends: bool
    grammar: Grammar
    header: tuple[str, ...]
    header_line: int
    titles: tuple[Sequence[str], ...]
    # The number of cells in a row, which counts blank ones past the last header.
    width: int
    # Where the rows begin.
    body_offset: int
    body_line: int
    epoch: None = None

    @property
    def currencies(self) -> pl.DataFrame:
        return CURRENCY_CELLS.to_frame()

    def split(self, text: pl.Expr) -> pl.Expr:
        separator = self.grammar.separator
        cell = pl.element().str.strip_suffix(separator).str.strip_chars(PADDING)
        cells = (text + separator).str.extract_all(self.grammar.cell).list.eval(cell)
        return cells.list.eval(_unquote(pl.element())).list.eval(without_formula(pl.element()))

    def blocks(self, indexes: Sequence[int]) -> Iterator[Block]:
        return one_ahead(self._blocks(indexes))

    def _blocks(self, indexes: Sequence[int]) -> Iterator[Block]:
        for records, raw in one_ahead(self._records()):
            if raw is not None:
                rows, malformed_rows = (
                    self._read_tidy(records, raw, indexes),
                    MALFORMED_SCHEMA.to_frame(),
                )
            else:
                rows, malformed_rows = self._read_untidy(records.filter(~pl.col("tidy")), indexes)
                if (tidy := records.filter("tidy")).height:
                    joined = ("\n" + tidy["text"].str.join("\n").item()).encode()
                    rows = pl.concat([rows, self._read_tidy(tidy, joined, indexes)]).sort("line")
            # A tidy row has no NUL, so only its encoding can spoil it.
            suspects = rows if raw is None or self.encoding == "cp1252" else rows.clear()
            yield Block(rows, malformed_rows, bad_text_in(suspects["text"], self.encoding))

    def check_rows(self) -> None:
        """Refuse a file with too many rows before any of them is kept."""
        lines = self.text.count("\n") + 1
        limits.check_rows(lines // _MOST_LINES_PER_ROW)
        if lines > limits.MAX_ROWS + self.body_line:
            limits.check_rows(sum(records.height for records, _ in self._records()))

    def _pieces(self) -> Iterator[bytes]:
        """The text below the header as UTF-8, in one or more pieces that end with a whole line."""
        start = self.body_offset
        while True:
            end = self.text.find("\n", start + PIECE_CHARACTERS) + 1 or len(self.text)
            limits.check_line(end - start - PIECE_CHARACTERS)
            yield self.text[start:end].encode()
            if (start := end) >= len(self.text):
                return

    def _records(self) -> Iterator[tuple[pl.DataFrame, bytes | None]]:
        """Each piece's rows as text and, where all of its lines are tidy rows, its bytes."""
        is_blank = _TEXT.str.contains(self.grammar.blank)
        patterns = self.grammar.tidy(len(self.header), self.width)
        is_tidy = pl.all_horizontal(~is_blank, *map(_TEXT.str.contains, patterns))
        line, carried = self.body_line, b""
        for piece, following in pairwise(chain(self._pieces(), [b""])):
            # The empty line keeps Polars from taking the first bytes for a mark of compression.
            raw = b"".join((b"\n", carried, piece))
            records = (
                pl.scan_lines(raw, name="text")
                .slice(1)
                .with_columns(tidy=is_tidy)
                .collect()
                .with_columns(line=pl.int_range(line, line + pl.len()))
            )
            limits.check_line(records.select(_TEXT.str.len_bytes().max()).item() or 0)
            line, carried = line + records.height, b""
            if records.height and records["tidy"].all():
                yield records, raw
                continue
            if (
                not records.filter(~pl.col("tidy"))["text"]
                .str.contains(self.grammar.closed_line)
                .all()
            ):
                records = self._join_lines(records).with_columns(tidy=is_tidy)
                if following:
                    # A quote may close in the next piece, so the end of this one waits for it.
                    left = (_TEXT.str.len_bytes() + 1).cum_sum(reverse=True)
                    waiting = records.filter(left <= limits.MAX_LINE_BYTES)
                    if waiting.height:
                        line = waiting["line"][0]
                        carried = (waiting["text"].str.join("\n").item() + "\n").encode()
                        records = records.filter(pl.col("line") < line)
            is_open = not following and not piece.endswith((b"\n", b"\r"))
            is_last = pl.col("line") == pl.col("line").last()
            yield records.with_columns(unended=is_last & is_open).filter(~is_blank), None

    def _join_lines(self, lines: pl.DataFrame) -> pl.DataFrame:
        """Join the lines of each row that has line breaks inside its quotes."""
        records = (_TEXT.str.join("\n") + "\n").str.extract_all(self.grammar.record).explode()
        spans = _TEXT.str.count_matches("\n", literal=True).cast(pl.Int64)
        return lines.select(records).select(
            _TEXT.str.strip_suffix("\n"), line=spans.cum_sum() - spans + lines["line"][0]
        )

    def _read_tidy(self, records: pl.DataFrame, raw: bytes, indexes: Sequence[int]) -> pl.DataFrame:
        cells = pl.scan_csv(
            raw,
            has_header=False,
            skip_lines=1,
            separator=self.grammar.separator,
            schema={str(index): pl.String for index in range(self.width)},
            empty_string_is_null=False,
        ).select(map(str, indexes))
        return records.select("line", "text").hstack(cells.collect())

    def _read_untidy(
        self, records: pl.DataFrame, indexes: Sequence[int]
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        separator, cells = self.grammar.separator, pl.col("cells")
        count = cells.list.len()
        has_open_quote = cells.list.eval(pl.element().str.contains(r'^ *=?"[^"]*$')).list.any()
        overflow = cells.list.slice(len(self.header)).list.join("")
        problem = (
            pl.when(pl.col("unended") & ((count < self.width) | has_open_quote))
            .then(pl.lit(CUT_SHORT))
            .when(_TEXT.str.contains(r"\x00{8}"))
            .then(pl.lit("damaged: a stretch of it is NUL characters"))
            .when(has_open_quote | self._swallows_rows())
            .then(pl.lit("a quote is opened and not closed"))
            .when(count != self.width)
            .then(pl.format(f"the number of cells is {{}}, not {self.width}", count))
            .when(~overflow.str.contains(self.grammar.blank))
            .then(pl.lit(PAST_THE_HEADER))
        )
        checked = (
            records.lazy()
            .with_columns(cells=(_TEXT + separator).str.extract_all(self.grammar.cell))
            .with_columns(problem=problem)
            .collect()
        )
        rows = checked.filter(pl.col("problem").is_null()).select(
            "line",
            "text",
            *(
                cells.list.get(index).str.strip_suffix(separator).alias(str(index))
                for index in indexes
            ),
        )
        rows = rows.with_columns(pl.exclude("line", "text").str.strip_chars(PADDING))
        rows = rows.with_columns(_unquote(pl.col(str(index))) for index in indexes)
        if rows["text"].str.contains('="', literal=True).any():
            rows = rows.with_columns(without_formula(pl.col(str(index))) for index in indexes)
        return rows, checked.drop_nulls("problem").select(MALFORMED_SCHEMA.names())

    def _swallows_rows(self) -> pl.Expr:
        """Whether a row holds other rows, because two stray quotes enclose several lines."""
        if self.width < _WIDTH_THAT_SHOWS_SWALLOWED_ROWS:
            return pl.lit(False)
        separators = pl.element().str.count_matches(self.grammar.separator, literal=True)
        full_lines = _TEXT.str.split("\n").list.eval(separators >= self.width - 1).list.sum()
        return full_lines > 1


def _unquote(cell: pl.Expr) -> pl.Expr:
    inside = cell.str.slice(1).str.strip_suffix('"').str.replace_all('""', '"', literal=True)
    is_quoted = cell.str.starts_with('"') & cell.str.ends_with('"')
    return pl.when(is_quoted).then(inside.str.strip_chars(PADDING)).otherwise(cell)


def cell_text(written: str) -> str:
    """The text of one cell, without its padding and quotes."""
    cell = written.strip(PADDING)
    return plain_text(cell[1:-1].replace('""', '"') if cell[:1] == '"' == cell[-1:] else cell)


def open_delimited(data: bytes, score: HeaderScore, separator: str | None) -> DelimitedGrid | None:
    """Find the separator and the header of a text file. None if no row scores as a header."""
    decoded = decode(data)
    text = str(decoded)
    if not _ANY_VALUE.search(text):
        raise EmptyFile
    has_old_line_ends = bool(_LONE_CARRIAGE_RETURN.search(text, 0, 2**16))
    if has_old_line_ends:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    top = text[: 2 * limits.MAX_LINE_BYTES] + "\n"
    limits.check_line(top.index("\n"))
    # Excel's `sep=;` line needs no reading: it is one more title above the header.
    separators = separator or [each for each in SEPARATORS if each in top] or ","
    tops = {each: _top_rows(top, Grammar(each)) for each in separators}
    scores = {
        each: [score(cells) for cells, _ in rows[:HEADER_SEARCH_ROWS]]
        for each, rows in tops.items()
    }
    usable = {each: header_index(points) for each, points in scores.items() if any(points)}
    if not usable:
        return None
    separator = max(usable, key=lambda each: (max(scores[each]), len(tops[each][usable[each]][0])))
    above = tops[separator][: usable[separator]]
    (cells, (start, end)), *below = tops[separator][len(above) :]
    header = named_cells(cells)
    if bad_text_in(pl.Series(header), decoded.encoding):
        raise UnreadableFile(NOT_TEXT)
    width = _row_width(len(header), len(cells), [len(row) for row, _ in below if any(row)])
    limits.check_columns(width)
    grid = DelimitedGrid(
        text,
        decoded.encoding,
        has_old_line_ends,
        Grammar(separator),
        header,
        header_line=top.count("\n", 0, start) + 1,
        titles=tuple(row for row, _ in above),
        width=width,
        body_offset=end,
        body_line=top.count("\n", 0, end) + 1,
    )
    if len(data) > limits.MAX_ROWS:
        grid.check_rows()
    return grid


def _top_rows(top: str, grammar: Grammar) -> list[tuple[list[str], tuple[int, int]]]:
    """The cells and the span of each of the first rows."""
    rows = []
    for record in islice(re.finditer(grammar.record, top), HEADER_SEARCH_ROWS + 10):
        found = re.findall(grammar.cell, record[0][:-1] + grammar.separator)
        rows.append(([cell_text(cell[:-1]) for cell in found], record.span()))
    return rows


def _row_width(named: int, header_width: int, widths: list[int]) -> int:
    """The number of cells that a row should have.

    It is the header's, unless only the header or only the rows end with spare separators.
    """
    usual = Counter(width for width in widths if width >= named)
    return header_width if header_width in usual or not usual else usual.most_common(1)[0][0]

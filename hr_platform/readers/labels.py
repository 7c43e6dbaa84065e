"""The wording of a report's headings, totals and footers, and finding them in a feed's file."""

from dataclasses import dataclass

import polars as pl

from hr_platform.readers.faults import FAILED_FORMULAS
from hr_platform.readers.grid import CUT_SHORT, Grid, without_lines

# Patterns for the text of a whole row.
CELL_START, _CELL_END = r'(?:^|[,;\t|])[\s="\ufeff]*', r'[\s"]*(?:$|[,;\t|])'
_ROW_START = r'(?i)^[\s=",;|]*'
_COUNT = r"count of employees in report|total (?:employees|records|rows)|(?:record|row) count"
# A label of a total in any cell. Other signs must confirm it, since data can say Total too.
TOTAL_LABEL = (
    rf"(?i){CELL_START}(?:(?:(?:report|grand|sub)[- ]?)?totals?(?: for |\s*:|{_CELL_END})"
    rf"|(?:{_COUNT})\s*(?:[:0-9]|{_CELL_END}))"
)
STARTS_WITH_TOTAL = rf"{_ROW_START}(?:report |grand )?total"
# Wording that no row of data starts with, so it needs no other sign.
CERTAIN_TOTAL = (
    rf"{_ROW_START}(?:(?:report|grand) totals?\b|totals for [^\t;|]*:|count of employees in report)"
)
# The word Total, with nothing but sums and gaps beside it.
_BARE_SUMS = rf'{_ROW_START}totals?:?[\d\s",;|.$-]*$'
PAGE_NOTE = (
    rf"{_ROW_START}(?:page [0-9]|end of report|confidential\b"
    r"|(?:report )?(?:generated|exported|printed|run)(?: on\b| by\b| at\b|:| [0-9]))"
)
STATED_COUNT = rf'(?i)(?:{_COUNT})[\s:=",;|]*([0-9]{{1,3}}(?:[,.][0-9]{{3}})+\b|[0-9]+)'
SUM_WORD = r"(?i:(?:sub-? ?)?totals?|(?:head ?)?count|sum|average)"
# A line that is drawn with dashes or the like.
RULED_LINE = r"^[\W_]*[-=_*]{3}[\W_]*$"

# Patterns for one cell.
NUMBER = r"^[-+(]?[$€£]?[0-9][0-9.,\s]*[%)]?$"
# One word with a digit in it, as nearly every ID is.
CODE = r"^[^\s:]*[0-9][^\s:]*$"
_COUNTED = "(?:employees?|people|positions?|records?|rows?)"
# Total before any other word may be data, as in Total Rewards.
SUBTOTAL = (
    rf"\S\s+{SUM_WORD}[\s:=0-9.,()]*$|^{SUM_WORD}(?:$|\s*[:=(]|\s+(?i:of|for)\s|\s+[0-9])"
    rf"|(?i:^sub-? ?totals?\s|^(?:totals?|number of|\(?[0-9,]+) {_COUNTED}\b)"
)
_SENTENCE = r"(?:\S+\s+){3}\S+[.!]$|(?:\S+\s+){7}"
# A subtotal, a caption such as `Department: Sales`, a sentence or a page note.
LABEL = rf"{SUBTOTAL}|^\p{{L}}[^:]*:(?:\s|$)|{_SENTENCE}|(?:{PAGE_NOTE})"

# The rows at the top of a feed's file that show what its data looks like.
_SAMPLE_ROWS = 1_000
_TEXT, _CELLS, _TEXTS, _CELL = pl.col("text"), pl.col("cells"), pl.col("texts"), pl.element()


def stated_counts(total_lines: pl.Series) -> list[int]:
    """The numbers of rows that total lines state, from top to bottom."""
    stated = total_lines.str.extract(STATED_COUNT).str.replace_all("[,.]", "")
    return stated.cast(pl.Int64, strict=False).drop_nulls().to_list()


def with_cells(grid: Grid, rows: pl.DataFrame) -> pl.DataFrame:
    """Add each row's `cells`, and as `texts` those that are neither blank nor a figure."""
    is_figure = _CELL.str.contains(f"{NUMBER}|^(?i:null)?$") | _CELL.is_in(FAILED_FORMULAS)
    return rows.with_columns(cells=grid.split(_TEXT)).with_columns(
        texts=_CELLS.list.filter(~is_figure)
    )


def cell_at(index: int) -> pl.Expr:
    """One of `cells`, blank where the row is too short to have it."""
    return _CELLS.list.get(index, null_on_oob=True).fill_null("")


def any_text(pattern: str) -> pl.Expr:
    """Whether one of a row's `texts` matches."""
    return _TEXTS.list.eval(_CELL.str.contains(pattern)).list.any()


def may_be_a_label() -> pl.Expr:
    """Whether a row is whole enough to be judged by its `cells`.

    It may be short, as headings are. The start of a row that was cut can look like any word.
    """
    is_spoiled = (_TEXT.str.count_matches('"', literal=True) % 2 == 1) | _TEXT.str.contains(r"\x00")
    is_cut = (pl.col("problem") == CUT_SHORT) & ~any_text(LABEL)
    return pl.col("problem").is_null() | ~(is_spoiled | is_cut)


@dataclass(frozen=True)
class FeedBody:
    """The rows below a feed's header, sorted by what they are. Each frame has `line`."""

    # The cells, each column named by its index.
    rows: pl.DataFrame
    # text and problem.
    malformed_rows: pl.DataFrame
    # The text of the lines that are totals by their wording alone, and of all other labels.
    totals: pl.DataFrame
    labels: pl.DataFrame
    bad_text: frozenset[str]


def read_feed_body(grid: Grid) -> FeedBody:
    """Set aside repeats of the header, and the labels that can be told from data."""
    width = len(grid.header)
    is_total = _TEXT.str.contains(CERTAIN_TOTAL)
    is_header = pl.all_horizontal(pl.col(str(i)) == name for i, name in enumerate(grid.header))
    is_odd = pl.any_horizontal(
        _TEXT.str.contains(each) for each in (rf" {SUM_WORD}(?-u:\b)|: ", RULED_LINE, PAGE_NOTE)
    )
    rows, malformed, totals, odd = [], [], [], []
    bad_text: frozenset[str] = frozenset()
    ids = last = None
    for block in grid.blocks(range(width)):
        totals += [
            e.filter(is_total).select("line", "text") for e in (block.rows, block.malformed_rows)
        ]
        spare = block.rows.select(is_total | is_header).to_series()
        kept = block.rows.filter(~spare) if spare.any() else block.rows
        if kept.height and last is None:
            ids = _id_column(grid, kept.head(_SAMPLE_ROWS))
        last = kept.select("line", "text").tail(1) if kept.height else last
        malformed.append(block.malformed_rows.filter(~is_total))
        lacks_id = ids is not None and ~pl.col(str(ids)).str.contains(CODE)
        odd += [kept.filter(is_odd | lacks_id).select("line", "text"), malformed[-1]]
        rows.append(kept.drop("text"))
        bad_text |= block.bad_text
    body = pl.concat(rows, rechunk=False)
    labels = pl.concat(odd, how="diagonal")
    labels = (_labels(grid, body, labels, ids) if labels.height else labels).select("line", "text")
    if width > 1 and last is not None:
        labels = pl.concat([labels, last.filter(_TEXT.str.contains(_BARE_SUMS))]).unique()
    return FeedBody(
        without_lines(body, labels["line"]),
        without_lines(pl.concat(malformed), labels["line"]),
        pl.concat(totals).sort("line"),
        labels,
        bad_text,
    )


def _id_column(grid: Grid, sample: pl.DataFrame) -> int | None:
    """The first column with a code on every ordinary row. Numbers and dates count only in front."""
    is_lone = _CELLS.list.filter(_CELL != "").list.len() < 2
    is_label = any_text(rf"{LABEL}|(?i:^totals?\s)") & (_TEXTS.list.len() == 1)
    ordinary = with_cells(grid, sample).filter(~is_lone, ~is_label, ~_TEXT.str.contains(RULED_LINE))
    for index in range(len(grid.header) if ordinary.height else 0):
        cells = ordinary[str(index)]
        if cells.str.contains(CODE).all() and (index == 0 or cells.str.contains(r"^\p{L}").any()):
            return index
    return None


def _labels(grid: Grid, body: pl.DataFrame, odd: pl.DataFrame, ids: int | None) -> pl.DataFrame:
    """Those of the `odd` rows that are labels. A row of data can be nearly empty too."""
    width, text = len(grid.header), _TEXTS.list.first()
    before = (body["line"].search_sorted(odd["line"]).cast(pl.Int64) - 1).unique().sort()
    above = body[before.filter(before >= 0)].select(
        "line", above=pl.concat_list(pl.exclude("line"))
    )
    rows = (
        with_cells(grid, odd.sort("line"))
        .filter((_TEXTS.list.len() == 1) | _TEXT.str.contains(RULED_LINE), may_be_a_label())
        .join_asof(above, on="line", allow_exact_matches=False)
    )
    filled = _CELLS.list.filter(_CELL != "").list.len()
    # Excel's Subtotal names the group of the row above.
    group = text.str.extract(rf"^(.+) {SUM_WORD}$")
    is_subtotal = (pl.col("above").list.contains(group) | (group == "Grand")) & (filled < width)
    is_label = _TEXT.str.contains(RULED_LINE) | is_subtotal.fill_null(False)
    if ids is None:
        is_note = text.str.contains(rf"^\p{{L}}[^:]*:\s|(?:{PAGE_NOTE})")
        return rows.filter(is_label | (is_note & (filled == 1) & (width > 2)))
    id_cell = cell_at(ids)
    # A word in capitals, such as EXEC, may be a code like the others.
    has_no_id = ~id_cell.str.contains(rf"{CODE}|^\p{{Lu}}+$")
    is_heading = has_no_id & (filled == 1)
    # Any word may be a heading, but only in a file that starts with one.
    is_grouped = (is_heading & pl.col("above").is_null()).any() & (width > 2)
    is_sum = text.str.contains(SUBTOTAL) | id_cell.str.contains(r"(?i)^totals?\s")
    is_worded = is_sum | (text.str.contains(LABEL) & (filled == 1))
    return rows.filter(is_label | (has_no_id & is_worded) | (is_heading & is_grouped))

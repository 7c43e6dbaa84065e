"""The employees' rows of a grid, without the totals, page notes and headers among them."""

import re
from dataclasses import dataclass

import polars as pl

from hr_platform.exports.grid import Grid, without_lines
from hr_platform.exports.headers import HEADERS, Source, Vocabulary, header_key
from hr_platform.exports.limits import UnreadableExport

_START, _END = r'(?:^|[,;\t|])[\s"\ufeff]*', r'[\s"]*(?:$|[,;\t|])'
_COUNT = r"count of employees in report|total (?:employees|records|rows)|(?:record|row) count"
_TOTAL = (
    rf"(?i){_START}(?:(?:(?:report|grand|sub)[- ]?)?totals?(?: for |\s*:|{_END})"
    rf"|(?:{_COUNT})\s*(?:[:0-9]|{_END}))"
)
_LEADING_TOTAL = r'(?i)^[\s",;|]*(?:report |grand )?total'
_PAGE_NOTE = (
    r'(?i)^[\s",;|]*(?:page [0-9]|end of report|confidential\b'
    r"|(?:report )?(?:generated|exported|printed|run)(?: on | by| at |:| [0-9]))"
)
_STATED_COUNT = rf'(?i)(?:{_COUNT})[\s:",;|]*([0-9]{{1,3}}(?:[,.][0-9]{{3}})+\b|[0-9]+)'
# A total may repeat these from the row above it.
_IDS = ("PositionID", "AssociateID", "FileNumber", "PayrollCompanyCode")
_TEXT, _POSITION = pl.col("text"), pl.col("PositionID")


@dataclass(frozen=True)
class Body:
    # line, and a column of cells as written for each source.
    cells: pl.DataFrame
    misfits: pl.DataFrame
    # The numbers of employees that total lines state, from top to bottom.
    stated_counts: tuple[int, ...]
    has_nul: bool


def read_body(grid: Grid, sources: dict[str, Source], vocabulary: Vocabulary) -> Body:
    indexes = sorted({index for source in sources.values() for index in source.indexes})
    _check_titles(grid, sources["PositionID"].indexes[0])
    kept, misfits, counts = [], [], []
    above, has_nul = "", False
    for block in grid.blocks(indexes):
        _check_twins(block.rows, sources)
        has_nul |= block.has_nul
        rows = block.rows.select(
            "line", "text", **{name: str(source.indexes[0]) for name, source in sources.items()}
        )
        # Nearly every row has a plain ID of its own, and needs no closer look.
        is_echo = _POSITION.shift(fill_value=above) == _POSITION
        is_plain = _POSITION.str.contains(r"^[^\s:]*[0-9][^\s:]*$")
        doubtful = rows.filter(is_echo | ~is_plain | _TEXT.str.contains(_LEADING_TOTAL))
        spare = block.misfits
        if doubtful.height or spare.height:
            echoes = rows.filter(is_echo)["line"]
            skipped = pl.concat(
                [
                    _totals(doubtful, echoes),
                    spare.filter(_is_note() & _is_sparse(grid)).select("line", "text"),
                    _headers(doubtful, spare, grid, vocabulary),
                ]
            ).sort("line")
            stated = skipped["text"].str.extract(_STATED_COUNT).str.replace_all("[,.]", "")
            counts += stated.cast(pl.Int64, strict=False).drop_nulls().to_list()
            rows, spare = (
                without_lines(rows, skipped["line"]),
                without_lines(spare, skipped["line"]),
            )
        above = rows["PositionID"][-1] if rows.height else above
        # Polars copies a whole frame whose columns are not cut into the same chunks.
        kept.append(rows.drop("text").rechunk())
        misfits.append(spare)
    cells = _without_bare_total(pl.concat(kept, rechunk=False))
    return Body(cells, pl.concat(misfits), tuple(counts), has_nul)


def _check_titles(grid: Grid, position_index: int) -> None:
    """Sorting a sheet can move its header down among the rows."""
    for cells in grid.titles:
        is_full = sum(map(bool, cells)) > max(2, len(grid.header) // 3)
        position = cells[position_index] if position_index < len(cells) else ""
        if is_full and re.fullmatch(r"\w*\d\w*", position):
            raise UnreadableExport(
                f"it has rows of employees above its header, which is on line {grid.header_line}; "
                "move the header to the top"
            )


def _check_twins(rows: pl.DataFrame, sources: dict[str, Source]) -> None:
    for name, source in sources.items():
        first, *others = map(str, source.indexes)
        if any((rows[first] != rows[other]).any() for other in others):
            raise UnreadableExport(
                f"it has two columns for {HEADERS.get(name, 'the timestamp')}, with different "
                "values; remove or rename one of them"
            )


def _is_note() -> pl.Expr:
    return _TEXT.str.contains(_TOTAL) | _TEXT.str.contains(_PAGE_NOTE)


def _is_sparse(grid: Grid) -> pl.Expr:
    """An employee's broken row can hold the word Total too, but among many other words."""
    worded_cells = _TEXT.str.count_matches(r"\p{L}[^,;\t|]*")
    return worded_cells <= max(3, len(grid.header) // 5)


def _totals(doubtful: pl.DataFrame, echoes: pl.Series) -> pl.DataFrame:
    """Labelled rows with no Position ID of their own, and no status or hire date."""
    has_no_id = (
        (_POSITION == "")
        | pl.col("line").is_in(echoes.implode())
        | _POSITION.str.contains(_TOTAL)
        | _POSITION.str.contains(_PAGE_NOTE)
        # A sum or a count beside the label.
        | (_POSITION.str.contains("^[0-9.,]+$") & _TEXT.str.contains(_LEADING_TOTAL))
    )
    signs_of_life = [
        pl.col(name).str.contains(pattern) & ~pl.col(name).str.contains(_TOTAL)
        for name, pattern in (("PositionStatus", r"^\p{L}"), ("HireDate", r"[0-9][-/. ].*[-/. ]"))
        if name in doubtful.columns
    ]
    is_total = has_no_id & _is_note() & ~pl.any_horizontal(False, *signs_of_life)
    return doubtful.filter(is_total).select("line", "text")


def _headers(
    doubtful: pl.DataFrame,
    misfits: pl.DataFrame,
    grid: Grid,
    vocabulary: Vocabulary,
) -> pl.DataFrame:
    """Repeats of the header. One with other columns would shift all the rows below it."""
    position_header = grid.header[vocabulary.sources(grid.header)["PositionID"].indexes[0]]
    words = r"[\W_]*".join(re.findall(r"[^\W_]+", position_header) or [r"\W"])
    candidates = pl.concat(each.select("line", "text") for each in (doubtful, misfits)).filter(
        _TEXT.str.contains(rf"(?i){_START}{words}[^,;\t|\w]*(?:$|[,;\t|])")
    )
    repeats = []
    for line, text in candidates.unique("text", keep="first", maintain_order=True).rows():
        if header_key(text) == header_key("".join(grid.header)):
            repeats.append(text)
        elif vocabulary.score(re.split(r"[,;\t|]", text)) > 1:
            raise UnreadableExport(
                f"line {line} is a second header, with other columns; export one table"
            )
    return candidates.filter(_TEXT.is_in(repeats))


def _without_bare_total(cells: pl.DataFrame) -> pl.DataFrame:
    """A grand total can have no label: just the last employee's ID, and sums we do not load."""
    if cells.height < 2:
        return cells
    above, last = cells.drop("line").tail(2).to_dicts()
    filled = {name for name, cell in last.items() if cell}
    repeats_ids = all(name in _IDS and last[name] == above[name] for name in filled)
    has_details = any(cell for name, cell in above.items() if name not in _IDS)
    return cells.head(-1) if "PositionID" in filled and repeats_ids and has_details else cells

"""The employees' rows of a grid, without the totals, page notes and headers among them."""

import re
from dataclasses import dataclass

import polars as pl

from hr_platform.adp.headers import ColumnMapping, HeaderMatcher, header_key
from hr_platform.readers.grid import (
    CELL_START,
    PAGE_NOTE,
    STARTS_WITH_TOTAL,
    TOTAL_LABEL,
    Grid,
    stated_counts,
    without_lines,
)
from hr_platform.readers.limits import UnreadableFile

# A total may repeat these from the row above it.
_IDS = ("PositionID", "AssociateID", "FileNumber", "PayrollCompanyCode")
_TEXT, _POSITION = pl.col("text"), pl.col("PositionID")


@dataclass(frozen=True)
class Body:
    """The rows below an export's header that stand for positions."""

    # line, and a column of cells as written for each mapping.
    cells: pl.DataFrame
    malformed_rows: pl.DataFrame
    # The numbers of employees that total lines state, from top to bottom.
    stated_counts: tuple[int, ...]
    bad_text: frozenset[str]


def read_body(grid: Grid, mappings: dict[str, ColumnMapping], matcher: HeaderMatcher) -> Body:
    """Read the wanted columns, and set aside every row that is a total, a note or a header."""
    indexes = sorted({index for mapping in mappings.values() for index in mapping.indexes})
    _check_titles(grid, mappings["PositionID"].indexes[0])
    kept, malformed_rows, counts = [], [], []
    above = ""
    bad_text: frozenset[str] = frozenset()
    for block in grid.blocks(indexes):
        _check_repeated_columns(block.rows, mappings, matcher.schema.headers)
        bad_text |= block.bad_text
        rows = block.rows.select(
            "line", "text", **{name: str(mapping.indexes[0]) for name, mapping in mappings.items()}
        )
        # Nearly every row has a plain ID of its own, and needs no closer look.
        repeats_id = _POSITION.shift(fill_value=above) == _POSITION
        is_plain = _POSITION.str.contains(r"^[^\s:]*[0-9][^\s:]*$")
        doubtful = rows.filter(repeats_id | ~is_plain | _TEXT.str.contains(STARTS_WITH_TOTAL))
        malformed = block.malformed_rows
        if doubtful.height or malformed.height:
            repeating = rows.filter(repeats_id)["line"]
            skipped = pl.concat(
                [
                    _totals(doubtful, repeating),
                    malformed.filter(_is_note() & _is_sparse(grid)).select("line", "text"),
                    _headers(doubtful, malformed, grid, matcher),
                ]
            ).sort("line")
            counts += stated_counts(skipped["text"])
            rows, malformed = (
                without_lines(rows, skipped["line"]),
                without_lines(malformed, skipped["line"]),
            )
        above = rows["PositionID"][-1] if rows.height else above
        # Polars copies a whole frame whose columns are not cut into the same chunks.
        kept.append(rows.drop("text").rechunk())
        malformed_rows.append(malformed)
    cells = _without_bare_total(pl.concat(kept, rechunk=False))
    return Body(cells, pl.concat(malformed_rows), tuple(counts), bad_text)


def _check_titles(grid: Grid, position_index: int) -> None:
    """Refuse a file with employees above its header, as sorting a whole sheet leaves it."""
    for cells in grid.titles:
        is_full = sum(map(bool, cells)) > max(2, len(grid.header) // 3)
        position = cells[position_index] if position_index < len(cells) else ""
        if is_full and re.fullmatch(r"\w*\d\w*", position):
            raise UnreadableFile(
                f"it has rows of employees above its header, which is on line {grid.header_line}; "
                "move the header to the top"
            )


def _check_repeated_columns(
    rows: pl.DataFrame, mappings: dict[str, ColumnMapping], headers: dict[str, str]
) -> None:
    """Refuse a file that has one header twice, with different values under it."""
    for name, mapping in mappings.items():
        first, *others = map(str, mapping.indexes)
        if any((rows[first] != rows[other]).any() for other in others):
            raise UnreadableFile(
                f"it has two columns for {headers.get(name, 'the timestamp')}, with different "
                "values; remove or rename one of them"
            )


def _is_note() -> pl.Expr:
    return _TEXT.str.contains(TOTAL_LABEL) | _TEXT.str.contains(PAGE_NOTE)


def _is_sparse(grid: Grid) -> pl.Expr:
    """Whether a row has few words.

    An employee's broken row can say Total too, among many others.
    """
    worded_cells = _TEXT.str.count_matches(r"\p{L}[^,;\t|]*")
    return worded_cells <= max(3, len(grid.header) // 5)


def _totals(doubtful: pl.DataFrame, repeating: pl.Series) -> pl.DataFrame:
    """Find the totals: labelled rows with no Position ID of their own, status or hire date."""
    has_no_id = (
        (_POSITION == "")
        | pl.col("line").is_in(repeating.implode())
        | _POSITION.str.contains(TOTAL_LABEL)
        | _POSITION.str.contains(PAGE_NOTE)
        # A sum or a count beside the label.
        | (_POSITION.str.contains("^[0-9.,]+$") & _TEXT.str.contains(STARTS_WITH_TOTAL))
    )
    signs_of_a_person = [
        pl.col(name).str.contains(pattern) & ~pl.col(name).str.contains(TOTAL_LABEL)
        for name, pattern in (("PositionStatus", r"^\p{L}"), ("HireDate", r"[0-9][-/. ].*[-/. ]"))
        if name in doubtful.columns
    ]
    is_total = has_no_id & _is_note() & ~pl.any_horizontal(False, *signs_of_a_person)
    return doubtful.filter(is_total).select("line", "text")


def _headers(
    doubtful: pl.DataFrame,
    malformed_rows: pl.DataFrame,
    grid: Grid,
    matcher: HeaderMatcher,
) -> pl.DataFrame:
    """Find repeats of the header. One with other columns is refused, as it shifts the rows."""
    position_header = grid.header[matcher.mappings(grid.header)["PositionID"].indexes[0]]
    words = r"[\W_]*".join(re.findall(r"[^\W_]+", position_header) or [r"\W"])
    candidates = pl.concat(
        each.select("line", "text") for each in (doubtful, malformed_rows)
    ).filter(_TEXT.str.contains(rf"(?i){CELL_START}{words}[^,;\t|\w]*(?:$|[,;\t|])"))
    repeats = []
    for line, text in candidates.unique("text", keep="first", maintain_order=True).rows():
        if header_key(text) == header_key("".join(grid.header)):
            repeats.append(text)
        elif matcher.score(re.split(r"[,;\t|]", text)) > 1:
            raise UnreadableFile(
                f"line {line} is a second header, with other columns; export one table"
            )
    return candidates.filter(_TEXT.is_in(repeats))


def _without_bare_total(cells: pl.DataFrame) -> pl.DataFrame:
    """Drop a last row that is a grand total without a label.

    ADP writes it as the last employee's IDs again, beside sums that we do not load.
    """
    if cells.height < 2:
        return cells
    above, last = cells.drop("line").tail(2).to_dicts()
    filled = {name for name, cell in last.items() if cell}
    repeats_ids = all(name in _IDS and last[name] == above[name] for name in filled)
    has_details = any(cell for name, cell in above.items() if name not in _IDS)
    return cells.head(-1) if "PositionID" in filled and repeats_ids and has_details else cells

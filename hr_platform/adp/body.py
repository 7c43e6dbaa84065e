"""The employees' rows of a grid, without the headings, totals and headers among them."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from hr_platform.adp.headers import ColumnMapping, HeaderMatcher
from hr_platform.adp.headings import named_rows, sort_rows, unproven_rows
from hr_platform.readers.grid import Grid, without_lines
from hr_platform.readers.labels import CELL_START, stated_counts
from hr_platform.readers.limits import UnreadableFile
from hr_platform.schema.tables import header_key

# A total may repeat these from the row above it.
_IDS = ("PositionID", "AssociateID", "FileNumber", "PayrollCompanyCode")
_TEXT = pl.col("text")


@dataclass(frozen=True)
class Body:
    """The rows below an export's header that stand for positions."""

    # line, and a column of cells as written for each mapping.
    cells: pl.DataFrame
    # Rows that cannot be matched to the header, or told from a heading.
    malformed_rows: pl.DataFrame
    # The number of headings, totals, notes and headers.
    skipped: int
    # The numbers of employees that total lines state, from top to bottom.
    stated_counts: tuple[int, ...]
    bad_text: frozenset[str]
    # line, and the further columns under their indexes, for every row that has its cells.
    further: pl.DataFrame


def read_body(
    grid: Grid, mappings: dict[str, ColumnMapping], matcher: HeaderMatcher, further: Collection[int]
) -> Body:
    """Read the wanted columns, and set aside every row that is a total, a note or a header.

    The `further` columns have no say in that, since a total has its sums there.
    """
    indexes = sorted({*further, *(i for mapping in mappings.values() for i in mapping.indexes)})
    _check_titles(grid, mappings["PositionID"].indexes[0])
    kept, unproven, malformed, conflicts, beside = [], [], [], [], []
    bad_text: frozenset[str] = frozenset()
    for block in grid.blocks(indexes):
        bad_text |= block.bad_text
        conflicts += _conflicts(block.rows, mappings)
        # Polars copies a whole frame whose columns are not cut into the same chunks.
        rows = named_rows(block.rows, mappings).rechunk()
        unproven.append(unproven_rows(rows))
        kept.append(rows.drop("text"))
        malformed.append(block.malformed_rows)
        beside.append(block.rows.select("line", *map(str, further)))
    cells, doubtful, malformed_rows = (
        pl.concat(each, rechunk=False) for each in (kept, unproven, malformed)
    )
    headers = _headers(doubtful, malformed_rows, grid, matcher)["line"]
    doubtful, malformed_rows = (without_lines(e, headers) for e in (doubtful, malformed_rows))
    cells = without_lines(cells, headers)
    labels, unclear = sort_rows(grid, mappings, cells, doubtful, malformed_rows)
    cells = without_lines(cells, pl.concat([labels["line"], unclear["line"]]))
    for index, lines in conflicts:
        if cells["line"].is_in(lines.implode()).any():
            raise UnreadableFile(
                f'it has two columns headed "{" ".join(grid.header[index].split())}", with '
                "different values; remove or rename one of them"
            )
    positions = _without_bare_total(cells)
    return Body(
        positions,
        pl.concat([without_lines(malformed_rows, labels["line"]), unclear]),
        headers.len() + labels.height + cells.height - positions.height,
        tuple(stated_counts(labels["text"])),
        bad_text,
        pl.concat(beside, rechunk=False),
    )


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


def _conflicts(
    rows: pl.DataFrame, mappings: dict[str, ColumnMapping]
) -> list[tuple[int, pl.Series]]:
    """For each header that the file has twice, the lines on which its two cells differ."""
    return [
        (other, lines)
        for first, *others in (mapping.indexes for mapping in mappings.values())
        for other in others
        if (lines := rows["line"].filter(rows[str(first)] != rows[str(other)])).len()
    ]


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
    repeats: list[str] = []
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

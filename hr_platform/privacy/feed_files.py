"""Removes erased people's rows from the bytes of a feed's file, or of its error file."""

import io
import re
from collections.abc import Sequence

import polars as pl

from hr_platform.config import Feed
from hr_platform.privacy.editing import LINES_OF_ROW, Edit, Edits, edited
from hr_platform.privacy.export_files import blank_unaligned
from hr_platform.privacy.people import Erased
from hr_platform.readers.faults import SSN, SSN_MASK
from hr_platform.readers.feed_file import is_among
from hr_platform.readers.formats import open_any_grid, read_cells
from hr_platform.readers.grid import CERTAIN_TOTAL, PARQUET, STATED_COUNT, column_key
from hr_platform.readers.limits import UnreadableFile
from hr_platform.readers.structured import is_json, read_parquet, split_records

_TEXT = pl.col("text")


def without_people(data: bytes, name: str, feed: Feed, erased: Sequence[Erased]) -> bytes:
    """The file without the erased people's rows. Its own bytes, if it has none."""
    ids = [each.associate_id for each in erased]
    # An error file masks an ID that looks like an SSN.
    ids += [SSN_MASK] if any(re.fullmatch(SSN, each) for each in ids) else []
    anywhere = rf"(?i)(?:^|\W)(?:{'|'.join(map(pl.escape_regex, ids))})(?:$|\W)"
    known = set(map(column_key, feed.named_columns))
    if data.startswith(PARQUET) or is_json(name):
        cells = read_cells(data, name, known, None)
        lines = []
        if cells.rows.height:
            person = pl.col(str(_index_of(cells.header, feed)))
            lines = cells.rows.filter(is_among(person, ids, feed))["line"].to_list()
        return _parquet(data, lines) if data.startswith(PARQUET) else _json(data, lines, anywhere)

    grid = open_any_grid(data, known, feed.separator)
    if grid is None:
        return data
    index = _index_of(grid.header, feed)
    marks = frozenset().union(*(each.marks for each in erased))

    def unaligned(cells: list[str]) -> list[str]:
        return blank_unaligned(cells, marks, frozenset(ids), frozenset())

    removed, counts, totals = [], [], []
    for block in grid.blocks([index]):
        removed.append(block.rows.filter(is_among(pl.col(str(index)), ids, feed)))
        removed.append(block.malformed_rows.filter(_TEXT.str.contains(anywhere)))
        for rows in (block.rows, block.malformed_rows):
            totals.append(rows.filter(_TEXT.str.contains(CERTAIN_TOTAL)))
            counts.append(totals[-1].filter(_TEXT.str.contains(STATED_COUNT)))
    # A count of the rows would no longer be true.
    removed += counts if any(rows.height for rows in removed) else []
    edits: dict[int, tuple[int, Edit]] = {}
    for frames, edit in ((totals, unaligned), (removed, _remove)):
        for rows in frames:
            edits |= {
                line: (count, edit) for line, count in rows.select("line", LINES_OF_ROW).rows()
            }
    return edited(data, grid, Edits(edits, unaligned))


def _remove(cells: list[str]) -> list[str] | None:
    return None


def _index_of(header: Sequence[str], feed: Feed) -> int:
    keys = list(map(column_key, header))
    if (wanted := column_key(feed.person_column or "")) not in keys:
        raise UnreadableFile(f"it has no column {feed.person_column}")
    return keys.index(wanted)


def _parquet(data: bytes, lines: list[int]) -> bytes:
    if not lines:
        return data
    result = io.BytesIO()
    read_parquet(data).filter(~pl.int_range(1, pl.len() + 1).is_in(lines)).write_parquet(result)
    return result.getvalue()


def _json(data: bytes, lines: list[int], anywhere: str) -> bytes:
    records = split_records(data)
    is_broken_and_theirs = ~pl.col("is_object") & pl.col("json").str.contains(anywhere)
    kept = records.rows.filter(~pl.col("line").is_in(lines), ~is_broken_and_theirs)["json"]
    if kept.len() == records.rows.height:
        return data
    if records.is_array:
        return b"[" + kept.str.join(",\n").item().encode() + b"]\n"
    return kept.str.join("\n").item().encode() + b"\n"

"""Removes erased people's rows from the bytes of a feed's file, or of its error file."""

import io
from collections.abc import Collection, Sequence

import polars as pl

from hr_platform.config import Feed
from hr_platform.erasure.editing import Edit, Edits, edited
from hr_platform.exports.limits import UnreadableExport
from hr_platform.feeds.files import (
    PARQUET,
    column_key,
    feed_grid,
    is_json,
    read_cells,
    read_parquet,
)
from hr_platform.feeds.json_files import split_records

_LINES = pl.col("text").str.count_matches("\n", literal=True) + 1


def without_people(data: bytes, name: str, feed: Feed, ids: Collection[str]) -> bytes:
    """The file's own bytes if it holds nothing of them."""
    known = set(map(column_key, feed.named_columns))
    if data.startswith(PARQUET) or is_json(name):
        cells = read_cells(data, name, known, None)
        lines = []
        if cells.rows.height:
            person = pl.col(str(_index_of(cells.header, feed)))
            lines = cells.rows.filter(person.is_in(list(ids)))["line"].to_list()
        return _parquet(data, lines) if data.startswith(PARQUET) else _json(data, lines, ids)

    grid = feed_grid(data, known, feed.separator)
    if grid is None:
        return data
    index = _index_of(grid.header, feed)

    def loose(cells: list[str]) -> list[str] | None:
        return cells if set(ids).isdisjoint(cells) else None

    edits: dict[int, tuple[int, Edit]] = {}
    for block in grid.blocks([index]):
        theirs = block.rows.filter(pl.col(str(index)).is_in(list(ids)))
        edits |= {
            line: (count, lambda _: None) for line, count in theirs.select("line", _LINES).rows()
        }
        for line, count in block.misfits.select("line", _LINES).rows():
            edits |= dict.fromkeys(range(line, line + count), (1, loose))
    return edited(data, grid, Edits(edits, loose))


def _index_of(header: Sequence[str], feed: Feed) -> int:
    keys = list(map(column_key, header))
    if (wanted := column_key(feed.person_column or "")) not in keys:
        raise UnreadableExport(f"it has no column {feed.person_column}")
    return keys.index(wanted)


def _parquet(data: bytes, lines: list[int]) -> bytes:
    if not lines:
        return data
    result = io.BytesIO()
    read_parquet(data).filter(~pl.int_range(1, pl.len() + 1).is_in(lines)).write_parquet(result)
    return result.getvalue()


def _json(data: bytes, lines: list[int], ids: Collection[str]) -> bytes:
    records = split_records(data)
    is_broken_and_theirs = ~pl.col("is_object") & pl.col("json").str.contains_any(list(ids))
    kept = records.rows.filter(~pl.col("line").is_in(lines), ~is_broken_and_theirs)["json"]
    if kept.len() == records.rows.height:
        return data
    if records.is_array:
        return b"[" + kept.str.join(",\n").item().encode() + b"]\n"
    return kept.str.join("\n").item().encode() + b"\n"

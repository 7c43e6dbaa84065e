"""Removes erased people's rows from the bytes of a feed's file, or of its error file."""

import io
import re
from collections.abc import Sequence
from functools import partial

import polars as pl

from hr_platform.config import Feed
from hr_platform.privacy.digests import Digests, name_words_found_in
from hr_platform.privacy.editing import LINES_OF_ROW, Edit, Edits, edited
from hr_platform.privacy.erased import Erased
from hr_platform.privacy.export_files import UNSEARCHABLE
from hr_platform.privacy.loose_rows import OtherPeople, blank_outside, blank_unaligned
from hr_platform.readers.faults import SSN, SSN_MASK, UNCALCULATED
from hr_platform.readers.formats import NO_HEADER, open_grids, read_cells, score_by
from hr_platform.readers.grid import Grid, column_key
from hr_platform.readers.ids import has_id
from hr_platform.readers.labels import STATED_COUNT, read_feed_body
from hr_platform.readers.limits import UnreadableFile
from hr_platform.readers.packing import unpack
from hr_platform.readers.signatures import PARQUET
from hr_platform.readers.structured import is_json, read_parquet, split_records

_TEXT = pl.col("text")


def without_people(data: bytes, name: str, feed: Feed, erased: Sequence[Erased]) -> bytes:
    """The file without the erased people's rows. The same object, if it has none."""
    ids = sorted(one for each in erased for one in each.ids)
    # An error file masks an ID that looks like an SSN.
    ids += [SSN_MASK] if any(re.fullmatch(SSN, each) for each in ids) else []
    anywhere = rf"(?i)(?:^|\W)(?:{'|'.join(map(pl.escape_regex, ids))})(?:$|\W)"
    known = set(map(column_key, feed.named_columns))
    file = unpack(data)
    content = file.content
    if content.startswith(PARQUET) or is_json(file, name):
        cells = read_cells(data, name, known)
        lines = []
        if cells.rows.height:
            person = pl.col(str(_index_of(cells.header, feed)))
            lines = cells.rows.filter(has_id(person, ids))["line"].to_list()
        is_parquet = content.startswith(PARQUET)
        new = _parquet(content, lines) if is_parquet else _json(content, lines, anywhere)
    else:
        grids = open_grids(content, score_by(known), feed.separator, feed.sheet)
        if not grids:
            raise UnreadableFile(NO_HEADER)
        # Another sheet may hold another table. It is searched like a title.
        wanted = column_key(feed.person_column or "")
        tables = [each for each in grids if wanted in map(column_key, each.header)] or grids
        marks = frozenset().union(*(each.marks for each in erased))
        new = edited(content, [_edits(each, feed, ids, anywhere, marks) for each in tables])
    return data if new is content else file.repacked(new)


def _edits(grid: Grid, feed: Feed, ids: list[str], anywhere: str, marks: Digests) -> Edits:
    def unaligned(cells: list[str]) -> list[str]:
        return blank_unaligned(cells, marks, frozenset(ids), frozenset())

    index = _index_of(grid.header, feed)
    person = pl.col(str(index))
    removed = []
    for block in grid.blocks([index]):
        if UNCALCULATED in block.rows[str(index)]:
            raise UnreadableFile(UNSEARCHABLE)
        removed.append(block.rows.filter(has_id(person, ids)))
        removed.append(block.malformed_rows.filter(_TEXT.str.contains(anywhere)))
    body = read_feed_body(grid)
    has_rows = any(rows.height for rows in removed)
    if has_rows:
        # A count of the rows would no longer be true.
        removed.append(body.totals.filter(_TEXT.str.contains(STATED_COUNT)))
    # The reader recognises headings and subtotals by the rows around them, so all go together.
    labels = body.labels["text"]
    is_named = labels.str.contains(anywhere).any() or any(
        name_words_found_in(e, marks) for e in labels
    )
    removed += [body.labels] if has_rows or is_named else []
    edits: dict[int, tuple[int, Edit]] = {}
    for frames, edit in (([body.totals], unaligned), (removed, _remove)):
        for rows in frames:
            edits |= {
                line: (count, edit) for line, count in rows.select("line", LINES_OF_ROW).rows()
            }
    others = OtherPeople(body.rows.filter(~has_id(person, ids))[str(index)])
    return Edits(grid, edits, partial(blank_outside, marks=marks, others=others, edit=unaligned))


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

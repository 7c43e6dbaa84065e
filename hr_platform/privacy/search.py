"""Checks an erasure's work, by searching text for the erased people's names and addresses.

It knows nothing of headers, or of the rules for blanking, so it finds what those have missed.
"""

import re
from collections.abc import Sequence
from contextlib import suppress

import polars as pl

from hr_platform.privacy.digests import Digests, has_digest, names_found_in, words_of
from hr_platform.privacy.editing import notes_in, read_sheets
from hr_platform.privacy.erased import Erased
from hr_platform.privacy.loose_rows import SHORT_NUMBER
from hr_platform.privacy.people import CONTACTS, NAMES, has_their_name, is_other_holder
from hr_platform.readers.formats import open_grids
from hr_platform.readers.ids import has_id, id_key, id_keys
from hr_platform.readers.limits import EmptyFile
from hr_platform.readers.packing import unpack
from hr_platform.readers.signatures import PARQUET, XLS, ZIP, check_format, starts_like_json
from hr_platform.readers.structured import read_parquet
from hr_platform.readers.text import decode

_CELL = r'[^,;\t|"]+'
_LINE = pl.col("line")
_WHO = ("AssociateID", "PositionID", "HireDate", "RehireDate", *NAMES, *CONTACTS)


def lines_of(data: bytes) -> pl.Series:
    """All the text of a file, a row to a line. Raises UnreadableFile where it has none."""
    content = unpack(data).content
    if content.startswith(PARQUET):
        return lines_in(read_parquet(content))
    if content.startswith((ZIP, XLS)):
        return _workbook_lines(content)
    if is_json := starts_like_json(content):
        content = content.replace(b"\0", b"")
    else:
        check_format(content)
    text = str(decode(content))
    return pl.Series(text.split("}") if is_json else text.splitlines(), dtype=pl.String)


def lines_in(rows: pl.DataFrame) -> pl.Series:
    """The text and the whole numbers of a table, a row to a line."""
    kept = [each for each in rows if each.dtype == pl.String or each.dtype.is_integer()]
    cells = pl.DataFrame(each.alias(str(index)) for index, each in enumerate(kept))
    if not kept:
        return pl.Series(dtype=pl.String)
    return cells.select(pl.concat_str(pl.all(), separator="\t", ignore_nulls=True)).to_series()


def _workbook_lines(content: bytes) -> pl.Series:
    # The reader refuses a workbook that is damaged or past the limits.
    with suppress(EmptyFile):
        open_grids(content, lambda cells: 0, None, None)
    if content.startswith(ZIP):
        sheets = pl.read_excel(
            content, sheet_id=0, has_header=False, infer_schema_length=0, raise_if_empty=False
        )
        texts = pl.Series([*sheets, *notes_in(content)], dtype=pl.String)
        return pl.concat([texts, *map(lines_in, sheets.values())])
    rows = (row for sheet in read_sheets(content) for row in sheet.rows)
    return pl.Series(["\t".join(str(c.value or "") for c in row) for row in rows], dtype=pl.String)


class Search:
    """Counts the lines with erased people's details, ignoring those that others share."""

    def __init__(self, everyone: pl.DataFrame) -> None:
        self._everyone = everyone.select(_WHO).unique()

    def count(
        self,
        lines: pl.Series,
        people: Sequence[Erased],
        listed: pl.DataFrame | None = None,
        *,
        by_id_alone: bool = False,
    ) -> int:
        """The number of lines with a detail of these people's.

        `listed` are the people in the same file. With `by_id_alone`, for a table whose
        columns we do not know, a line with their Associate ID counts too.
        """
        if not people or lines.is_empty():
            return 0
        known = pl.concat([self._everyone, *([] if listed is None else [listed.select(_WHO)])])
        ids = {id_key(one) for each in people for one in each.ids}
        theirs = ids | {id_key(one) for each in people for one in each.positions}
        others = known.select(id_keys(pl.col("AssociateID").append(pl.col("PositionID"))))
        distinctive_ids = [each for each in ids if by_id_alone and not SHORT_NUMBER.fullmatch(each)]
        cell = pl.col("cell")
        rows = (
            lines.to_frame("line")
            .unique()
            .with_row_index()
            .lazy()
            .with_columns(cell=_LINE.str.extract_all(_CELL))
            .explode("cell")
            .with_columns(id_keys(cell))
            .group_by("index")
            .agg(
                _LINE.first(),
                has_theirs=cell.is_in(list(theirs)).any(),
                has_others=(
                    cell.is_in(others.to_series().implode()) & ~cell.is_in(["", *theirs])
                ).any(),
                has_their_id=cell.is_in(distinctive_ids).any(),
            )
            .collect()
        )
        rest = rows.filter(~pl.col("has_their_id"))
        # Somebody else's row is searched only where it refers to them by an ID.
        loose = rest.filter(~pl.col("has_theirs"), ~pl.col("has_others"))
        suspects = pl.concat([rest.filter("has_theirs"), _with_a_name(loose, people)])
        marks: Digests = frozenset().union(*(each.marks for each in people))

        def identifies_them(line: str, has_others: bool) -> bool:
            pieces = (line, *re.findall(_CELL, line))
            found = {tuple(words) for each in pieces for words in names_found_in(each, marks)}
            # Beside somebody else's ID, a phone number may be an office's.
            found = {each for each in found if not (has_others and "".join(each).isdecimal())}
            return any(not _is_shared(each, known, people) for each in found)

        hits = sum(
            identifies_them(*row) for row in suspects.select("line", "has_others").iter_rows()
        )
        return rows.height - rest.height + hits


def _with_a_name(rows: pl.DataFrame, people: Sequence[Erased]) -> pl.DataFrame:
    """The lines that have a word of their names. Each distinct word is hashed once."""
    names: Digests = frozenset().union(*(each.name_words for each in people))
    words = rows["line"].str.to_lowercase().str.extract_all(r"\p{L}[\p{L}\p{N}]*").explode()
    found = [
        word
        for word in words.drop_nulls().unique()
        if any(has_digest(names, each) for each in words_of(word))
    ]
    return rows.filter(_LINE.str.to_lowercase().str.contains_any(found)) if found else rows.clear()


def _is_shared(words: Sequence[str], known: pl.DataFrame, people: Sequence[Erased]) -> bool:
    """Whether somebody else has all these words in their own name or addresses."""
    text = pl.concat_str(*NAMES, *CONTACTS, separator=" ").str.to_lowercase()
    having = known.filter(
        ~has_id(pl.col("AssociateID"), (one for each in people for one in each.ids)),
        *(text.str.contains(rf"(?:^|[\W_]){pl.escape_regex(word)}(?:$|[\W_])") for word in words),
    )
    return any(
        not any(
            id_key(row["PositionID"]) in map(id_key, each.positions)
            and has_their_name(row, each.marks)
            and not is_other_holder(row, each)
            for each in people
        )
        for row in having.iter_rows(named=True)
    )

"""The keys that an erasure leaves without a row in a feed's table.

An erased row may have replaced an older row of somebody else's under the same key. Once the erased
row is gone from the files, a rebuild would bring the older one back, so it leaves that key out.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import polars as pl

from hr_platform.config import Feed
from hr_platform.privacy.digests import sha256_of
from hr_platform.privacy.erased import Erased, VacatedKeys
from hr_platform.readers.feed_file import FeedFile
from hr_platform.readers.feed_header import among
from hr_platform.warehouse.stored import StoredTable


def find_vacated(
    feed: Feed, table: StoredTable, rows: pl.DataFrame, is_theirs: pl.Series, salt: str
) -> VacatedKeys | None:
    """The keys that only the erased rows have. None if no row can replace another person's."""
    columns = list(table.columns.values())
    indexes = _key_indexes(feed.key, [each.name for each in columns])
    replaces = feed.mode != "append" or feed.newest_by
    if (
        not (indexes and replaces and is_theirs.any())
        or among([feed.person_column or ""], feed.key)[0]
    ):
        return None
    numbers = tuple(columns[index].kind == "integer" for index in indexes)
    digests = _digests([rows.to_series(index) for index in indexes], numbers, salt)
    vacated = set(digests.filter(is_theirs)) - set(digests.filter(~is_theirs))
    return VacatedKeys(key=feed.key, numbers=numbers, salt=salt, digests=frozenset(vacated))


def without_vacated_keys(file: FeedFile, receipt_id: str, erased: Sequence[Erased]) -> FeedFile:
    """The file without the rows that an erased row had replaced."""
    for each in (one for person in erased for one in person.vacated if receipt_id in one.files):
        if indexes := _key_indexes(each.key, [column.name for column in file.columns]):
            digests = _digests([file.values[index] for index in indexes], each.numbers, each.salt)
            is_kept = ~digests.is_in(list(each.digests))
            file = replace(file, values=[values.filter(is_kept) for values in file.values])
    return file


def _key_indexes(key: Collection[str], names: list[str]) -> list[int]:
    """Where each column of the key is among `names`. Empty if one is missing."""
    found = [among(names, [each]) for each in key]
    return [each.index(True) for each in found] if all(map(any, found)) else []


def _digests(key: Sequence[pl.Series], numbers: Sequence[bool], salt: str) -> pl.Series:
    """A salted digest of each row's key, the same from a file and from any warehouse."""

    def as_text(values: pl.Series, is_number: bool) -> pl.Series:
        timed = values.cast(pl.Datetime("us")) if values.dtype.is_temporal() else values
        text = timed.cast(pl.String).fill_null("").str.strip_chars(" ")
        return text.str.replace(r"\.0*$|(\.[0-9]*[1-9])0+$", "$1") if is_number else text

    parts = (pl.lit(as_text(*each)) for each in zip(key, numbers, strict=True))
    return sha256_of(pl.select(pl.concat_str(pl.lit(salt), *parts, separator="\x1f")).to_series())

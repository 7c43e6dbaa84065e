"""When two headers are one column, and whether a row can be trusted to be the header."""

import re
from collections.abc import Collection, Sequence

from hr_platform.exports.limits import UnreadableExport

_LIKE_A_VALUE = re.compile(r"[\d\s./:,-]+|\S+@\S+")


def column_key(header: str) -> str:
    """Headers that differ only in case or spacing are one column."""
    return " ".join(header.split()).lower()


def check_header(
    header: Sequence[str], named: Collection[str], stored: Collection[str], *, is_doubtful: bool
) -> None:
    """`named` are the keys that the feed declares, and `stored` those that its table has."""
    keys = set(map(column_key, header))
    if not keys.isdisjoint([*named, *stored]):
        return
    if stored:
        raise UnreadableExport("it shares no column with the feed's table; check its header")
    if is_doubtful:
        raise UnreadableExport(
            "its header cannot be told from its rows; name a column in the feed's `key`, `keep` "
            "or `types`"
        )


def has_values(header: Sequence[str]) -> bool:
    return any(_LIKE_A_VALUE.fullmatch(cell) for cell in header)

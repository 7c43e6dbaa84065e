"""What we keep of an erased person: enough to know them again, and none of their details."""

import hashlib
import re
from collections.abc import Collection
from datetime import date, datetime
from itertools import combinations

from pydantic import BaseModel

_LONGEST_NAME_WORDS = 4


class Erased(BaseModel):
    associate_id: str
    positions: frozenset[str]
    # Digests of their names and addresses, for rows that name a manager and give no ID.
    marks: frozenset[str]
    # Their IDs, dates and codes as files write them, to know those under a renamed header.
    impersonal: frozenset[str] = frozenset()
    # A start after `until` that is not among `starts` is a rehire.
    until: date
    starts: frozenset[date] = frozenset()
    by: str
    at: datetime

    def following(self, earlier: "Erased") -> "Erased":
        """What an earlier erasure knew can no longer be read from the rows."""
        names = ("positions", "marks", "impersonal", "starts")
        joined = {name: getattr(self, name) | getattr(earlier, name) for name in names}
        return self.model_copy(update=joined)


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def mark_of(words: Collection[str]) -> str:
    """The same for `Last, First` and `First Last`."""
    return hashlib.sha256(" ".join(sorted(words)).encode()).hexdigest()[:16]


def marked_words(text: str, marks: Collection[str]) -> set[str]:
    """The words of `text` that spell a marked name, even around a middle name."""
    words = words_of(text)
    if words and mark_of(words) in marks:
        return set(words)
    found: set[str] = set()
    for index, first in enumerate(words):
        near = words[index + 1 : index + _LONGEST_NAME_WORDS]
        for count in range(1, len(near) + 1):
            for rest in combinations(near, count):
                if mark_of([first, *rest]) in marks:
                    found.update([first, *rest])
    return found

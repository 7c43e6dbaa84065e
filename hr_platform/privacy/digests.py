"""Salted digests, which let an erasure's record recognise a name or a date without storing it."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import combinations

import duckdb
import polars as pl

from hr_platform.environment import DUCKDB_OFFLINE
from hr_platform.lake.receipts import digest_of
from hr_platform.readers.faults import ungarbled

_LONGEST_NAME_WORDS = 4
# Each is `salt:digest`, so sets with different salts can be joined.
Digests = frozenset[str]


def digests_of(texts: Iterable[object], salt: str) -> Digests:
    return with_salt((digest_of(str(each)) for each in texts), salt)


def with_salt(unsalted: Iterable[str], salt: str) -> Digests:
    """Salt plain digests. Hashing twice lets those of format 1 be salted without their texts."""
    return frozenset(f"{salt}:{digest_of(salt + each)}" for each in unsalted)


@lru_cache(maxsize=4096)
def _salts_in(digests: Digests) -> frozenset[str]:
    return frozenset(each.partition(":")[0] for each in digests)


def has_digest(digests: Digests, text: object) -> bool:
    """Whether one of the digests was made of `text`."""
    return any(digests_of([text], salt) <= digests for salt in _salts_in(digests))


def sha256_of(texts: pl.Series) -> pl.Series:
    """Each text's SHA-256, as `digest`. Polars' own hashes change from release to release."""
    with duckdb.connect(config=dict(DUCKDB_OFFLINE)) as engine:
        rows = engine.from_arrow(texts.to_frame("text").to_arrow())
        return rows.project("sha256(text) AS digest").pl()["digest"]


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", ungarbled(text).casefold())


def spelling_of(words: Collection[str]) -> str:
    """A name's or an address's words in sorted order, so `Last, First` equals `First Last`."""
    return " ".join(sorted(words))


def names_found_in(text: str, marks: Digests) -> list[list[str]]:
    """The words of each name or address in `text` whose digest is in `marks`.

    A name is found even with a middle name inside it.
    """
    words = words_of(text)
    if words and has_digest(marks, spelling_of(words)):
        return [words]
    candidates = (
        [first, *rest]
        for index, first in enumerate(words)
        for count in range(1, _LONGEST_NAME_WORDS)
        for rest in combinations(words[index + 1 : index + _LONGEST_NAME_WORDS], count)
    )
    return [each for each in candidates if has_digest(marks, spelling_of(each))]


def name_words_found_in(text: str, marks: Digests) -> set[str]:
    """The words of `text` that are part of a name or an address in `marks`."""
    return set().union(*names_found_in(text, marks))

"""Random values that repeat from run to run, for whole columns at once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import accumulate
from typing import Any

import polars as pl

_HASH_MULTIPLIERS = (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)


@dataclass(frozen=True)
class RandomDraws:
    """Random values as Polars expressions.

    Each depends only on the seed, its purpose and the row's `key`, so that every run repeats.
    """

    seed: str
    key: str = "number"

    def fraction(self, purpose: str) -> pl.Expr:
        """Uniform in [0, 1). It has its own hash, because Polars' changes between versions."""
        salt = int.from_bytes(blake2b(f"{self.seed}/{purpose}".encode(), digest_size=8).digest())
        first, *others = (pl.lit(number, pl.UInt64) for number in _HASH_MULTIPLIERS)
        bits = (pl.col(self.key).cast(pl.UInt64) + pl.lit(salt, pl.UInt64)) * first
        for multiplier in others:
            bits = bits.xor(bits // 2**32) * multiplier
        return (bits // 2**11) / 2**53

    def chance(self, purpose: str, probability: float | pl.Expr) -> pl.Expr:
        return self.fraction(purpose) < probability

    def between(self, purpose: str, low: int, high: int | pl.Expr) -> pl.Expr:
        """A whole number from `low` to `high`, both included."""
        return (self.fraction(purpose) * (high - low + 1)).cast(pl.Int64) + low

    def weighted(self, purpose: str, shares: Iterable[float]) -> pl.Expr:
        """An index into `shares`, which add up to 1."""
        bounds = pl.Series(list(accumulate(shares))[:-1])
        return pl.lit(bounds).search_sorted(self.fraction(purpose)).cast(pl.Int64)

    def choice(self, purpose: str, values: Sequence[str]) -> pl.Expr:
        return look_up(self.between(purpose, 0, len(values) - 1), values)

    def weighted_choice(self, purpose: str, shares: Mapping[Any, float]) -> pl.Expr:
        """A key of `shares`, whose values add up to 1."""
        return look_up(self.weighted(purpose, shares.values()), shares)


def look_up(index: pl.Expr, values: Iterable[Any]) -> pl.Expr:
    """The item of `values` at each row's `index`."""
    return index.replace_strict(dict(enumerate(values)))

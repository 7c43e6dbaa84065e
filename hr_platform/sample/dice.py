"""Random draws as Polars expressions, which depend only on a seed, a purpose and a row's key."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import accumulate
from typing import Any

import polars as pl

_MULTIPLIERS = (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)


@dataclass(frozen=True)
class Dice:
    seed: str
    key: str = "number"

    def fraction(self, purpose: str) -> pl.Expr:
        """Uniform in [0, 1). Polars' own hash is not used: it changes between versions."""
        salt = int.from_bytes(blake2b(f"{self.seed}/{purpose}".encode(), digest_size=8).digest())
        first, *others = (pl.lit(number, pl.UInt64) for number in _MULTIPLIERS)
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


def look_up(index: pl.Expr, values: Iterable[Any]) -> pl.Expr:
    return index.replace_strict(dict(enumerate(values)))

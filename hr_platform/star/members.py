"""Which member of a dimension a code means.

The six dimensions travel together in long frames, told apart by a column `Dimension`:

- mentions (Dimension, SnapshotDate, Code, Description) are what snapshots say;
- members (Dimension, Key, Code, Description) are what the warehouse holds.
"""

from collections.abc import Collection
from datetime import date

import polars as pl

from hr_platform.star.tables import DIMENSIONS, UNDEFINED_CODE, UNDEFINED_KEY, Dimension

UNDEFINED_DESCRIPTION = "Undefined"
# What UNDF is called in a table whose codes are integers.
UNDEFINED_NUMBER = "0"


def members_of(dimension: Dimension, mentions: pl.DataFrame) -> pl.DataFrame:
    return mentions.filter(Dimension=dimension.subject).select(
        "SnapshotDate",
        pl.col("Code").alias(dimension.code.name),
        pl.col("Description").alias(dimension.description.name),
    )


def as_mentions(dimension: Dimension, members: pl.LazyFrame) -> pl.LazyFrame:
    return members.select(
        Dimension=pl.lit(dimension.subject),
        SnapshotDate="SnapshotDate",
        Code=dimension.code.name,
        Description=dimension.description.name,
    )


def mentions_in(snapshot: pl.LazyFrame, day: date) -> pl.LazyFrame:
    """Each code of a snapshot, with the description that most of its rows give."""
    counted = pl.concat(
        snapshot.group_by(Code=each.code.name, Description=each.description.name)
        .len()
        .with_columns(Dimension=pl.lit(each.subject))
        for each in DIMENSIONS
    )
    return (
        counted.sort(pl.col("Description") == "", -pl.col("len").cast(pl.Int64), "Description")
        .unique(["Dimension", "Code"], keep="first")
        .select("Dimension", pl.lit(day).alias("SnapshotDate"), "Code", "Description")
    )


def match(mentions: pl.DataFrame, members: pl.DataFrame, numbered: Collection[str]) -> pl.DataFrame:
    """Add each mention's Key, null for an unknown code, and Folded, which its spellings share.

    `numbered` names the dimensions whose codes are integers. Where a table holds a code twice,
    the lowest key is taken, so that the answer does not change from one load to the next.
    """
    known = (
        members.lazy()
        .filter((pl.col("Code") != "") | (pl.col("Key") == UNDEFINED_KEY))
        .with_columns(Folded=_folded(numbered))
    )
    # Key 0 goes before the negative keys that some tables have.
    first = pl.when((pl.col("Key") == UNDEFINED_KEY).any()).then(UNDEFINED_KEY)
    key = first.otherwise(pl.col("Key").min())
    return (
        mentions.lazy()
        .with_columns(Folded=_folded(numbered))
        .join(known.group_by("Dimension", "Code").agg(Exact=key), ["Dimension", "Code"], "left")
        .join(known.group_by("Dimension", "Folded").agg(Key=key), ["Dimension", "Folded"], "left")
        .with_columns(Key=pl.coalesce("Exact", "Key"))
        .drop("Exact")
        .collect(engine="in-memory")
    )


def settle(mentions: pl.DataFrame, identity: str) -> pl.DataFrame:
    """One row for each member: the oldest spelling of its code, and its newest description."""
    described = pl.col("Description") != ""
    newest = pl.col("SnapshotDate") == pl.col("SnapshotDate").filter(described).max()
    return (
        mentions.lazy()
        .sort("SnapshotDate", "Code")
        .group_by("Dimension", identity, maintain_order=True)
        .agg(pl.col("Code").first(), pl.col("Description").filter(described & newest).first())
        .with_columns(pl.col("Description").fill_null(""))
        .collect(engine="in-memory")
    )


def is_undefined(numbered: Collection[str]) -> pl.Expr:
    return _folded(numbered) == undefined_code(numbered)


def undefined_code(numbered: Collection[str]) -> pl.Expr:
    in_numbered = pl.col("Dimension").is_in(list(numbered))
    return pl.when(in_numbered).then(pl.lit(UNDEFINED_NUMBER)).otherwise(pl.lit(UNDEFINED_CODE))


def _folded(numbered: Collection[str]) -> pl.Expr:
    code = pl.col("Code").str.to_uppercase()
    return (
        pl.when(code.is_in(["", UNDEFINED_CODE]))
        .then(undefined_code(numbered))
        .otherwise(code.str.replace(r"^0+([0-9]+)$", "$1"))
    )

"""Hides small groups of leavers, so that a reason for leaving cannot be pinned on a person."""

import polars as pl

SMALLEST_GROUP = 5


def fold_reasons(separations: pl.DataFrame) -> pl.DataFrame:
    """Add up `exits` by `reason_class` and `reason_name`, with null for a label that is hidden.

    Every row, and every class's total, has at least five people, unless the whole has fewer: then
    one row without labels is left. The rows add up to the whole, so subtraction finds nothing new.
    """
    by_reason = separations.group_by("reason_class", "reason_name").agg(pl.sum("exits", "leavers"))
    classes = by_reason.group_by("reason_class").agg(pl.sum("exits", "leavers"))
    shown = classes.sort("leavers", "reason_class").filter(_stands_alone())["reason_class"]
    kind = pl.col("reason_class")
    return (
        by_reason.with_columns(pl.when(kind.is_in(shown.implode())).then(kind))
        .sort("leavers", "reason_name")
        .with_columns(pl.when(_stands_alone().over(kind)).then("reason_name"))
        .group_by(kind, "reason_name")
        .agg(pl.sum("exits"))
    )


def _stands_alone() -> pl.Expr:
    """Among groups sorted by size, those that are not folded.

    While the small groups together are still too few, the next largest joins them.
    """
    people = pl.col("leavers")
    smaller = people.cum_sum() - people
    is_smallest = pl.int_range(pl.len()) == 0
    return (people >= SMALLEST_GROUP) & (is_smallest | (smaller >= SMALLEST_GROUP))

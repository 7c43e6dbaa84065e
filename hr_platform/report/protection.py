"""The one rule for small groups: no figure describes fewer than five people, nor does a difference.

A group that is too small is folded into a remainder, which has no label. While the remainder is
too small, the next smallest group joins it. The functions here apply that rule to a single table,
to tables that follow one another month by month, to reasons for leaving, and to cohorts.
"""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations, product
from typing import TypeVar

import polars as pl

SMALLEST_GROUP = 5

Key = TypeVar("Key", bound=Hashable)
# For each group, its size in every respect in which the reader learns of it.
Sizes = Mapping[Key, Sequence[int]]
# A group of one table: the attribute, and its value.
Group = tuple[str, str]


def is_small(people: int) -> bool:
    return 0 < people < SMALLEST_GROUP


def fold(sizes: Sizes[Key], hidden: Iterable[Key] = ()) -> set[Key]:
    """The groups of one table that lose their label, beginning with those already `hidden`."""
    folded = {*hidden, *(key for key, size in sizes.items() if min(size) < SMALLEST_GROUP)}
    return _topped_up(folded, sizes) if folded else folded


def _topped_up(folded: set[Key], sizes: Sizes[Key]) -> set[Key]:
    """`folded` and the next smallest groups, until those in `sizes` are enough in every respect."""
    folded = set(folded)
    order = sorted(sizes, key=lambda key: (sizes[key][0] == 0, sizes[key][0], str(key)))
    for respect in zip(*(sizes[key] for key in order), strict=True):
        people = dict(zip(order, respect, strict=True))
        total = sum(people[key] for key in folded & people.keys())
        for key in order:
            if total < SMALLEST_GROUP and people[key] and key not in folded:
                folded.add(key)
                total += people[key]
    return folded


def fold_table(table: pl.DataFrame, label: str, *counts: str) -> pl.DataFrame:
    """Add up `counts` by `label`, which is null for the remainder. Each count is of people.

    If even the whole is too small, nothing is left.
    """
    sums = table.group_by(label, maintain_order=True).agg(pl.sum(*counts))
    sizes = sums.rows_by_key(label, unique=True)
    folded = fold(sizes, sizes.keys() & {None})
    return (
        sums.with_columns(pl.when(~pl.col(label).is_in(list(folded - {None}))).then(label))
        .group_by(label, maintain_order=True)
        .agg(pl.sum(*counts))
        .filter(pl.min_horizontal(counts) >= SMALLEST_GROUP)
        .sort(pl.col(label).is_null(), maintain_order=True)
    )


@dataclass(frozen=True)
class Month:
    """One month of the tables by group, which all divide the same people."""

    # Each group's opening and closing headcount.
    sizes: Mapping[Group, tuple[int, int]]
    # At the opening and at the close: the groups of other tables that each shares people with.
    overlaps: Sequence[Mapping[Group, Collection[Group]]] = ()


def fold_months(months: Iterable[Month]) -> list[set[Group]]:
    """The groups that are folded in each month, given every month on record, oldest first.

    Figures for longer periods must be sums of these months' rows. Then no subtraction of
    overlapping periods gives more than a row that could have been shown.
    """
    history: list[set[Group]] = []
    for month in months:
        small = {g for g, size in month.sizes.items() if any(map(is_small, size)) or not any(size)}
        # A late entry can make a group small after its month was reported, so the remainder does
        # not rely on a small group until it has been there for two months.
        new = {group for group in small if any(group not in past for past in history[-2:])}
        counted = {group: size for group, size in month.sizes.items() if group not in new}
        last = history[-1] if history else set()
        folded, before = small, set[Group]()
        while folded != before:
            before = folded
            for total in _known_totals(month, folded):
                sizes = {group: counted[group] for group in total & counted.keys()}
                if folded & total:
                    folded = _topped_up(folded, sizes)
                # This month opens as the last one closed, so the groups that are folded in both
                # have a known total as well.
                if any(month.sizes[group][0] for group in folded & total & last):
                    folded = _topped_up(folded, {g: sizes[g][:1] for g in last & sizes.keys()})
        history.append(folded)
    return history


def _known_totals(month: Month, folded: set[Group]) -> list[frozenset[Group]]:
    """The sets of one table's groups whose total is known, smallest first.

    Those are the whole table, and any that exactly fill rows of another. So a business unit, less
    those of its departments that are shown, leaves enough people too.
    """
    tables = [
        frozenset(group for group in month.sizes if group[0] == attribute)
        for attribute in {attribute for attribute, _ in month.sizes}
    ]
    totals = set(tables)
    for overlaps, (table, other) in product(month.overlaps, permutations(tables, 2)):
        remainder = {each for group in other & folded for each in overlaps[group]}
        part_of: dict[Group, frozenset[Group]] = {}
        for row in [remainder, *(overlaps[group] for group in other - folded)]:
            parts = {part_of.get(each, frozenset([each])) for each in table.intersection(row)}
            joined = frozenset[Group]().union(*parts)
            part_of |= dict.fromkeys(joined, joined)
        totals.update(part_of.values())
    return sorted(totals, key=lambda total: (len(total), sorted(total)))


def fold_reasons(separations: pl.DataFrame) -> pl.DataFrame:
    """Add up `exits` by `reason_class` and `reason_name`, which are null where they are hidden.

    A group's size is its `leavers`, who are distinct people. No class or reason is left that
    covers every leaver, since it would tell why each of them left.
    """
    kind, name = pl.col("reason_class"), pl.col("reason_name")
    classes = _leavers_by(separations, "reason_class")
    hidden = fold(classes, classes if len(classes) == 1 else ())
    labelled = separations.with_columns(pl.when(~kind.is_in(list(hidden))).then(kind))
    parts = [labelled.clear()]
    for part in labelled.partition_by("reason_class"):
        reasons = _leavers_by(part, "reason_name")
        # With every reason named, a reader could tell the one class that they all belong to.
        tells_all = len(classes) == 1 and (len(reasons) == 1 or "unclassified" not in classes)
        smallest = sorted(reasons, key=lambda each: (reasons[each], each))[:1] if tells_all else []
        folded = list(fold(reasons, smallest))
        parts.append(part.with_columns(pl.when(~name.is_in(folded)).then(name)))
    return pl.concat(parts).group_by(kind, name).agg(pl.sum("exits"))


def _leavers_by(separations: pl.DataFrame, label: str) -> dict[str, tuple[int]]:
    return separations.group_by(label).agg(pl.sum("leavers")).rows_by_key(label, unique=True)


def pool_cohorts(sizes: Iterable[int]) -> list[int | None]:
    """A number for each cohort, oldest first, shared by those that must be shown together.

    A pool never changes once it is large enough, so later reports add nothing to subtract. The
    newest cohorts have None until they fill one.
    """
    numbers: list[int | None] = []
    waiting: list[int] = []
    for size in sizes:
        waiting.append(size)
        if sum(waiting) >= SMALLEST_GROUP:
            numbers += [len(numbers)] * len(waiting)
            waiting = []
    return [*numbers, *[None] * len(waiting)]

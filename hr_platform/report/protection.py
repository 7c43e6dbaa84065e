"""The one rule for small groups: no figure describes fewer than five people, nor does a difference.

A group that is too small is folded into a remainder, which has no label. While the remainder is
too small, the next smallest group joins it. The functions here apply that rule to a single table,
to tables that follow one another month by month, to reasons for leaving, and to cohorts.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TypeVar

import polars as pl

SMALLEST_GROUP = 5

Key = TypeVar("Key", bound=Hashable)
# For each group, its size in every respect in which the reader learns of it.
Sizes = Mapping[Key, Sequence[int]]
# A group of one table: the attribute, and its value.
Group = tuple[str, str]
# The people who are in the same group of every table.
Cell = tuple[Group, ...]
Headcount = Mapping[Cell, int]
# The folded groups that have people in each combination of the tables' rows.
_Rows = dict[tuple[Group | None, ...], set[Group]]


def fold(sizes: Sizes[Key], hidden: Iterable[Key] = ()) -> set[Key]:
    """The groups of one table that lose their label, beginning with those already `hidden`."""
    folded = {*hidden, *(key for key, size in sizes.items() if min(size) < SMALLEST_GROUP)}
    totals = map(sum, zip(*(sizes[key] for key in folded), strict=True))
    if min(totals, default=SMALLEST_GROUP) < SMALLEST_GROUP:
        folded.update(sorted(sizes.keys() - folded, key=lambda key: (sizes[key], str(key)))[:1])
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

    opening: Headcount
    # It has 0 for a cell that had people only for some days.
    closing: Headcount
    # The two as they were known when the month was first reported, before any late entries.
    first_opening: Headcount
    first_closing: Headcount


def fold_months(months: Iterable[Month]) -> list[set[Group]]:
    """The groups that are folded in each month, given every month on record, oldest first.

    Figures for longer periods must be sums of these months' rows. Then no subtraction of
    overlapping periods gives more than a row that could have been shown.
    """
    history: list[set[Group]] = []
    first, now = set[Group](), set[Group]()
    reported: Headcount = {}
    for month in months:
        # What a month's first report folded stays folded, whatever is entered later.
        first = _fold_month(set(), first, [reported, month.first_opening], [month.first_closing])
        during = {cell: max(1, n, month.opening.get(cell, 0)) for cell, n in month.closing.items()}
        now = _fold_month(first, now, [month.opening], [month.closing, {**month.opening, **during}])
        history.append(now)
        reported = month.first_closing
    return history


def _fold_month(
    folded: set[Group], last: set[Group], openings: list[Headcount], later: list[Headcount]
) -> set[Group]:
    days = [_Tables(headcount, last) for headcount in (*openings, *later)]
    folded = folded.union(*(day.small for day in days))
    for day in days:
        folded |= day.protect(folded, may_fold=set(day.sizes))
    # The month opens as the last one closed, so only groups folded in both can hide each other.
    for day in days[: len(openings)]:
        folded |= day.protect(folded & last, may_fold=last)
    return folded


class _Tables:
    """The tables of one day.

    Two folded groups hide each other if they have people in the same row of every other table,
    because a person could then be in either and no figure would change. That rules out every
    subtraction, such as a business unit less those of its departments that are shown.
    """

    def __init__(self, headcount: Headcount, last_folded: set[Group]) -> None:
        self.sizes = Counter[Group]()
        self._cells = defaultdict[Group, list[Cell]](list)
        for cell, people in sorted(headcount.items()):
            for group in cell if people > 0 else ():
                self.sizes[group] += people
                self._cells[group].append(cell)
        self.small = {group for group, size in self.sizes.items() if size < SMALLEST_GROUP}
        # Last month's are preferred, so that few groups have gaps in their twelve months.
        self._prices = {g: n / 2 if g in last_folded else n for g, n in self.sizes.items()}
        self._by_price = sorted(self._prices, key=lambda group: (self._prices[group], group))

    def protect(self, folded: set[Group], may_fold: set[Group]) -> set[Group]:
        """`folded`, and whatever else it takes to hide each of its small groups among five."""
        rows: _Rows = defaultdict(set)
        self._place(folded & self.sizes.keys(), folded, rows)
        for group in sorted(self.small & folded):
            while (exposed := self._exposed(group, folded, rows)) and (
                more := self._cheapest_cover(exposed, folded, may_fold)
            ):
                folded = folded | more
                self._place(more, folded, rows)
        return folded

    def _place(self, groups: set[Group], folded: set[Group], rows: _Rows) -> None:
        """Enter the cells of newly folded `groups` in `rows`."""
        for cell in {cell for group in groups for cell in self._cells[group]}:
            rows[_as_shown(cell, folded)].update(folded.intersection(cell))

    def _exposed(self, group: Group, folded: set[Group], rows: _Rows) -> list[Group]:
        """The group and all that hide it, if they are too few people."""
        together = [group]
        for member in together:
            for cell in self._cells[member]:
                beside = {each for each in rows[_as_shown(cell, folded)] if each[0] == group[0]}
                together += beside.difference(together)
                if sum(self.sizes[each] for each in together) >= SMALLEST_GROUP:
                    return []
        return together

    def _cheapest_cover(
        self, exposed: list[Group], folded: set[Group], may_fold: set[Group]
    ) -> set[Group]:
        """The groups with the fewest people whose folding lets one more hide the `exposed`.

        One that makes them enough comes first, so that nothing is folded in vain.
        """
        own = sorted(cell for group in exposed for cell in self._cells[group])
        lacking = SMALLEST_GROUP - sum(self.sizes[group] for group in exposed)
        others = [g for g in self._by_price if g[0] == exposed[0][0] and g not in exposed]
        best, lowest = set[Group](), (True, float("inf"))
        for other in others:
            is_too_few = self.sizes[other] < lacking
            if (is_too_few, 0 if other in folded else self._prices[other]) >= lowest:
                continue
            for one, another in product(own, self._cells[other]):
                needed = set(one).symmetric_difference(another) - folded
                price = is_too_few, sum(self._prices[each] for each in needed)
                if price < lowest and needed <= may_fold:
                    best, lowest = needed, price
        return best


def _as_shown(cell: Cell, folded: set[Group]) -> tuple[Group | None, ...]:
    return tuple(None if group in folded else group for group in cell)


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

"""Tries to recover small groups and reasons, by solving for them from all that reports show.

Each published number is a sum of unknowns. The reader is granted everything but the numbers:
which groups share people, which are folded in each month, and where a late entry fell.
"""

import random
from collections import Counter, defaultdict
from dataclasses import replace
from fractions import Fraction
from itertools import combinations

import polars as pl
import pytest

from hr_platform.marts.cuts import Cut
from hr_platform.report import groups, protection
from hr_platform.report.protection import Month, fold_months
from hr_platform.report.reasons import protect_reasons
from hr_platform.report.sections import build_tables
from hr_platform_tests.report.companies import KINDS, exports, figures_of, invent, month_start


class Reader:
    """Knows some sums of unknowns, and finds which others follow, by Gaussian elimination."""

    def __init__(self):
        self.rows = {}

    def _unexplained(self, unknowns):
        rest = dict.fromkeys(unknowns, 1)
        for pivot, known in self.rows.items():
            if factor := rest.get(pivot):
                for unknown, weight in known.items():
                    rest[unknown] = rest.get(unknown, 0) - factor * weight
        return {unknown: weight for unknown, weight in rest.items() if weight}

    def learn(self, unknowns):
        if rest := self._unexplained(unknowns):
            pivot, lead = next(iter(rest.items()))
            scale = lead if abs(lead) == 1 else Fraction(1, lead)
            self.rows[pivot] = {unknown: weight * scale for unknown, weight in rest.items()}

    def can_tell(self, unknowns):
        return bool(unknowns) and not self._unexplained(unknowns)


def groups_of(cell):
    return list(zip(KINDS, cell, strict=True))


def counts(people, months, known):
    """Each month's closing headcount and exits by cell, as the export of `known` has them."""
    truth = Counter()
    for month in months:
        for person in people:
            if person.is_employed(month, known):
                truth["heads", month, person.cell] += 1
            if person.is_employed(month, known) or person.is_employed(month - 1, known):
                truth["exits", month, person.cell] += person.left_in(month, known)
    return truth


def sums_shown(truth, folded, last):
    """The unknowns behind each number of the report for month `last`, by its row and column."""
    sums = defaultdict(list)
    for unknown in truth:
        measure, month, cell = unknown
        for kind, code in groups_of(cell):
            row = kind, None if (kind, code) in folded[last] else code
            if measure == "heads" and month in (last - 1, last):
                sums[row, "closing_headcount" if month == last else "opening_headcount"] += [
                    unknown
                ]
            if measure == "exits" and month == last:
                sums[row, "exits"] += [unknown]
            if measure == "exits" and max(0, last - 12) < month <= last:
                period_row = (kind, None) if (kind, code) in folded[month] else row
                sums[period_row, "period_exits"] += [unknown]
    return sums


def groups_by_month(unknowns):
    present = defaultdict(set)
    for _, month, cell in unknowns:
        present[month].update(groups_of(cell))
    return present


def recovered(truths, folds):
    """The sets of groups with under five people in all, whose headcount or exits can be told.

    Both arguments are by the month of each report.
    """
    reader, (first, last) = Reader(), truths
    unknowns = dict.fromkeys([*truths[first], *truths[last]], 0)
    every = set().union(*groups_by_month(unknowns).values())
    for known, folded in folds.items():
        # A group that a report knows nobody of has no row, so it seems to be among the others.
        present = groups_by_month(truths[known])
        hidden = [each | (every - present[month]) for month, each in enumerate(folded)]
        for behind in sums_shown(unknowns, hidden, known).values():
            reader.learn(behind)
    # Sizes are as first reported: a group that a late entry made small was rightly shown before.
    truth = unknowns | {e: truths[first if e[1] <= first else last][e] for e in unknowns}
    members, sizes = defaultdict(list), defaultdict(Counter)
    for unknown, number in truth.items():
        measure, month, cell = unknown
        for kind, code in groups_of(cell):
            members[measure, month, kind, code].append(unknown)
            sizes[month, kind][code] += number * (measure == "heads")
    found = []
    for (month, kind), size in sizes.items():
        small = [code for code in size if 0 < size[code] < 5]
        for codes in (each for n in (1, 2, 3, 4) for each in combinations(small, n)):
            # A company's own total is shown, however small it is.
            if sum(size[code] for code in codes) < min(5, size.total()):
                for measure in ("heads", "exits"):
                    if reader.can_tell(
                        [e for c in codes for e in members[measure, month, kind, c]]
                    ):
                        found.append((measure, month, codes))
    return found


def headcount(people, month, known):
    return Counter(tuple(groups_of(e.cell)) for e in people if e.is_employed(month, known))


def attack_consecutive_reports(seed, rule):
    last = 3 + seed % 12
    people, truths, folds = invent(seed, last), {}, {}
    for known in (last - 1, last):
        truths[known] = counts(people, range(-1, known + 1), known)
        folds[known] = rule(
            Month(
                *(headcount(people, day, by) for by in (known, month) for day in (month - 1, month))
            )
            for month in range(known + 1)
        )
    return recovered(truths, folds)


def each_table_alone(months):
    def of_table(cells, table):
        return sum((Counter({(cell[table],): n}) for cell, n in cells.items()), Counter())

    months = list(months)
    tables = [
        fold_months(Month(*(of_table(day, table) for day in vars(e).values())) for e in months)
        for table in range(len(KINDS))
    ]
    return [set().union(*each) for each in zip(*tables, strict=True)]


def test_no_small_group_follows_from_two_consecutive_reports():
    leaks = {seed: attack_consecutive_reports(seed, fold_months) for seed in range(200)}
    assert {seed: found for seed, found in leaks.items() if found} == {}


@pytest.mark.parametrize(
    "rule",
    [
        lambda months: [set() for _ in months],
        each_table_alone,
        lambda months: [fold_months([each])[0] for each in months],
        lambda months: fold_months(
            replace(each, first_opening=each.opening, first_closing=each.closing) for each in months
        ),
    ],
    ids=["no folding", "each table alone", "each month alone", "blind to late entries"],
)
def test_the_attack_defeats_any_weaker_rule(rule):
    assert any(attack_consecutive_reports(seed, rule) for seed in range(200))


def attack_real_reports(people, golds):
    """The same attack, having checked that each number in the tables is the sum that it assumes."""
    truths, folds = {}, {}
    for known, marts in golds.items():
        truths[known] = truth = counts(people, range(-1, known + 1), known)
        months = groups.protected_months(marts, Cut(month_start(0), month_start(known)))
        folds[known] = [
            {
                (kind, code)
                for kind in KINDS
                for codes in months[kind].filter(month_start=month_start(month))["folded"]
                for code in codes
            }
            for month in range(known + 1)
        ]
        sums = sums_shown(truth, folds[known], known)
        tables = build_tables(figures_of(marts))
        assert tables["department"].rows
        for kind in tables.keys() & KINDS:
            for row in tables[kind].rows:
                for column in ("opening_headcount", "closing_headcount", "exits", "period_exits"):
                    assert row[column] == sum(truth[e] for e in sums[(kind, row["code"]), column])
    return recovered(truths, folds)


def test_reports_from_real_marts_withstand_it_only_when_protected(gold_of, monkeypatch):
    people = invent(8, 5)
    golds = {known: gold_of(exports(people, known)) for known in (4, 5)}

    assert attack_real_reports(people, golds) == []
    monkeypatch.setattr(protection, "SMALLEST_GROUP", 0)
    assert attack_real_reports(people, golds)


CLASSES = {
    **dict.fromkeys(["Another job", "Study", "Health"], "voluntary"),
    **dict.fromkeys(["Conduct", "Performance"], "involuntary"),
    "Not given": "unclassified",
}


def attack_reasons(seed):
    """What a quarter's report tells of fewer than five leavers, or of all of them."""
    dice = random.Random(seed)
    names = dice.sample(list(CLASSES), dice.randint(1, 6))
    truth = Counter(
        (department, dice.choice(names))
        for department in "ABCD"
        for _ in range(dice.choice([1, 2, 6, 14, 30]))
    )
    exits = pl.DataFrame(
        [(False, code, CLASSES[name], name, n, n) for (code, name), n in truth.items()],
        ["is_late", "department", "reason_class", "reason_name", "exits", "leavers"],
        orient="row",
    )
    departments = pl.DataFrame({"code": list("ABCD"), "name": list("ABCD")}).with_columns(
        month_start=1, days_counted=30, person_days=3000, folded=pl.lit([], pl.List(pl.String))
    )
    shown, reader = protect_reasons(exits, {"department": departments}), Reader()

    occurring = {name for _, name in truth}

    def cells(codes="ABCD", names=CLASSES, classes=None):
        wanted = [e for e in names if classes is None or CLASSES[e] in classes]
        return [(code, name) for code in sorted(codes) for name in wanted if name in occurring]

    def learn(unknowns, number):
        assert sum(truth[each] for each in unknowns) == number
        reader.learn(unknowns)

    for code in "ABCD":
        reader.learn(cells(code))
    named_classes, named = (set(shown.separations[:, n].drop_nulls()) for n in (0, 1))
    for kind, name, number in shown.separations.rows():
        classes = {kind} if kind else set(CLASSES.values()) - named_classes
        learn(cells(names=[name] if name else CLASSES.keys() - named, classes=classes), number)
    by_department = dict(shown.voluntary.select("code", "voluntary_exits").rows())
    for code, number in by_department.items():
        learn(cells(code or set("ABCD") - by_department.keys(), classes=["voluntary"]), number)

    targets = [cells(names=[name]) for name in names]
    targets += [cells(codes, classes=[c]) for codes in ("ABCD", *"ABCD") for c in CLASSES.values()]
    # A department whose exits are shown is no target as a whole: that tells no reason.
    wholes = [set(cells(code)) for code in "ABCD"]
    found = [
        each
        for each in targets
        if sum(truth[cell] for cell in each) < 5 and reader.can_tell(each)
        if set(each) != set().union(*(whole for whole in wholes if whole & set(each)))
    ]
    everyone = cells()
    found += [name for name in named if cells(names=[name]) == everyone]
    found += [kind for kind in named_classes if cells(classes=[kind]) == everyone]
    for code in filter(None, by_department):
        found += [code] * (by_department[code] in (0, sum(truth[each] for each in cells(code))))
    return found, len(by_department)


def test_no_reason_or_class_of_a_few_leavers_follows_from_a_report(monkeypatch):
    leaks, departments_shown = zip(*map(attack_reasons, range(100)), strict=True)
    assert [each for each in leaks if each] == []
    assert sum(map(bool, departments_shown)) > 10

    monkeypatch.setattr(protection, "SMALLEST_GROUP", 0)
    assert any(attack_reasons(seed)[0] for seed in range(20))

"""Invented companies with many small groups, whose every figure can be counted by hand."""

import calendar
import random
from dataclasses import dataclass, replace
from datetime import date

import polars as pl

from hr_platform.config import Metrics
from hr_platform.report.figures import Setting, gather_figures
from hr_platform_tests.marts.published import FOR_CUTS
from hr_platform_tests.marts.snapshots import row

HOSTILE = "=1+1</script>"
KINDS = ("department", "business_unit", "location")
FOR_REPORT = [
    *FOR_CUTS,
    *("fct_workforce_month", "fct_turnover", "dim_snapshot", "fct_employment", "fct_assignment"),
    *("fct_exit_reason_month", "fct_early_attrition_month", "fct_span_of_control_month"),
    *("fct_restatement_month", "fct_fix_count", "fct_tenure_month", "fct_workforce_group_month"),
]


def figures_of(marts, month=None, leader=None, **setting):
    return gather_figures(marts, month, leader=leader, setting=Setting(Metrics(), **setting))


def with_departments(figures, names):
    rows = figures.groups["department"].head(1).drop("name")
    named = rows.join(pl.DataFrame({"name": names}), how="cross")
    return replace(figures, groups=figures.groups | {"department": named})


def month_start(number):
    """Month 1 is January 2025."""
    year, month = divmod(2025 * 12 + number - 1, 12)
    return date(year, month + 1, 1)


def month_end(number):
    first = month_start(number)
    return first.replace(day=calendar.monthrange(first.year, first.month)[1])


@dataclass(frozen=True)
class Person:
    # Their department, business unit and location.
    cell: tuple
    # The months of their hire and exit, and those of the exports that first show each.
    hired: int = -50
    hire_shown: int = -50
    left: int = 99
    exit_shown: int = 99

    def left_in(self, month, known):
        return self.left == month and self.exit_shown <= known

    def is_employed(self, month, known):
        """At the month's close, by the export of the month `known`."""
        is_hired = self.hired <= month and self.hire_shown <= known
        return is_hired and not (self.left <= month and self.exit_shown <= known)


def invent(seed, months):
    """Departments nest in business units, and in half of the companies in locations too."""
    dice = random.Random(seed)
    is_nested = dice.random() < 0.5
    people = []
    for number in range(dice.randint(3, 10)):
        unit, home = f"U{dice.randrange(3)}", dice.randrange(4)

        def cell(number=number, unit=unit, home=home):
            place = home if is_nested or dice.random() < 0.7 else dice.randrange(4)
            return f"D{number}", unit, f"L{place}"

        staff = [Person(cell()) for _ in range(dice.choice([0, 1, 2, 4, 5, 5, 6, 7, 9, 14, 20]))]
        for month in range(1, months + 1):
            settled = [each for each in staff if each.left == 99 and each.hired < month - 1]
            if settled and dice.random() < 0.25:
                leaver = staff.pop(staff.index(dice.choice(settled)))
                shown = month + (dice.random() < 0.3)
                staff.append(Person(leaver.cell, leaver.hired, leaver.hire_shown, month, shown))
            if dice.random() < 0.25:
                staff.append(Person(cell(), month, month + (dice.random() < 0.2)))
        people += staff
    return people


def exports(people, last):
    """One for each month's end, from December 2024 to the month `last`."""
    return {
        month_end(known): [
            row(
                f"A{number}",
                hire=month_start(each.hired).replace(day=10),
                term=month_start(each.left).replace(day=20) if each.exit_shown <= known else None,
                **dict(zip(KINDS, each.cell, strict=True)),
            )
            for number, each in enumerate(people)
            if each.hire_shown <= known
        ]
        for known in range(last + 1)
    }

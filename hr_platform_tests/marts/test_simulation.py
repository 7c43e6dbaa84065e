"""The marts against a known history, counted day by day in plain Python."""

import random
from collections import Counter, defaultdict
from datetime import date
from itertools import groupby
from statistics import mean

import pytest
from pytest import approx

from hr_platform.config import Config, Metrics
from hr_platform.marts.project import build_mark
from hr_platform_tests.marts.simulation import (
    ACTIVE_ONLY,
    company,
    days,
    files_of,
    last_weekday,
    stands_for,
)
from hr_platform_tests.marts.snapshots import Installation, day, row
from hr_platform_tests.warehouse.snapshots import remove

# Some fall on a month's end and some do not; June has none, and the last month is unfinished.
SNAPSHOTS = [
    day(when)
    for when in "01-15 01-31 02-28 03-14 04-02 04-30 05-30 07-01 07-31 09-03 10-31 12-17".split()  # noqa: SIM905
]
# On months' first days and last weekdays. The last month is closed by a Friday's.
AROUND_MONTH_ENDS = [
    day(when)
    for when in "01-31 03-03 04-01 05-01 05-30 06-02 07-01 08-29 08-30 10-02 11-28".split()  # noqa: SIM905
]
CLASSES = {"QUIT": "voluntary", "FIRED": "involuntary"}
GROUPS = {"department": "department", "location": "location", "payroll_company": "company"}
FLOWS = {
    "hire": ["hires"],
    "rehire": ["hires", "rehires"],
    "appeared": ["appeared"],
    "separation": ["separations"],
    "vanished": ["vanished"],
}
COUNTS = ["opening_headcount", "hires", "rehires", "appeared", "separations", "vanished"]


def months_of(people, snapshots):
    """Each month's days, from the month of the first exit or snapshot to the last day known."""
    first = min(snapshots[0], *(stint.end for person in people for stint in person.life.stints))
    first, last = first.replace(day=1), snapshots[-1]
    month_end = (last.replace(day=1) + days(31)).replace(day=1) - days(1)
    if last >= last_weekday(month_end):
        last = month_end
    every_day = (first + days(n) for n in range((last - first).days + 1))
    return {start: list(span) for start, span in groupby(every_day, lambda d: d.replace(day=1))}


def tally(people, span, group_of):
    """The bridge of each group over the days of `span`."""
    counts = defaultdict(Counter)
    for person in people:
        for today in span:
            yesterday = today - days(1)
            was, now = person.is_employed(yesterday), person.is_employed(today)
            before, after = group_of(person, yesterday), group_of(person, today)
            if was and today == span[0]:
                counts[before]["opening_headcount"] += 1
            if now:
                counts[after].update(person_days=1, closing_headcount=int(today == span[-1]))
            if was and now and before != after:
                counts[before]["moves_out"] += 1
                counts[after]["moves_in"] += 1
            for stint in person.life.stints:
                if stint.start == today:
                    counts[after].update(FLOWS[stint.began])
                if stint.end == today:
                    kind = CLASSES.get(stint.reason, "unclassified")
                    counts[before].update([*FLOWS[stint.ended], "exits", f"{kind}_exits"])
    return counts


def figures(counts, day_count, names, is_known):
    average = counts["person_days"] / day_count
    rates = {
        "average_headcount": average,
        "turnover_rate": counts["exits"] / average if average and is_known else None,
    }
    return {name: counts[name] for name in names} | rates


def reads_as_employed(rows, month_end, file_day):
    """Whether someone who has only this file would count the person."""
    spans = []
    for each in rows:
        start, term = each["RehireDate"] or each["HireDate"] or file_day, each["TerminationDate"]
        if term and term < start:
            if each["PositionStatus"] != "Terminated":
                spans += [(each["HireDate"], term), (start, date.max)]
        elif term or each["PositionStatus"] != "Terminated":
            spans.append((start, term or date.max))
    spans += [(end, start) for _, end in spans for start, _ in spans if (start - end).days <= 3]
    return any(start <= month_end < end for start, end in spans)


def keyed(marts, mart, *keys):
    return marts.read(mart).rows_by_key(keys, named=True, unique=True)


def assert_agrees(found, expected):
    assert found.keys() == expected.keys()
    for key, values in expected.items():
        assert {name: found[key][name] for name in values} == approx(values, abs=1e-9), key


def assert_true_to_history(marts, people, snapshots, lists_leavers=True):
    months = months_of(people, snapshots)
    totals = {start: tally(people, span, lambda *_: "all")["all"] for start, span in months.items()}
    workforce, groups, turnover, restated = {}, {}, {}, set()
    by_group = defaultdict(Counter)
    for start, span in months.items():
        last = span[-1]
        is_complete = (last + days(1)).day == 1
        is_known = lists_leavers or start >= snapshots[0]
        first_reported = None
        if is_complete and last >= snapshots[0]:
            closing = [snapshot for snapshot in snapshots if last_weekday(last) <= snapshot <= last]
            file = max(closing) if closing else min(each for each in snapshots if each > last)
            file_day = stands_for(file, snapshots)
            then = {p.id for p in people if reads_as_employed(p.rows(file), last, file_day)}
            now = {p.id for p in people if p.is_employed(last)}
            restated |= {(start, person, 1 if person in now else -1) for person in then ^ now}
            first_reported = len(then)
        opening = [p for p in people if p.is_employed(start - days(1))]
        retention = mean(all(map(p.is_employed, span)) for p in opening)
        names = [*COUNTS, "closing_headcount"]
        workforce[start] = figures(totals[start], len(span), names, is_known) | {
            "retention_rate": retention if is_known else None,
            "exits_known": is_known,
            "days_counted": len(span),
            "first_reported_headcount": first_reported,
            "is_complete": is_complete,
            "is_reconstructed": last < snapshots[0],
        }
        so_far = [m for m in months if m < start and workforce[m]["exits_known"]] + [start]
        for group_type, field in GROUPS.items():
            names = [*COUNTS, "moves_in", "moves_out", "closing_headcount"]
            for code, counts in tally(people, span, lambda p, d, f=field: p.place(d)[f]).items():
                by_group[start, group_type, code] = counts
                year = sum((by_group[month, group_type, code] for month in so_far[-12:]), Counter())
                rolling = figures(year, sum(len(months[m]) for m in so_far[-12:]), [], is_known)
                groups[start, group_type, code] = figures(counts, len(span), names, is_known) | {
                    "rolling_12_months_turnover_rate": rolling["turnover_rate"],
                    "is_full_month": is_complete and is_known,
                    "is_full_12_months": is_complete and len(so_far) >= 12,
                }
        for period_type, wanted in {
            "month": 1,
            "quarter_to_date": (start.month - 1) % 3 + 1,
            "year_to_date": start.month,
            "rolling_12_months": 12,
        }.items():
            covered = so_far[-wanted:]
            names = ["exits", "voluntary_exits", "involuntary_exits", "unclassified_exits"]
            counts = sum((totals[month] for month in covered), Counter())
            length = sum(len(months[month]) for month in covered)
            turnover[start, period_type] = figures(counts, length, names, is_known) | {
                "is_full_period": is_complete and is_known and len(covered) == wanted
            }

    assert_agrees(keyed(marts, "fct_workforce_month", "month_start"), workforce)
    group_key = ("month_start", "group_type", "group_code")
    assert_agrees(keyed(marts, "fct_workforce_group_month", *group_key), groups)
    assert_agrees(keyed(marts, "fct_turnover", "month_start", "period_type"), turnover)
    assert len(restated) > 20
    columns = ("month_start", "person_id", "headcount_change")
    assert marts.rows("fct_restatement", *columns) == sorted(restated)
    new_managers = sorted((p.id, p.life.new_manager) for p in people if p.life.new_manager <= last)
    found = marts.rows("fct_workforce_event", "person_id", "event_date", event_type="new_manager")
    assert found == new_managers != []


@pytest.mark.parametrize(("seed", "snapshots"), [(1, SNAPSHOTS), (2, AROUND_MONTH_ENDS)])
def test_marts_agree_with_the_true_history(marts_of, seed, snapshots):
    people = company(seed, snapshots)
    assert_true_to_history(marts_of(files_of(people, snapshots)), people, snapshots)


def test_a_company_that_exports_active_workers_only(marts_of):
    people = company(4, AROUND_MONTH_ENDS, ACTIVE_ONLY)
    marts = marts_of(files_of(people, AROUND_MONTH_ENDS))

    assert_true_to_history(marts, people, AROUND_MONTH_ENDS, lists_leavers=False)
    assert marts.rows("fct_fix_list", "person_id", problem="vanished") == []


def test_real_loads_in_any_order_and_a_withdrawal(tmp_path):
    metrics = Metrics(voluntary_reasons=("QUIT",), involuntary_reasons=("FIRED",))
    installation = Installation(tmp_path, metrics)
    people = company(3, SNAPSHOTS)
    installation.load(files_of(people, random.Random(3).sample(SNAPSHOTS, len(SNAPSHOTS))))
    assert_true_to_history(installation.build(), people, SNAPSHOTS)

    withdrawn = day("04-02")
    remove(installation.warehouse, withdrawn)
    remaining = [snapshot for snapshot in SNAPSHOTS if snapshot != withdrawn]
    marts = installation.build()
    assert_true_to_history(marts, company(3, remaining), remaining)
    assert marts.rows("dim_snapshot", "snapshot_date", "file_name", "checksum") == [
        (when, f"export_{when}.csv", f"sum-{when}") for when in remaining
    ]
    assert marts.read("mart_refresh").rows() == [
        (SNAPSHOTS[-1], 11, 13, build_mark(Config(metrics=metrics)))
    ]


@pytest.mark.parametrize("seed", [1, 2])
def test_everything_reconciles_however_little_sense_the_rows_make(marts_of, seed):
    dice = random.Random(seed)
    dates = [None] * 6 + [day("2023-05-01")] * 3
    dates += [snapshot + days(offset) for snapshot in SNAPSHOTS for offset in (-3, 0, 1)][::3]
    dates += SNAPSHOTS[:6]
    choices = {
        "hire": dates,
        "rehire": dates + [None] * 30,
        "term": dates + [None] * 20,
        "status": ["Active", "Active", "Terminated", "Retired", "", "?"],
        "department": ["X", "Y", ""],
        "described": ["One", "Other", ""],
        "company": ["AAA", "BBB", ""],
        "category": ["F", "F", "F", "CONT", ""],
        "primary_position": [True, False, None],
        "annual_pay": [100, 200, None],
        "currency": ["USD", "CAD", None],
        "birth_year": [1990, 2000, None],
        "manager": ["P1", "P2", "P3", "P4", "nobody", ""],
    }
    snapshots = {when: [] for when in SNAPSHOTS}
    for position in range(1500):
        options = choices | {"person": [f"A{position // 3}"] * 6 + [f"A{position // 2}", ""]}
        values = {name: dice.choice(each) for name, each in options.items()}
        for rows in list(snapshots.values())[dice.choice([0, 0, 2, 5]) :]:
            values |= {n: dice.choice(each) for n, each in options.items() if dice.random() < 0.15}
            if dice.random() < 0.85:
                rows.append(row(position=f"P{position}", **values))

    marts = marts_of(snapshots)
    marts.read("mart_refresh")  # which runs every model, and dbt's tests
    restated = marts.rows("fct_restatement", "month_start", "person_id")
    assert len(restated) == len(set(restated)) > 100

"""A file may add to history, and may not rewrite it."""

from dataclasses import replace
from datetime import date, datetime, timedelta

import pytest

from hr_platform.adp.comparison import Comparer
from hr_platform.adp.export import read_export
from hr_platform.adp.headers import ReadOptions
from hr_platform.config import Holds
from hr_platform_tests.company import (
    FEBRUARY,
    JANUARY,
    MARCH,
    Worker,
    changed,
    export_of,
    workers,
    written,
)
from hr_platform_tests.roster import SCHEMA, as_csv

EVERYONE = workers()
GOOD = export_of(EVERYONE, MARCH)
LAID_OFF = {"Position Status": "Terminated", "Termination Date": "03/14/2025"}


def comparer(rows, day, **holds):
    export = read_export(SCHEMA, as_csv(rows), ReadOptions(), day)
    assert export.faults.is_empty()
    return Comparer(SCHEMA, export, day, Holds(**holds))


def after_february(rows, everyone=EVERYONE, **holds):
    february = comparer(export_of(everyone, FEBRUARY), FEBRUARY).file
    return comparer(rows, MARCH, **holds).with_earlier(february)


def moved(name, days):
    def cell(row):
        day = row[name] and datetime.strptime(row[name], "%m/%d/%Y") + timedelta(days=days)
        return day and written(day)

    return {name: cell}


def is_active(index, row):
    return row["Position Status"] == "Active"


def every(step):
    return lambda index, row: index % step == 0 and is_active(index, row)


def only_active(rows, without=()):
    return [
        {name: cell for name, cell in row.items() if name not in without}
        for row in rows
        if row["Position Status"] == "Active"
    ]


# By February, eight months have brought 24 hires and 16 exits. March brings 3 and 2.
HELD = {
    "no termination dates": (
        changed(GOOD, {"Termination Date": ""}),
        "Termination Date is empty for 16 of 16 leavers",
    ),
    "no hire dates": (changed(GOOD, {"Hire Date": ""}), "Hire Date is empty for 124 of 124"),
    "no departments": (
        changed(GOOD, {"Home Department Code": ""}),
        "Home Department Code is empty for 106 of 106",
    ),
    "no names": (changed(GOOD, {"Last Name": ""}), "Last Name is empty for 106 of 106"),
    "no reasons": (changed(GOOD, {"Termination Reason Code": ""}), "Code is empty for 16 of 16"),
    "names sorted by themselves": (
        [
            row | {"Last Name": other["Last Name"]}
            for row, other in zip(GOOD, GOOD[::-1], strict=True)
        ],
        "the name is somebody else's",
    ),
    "one masked ID": (changed(GOOD, {"Associate ID": "XXXXX1234"}), "masked"),
    "other IDs": (
        changed(GOOD, {"Associate ID": lambda row: "B" + row["Associate ID"]}),
        "the Associate ID differs for 124 of 124 people",
    ),
    "some IDs of both kinds changed": (
        changed(
            GOOD, dict.fromkeys(["Associate ID", "Position ID"], lambda r: r["Last Name"]), every(5)
        ),
        "the IDs differ",
    ),
    "last month's file": (export_of(EVERYONE, JANUARY), "5 of 5 recent hires and exits (is it an"),
    "last year's file": (export_of(EVERYONE, date(2024, 9, 30)), "25 of 25 recent hires and exits"),
    "everyone terminated": (changed(GOOD, LAID_OFF, is_active), "ends for 108 of 108 employed"),
    "everyone terminated, without dates": (
        changed(GOOD, {"Position Status": "Terminated"}),
        "ends for 108 of 108 employed",
    ),
    "a rehire date filled down": (
        changed(GOOD, {"Rehire Date": "03/03/2025"}),
        "the start date is renewed for",
    ),
    "masked departments": (changed(GOOD, {"Home Department Code": "XXXXXX"}), "Code is empty"),
    "department codes sorted by themselves": (
        [
            row | {"Home Department Code": f"D{3 * index // len(GOOD)}"}
            for index, row in enumerate(GOOD)
        ],
        "Home Department Code has another code's description",
    ),
    "statuses out of place": (
        changed(GOOD, {"Position Status": "Terminated"}, every(9)),
        "the status and Termination Date disagree",
    ),
    "dates of another era": (
        changed(GOOD, moved("Hire Date", -1462)),
        "the start date differs for 124 of 124",
    ),
    "today as everyone's start": (changed(GOOD, {"Hire Date": "03/31/2025"}), "is renewed for"),
    "exits a year early": (
        changed(GOOD, moved("Termination Date", -365)),
        "the termination date differs for 16 of 16",
    ),
    "exits long ago": (
        changed(GOOD, LAID_OFF | {"Termination Date": "06/30/2024"}, every(8)),
        "an exit is dated over 90 days back",
    ),
    "leavers back at work": (
        changed(GOOD, {"Position Status": "Active", "Termination Date": ""}),
        "the exit is taken back for 16 of 16 leavers",
    ),
    "next March's file": (export_of(EVERYONE, date(2026, 3, 31)), "date in its name too early"),
}


@pytest.mark.parametrize("case", HELD)
def test_a_rewrite_is_held_with_its_counts_and_likely_cause(case):
    rows, reason = HELD[case]
    assert reason in "; ".join(after_february(rows).reasons)


def newcomers(count, start, days_apart=0):
    return [
        Worker(1000 + number, start + timedelta(days=number * days_apart)).row(MARCH)
        for number in range(count)
    ]


LOADED = {
    "an ordinary month": GOOD,
    "a layoff of a fifth": changed(GOOD, LAID_OFF, every(5)),
    "entered late": changed(GOOD, LAID_OFF | {"Termination Date": "02/14/2025"}, every(5)),
    "whose department is cleared": changed(GOOD, LAID_OFF | {"Home Department Code": ""}, every(5)),
    "a hiring wave": GOOD + newcomers(150, date(2025, 3, 3)),
    "an acquisition": GOOD + newcomers(150, date(2015, 3, 3), 9),
    "future hires": GOOD + newcomers(30, date(2025, 4, 1), 4),
    "graduates for the autumn": GOOD + newcomers(30, date(2025, 9, 1)),
    "and a retirement": changed(GOOD, LAID_OFF | {"Termination Date": "07/31/2025"}, every(120))
    + newcomers(6, date(2025, 9, 1)),
    "leavers entered early": changed(GOOD, LAID_OFF | {"Termination Date": "04/30/2025"}, every(5)),
    "a closure at the year's end": changed(
        GOOD, LAID_OFF | {"Termination Date": "12/31/2025"}, every(3)
    ),
    "seasonal rehires": changed(
        GOOD,
        {"Position Status": "Active", "Rehire Date": "03/31/2025"}
        | dict.fromkeys(["Termination Date", "Termination Reason Code"], ""),
        lambda index, row: not is_active(index, row),
    ),
    "rehires under a new hire date": changed(
        GOOD,
        {"Position Status": "Active", "Hire Date": "03/31/2025", "Termination Date": ""},
        lambda index, row: not is_active(index, row),
    ),
    "a reorganisation": changed(
        GOOD, {"Home Department Code": lambda row: row["Last Name"][-1], "Location Code": "NEW"}
    ),
    "a move to another payroll company": changed(GOOD, LAID_OFF, is_active)
    + changed(only_active(GOOD), {"Position ID": lambda row: row["Position ID"] + "N"}),
    "old leavers dropped": only_active(GOOD),
    "names in capitals": changed(GOOD, {"Last Name": lambda row: row["Last Name"].upper()}),
}


@pytest.mark.parametrize("case", LOADED)
def test_an_ordinary_upheaval_loads(case):
    assert after_february(LOADED[case]).reasons == ()


@pytest.mark.parametrize(
    "cells", [moved("Hire Date", -3), moved("Termination Date", -3), {"Rehire Date": "02/03/2025"}]
)
def test_corrections_to_three_in_a_hundred_load(cells):
    everyone = workers(1000)
    rows = changed(export_of(everyone, MARCH), cells, lambda index, _: index % 33 == 0)
    assert after_february(rows, everyone).reasons == ()


def test_four_people_hold_nothing_and_the_thresholds_are_settings():
    def rows(count):
        return changed(GOOD, moved("Hire Date", -400), lambda index, _: index < count)

    assert after_february(rows(4), max_share_corrected=0).reasons == ()
    assert after_february(rows(5), max_share_corrected=0).reasons != ()
    assert after_february(rows(7)).reasons != ()
    assert after_february(rows(7), min_people_changed=8).reasons == ()


def test_what_changes_in_the_past_is_counted_even_where_it_holds_nothing():
    rows = changed(GOOD, moved("Hire Date", -3), lambda index, _: index < 2)
    result = after_february(rows + newcomers(1, date(2025, 2, 3)))
    assert (result.reasons, result.joined, result.left) == ((), 4, 2)
    assert result.rewrites == {"the start date differs": 2, "the hire is entered late": 1}


@pytest.mark.parametrize("without", [(), ("Hire Date", "Rehire Date")])
def test_an_old_export_of_active_workers_is_told_by_who_is_listed(without):
    def of(day, named):
        return comparer(only_active(export_of(EVERYONE, day), without), named)

    march = of(MARCH, MARCH).file
    for old in (date(2024, 11, 30), FEBRUARY):
        for named in (MARCH, date(2025, 4, 30)):
            (reason,) = of(old, named).with_earlier(march, [of(old, old).file]).reasons
            assert "recent hires and exits" in reason
    april = of(date(2025, 4, 30), date(2025, 4, 30))
    assert april.with_earlier(march, [of(FEBRUARY, FEBRUARY).file]).reasons == ()


def test_temporary_workers_may_leave_on_a_day_when_nobody_joins():
    before = comparer(only_active(GOOD), MARCH).file
    during = comparer(only_active(GOOD) + newcomers(6, MARCH), MARCH).file
    after = comparer(only_active(GOOD), date(2025, 4, 4))
    assert after.with_earlier(during, [before]).reasons == ()


def test_a_class_may_start_a_week_late():
    february = comparer(export_of(EVERYONE, FEBRUARY) + newcomers(30, FEBRUARY), FEBRUARY).file
    result = comparer(GOOD + newcomers(30, date(2025, 3, 7)), MARCH).with_earlier(february)
    assert (result.reasons, result.rewrites) == ((), {"the start is postponed": 30})


def test_seasonal_workers_may_vanish_from_an_export_of_active_workers():
    seasonal = newcomers(8, date(2025, 2, 28))
    february = comparer(only_active(export_of(EVERYONE, FEBRUARY)) + seasonal, FEBRUARY).file
    assert comparer(only_active(GOOD), MARCH).with_earlier(february).reasons == ()


LATE = export_of(EVERYONE, FEBRUARY)


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (LATE, None),
        (changed(LATE, {"Termination Date": ""}), "Termination Date is empty for 16 of 16"),
        (changed(LATE, {"Home Department Code": ""}), "Home Department Code is empty"),
        (changed(LATE, moved("Hire Date", -400)), "the start date differs for 124 of 124"),
        (LATE[20:], "the row is missing"),
        (export_of(EVERYONE, date(2025, 5, 31)), "what had not happened for 10 of 15"),
    ],
)
def test_a_late_file_is_compared_with_the_snapshot_after_it(rows, reason):
    reasons = comparer(rows, FEBRUARY).with_later(comparer(GOOD, MARCH).file, None)
    assert reason in reasons[0] if reason else reasons == []


def test_a_late_file_is_not_blamed_for_a_break_that_was_there():
    january = comparer(export_of(EVERYONE, JANUARY), JANUARY).file
    renumbered = comparer(HELD["other IDs"][0], MARCH).file

    assert comparer(LATE, FEBRUARY).with_later(renumbered, None) != []
    assert comparer(LATE, FEBRUARY).with_later(renumbered, january) == []


def test_years_of_ordinary_exits_between_two_files_are_not_at_once():
    everyone = [
        replace(each, left=date(2022, 2, 1) + timedelta(days=12 * index))
        for index, each in enumerate(workers()[:100])
        if each.hired.year < 2022
    ]
    old = comparer(export_of(everyone, date(2022, 1, 31)), date(2022, 1, 31)).file
    result = comparer(export_of(everyone, MARCH), MARCH).with_earlier(old)
    assert (result.reasons, result.left > 70) == ((), True)

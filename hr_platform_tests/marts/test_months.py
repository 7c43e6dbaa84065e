"""Which snapshot closes a month, and which of its figures the exports can show."""

from datetime import date

import pytest
from pytest import approx

from hr_platform_tests.marts.snapshots import RATES, day, people, row


# 30 May and 29 August 2025 are the last weekdays of their months.
@pytest.mark.parametrize(
    ("newest", "expected"),
    [
        ("08-28", (False, 28, 0, 0, None)),
        ("08-29", (True, 31, 2, 1, 3)),
        ("08-30", (True, 31, 2, 1, 3)),
    ],
)
def test_the_last_weekday_closes_a_month_by_the_dates_that_it_shows(marts_of, newest, expected):
    ahead = [row("leaving", term="08-31"), row("B", hire="08-30"), row("C", hire="08-31")]
    marts = marts_of({newest: [row(), *ahead, row("too late", hire="09-01")]})
    columns = ("is_complete", "days_counted", "hires", "separations", "first_reported_headcount")
    assert marts.month(8, *columns) == expected


def test_each_month_is_first_reported_by_the_right_snapshot(marts_of):
    days = ["05-30", "06-02", "06-27", "07-04", "07-30", "07-31", "08-29", "08-30", "09-01"]
    marts = marts_of({when: people(size) for size, when in enumerate(days, 1)})
    assert marts.months("first_reported_headcount") == [(1,), (4,), (6,), (8,), (None,)]


@pytest.mark.parametrize(
    ("before", "lacking", "counted_on"),
    [
        ("05-29", "06-03", "05-31"),
        ("05-29", "06-04", "06-04"),
        ("05-30", "06-02", "06-02"),
        ("06-01", "06-02", "06-02"),
        ("03-14", "06-01", "05-31"),
    ],
)
def test_a_snapshot_of_the_first_days_stands_for_the_month_before(
    marts_of, before, lacking, counted_on
):
    marts = marts_of({before: [row()], lacking: [row("A2", hire=None)]})
    assert marts.employments() == [f"2020-01-06 hire {counted_on} vanished"]
    assert marts.employments("A2") == [f"{counted_on} appeared"]
    assert marts.rows("fct_workforce_event", "snapshot_date") == [(day(lacking),)] * 2


def test_a_month_is_not_first_reported_by_a_later_snapshot_without_start_dates(marts_of):
    marts = marts_of(dict.fromkeys(["01-15", "02-03", "03-14"], people(3, hire=None)))
    assert marts.months("first_reported_headcount") == [(3,), (None,), (None,)]
    assert marts.read("fct_restatement").is_empty()


def test_longer_periods_leave_out_a_first_month_whose_exits_are_unknown(marts_of):
    marts = marts_of({"01-15": people(12), "01-31": people(10), "02-28": people(9)})
    assert marts.month(1, "vanished", "exits_known", *RATES) == (2, False, None, None)
    columns = ("period_start", "is_full_period", "exits", "turnover_rate", "unclassified_rate")
    assert marts.period("01-01", "month", *columns) == (day("01-01"), False, 2, None, None)
    rate = approx(1 / ((27 * 10 + 9) / 28))
    assert marts.period("02-01", "month", *columns) == (day("02-01"), True, 1, rate, rate)
    assert marts.period("02-01", "year_to_date", *columns) == (day("02-01"), False, 1, rate, rate)


@pytest.mark.parametrize(
    ("when", "other", "is_known"),
    [
        ("01-31", {"term": "01-31"}, True),
        ("01-31", {"term": "01-31", "status": "Active"}, False),
        ("01-31", {"term": "02-14"}, False),
        ("01-31", {"status": "Terminated"}, False),
        ("01-01", {}, False),
    ],
)
def test_a_lone_snapshot_shows_turnover_only_if_it_has_a_dated_leaver(
    marts_of, when, other, is_known
):
    marts = marts_of({when: [row(), row("A2", **other)]})
    assert [rate is not None for rate in marts.month(1, *RATES)] == [is_known] * 2


def test_a_few_start_dates_do_not_make_the_days_before_the_first_snapshot_count(marts_of):
    marts = marts_of({"01-22": [*people(9, hire=None), row("dated"), row("gone", term="01-10")]})
    assert marts.month(1, "average_headcount", "days_counted", "turnover_rate") == (10, 1, None)


@pytest.mark.parametrize(
    ("exits", "first_month"),
    [
        (["2019-05-15"] * 4 + ["2024-11-15"], "2024-11-01"),
        (["2019-05-15"] * 5 + ["2024-11-15"], "2019-05-01"),
        (["2012-03-15", "2016-03-15", "2016-04-15", "2024-11-15"], "2024-11-01"),
        (["2012-03-15"] + ["2019-05-15"] * 4, "2019-05-01"),
        (["2022-11-15", "2024-11-15"], "2022-11-01"),
        (["2022-11-14", "2024-11-15"], "2024-11-01"),
        (["2023-01-31"], "2023-01-01"),
        (["2023-01-30"], "2025-01-01"),
    ],
)
def test_stray_early_exits_open_no_months(marts_of, exits, first_month):
    leavers = [row(f"L{n}", hire="2010-01-04", term=when) for n, when in enumerate(exits)]
    marts = marts_of({"01-31": [row(), *leavers]})
    assert marts.read("fct_workforce_month")["month_start"].min() == date.fromisoformat(first_month)


@pytest.mark.parametrize(("reason", "rates"), [("", (None, None)), ("FIRED", (0, 31 / 40))])
def test_listed_reasons_give_rates_only_if_some_exit_has_one(marts_of, reason, rates):
    marts = marts_of({"01-31": [row(), row("A2", term="01-10", reason=reason)]})
    assert marts.period("01-01", "month", "voluntary_rate", "involuntary_rate") == approx(rates)

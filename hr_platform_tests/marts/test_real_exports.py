"""Invented exports with the habits of real ones, each of which can make a figure wrong."""

import pytest
from pytest import approx

from hr_platform_tests.marts.snapshots import RATES, day, people, row


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"hire": "2024-03-10", "rehire": "2024-03-10"}, {"hire": "03-10", "rehire": "03-10"}),
        ({"rehire": "2023-06-01"}, {"rehire": "03-10"}),
    ],
    ids=["renewal", "second rehire"],
)
def test_a_later_start_leaves_earlier_months_alone(marts_of, before, after):
    earlier = [*people(3), row("B", **before)]
    marts = marts_of({"01-31": earlier, "02-28": earlier, "03-31": [*people(3), row("B", **after)]})
    assert marts.months("closing_headcount", "hires") == [(4, 0)] * 3
    assert marts.problems() == [("start_moved", "P-B")]


def test_a_reused_seat_has_had_two_holders(marts_of):
    earlier, later = [*people(3), row("old", "S1")], [*people(3), row("new", "S1", hire="03-10")]
    marts = marts_of({"01-31": earlier, "02-28": earlier, "03-31": later})
    found = marts.months("closing_headcount", "hires", "vanished")
    assert found == [(4, 0, 0), (4, 0, 0), (4, 1, 1)]
    assert marts.read("fct_restatement").is_empty()


def test_the_last_business_day_reports_the_month(marts_of):
    june = [*people(8), row("A8", term="2026-05-22"), row("A9", term="2026-05-22")]
    marts = marts_of({"2026-04-30": people(10), "2026-05-29": people(10), "2026-06-30": june})
    found = marts.months("first_reported_headcount", "closing_headcount")
    assert found == [(10, 10), (10, 8), (8, 8)]
    assert marts.rows("fct_restatement_month", "cause", "people") == [("late_termination", 2)]


def test_one_old_leaver_opens_no_years_of_history(marts_of):
    stray = row("stray", hire="2015-01-06", term="2019-05-15")
    march = [*people(18), row("A18", term="03-13"), row("A19", term="03-13"), stray]
    marts = marts_of({"02-28": [*people(20), stray], "03-31": march})
    assert marts.months("closing_headcount", *RATES) == [
        (20, None, None),
        approx((18, 2 * 31 / (12 * 20 + 19 * 18), 0.9)),
    ]


def test_a_managers_transfer_gives_nobody_a_new_manager(marts_of):
    moved = [row("boss", term="03-15"), row("boss", "B1", hire="03-16", company="BBB")]
    marts = marts_of(
        {
            "02-28": [row("boss"), *people(6, manager="P-boss")],
            "03-31": [*moved, *people(6, manager="B1")],
        }
    )
    assert marts.rows("fct_workforce_event", "person_id", "event_type") == [("boss", "move")]


def test_files_of_active_workers_on_the_first_of_the_month(marts_of):
    marts = marts_of({"04-01": people(100), "05-01": people(96), "06-01": people(89)})
    found = marts.months("closing_headcount", "first_reported_headcount", "vanished")
    assert found == [(96, 96, 4), (89, 89, 7), (89, None, 0)]
    assert marts.month(4, *RATES) == approx((4 * 30 / (29 * 100 + 96), 0.96))
    assert marts.read("fct_restatement").is_empty()
    assert marts.problems() == []


def test_files_without_start_dates_count_no_day_before_the_first(marts_of):
    marts = marts_of({"01-31": people(400, hire=None), "02-28": people(390, hire=None)})
    assert marts.month(1, "average_headcount", "days_counted", *RATES) == (400, 1, None, None)
    groups = marts.rows("fct_workforce_group_month", "average_headcount", month_start=day("01-01"))
    assert groups == [(400,)] * 3
    rolling = marts.period("02-01", "rolling_12_months", "turnover_rate", "is_full_period")
    assert rolling == (approx(10 * 28 / (27 * 400 + 390)), False)

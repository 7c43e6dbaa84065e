from datetime import date

from pytest import approx

from hr_platform_tests.marts.snapshots import day, row

BRIDGE = ("opening_headcount", "hires", "appeared", "separations", "vanished", "closing_headcount")
GROUP_BRIDGE = ("opening_headcount", "hires", "moves_in", "moves_out", "separations")


def departments(marts, month, *columns):
    wanted = {"month_start": date(2025, month, 1), "group_type": "department"}
    return marts.rows("fct_workforce_group_month", "group_code", *columns, **wanted)


def test_worked_month(marts_of):
    steady = [row("A"), row("B", status="Leave"), row("C"), row("C", "C2", hire="2022-04-01")]
    march = [
        *steady,
        row("D", term="03-14"),
        row("D", "D2", hire="03-15", company="BBB"),
        row("F", hire="03-05", term="03-20"),
        row("G", term="2024-10-01", rehire="03-10"),
        row("H", hire="04-07"),
    ]
    marts = marts_of(
        {
            "02-28": [*steady, row("D"), row("E"), row("G", term="2024-10-01")],
            "03-31": [*march, row("E")],
            "04-30": [*march, row("E", term="03-31")],
        }
    )
    assert marts.month(3, *BRIDGE) == (5, 2, 0, 2, 0, 5)
    assert marts.month(3, "rehires", "first_reported_headcount") == (1, 6)
    rates = marts.month(3, "average_headcount", "turnover_rate", "retention_rate")
    assert rates == approx((191 / 31, 2 * 31 / 191, 0.8), rel=1e-12)
    assert marts.rows("fct_restatement", "person_id", "cause") == [("E", "late_termination")]


def test_worker_missing_without_a_termination(marts_of):
    everyone = [row(f"A{number}") for number in range(1, 21)]
    leaver = row("left", term="01-10")
    marts = marts_of({"01-31": [*everyone, leaver], "02-28": everyone[:-1]})
    assert marts.month(2, *BRIDGE) == (20, 0, 0, 0, 1, 19)
    assert marts.problems() == [("vanished", "P-A20")]


def test_one_of_two_positions_ends(marts_of):
    newer = row(position="P0", hire="2022-04-01", department="Y")
    marts = marts_of(
        {
            "01-31": [row(department="X"), newer],
            "02-28": [row(department="X", term="02-14"), newer],
        }
    )
    assert marts.month(2, *BRIDGE) == (1, 0, 0, 0, 0, 1)
    assert departments(marts, 1, "closing_headcount") == [("X", 1)]
    assert departments(marts, 2, *GROUP_BRIDGE) == [("X", 1, 0, 0, 1, 0), ("Y", 0, 0, 1, 0, 0)]


def test_transfer_between_payroll_companies(marts_of):
    moved = [row(term="02-14"), row(position="B1", hire="02-15", company="BBB")]
    marts = marts_of({"01-31": [row()], "02-28": moved})
    found = marts.month(2, *BRIDGE, "average_headcount", "retention_rate")
    assert found == (1, 0, 0, 0, 0, 1, 1, 1)
    tenure = marts.rows(
        "fct_tenure_month", "tenure_band", "average_tenure_years", month_start=day("02-01")
    )
    assert tenure == [("5 to 9 years", approx((day("02-28") - day("2020-01-06")).days / 365.25))]


def test_new_position_with_the_old_hire_date_leaves_the_past_alone(marts_of):
    old = {"position": "Z", "department": "X"}
    later = [row(**old, term="02-14"), row(position="A", department="Y")]
    marts = marts_of({"01-31": [row(**old)], "02-28": later})
    assert departments(marts, 1, "closing_headcount") == [("X", 1)]
    assert departments(marts, 2, "closing_headcount") == [("X", 0), ("Y", 1)]


def test_termination_entered_late(marts_of):
    marts = marts_of({"02-28": [row(term="01-20")], "01-31": [row()]})
    found = marts.month(1, "separations", "first_reported_headcount", "closing_headcount")
    assert found == (1, 1, 0)
    assert marts.month(2, "separations", "turnover_rate", "retention_rate") == (0, None, None)
    assert marts.rows("fct_restatement", "person_id", "headcount_change") == [("A1", -1)]


def test_future_hire_in_a_new_department(marts_of):
    rows = [row(department="X"), row("A2", hire="02-10", department="Y")]
    marts = marts_of({"01-31": rows, "02-28": rows})
    assert marts.month(1, "closing_headcount", "first_reported_headcount") == (1, 1)
    assert departments(marts, 1, "hires") == [("X", 0)]
    assert departments(marts, 2, "hires") == [("X", 0), ("Y", 1)]


def test_undated_termination(marts_of):
    marts = marts_of({"01-31": [row("A2")], "02-28": [row("A2", status="Terminated")]})
    assert marts.month(2, *BRIDGE) == (1, 0, 0, 1, 0, 0)
    assert marts.problems() == [("undated_termination", "P-A2")]


def test_months_reach_from_the_earliest_leaver_to_the_newest_snapshot(marts_of):
    rows = [
        row(),
        row("leaver", term="2024-11-15"),
        row("no-show", hire="2023-02-01", term="2023-02-01"),
        row("rehired", term="2021-01-01", rehire="2022-01-01"),
        row("leaving", term="04-11"),
        row("coming", hire="04-11"),
    ]
    marts = marts_of({"01-15": rows, "04-10": rows})
    columns = ("closing_headcount", "first_reported_headcount", "is_reconstructed", "is_complete")
    assert marts.rows("fct_workforce_month", "month_start", *columns) == [
        (day("2024-11-01"), 3, None, True, True),
        (day("2024-12-01"), 3, None, True, True),
        (day("01-01"), 3, 3, False, True),
        (day("02-01"), 3, 3, False, True),
        (day("03-01"), 3, 3, False, True),
        (day("04-01"), 3, None, False, False),
    ]
    found = marts.month(4, *BRIDGE, "average_headcount", "retention_rate")
    assert found == (3, 0, 0, 0, 0, 3, 3, 1)


def test_month_end_in_a_transfers_gap(marts_of):
    known = [row(term="01-31"), row(position="B1", hire="02-03")]
    late = [row("A2", term="01-31"), row("A2", "B2", hire="02-03")]
    no_show = row("A3", hire="01-27", term="01-27")
    marts = marts_of(
        {"01-31": [*known, late[0], row("A3", hire="01-27")], "02-28": [*known, *late, no_show]}
    )
    assert marts.month(1, "first_reported_headcount", "closing_headcount") == (2, 2)
    restated = marts.rows("fct_restatement", "person_id", "cause")
    assert restated == [("A2", "gap_closed"), ("A3", "no_show")]


def test_snapshot_after_the_month_end_reports_it(marts_of):
    known = [row(), row("undated start", hire=None)]
    marts = marts_of({"01-15": known, "02-04": [*known, row("acquired")]})
    assert marts.month(1, "first_reported_headcount", "closing_headcount") == (2, 2)
    assert marts.rows("fct_restatement_month", "cause", "people", "headcount_change") == [
        ("appeared_later", 1, -1),
        ("no_start_date", 1, 1),
    ]


def test_leaver_stays_where_they_left_and_a_rehire_starts_where_they_return(marts_of):
    marts = marts_of(
        {
            "01-31": [row(department="X"), row("A2", department="X", term="01-10")],
            "02-28": [
                row(department="LEAVERS", term="02-28"),
                row("A2", department="Y", term="01-10", rehire="02-10"),
            ],
        }
    )
    assert departments(marts, 2, *GROUP_BRIDGE) == [("X", 1, 0, 0, 0, 1), ("Y", 0, 1, 0, 0, 0)]


def test_a_rehire_that_is_taken_back_moves_nobodys_past(marts_of):
    left = row(department="X", term="02-14")
    back = row(department="Y", term="02-14", rehire="04-10")
    marts = marts_of(
        {"01-31": [row(department="X")], "02-28": [left], "03-31": [back], "04-30": [left]}
    )
    assert departments(marts, 2, "opening_headcount", "separations") == [("X", 1, 1)]


def test_someone_who_leaves_twice_in_a_year_is_one_leaver(marts_of):
    marts = marts_of(
        {"01-31": [row(term="01-10")], "03-31": [row(rehire="02-10", term="03-10")]},
    )
    assert marts.rows("fct_exit_reason_month", "exits", "leavers") == [(1, 0), (1, 1)]


def test_history_and_events_follow_a_position(marts_of):
    start = {"hire": "01-10", "department": "X", "title": "Clerk"}
    promoted = start | {"department": "Y", "title": "Lead", "manager": "M"}
    marts = marts_of(
        {
            "01-31": [row(**start)],
            "02-14": [row(**start)],
            "02-28": [row(**promoted)],
            "03-31": [row(**start)],
            "04-30": [row(**start, term="04-05")],
        }
    )
    assert marts.rows("dim_position_history", "valid_from", "valid_to", "department_code") == [
        (day("01-10"), day("02-28"), "X"),
        (day("02-28"), day("03-31"), "Y"),
        (day("03-31"), day("04-05"), "X"),
    ]
    changes = ("move", "new_manager", "new_title")
    assert marts.rows("fct_workforce_event", "event_date", "event_type", "snapshot_date") == [
        (day("01-10"), "hire", day("01-31")),
        *((day(when), change, day(when)) for when in ("02-28", "03-31") for change in changes),
        (day("04-05"), "separation", day("04-30")),
    ]


def test_reasons_match_exactly_or_else_whatever_their_case_and_zeros(marts_of):
    expected = {
        "QUIT": "voluntary",
        "fired": "involuntary",
        "7": "voluntary",
        "0007": "voluntary",
        "08": "voluntary",
        "8": "involuntary",
        "70": "unclassified",
        "0QUIT": "unclassified",
        "UNDF": "unclassified",
    }
    marts = marts_of({"01-31": [row(code, term="01-10", reason=code) for code in expected]})
    assert dict(marts.rows("fct_exit_reason_month", "reason_code", "reason_class")) == expected


def test_early_attrition_counts_only_hires_whose_90_days_are_over(marts_of):
    rows = [
        row("day 90", hire="01-01", term="04-01"),
        row("day 91", hire="01-01", term="04-02"),
        row("just observed", hire="01-20"),
        row("too recent", hire="01-21", term="01-25"),
    ]
    marts = marts_of({"01-31": rows, "04-20": rows})
    columns = ("hires", "hires_observed", "early_exits", "early_attrition_rate")
    found = marts.rows("fct_early_attrition_month", *columns, month_start=day("01-01"))
    assert found == [(4, 3, 1, approx(1 / 3))]


def test_tenure_bands_turn_on_the_anniversary(marts_of):
    hires = ["2024-02-01", "2024-01-31", "2022-01-31", "2015-02-01", "2015-01-31"]
    marts = marts_of({"01-31": [row(hire, hire=hire) for hire in hires]})
    assert marts.rows("fct_tenure_month", "band_order", "headcount") == [
        (n, 1) for n in range(1, 6)
    ]


def test_span_of_control_counts_people(marts_of):
    rows = [
        row("chief", manager="P-chief"),
        row("lead", manager="P-chief"),
        row("lead", "lead's other", hire="2023-01-01", manager="P-chief"),
        row("A1", manager="P-lead"),
        row("A2", manager="lead's other"),
        row("left", manager="P-lead", term="01-10"),
        row("A3", manager="P-left"),
    ]
    marts = marts_of({"01-31": rows})
    assert marts.rows("fct_span_of_control_month", "direct_reports", "managers") == [(1, 1), (2, 1)]


def test_a_new_holder_in_the_reporting_snapshot_explains_the_restatement(marts_of):
    marts = marts_of({"01-15": [row()], "02-14": [row("A2", "P-A1", hire="02-10")]})
    assert marts.rows("fct_restatement", "person_id", "cause") == [("A1", "position_reused")]


def test_a_future_hire_who_worked_for_months_is_no_no_show(marts_of):
    hired = row(hire="02-10")
    marts = marts_of(
        {"01-31": [hired], "06-30": [hired], "07-31": [row(hire="02-10", term="01-15")]}
    )
    assert marts.employments() == ["02-10 hire 07-31 separation"]


def test_a_manager_is_a_person(marts_of):
    team = [row("stays", manager="P-first"), row("lags", manager="P-moving")]
    moved = [row("moving", term="02-14"), row("moving", "B1", hire="02-15", company="BBB")]
    marts = marts_of(
        {
            "01-31": [*team, row("first"), row("moving"), row("follows", manager="P-moving")],
            "02-28": [
                *team,
                row("next", "P-first", hire="02-10"),
                *moved,
                row("follows", manager="B1"),
            ],
        }
    )
    columns = ("person_id", "event_date", "previous_manager_person_id", "manager_person_id")
    assert marts.rows("fct_workforce_event", *columns, event_type="new_manager") == [
        ("stays", day("02-28"), "first", "next")
    ]
    spans = marts.rows("fct_span_of_control_month", "month_start", "direct_reports", "managers")
    assert spans == [(day(month), team, 1) for month in ("01-01", "02-01") for team in (1, 2)]

import pytest

from hr_platform_tests.marts.snapshots import row


def reporting(managers):
    return [row(position, position, manager=manager) for position, manager in managers.items()]


def test_loop_self_report_and_missing_manager(marts_of):
    marts = marts_of({"01-31": reporting({"P1": "P2", "P2": "P1", "P3": "P3", "P4": "P9"})})
    assert marts.month(1, "closing_headcount") == (4,)
    assert marts.problems() == [
        ("manager_missing", "P4"),
        ("reporting_loop", "P1"),
        ("reporting_loop", "P2"),
        ("reports_to_self", "P3"),
    ]


def test_only_those_in_a_loop_are_listed_however_long_it_is(marts_of):
    loop = {f"L{n}": f"L{(n + 1) % 77}" for n in range(77)}
    below_loop = {f"B{n}": f"B{n - 1}" if n else "L0" for n in range(20)}
    deep_line = {f"D{n}": f"D{n - 1}" if n else "" for n in range(60)}
    marts = marts_of({"01-31": reporting(loop | below_loop | deep_line)})
    assert marts.problems() == sorted(("reporting_loop", position) for position in loop)
    assert marts.rows("fct_fix_count", "problem", "positions") == [("reporting_loop", 77)]


def test_reporting_lines_are_those_found_by_walking_up(marts_of):
    managers = {f"D{n}": f"D{n - 1}" if n else "gone" for n in range(40)}
    managers |= {"L0": "L1", "L1": "L2", "L2": "L0", "below": "L1", "self": "self", "top": ""}
    walked = []
    for position in managers:
        current = position
        for level in range(1, 33):
            if managers.get(current, "") in ("", current):
                break
            current = managers[current]
            walked.append((position, level, current))

    marts = marts_of({"01-31": reporting(managers)})

    columns = ("position_id", "levels_up", "manager_position_id")
    assert marts.rows("int_reporting_lines", *columns) == sorted(walked)


def test_managers_who_have_left(marts_of):
    managers = [
        row("left", term="02-28"),
        row("leaving", term="03-01"),
        row("coming", hire="03-03"),
    ]
    team = reporting({"1": "P-left", "2": "P-leaving", "3": "P-coming", "4": "P-vanished"})
    rows = [*managers, *team, row("left too", term="02-03", manager="P-left")]
    marts = marts_of({"01-31": [*rows, row("vanished")], "02-28": rows})
    assert marts.problems() == [
        ("manager_left", "1"),
        ("manager_left", "4"),
        ("vanished", "P-vanished"),
    ]


def test_unknown_status_is_listed_and_still_counts(marts_of):
    statuses = ["A - Active", "a", "On Leave", "L-LEAVE OF ABSENCE", "T - Transferred", ""]
    marts = marts_of({"01-31": [row(f"A{n}", status=status) for n, status in enumerate(statuses)]})
    assert marts.month(1, "closing_headcount") == (6,)
    assert marts.problems() == [("unknown_status", "P-A4"), ("unknown_status", "P-A5")]


def test_export_without_statuses_lists_nobody(marts_of):
    assert marts_of({"01-31": [row(status=""), row("A2", status="")]}).problems() == []


def test_usual_email_domains_come_from_the_employed(marts_of):
    domains = ["corp.example"] * 30 + ["CORP.example"] + ["sub.example"] * 3 + ["home.example"]
    rows = [row(f"A{n}", email=f"someone@{domain}") for n, domain in enumerate(domains)]
    leavers = [row(f"L{n}", term="01-10", email="someone@home.example") for n in range(5)]
    marts = marts_of({"01-31": [*rows, *leavers, row("none"), row("typo", email="someone")]})
    assert marts.problems() == [
        ("unusual_email_domain", "P-A34"),
        ("unusual_email_domain", "P-typo"),
    ]


def test_position_with_two_live_spells_is_checked_in_both(marts_of):
    marts = marts_of(
        {
            "01-31": [row(term="06-30", status="Active", manager="P-A1")],
            "02-28": [row(hire="07-15", manager="P9")],
            "03-31": [row(hire="03-03", manager="P9")],
        }
    )
    assert marts.rows("int_current_positions", "spell_number") == [(1,), (2,)]
    assert marts.problems() == [("manager_missing", "P-A1"), ("reports_to_self", "P-A1")]


@pytest.mark.parametrize(
    ("other", "is_listed"),
    [
        ({"term": "02-10"}, True),
        ({"status": "Retired"}, True),
        ({"term": "02-10", "status": ""}, True),
        ({"term": "02-28", "status": "Active"}, False),
        ({"term": "2022-06-30", "rehire": "2023-05-01"}, False),
    ],
)
def test_vanishing_is_a_problem_only_where_a_snapshot_lists_leavers(marts_of, other, is_listed):
    marts = marts_of({"01-31": [row(), row("A2")], "02-28": [row("A2", **other)]})
    assert (("vanished", "P-A1") in marts.problems()) == is_listed

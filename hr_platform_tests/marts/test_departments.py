"""One department code that means different things in different payroll companies."""

import pytest

from hr_platform_tests.marts.snapshots import day, row


def staff(company, described, size=1):
    return [
        row(f"{company}{n}", company=company, department="000100", described=described)
        for n in range(size)
    ]


def departments(marts, month):
    wanted = {"month_start": day(month), "group_type": "department"}
    columns = ("group_code", "group_name", "closing_headcount")
    return marts.rows("fct_workforce_group_month", *columns, **wanted)


def test_each_company_has_a_department_of_its_own(marts_of):
    marts = marts_of({"03-31": staff("K1A", "Finance", 6) + staff("K3C", "Assembly", 10)})
    assert departments(marts, "03-01") == [
        ("K1A/000100", "Finance", 6),
        ("K3C/000100", "Assembly", 10),
    ]


@pytest.mark.parametrize("other", ["FRONT DESK", " Front \t desk", "Frontdesk", ""])
def test_case_spacing_and_blanks_make_no_second_department(marts_of, other):
    marts = marts_of({"03-31": staff("K1A", "Front desk") + staff("K3C", other)})
    assert [(code, size) for code, _, size in departments(marts, "03-01")] == [("000100", 2)]


def test_descriptions_that_differ_between_files_or_within_a_company_split_nothing(marts_of):
    stray = row("stray", company="K1A", department="000100", described="Books")
    marts = marts_of(
        {
            "01-31": [*staff("K1A", "Finance", 2), stray],
            "02-28": [*staff("K1A", "Accounts", 2), stray, *staff("K3C", "Accounts")],
        }
    )
    assert [(code, size) for code, _, size in departments(marts, "02-01")] == [("000100", 4)]


def test_a_code_is_split_on_every_date_so_that_nobody_moves(marts_of):
    both = staff("K1A", "Finance") + staff("K3C", "Assembly")
    marts = marts_of(
        {
            "01-31": both + staff("OLD", "Stores"),
            "02-28": both,
            "03-31": staff("K1A", "Accounts") + staff("K3C", ""),
            "04-30": staff("K1A", ""),
        },
        undescribed=["01-31"],
    )
    assert marts.rows("fct_workforce_event", "person_id", event_type="move") == []
    assert departments(marts, "01-01") == [
        ("K1A/000100", "Accounts", 1),
        ("K3C/000100", "Assembly", 1),
        ("OLD/000100", "OLD/000100", 1),
    ]

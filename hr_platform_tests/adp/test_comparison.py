from datetime import date

import pytest

from hr_platform.adp.comparison import Comparer
from hr_platform.config import Holds
from hr_platform_tests.adp.invented import TODAY, person, read_people
from hr_platform_tests.roster import SCHEMA

BEFORE = date(2025, 5, 31)


def staff(numbers, **changes):
    usual = {"PositionStatus": "Active", "TerminationDate": None, "PayrollCompanyCode": "MXA"}
    return [person(number, **usual | changes) for number in numbers]


def compared(before, now, **holds):
    old = Comparer(SCHEMA, read_people(before), BEFORE, Holds()).file if before else None
    return Comparer(SCHEMA, read_people(now), TODAY, Holds(**holds)).with_earlier(old)


@pytest.mark.parametrize(
    ("employed", "gone", "new", "is_held"),
    [
        (20, 4, 0, False),
        (20, 5, 0, True),
        (50, 5, 0, False),
        (50, 6, 0, True),
        (50, 12, 7, False),
        (20, 10, 10, False),
        (20, 11, 11, True),
        (6, 4, 4, False),
    ],
)
def test_too_many_positions_gone(employed, gone, new, is_held):
    result = compared(staff(range(employed)), staff(range(gone, employed + new)))
    assert (bool(result.reasons), result.vanished, result.joined) == (is_held, gone, new)


def test_the_reason_gives_the_numbers_and_thresholds_are_settings():
    before, now = staff(range(20)), staff(range(6, 21))
    assert compared(before, now).reasons == (
        "6 of the 20 positions employed on 2025-05-31 (30%) are missing, and 1 is new",
    )
    assert compared(before, now, max_net_loss=0.3).reasons == ()


def test_a_company_of_three_people_may_not_go():
    rest, company = staff(range(40)), staff([50, 51, 52], PayrollCompanyCode="MXC")
    assert compared(rest + company, rest).reasons == ("payroll company MXC, 3 people, is missing",)
    company[2] |= {
        name: company[1][name] for name in ("Associate ID", "Legal First Name", "Last Name")
    }
    assert compared(rest + company, rest).reasons == ()


def test_a_layoff_that_the_file_shows_is_not_held():
    ended = staff(range(10), PositionStatus="Terminated", TerminationDate=TODAY)
    result = compared(staff(range(20)), ended + staff(range(10, 20)))
    assert (result.reasons, result.left, result.vanished) == ((), 10, 0)


def test_a_new_holder_of_a_position_has_joined_and_the_first_has_vanished():
    result = compared(staff([1]), staff([1], AssociateID="NEW", HireDate=date(2025, 6, 9)))
    assert (result.joined, result.left, result.vanished, result.rewrites) == (1, 0, 1, {})


def test_a_transfer_is_no_change_of_people():
    moved = staff([1], TerminationDate=date(2025, 6, 9)) + staff([1], PositionID="MXC000001")
    result = compared(staff([1]), moved)
    assert (result.joined, result.left, result.vanished) == (0, 0, 0)


@pytest.mark.parametrize(
    ("changes", "is_employed"),
    [
        ({"PositionStatus": "Leave"}, True),
        ({"HireDate": None, "PositionStatus": ""}, True),
        ({"HireDate": TODAY}, True),
        ({"HireDate": date(2025, 7, 1)}, False),
        ({"TerminationDate": TODAY}, False),
        ({"TerminationDate": date(2025, 7, 1), "PositionStatus": "Terminated"}, True),
        ({"TerminationDate": date(2020, 1, 1), "RehireDate": date(2021, 1, 1)}, True),
        ({"TerminationDate": date(2020, 1, 1), "HireDate": None}, False),
        ({"PositionStatus": "Retired"}, False),
    ],
)
def test_dates_decide_who_is_employed(changes, is_employed):
    assert compared([], staff([1], **changes)).joined == is_employed


def test_a_renamed_column_points_to_the_alias():
    renamed = staff(range(3))
    for row in renamed:
        row["Last Day"] = row.pop("Termination Date")
    result = compared(staff(range(3)), renamed)
    assert result.lost_columns == ("Termination Date",)
    assert all(words in result.reasons[0] for words in ("Termination Date", "hr.toml", "Last Day"))

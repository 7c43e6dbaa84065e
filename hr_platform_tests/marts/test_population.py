"""Who counts, which position is the main one, and what FTE, pay and promotions add up to."""

from decimal import Decimal

import polars as pl
import pytest

from hr_platform_tests.marts.snapshots import day, row

MONTH_ENDS = ("01-31", "02-28", "03-31", "04-30")


def history(*months):
    """Each month end's rows, beside one employee who is always there."""
    bystander = row("Z9", category="F")
    return {when: [*rows, bystander] for when, rows in zip(MONTH_ENDS, months, strict=False)}


def by_month(marts, measure, mart="fct_person_month", **wanted):
    rows = marts.read(mart).filter(person_id="A1", **wanted)
    totals = rows.group_by("month_start").agg(pl.col(measure).sum()).sort("month_start")
    return totals[measure].to_list()


CONTRACTOR, EMPLOYEE, BLANK = row(category="CONT"), row(category="F"), row()
FORMER_CONTRACTOR = row(category="CONT", term="03-14")
NEW_POSITION = row(position="P2", category="F")


STORIES = {
    "a contractor": ([[CONTRACTOR], [row(category="cons")], [row(category="1099")]], []),
    "who becomes an employee": ([[CONTRACTOR], [EMPLOYEE]], ["02-28 hire"]),
    "and the reverse": ([[EMPLOYEE], [CONTRACTOR]], ["2020-01-06 hire 02-28 separation"]),
    "and back": (
        [[EMPLOYEE], [CONTRACTOR], [EMPLOYEE]],
        ["03-31 rehire", "2020-01-06 hire 02-28 separation"],
    ),
    "a blank cell": ([[CONTRACTOR], [BLANK], [CONTRACTOR]], []),
    "a change after leaving": (
        [[EMPLOYEE], [row(category="CONT", term="02-10")]],
        ["2020-01-06 hire 02-10 separation"],
    ),
    "a change before starting": (
        [[row(category="CONT", hire="03-10")], [row(category="F", hire="03-10")], []],
        ["03-10 hire 03-31 vanished"],
    ),
    "a new position with the old start": (
        [[CONTRACTOR], [CONTRACTOR], [FORMER_CONTRACTOR, NEW_POSITION]],
        ["03-14 hire"],
    ),
    "before the exit is entered": (
        [[CONTRACTOR], [CONTRACTOR], [CONTRACTOR, NEW_POSITION]],
        ["03-31 hire"],
    ),
    "both in the first file": (
        [[row(category="CONT", term="01-14"), NEW_POSITION]],
        ["01-14 hire"],
    ),
    "a new position with its own start": (
        [
            [CONTRACTOR],
            [CONTRACTOR],
            [FORMER_CONTRACTOR, NEW_POSITION | {"HireDate": day("03-17")}],
        ],
        ["03-17 hire"],
    ),
    "an employee with a contract on the side": (
        [[CONTRACTOR, NEW_POSITION], [CONTRACTOR, NEW_POSITION], [FORMER_CONTRACTOR, NEW_POSITION]],
        ["2020-01-06 hire"],
    ),
}


@pytest.mark.parametrize(("months", "employments"), STORIES.values(), ids=STORIES)
def test_only_the_population_counts(marts_of, months, employments):
    assert sorted(marts_of(history(*months)).employments()) == employments


def test_contractors_who_left_open_no_months_and_are_not_first_reported(marts_of):
    marts = marts_of(
        history(
            [row(category="CONT", hire="2020-01-06", term="2024-06-30"), row("A2", category="CT3P")]
        )
    )
    assert marts.months("closing_headcount", "first_reported_headcount") == [(1, 1)]


def test_a_category_column_that_the_export_gains_ends_no_employment(marts_of):
    marts = marts_of({"01-31": [BLANK, row("A2")], "02-28": [CONTRACTOR, row("A2", category="F")]})

    assert marts.months("closing_headcount", "separations") == [(1, 0), (1, 0)]
    assert marts.rows("fct_restatement", "person_id", "cause") == [("A1", "category_changed")]


def test_a_conversion_just_after_a_months_end_explains_its_restatement(marts_of):
    swapped = [row(category="F"), row("A2", category="CONT")]
    marts = marts_of({"02-14": [CONTRACTOR, row("A2", category="F")], "03-04": swapped})
    assert marts.rows("fct_restatement", "person_id", "headcount_change", "cause") == [
        ("A1", -1, "category_changed"),
        ("A2", 1, "category_changed"),
    ]


@pytest.mark.parametrize(
    ("reason", "flag", "expected"),
    [
        ("OTHER", True, "voluntary"),
        ("", False, "involuntary"),
        ("FIRED", True, "involuntary"),
        ("OTHER", None, "unclassified"),
    ],
)
def test_the_flag_classifies_an_exit_unless_its_code_is_listed(marts_of, reason, flag, expected):
    left = row(term="02-10", reason=reason, voluntary=flag)
    marts = marts_of(history([row()], [left], [row(rehire="03-20")]))

    classes = marts.rows("fct_employment", "employment_number", "reason_class", person_id="A1")
    assert classes == [(1, expected), (2, None)]
    assert by_month(marts, "voluntary_exits") == [0, expected == "voluntary", 0]
    (rate,) = marts.period("02-01", "month", "voluntary_rate")
    assert (rate is None) == (expected == "unclassified")


def test_the_primary_position_is_the_main_one_from_the_snapshot_that_has_it(marts_of):
    old, new = row(department="X"), row(position="P2", department="Y", primary_position=True)
    marts = marts_of(history([old], [old], [old, new]))
    assert by_month(marts, "closing_headcount", department_code="X") == [1, 1, 0]


def test_a_transfer_that_keeps_its_hire_date_doubles_nothing(marts_of):
    old = row(fte=Decimal(1), annual_pay=Decimal("50000.10"))
    new = row(position="P2", fte=Decimal("0.8"), annual_pay=Decimal("40000.20"))
    marts = marts_of(history([old], [old], [old], [old | {"TerminationDate": day("03-14")}, new]))

    assert by_month(marts, "closing_fte") == [1, 1, Decimal("0.8"), Decimal("0.8")]
    pay = by_month(marts, "closing_annual_pay", "restricted_person_month")
    assert pay == [Decimal("50000.10")] * 2 + [Decimal("40000.20")] * 2


@pytest.mark.parametrize("left_on", ["2024-12-13", "02-04"], ids=["before the file", "after it"])
def test_nor_does_one_that_a_file_shows_together_with_its_exit(marts_of, left_on):
    old = row(position="P2", term=left_on, company="OLD", fte=Decimal(1), primary_position=False)
    new = row(position="P1", company="NEW", fte=Decimal(1), primary_position=True)
    marts = marts_of(history([old, new, row("A2", term="2024-11-05")], [old, new]))

    columns = ("month_start", "payroll_company_code", "closing_fte")
    first, *_, last = rows = marts.rows(
        "fct_person_month", *columns, person_id="A1", closing_headcount=1
    )
    assert (first[1], last[1], {fte for *_, fte in rows}) == ("OLD", "NEW", {1})


def test_of_two_positions_that_end_together_the_primary_one_classifies_the_exit(marts_of):
    main, side = row(position="P2", hire="2022-01-03", primary_position=True), row()
    left = {"TerminationDate": day("02-14"), "primary_position": None}
    months = [[main, side], [main | left | {"voluntary": True}, side | left | {"voluntary": False}]]
    assert by_month(marts_of(history(*months)), "voluntary_exits") == [0, 1]


def test_a_manager_whose_row_is_cleared_before_their_last_day_keeps_their_line(marts_of):
    others = [row(manager="P-GOING"), row("TOP")]
    months = [[*others, row("GOING", manager="P-TOP")], [*others, row("GOING", term="03-05")]]
    marts = marts_of(history(*months, months[1]))

    under_top = marts.rows("bridge_reporting_line", "person_id", leader_person_id="TOP")
    assert under_top == [("A1",)] * 3 + [("GOING",)] * 3 + [("TOP",)] * 3


def test_fte_that_the_export_lacks_is_empty(marts_of):
    assert set(marts_of(history([row()])).read("fct_person_month")["closing_fte"]) == {None}


def test_a_new_holder_of_a_position_lends_the_last_one_no_attribute(marts_of):
    first = row(term="04-15", status="Active", gender="Female", annual_pay=Decimal(10))
    second = row("A2", "P-A1", hire="03-20", gender="Male", annual_pay=Decimal(20))
    marts = marts_of(history([first], [first], [second], [second]))

    columns = ("person_id", "gender", "closing_annual_pay")
    assert set(marts.rows("restricted_person_month", *columns, closing_headcount=1)) == {
        ("A1", "Female", 10),
        ("A2", "Male", 20),
        ("Z9", None, None),
    }


def job(title, reason, **values):
    return row(title=title, job_change_reason=reason, **values)


@pytest.mark.parametrize(
    ("months", "promotions"),
    [
        ([[job("A", "New Hire")], [job("B", "Promotion")], [job("B", "Promotion")]], [0, 1, 0]),
        ([[job("A", "PRO")], [job("B", "pro")], [job("C", "PRO - Promotion")]], [0, 1, 1]),
        ([[job("A", None)], [job("A", "Promotion")], [job("B", "Demotion")]], [0, 0, 0]),
        ([[job("A", "Promotion")], [job("", "Promotion")], [job("a", "Promotion")]], [0, 0, 0]),
        ([[job("A", "Promotion")], [job("A", "Promotion", department="Y")]], [0, 0]),
        (
            [
                [job("A", "")],
                [job("A", "", term="02-10"), job("B", "PRO", position="P2", hire="02-11")],
            ],
            [0, 1],
        ),
    ],
)
def test_a_promotion_is_a_change_of_job_whose_reason_says_so(marts_of, months, promotions):
    marts = marts_of(history(*months))
    assert by_month(marts, "promotions") == promotions
    assert len(marts.rows("fct_workforce_event", "person_id", event_type="promotion")) == sum(
        promotions
    )


def line_of(marts, person):
    rows = marts.rows(
        "bridge_reporting_line",
        "depth",
        "leader_person_id",
        person_id=person,
        month_start=day("01-01"),
    )
    assert [depth for depth, _ in rows] == list(range(len(rows)))
    return " ".join(leader for _, leader in rows)


def test_a_line_passes_through_those_who_do_not_count_and_ends_at_a_loop_or_a_stranger(marts_of):
    rows = [
        row("A1", manager="P-LEFT"),
        row("LEFT", term="2024-05-01", manager="P-UNDATED"),
        row("UNDATED", status="Terminated", manager="P-CONT"),
        row("CONT", category="CONT", manager="P-TOP"),
        row("TOP", manager="nobody"),
        row("B1", manager="P-B2"),
        row("B2", manager="P-B3"),
        row("B3", manager="P-B2"),
        row("SELF", manager="P-SELF"),
        *(row(f"D{n}", manager=f"P-D{n + 1}") for n in range(67)),
    ]
    marts = marts_of({"01-31": rows})

    assert line_of(marts, "A1") == "A1 LEFT UNDATED CONT TOP"
    assert [line_of(marts, each) for each in ("B1", "B3", "SELF")] == ["B1 B2 B3", "B3 B2", "SELF"]
    assert line_of(marts, "CONT") == ""
    assert line_of(marts, "D0") == " ".join(f"D{n}" for n in range(67))


def test_every_code_has_its_name_in_a_dimension(marts_of):
    named = row(CostCenterCode="10", CostCenterDescription="Plant", JobFunctionCode="OPS")
    marts = marts_of(history([named]))

    assert sorted(marts.read("dim_cost_center").rows()) == [("10", "Plant"), ("UNDF", "Not given")]
    assert sorted(marts.read("dim_job_function").rows()) == [("OPS", "OPS"), ("UNDF", "Not given")]
    assert marts.read("dim_payroll_company").rows() == [("AAA", "AAA")]

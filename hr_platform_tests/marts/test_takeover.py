"""Tables as the old script left them, with its damage, and settings that look like code."""

import re

import pytest

from hr_platform.config import Metrics
from hr_platform_tests.marts.snapshots import Installation, compiled_nodes, day, row
from hr_platform_tests.roster import SCHEMA

pytestmark = pytest.mark.xdist_group("marts")

AWKWARD_REASON = "it's {{ 1/0 }} {% raw %} \\'); -- é"
PRIVATE = "Quillfeather"
OLD_TABLES = f"""
create schema people;
use people;
create table FactEmployee ({", ".join(f"{c.name} {c.kind}" for c in SCHEMA.facts.columns)});
create table DimDate (DateAutoID int, TransactionDate timestamp);
create table DimDepartment ("Dept Key" int, "Order" int, "The ""Name""\" text, Owner text);
create table DimLocation (Id int, Code text, Short text, Long text, Region text);
create table DimTerminationReason (Id int, Code text, Label text);
create table DimCostCenter (Id int, Number int, Label text);
insert into DimDepartment values
    (1, 100, 'Sales', ''), (1, 100, 'Sales', ''), (2, 100, 'Sales', ''), (3, 300, '', ''),
    (3, 301, 'Same key', ''), (9, 0, 'Undefined', '');
insert into DimLocation values
    (0, 'HQ', '', 'Head office', ''), (1, 'N', 'Nor', 'North', 'r'), (2, 'UNDF', '', '', '');
insert into DimTerminationReason values (1, $${AWKWARD_REASON}$$, 'Resigned');
insert into DimDate values
    (7, '2025-01-31 06:00'), (7, '2025-01-31 06:00'),  -- a row twice
    (2, '2025-02-28'), (3, '2025-02-28'),              -- two keys for a date
    (4, '2025-03-14'),                                 -- an emptied day
    (5, '2025-03-20'), (5, '2025-03-31'),              -- a key for two dates
    (6, '2025-04-15'), (6, '2025-04-30'), (8, '2025-04-30'),  -- one of which has its own too
    (10, '2025-05-15'), (11, null), (null, '2025-05-16');
insert into FactEmployee by name
select
    date_key as DateAutoID, position as PositionID, '' as AssociateID,
    department as DepartmentAutoID, location as LocationAutoID, 1 as TerminationReasonAutoID,
    date '2020-01-06' as HireDate, date '1900-01-01' as RehireDate, term as TerminationDate,
    status as PositionStatus, '{PRIVATE}' as LastName, '{PRIVATE}' as ManagerName,
    '{PRIVATE}@' || domain as WorkEmail, '' as PayrollCompanyCode, '' as ManagerPositionID
from (values
    ([7, 7, 2, 3, 5, 8], 'P1', 1, 1, '1900-01-01', 'A - Active', 'corp.example'),
    ([7, 2, 5, 8], ' P2 ', 2, 2, null, 'active', 'CORP.example'),
    ([7, 3, 5, 8], 'P3', 3, 77, null, 'L - Leave', 'home.example'),
    ([7, 7, 2], 'P4', 9, 0, null, 'Active', 'corp.example'),
    ([5, 8], 'P4', 9, 0, '1900-01-01', 't - TERMINATED', 'corp.example'),
    ([7, 2, 5, 8], 'P5', 77, null, '2025-02-10', 'T - Terminated', 'corp.example'),
    ([7], 'P5', 77, null, null, 'Active', 'corp.example'),
    ([6, 11, 99], 'unread', 1, 1, null, 'Active', 'corp.example'),
    ([7, 10], '', 1, 1, null, 'Active', 'corp.example'),
    ([7, 10], null, 1, 1, null, 'Active', 'corp.example')
) as old (date_keys, position, department, location, term, status, domain),
unnest(date_keys) as each_key (date_key);
"""


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    metrics = Metrics(
        gap_days=10,
        late_entry_days=5,
        voluntary_reasons=(AWKWARD_REASON,),
        work_email_domains=("@Corp.Example", "o'{{ x }}.example"),
    )
    installation = Installation(tmp_path_factory.mktemp("old site"), metrics, "[Company].people")
    installation.execute(OLD_TABLES)
    may = [
        row("", "P1", department="100", location="N", company="", term="05-05"),
        row("", "P2", department="100", company="", email="a@CORP.example"),
        row("", "P3", department="300", company="", email="b@home.example"),
        row("late", hire="04-24", department="400", described="Finance", location="HQ"),
        row("back", hire="05-01", term="05-10"),
        row("back", "again", hire="05-20", department="0400", described="Assembly", company="BBB"),
    ]
    installation.load({"05-31": may})
    return installation


@pytest.fixture(scope="module")
def marts(installation):
    return installation.build()


def test_each_date_is_read_from_the_right_keys(marts):
    old = [(day(when), 5, None) for when in ("01-31", "02-28", "03-31", "04-30")]
    found = marts.rows("dim_snapshot", "snapshot_date", "position_rows", "file_name")
    assert found == [*old, (day("05-31"), 6, "export_05-31.csv")]


def test_damage_moves_no_figure(marts):
    columns = ("closing_headcount", "first_reported_headcount", "separations", "vanished")
    assert [marts.month(number, *columns) for number in (1, 2, 3, 4)] == [
        (5, 5, 0, 0),
        (4, 4, 1, 0),
        (3, 3, 1, 0),
        (3, 3, 0, 0),
    ]


def test_dimensions_are_read_by_position(marts):
    columns = ("group_type", "group_code", "group_name", "closing_headcount")
    assert marts.rows("fct_workforce_group_month", *columns, month_start=day("01-01")) == [
        ("department", "100", "Sales", 2),
        ("department", "300", "300", 1),
        ("department", "UNDF", "Not given", 2),
        ("location", "N", "North", 1),
        ("location", "UNDF", "Not given", 4),
        ("payroll_company", "UNDF", "Not given", 5),
    ]


def test_a_code_is_split_by_company_in_a_dimension_that_is_not_ours(marts):
    groups = marts.rows("fct_workforce_group_month", "group_code", "group_name")
    split = [group for group in groups if "/" in group[0]]
    assert split == [("AAA/400", "Finance"), ("BBB/400", "Assembly")]


def test_a_member_under_key_0_is_blank_only_on_the_old_scripts_dates(marts):
    at_head_office = marts.rows("fct_assignment", "person_id", location_code="HQ")
    assert at_head_office == [("late",)]
    assert ("HQ", "Head office") in marts.read("dim_location").rows()


def test_a_list_of_reasons_that_is_empty_gives_no_rate(marts):
    february = {"month_start": day("02-01"), "period_type": "rolling_12_months"}
    [(voluntary, involuntary)] = marts.rows(
        "fct_turnover", "voluntary_rate", "involuntary_rate", **february
    )
    assert (voluntary, involuntary) == (pytest.approx(28 / (9 * 5 + 19 * 4)), None)


def test_settings_reach_the_models_as_data(marts):
    assert marts.employments("late") == ["05-31 appeared"]
    assert marts.employments("back") == ["05-01 hire"]
    february = marts.rows(
        "fct_exit_reason_month", "reason_code", "reason_class", month_start=day("02-01")
    )
    assert february == [(AWKWARD_REASON, "voluntary")]
    assert marts.problems() == [("undated_termination", "P4"), ("unusual_email_domain", "P3")]


def test_no_personal_detail_reaches_a_table_or_a_file_of_dbt(installation, marts):
    private = re.compile(PRIVATE, re.IGNORECASE)
    for node in compiled_nodes(installation.project):
        if node["resource_type"] == "model":
            assert not private.search(marts.read(node["name"]).write_csv()), node["name"]
    for path in installation.project.profiles_dir.rglob("*.*"):
        assert path.is_dir() or not private.search(path.read_text(encoding="latin-1")), path

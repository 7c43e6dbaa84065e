"""The contract: the old script's tables are used as they are, damage and all."""

import pytest

from hr_platform.errors import WarehouseError
from hr_platform.schema.tables import Width
from hr_platform.warehouse.audit import DateAudit
from hr_platform_tests.services.environment import live
from hr_platform_tests.warehouse.conftest import connect
from hr_platform_tests.warehouse.script_tables import create, create_facts, create_history, insert
from hr_platform_tests.warehouse.snapshots import (
    FEBRUARY,
    JANUARY,
    MARCH,
    always,
    entry,
    facts,
    keyed,
    load,
    name_of,
    positions,
    remove,
    rows_by_day,
    run,
    snapshot,
    table,
)

CODED = {"Id": "int", "Ref": "varchar(10)", "Label": "varchar(50)"}


def keys(warehouse, column):
    return table(warehouse, "FactEmployee").sort("positionid")[column].to_list()


def positions_by_key(warehouse):
    rows = table(warehouse, "FactEmployee").sort("positionid")
    return dict(rows.group_by("dateautoid").agg("positionid").iter_rows())


def test_dimensions_are_read_by_position_and_only_added_to(warehouse):
    with warehouse:
        create(warehouse, "DimDepartment", **CODED, Budget="int NOT NULL", Remark="varchar(9)")
        theirs = [(5, "ops", "Theirs"), (6, "OPS", "Upper"), (8, "07", "One"), (9, "07", "Two")]
        insert(warehouse, "DimDepartment", *(str((*row, 1, "kept")) for row in theirs))
        create(
            warehouse, "DimLocation", Id="int", Ref="varchar(9)", Floor="int", Label="varchar(9)"
        )
        rows = snapshot(
            DepartmentCode=["OPS", "Ops", "7", "NEW", ""],
            DepartmentDescription="Exported",
            LocationCode="HQ",
            LocationDescription="Leeds",
        )
        load(warehouse, MARCH, rows)

        assert keys(warehouse, "departmentautoid") == [6, 5, 8, 10, 0]
        assert table(warehouse, "DimDepartment").rows() == [
            (0, "UNDF", "Undefined", 0, ""),
            *((*row, 1, "kept") for row in theirs),
            (10, "NEW", "Exported", 0, ""),
        ]
        assert table(warehouse, "DimLocation").row(1) == (1, "HQ", None, "Leeds")


def test_their_table_with_our_column_names_is_still_theirs(warehouse):
    names = ("DepartmentAutoID", "DepartmentCode", "DepartmentDescription")
    create(warehouse, "DimDepartment", **dict(zip(names, CODED.values(), strict=True)))
    insert(warehouse, "DimDepartment", "(1, 'ops', 'Theirs')")
    warehouse.prepare()

    load(connect(), MARCH, snapshot(1, DepartmentCode="OPS", DepartmentDescription="Exported"))

    assert table(warehouse, "DimDepartment").row(1) == (1, "ops", "Theirs")


def test_integer_codes_stay_integers(warehouse):
    with warehouse:
        create(warehouse, "DimCostCenter", **CODED | {"Ref": "decimal(4, 0)"})
        insert(warehouse, "DimCostCenter", "(3, 120, 'Plant')")
        assert warehouse.capacity().integer_codes == {"CostCenterCode": 9999}

        load(warehouse, MARCH, snapshot(CostCenterCode=["0120", "045", "45", "", "000"]))
        for code, problem in [("A1", "holds integers"), ("10000", "holds numbers up to 9,999")]:
            with pytest.raises(WarehouseError, match=f"(?i)DimCostCenter.Ref {problem}"):
                load(warehouse, MARCH, snapshot(1, CostCenterCode=code))

        assert keys(warehouse, "costcenterautoid") == [3, 4, 4, 0, 0]
        assert table(warehouse, "DimCostCenter")["ref"].to_list() == [0, 120, 45]


def test_a_key_0_that_means_something_else_never_gets_blank_codes(warehouse):
    with warehouse:
        create(warehouse, "DimDepartment", **CODED)
        insert(warehouse, "DimDepartment", "(0, 'BOARD', 'The board')")
        load(warehouse, MARCH, snapshot(DepartmentCode=["", "board"]))

        assert facts(warehouse)["DepartmentCode"].to_list() == ["UNDF", "BOARD"]
        assert keys(warehouse, "departmentautoid") == [1, 0]


# The stand-ins of Snowflake and Exasol have no identity columns.
@pytest.mark.parametrize("backend", ["duckdb", "odbc", "odbc-copy", *live("fabric")], indirect=True)
def test_generated_keys_are_left_to_the_warehouse(warehouse, backend):
    sequence = name_of(warehouse, "Numbers")
    generated = {
        "duckdb": f"int DEFAULT nextval('{sequence}')",
        "odbc": "int GENERATED ALWAYS AS IDENTITY (START WITH 70)",
        "odbc-copy": "int GENERATED ALWAYS AS IDENTITY (START WITH 70)",
        "fabric-live": "bigint IDENTITY",
    }[backend]
    with warehouse:
        if backend == "duckdb":
            run(warehouse, warehouse.dialect.create_schema_sql())
            run(warehouse, f"CREATE SEQUENCE {sequence} START 70")
        create(warehouse, "DimDepartment", **CODED | {"Id": generated})
        create(warehouse, "DimDate", DateAutoID=generated, TransactionDate="date")
        create(warehouse, "DimPayRate", **CODED, Serial=f"{generated} NOT NULL")
        load(warehouse, MARCH, snapshot(DepartmentCode=["", "OPS"], PayRateCode="H"))

        stored = facts(warehouse).select("day", "DepartmentCode", "PayRateCode")
        assert stored.rows() == [(MARCH, "UNDF", "H"), (MARCH, "OPS", "H")]
        assert 0 not in keys(warehouse, "departmentautoid")


def test_facts_may_have_extra_columns_and_other_types(warehouse):
    with warehouse:
        create_facts(
            warehouse,
            HireDate=warehouse.dialect.types["timestamp"],
            IsManagementPosition="smallint",
            Batch="int NOT NULL",
            Remark="varchar(9)",
        )
        load(warehouse, MARCH, snapshot(HireDate=[JANUARY], IsManagementPosition=True))

        stored = table(warehouse, "FactEmployee").select("ismanagementposition", "batch", "remark")
        assert stored.rows() == [(1, 0, "")]
        assert positions(warehouse, MARCH)["HireDate"].to_list() == [JANUARY]


@pytest.mark.parametrize("backend", ["odbc", "odbc-copy"], indirect=True)
def test_narrow_columns_are_measured_in_bytes_and_never_cut(warehouse):
    with warehouse:
        create_facts(warehouse, LastName="varchar(50)")
        create(warehouse, "DimDepartment", **CODED)
        widths = warehouse.prepare().widths
        assert (widths["LastName"], widths["DepartmentCode"].size) == (
            Width(size=50, unit="bytes"),
            10,
        )

        load(warehouse, MARCH, snapshot(LastName=["é" * 25]))
        with pytest.raises(WarehouseError, match=r"(?i)LastName holds 50 bytes"):
            load(warehouse, MARCH, snapshot(LastName=["é" * 50]))

        assert facts(warehouse)["LastName"].to_list() == ["é" * 25]


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda each: create_facts(each, WorkEmail=None), "FactEmployee has no column WorkEmail"),
        (lambda each: create_facts(each, FileNumber="int"), "FactEmployee.FileNumber"),
        (lambda each: create(each, "DimLocation", **CODED), "no column 4.*LocationDescription"),
        (lambda each: create(each, "DimPayRate", **CODED | {"Id": "date"}), "DimPayRate.Id"),
    ],
)
def test_a_table_that_cannot_be_used_is_refused_by_its_column(warehouse, make, named):
    with warehouse:
        make(warehouse)
        with pytest.raises(WarehouseError, match=f"(?i){named}"):
            warehouse.prepare()


def test_a_date_with_two_keys_loses_the_rows_of_both(warehouse):
    with warehouse:
        dates = [(1, JANUARY), (2, MARCH), (3, MARCH)]
        create_history(warehouse, dates, {1: ["A"], 2: ["A", "B"], 3: ["A", "B"]})
        assert positions(warehouse, MARCH)["PositionID"].to_list() == ["A", "B"]
        march = keyed(warehouse, MARCH, snapshot(1))
        assert warehouse.audit([MARCH]) == [DateAudit(MARCH, 4, 2, 0, 1, None)]

        warehouse.replace_date(entry(MARCH, 1), march, always)

        assert positions_by_key(warehouse) == {1: ["A"], 2: ["P0"]}
        assert warehouse.audit([MARCH]) == [DateAudit(MARCH, 1, 0, 0, 0, 1)]


def test_a_shared_key_is_never_deleted_and_counts_for_its_latest_date(warehouse):
    with warehouse:
        create_history(warehouse, [(4, JANUARY), (4, FEBRUARY)], {4: ["Old"]})
        warehouse.add_dates([FEBRUARY])
        assert warehouse.snapshot_dates() == [FEBRUARY]

        load(warehouse, JANUARY, snapshot(1))
        assert warehouse.snapshot_dates() == [JANUARY, FEBRUARY]
        assert positions(warehouse, FEBRUARY)["PositionID"].to_list() == ["Old"]

        load(warehouse, FEBRUARY, snapshot(2))
        assert positions(warehouse, FEBRUARY)["PositionID"].to_list() == ["P0", "P1"]
        assert [each.duplicate_keys for each in warehouse.audit([JANUARY, FEBRUARY])] == [0, 0]

        remove(warehouse, FEBRUARY)
        assert warehouse.snapshot_dates() == [JANUARY]
        assert positions_by_key(warehouse) == {4: ["Old"], 6: ["P0"]}


def test_a_date_that_shares_a_key_can_be_taken_out(warehouse):
    with warehouse:
        create_history(warehouse, [(4, JANUARY), (4, FEBRUARY)], {4: ["Old"]})

        remove(warehouse, FEBRUARY)

        assert (warehouse.snapshot_dates(), positions_by_key(warehouse)) == ([], {4: ["Old"]})


def test_new_facts_avoid_a_repeated_date_row_and_the_key_of_orphans(warehouse):
    with warehouse:
        create_history(warehouse, [(1, MARCH), (1, MARCH)], {1: ["A", "A"], 2: ["Orphan"]})

        load(warehouse, MARCH, snapshot(1))

        assert positions_by_key(warehouse) == {2: ["Orphan"], 3: ["P0"]}
        assert rows_by_day(warehouse) == {MARCH: 1}


@pytest.mark.parametrize("backend", ["duckdb", "odbc"], indirect=True)
@pytest.mark.parametrize("prefix", ["HR.{}", "[HR].[{}]."])
def test_the_schema_may_have_the_database_before_it(warehouse, monkeypatch, prefix):
    schema = warehouse.dialect.schema
    monkeypatch.setenv("HR_SCHEMA", prefix.format(schema))

    load(connect(), MARCH, snapshot(2))

    assert warehouse.snapshot_dates() == [MARCH]

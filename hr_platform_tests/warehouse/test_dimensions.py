"""The contract: keys last, and wording does not depend on the order of loading."""

from itertools import permutations

import polars as pl
import pytest

from hr_platform.schema.members import observed_codes
from hr_platform_tests.roster import SCHEMA
from hr_platform_tests.warehouse.snapshots import (
    DEPARTMENT,
    FEBRUARY,
    JANUARY,
    LOCATION,
    MARCH,
    column_of,
    facts,
    load,
    members,
    name_of,
    remove,
    run,
    snapshot,
    table,
)


def departments(*pairs):
    codes, descriptions = map(list, zip(*pairs, strict=True))
    return snapshot(DepartmentCode=codes, DepartmentDescription=descriptions)


def store(warehouse, snapshots):
    codes = [observed_codes(SCHEMA, rows.lazy(), day) for day, rows in snapshots.items()]
    warehouse.add_members([DEPARTMENT], pl.concat(codes))
    return warehouse.count_rows(DEPARTMENT.table)


YEAR = {
    JANUARY: departments(("ops", "Operations"), ("007", "Field")),
    FEBRUARY: departments(("OPS", "Running"), ("7", "Field work"), ("It", "")),
    MARCH: departments(("Ops", ""), ("07", "Agents"), ("IT", "Systems")),
}


@pytest.mark.parametrize("order", list(permutations(YEAR))[1::2])
def test_the_oldest_spelling_and_the_newest_description_win(warehouse, order):
    with warehouse:
        for day in order:
            load(warehouse, day, YEAR[day])
        assert members(warehouse) == {"ops": "Running", "007": "Agents", "It": "Systems"}
        keys = table(warehouse, "DimDepartment")["departmentautoid"]

        remove(warehouse, JANUARY)
        load(warehouse, MARCH, departments(("IT", "")), "corrected")

        assert members(warehouse) == {"OPS": "Running", "7": "Field work", "It": ""}
        assert table(warehouse, "DimDepartment")["departmentautoid"].equals(keys)
        assert facts(warehouse)["DepartmentCode"].to_list() == ["OPS", "7", "It", "It"]


def test_members_of_many_dates_are_stored_once_and_known_ones_take_no_lock(warehouse):
    with warehouse:
        assert store(warehouse, YEAR) == 4
        lock = table(warehouse, "PlatformLock")

        assert store(warehouse, {MARCH: departments(("0007", "Other"), ("", ""))}) == 4

        assert table(warehouse, "PlatformLock").equals(lock)
        assert members(warehouse) == {"ops": "Running", "007": "Agents", "It": "Systems"}


def test_two_spellings_in_a_file_are_one_member_and_only_blanks_get_key_0(warehouse):
    codes = ["hq", "HQ", "", "undf", "0", "00", "0A", "A"]
    with warehouse:
        load(warehouse, MARCH, snapshot(LocationCode=codes, LocationDescription="Site"))

        keys = table(warehouse, "FactEmployee").sort("positionid")["locationautoid"].to_list()
        assert [key == 0 for key in keys] == [code in ("", "undf") for code in codes]
        stored = facts(warehouse)["LocationCode"].to_list()
        assert stored == ["HQ", "HQ", "UNDF", "UNDF", "0", "0", "0A", "A"]

        load(warehouse, MARCH, snapshot(1, LocationCode="HQ", LocationDescription="Head office"))
        locations = table(warehouse, LOCATION.table.name).rows()
    assert locations[0] == (0, "UNDF", "Undefined", "Undefined")
    assert locations[-1][1:] == ("HQ", "Head office", "Head office")


def test_a_file_that_added_a_member_and_never_loaded_leaves_no_wording(warehouse):
    with warehouse:
        store(warehouse, {MARCH: departments(("ops", "From a superseded file"))})
        load(warehouse, MARCH, departments(("OPS", "")))

        assert members(warehouse) == {"OPS": ""}


def test_a_description_that_somebody_typed_in_stays_until_an_export_gives_one(warehouse):
    description = column_of(warehouse, "DepartmentDescription")
    with warehouse:
        load(warehouse, JANUARY, departments(("OPS", "")))
        run(warehouse, f"UPDATE {name_of(warehouse, 'DimDepartment')} SET {description} = 'Typed'")
        load(warehouse, JANUARY, departments(("OPS", "")))
        load(warehouse, FEBRUARY, departments(("OPS", "")))
        assert members(warehouse) == {"OPS": "Typed"}

        load(warehouse, MARCH, departments(("OPS", "Exported")))
        assert members(warehouse) == {"OPS": "Exported"}


def test_each_companys_descriptions_come_and_go_with_their_date(warehouse):
    def described(*rows):
        columns = ("PayrollCompanyCode", "DepartmentCode", "DepartmentDescription")
        return snapshot(**dict(zip(columns, map(list, zip(*rows, strict=True)), strict=True)))

    def stored():
        return table(warehouse, "PlatformDepartment").rows()

    finance = [("A", "7", "Pay roll"), ("A", "007", "PAY\u00a0 ROLL"), ("A", "7", "Payroll")]
    outvoted = [("A", "7", "Other")] * 2 + [("A", "7", "")] * 4
    unsaid = [("C", "7", ""), ("", "7", "No company"), ("A", "", "No code")]
    with warehouse:
        load(warehouse, JANUARY, described(*finance, *outvoted, *unsaid, ("B", "07", "Assembly")))
        load(warehouse, FEBRUARY, described(("A", "7", "First"), ("B", "7", "Gone")))
        load(warehouse, FEBRUARY, described(("A", "7", "Second")), "corrected")
        january = [(1, JANUARY, "A", "PAY ROLL"), (1, JANUARY, "B", "Assembly")]
        assert stored() == [*january, (1, FEBRUARY, "A", "Second")]

        remove(warehouse, FEBRUARY)
        assert stored() == january

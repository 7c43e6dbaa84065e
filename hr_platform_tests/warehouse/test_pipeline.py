"""The contract, end to end: every warehouse under the real assets, jobs and commands."""

from hr_platform_tests.roster import roster
from hr_platform_tests.site import file_name
from hr_platform_tests.warehouse.script_tables import create, insert
from hr_platform_tests.warehouse.snapshots import (
    FEBRUARY,
    JANUARY,
    MARCH,
    facts,
    members,
    name_of,
    rows_by_day,
    run,
    table,
)


def test_dates_are_loaded_replaced_withdrawn_and_rebuilt(site, warehouse):
    moved = {1: {"Home Department Code": "NEW", "Home Department Description": "Fresh"}}
    site.load(site.export("0228", roster(6)), site.export("0131", roster(5)))
    site.load(site.export("0228_09", roster(7, moved)), site.export("0331", roster(8)))
    assert rows_by_day(warehouse) == {JANUARY: 5, FEBRUARY: 7, MARCH: 8}
    assert members(warehouse) == {"D0": "Unit 0", "D1": "Unit 1", "D2": "Unit 2", "NEW": "Fresh"}

    for name in ("0228_09", "0331"):
        site.change("withdraw", file_name(name), "--reason", "wrong")
    expected = [
        (day, f"AAA{n:06}", f"D{n % 3}")
        for day, people in ((JANUARY, 5), (FEBRUARY, 6))
        for n in range(1, people + 1)
    ]
    assert facts(warehouse).select("day", "PositionID", "DepartmentCode").rows() == expected

    run(warehouse, f"DELETE FROM {name_of(warehouse, 'FactEmployee')}")
    site.change("backfill")
    assert facts(warehouse).select("day", "PositionID", "DepartmentCode").rows() == expected
    assert site.states() == ["loaded", "loaded", "withdrawn", "withdrawn"]


def test_the_old_scripts_dimension_gives_the_facts_its_own_keys(site, warehouse):
    create(warehouse, "DimCostCenter", Id="int", Ref="decimal(4, 0)", Label="varchar(50)")
    insert(warehouse, "DimCostCenter", "(70, 4001, 'Theirs')")

    site.load(
        site.export(
            "0131",
            roster(3, {2: {"Home Cost Number Code": "0045"}, 3: {"Home Cost Number Code": ""}}),
        )
    )

    keys = table(warehouse, "FactEmployee").sort("positionid")["costcenterautoid"]
    assert keys.to_list() == [70, 71, 0]

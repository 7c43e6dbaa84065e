"""The contract: a date is replaced whole or not at all."""

from datetime import UTC, date, datetime, timedelta

import pytest

from hr_platform.errors import WarehouseError
from hr_platform.schema.tables import DIM_DATE, Capacity
from hr_platform.warehouse.audit import DateAudit
from hr_platform_tests.roster import SCHEMA
from hr_platform_tests.warehouse.snapshots import (
    FEBRUARY,
    JANUARY,
    MARCH,
    always,
    column_of,
    entry,
    facts,
    keyed,
    load,
    members,
    name_of,
    positions,
    remove,
    rows_by_day,
    run,
    snapshot,
    table,
)

AWKWARD = ["007", "1E2", "NA", "Zoë 李 🙂", 'O\'Neil, "Jo" \\N ?', "#1\t%s", "é" * 255, ""]


def test_every_column_arrives_as_written(warehouse):
    size = len(AWKWARD)
    given = {
        column.name: AWKWARD[number % size :] + AWKWARD[: number % size]
        for number, column in enumerate(SCHEMA.position_columns)
        if column.kind == "text" and column.name != "PositionID"
    }
    given |= {
        each.code.name: [f"{each.subject}{n}" for n in range(size)] for each in SCHEMA.dimensions
    }
    given |= {
        "HireDate": [date(1969, 12, 31), *[None] * (size - 1)],
        "TerminationDate": [date(2025, 1, day + 1) for day in range(size)],
        "IsManagementPosition": [True, False] * (size // 2),
    }
    with warehouse:
        assert load(warehouse, MARCH, snapshot(**given))

        assert facts(warehouse).select(list(given)).to_dict(as_series=False) == given
        stored = table(warehouse, "FactEmployee").columns
        assert stored == [name.lower() for name in SCHEMA.facts.column_names]
        assert warehouse.capacity() == Capacity()


def test_a_date_is_replaced_logged_and_taken_out_without_touching_others(warehouse):
    with warehouse:
        load(warehouse, MARCH, snapshot(3))
        load(warehouse, JANUARY, snapshot(2))
        load(warehouse, MARCH, snapshot(4), "second")
        assert rows_by_day(warehouse) == {JANUARY: 2, MARCH: 4}
        assert warehouse.snapshot_dates() == [JANUARY, MARCH]
        assert warehouse.current_loads() == {
            JANUARY: entry(JANUARY, 2),
            MARCH: entry(MARCH, 4, "second"),
        }

        assert remove(warehouse, MARCH)
        assert remove(warehouse, FEBRUARY)

        assert rows_by_day(warehouse) == {JANUARY: 2}
        assert warehouse.snapshot_dates() == list(warehouse.current_loads()) == [JANUARY]
        assert table(warehouse, "DimDate").rows() == [(1, MARCH), (2, JANUARY)]
        log = table(warehouse, "LoadLog")
    assert log["checksum"].to_list()[2:] == ["sum of second", "", ""]
    assert abs(log["loadedat"][0] - datetime.now(UTC).replace(tzinfo=None)) < timedelta(minutes=10)


def test_a_load_that_no_longer_wins_writes_nothing(warehouse):
    seen = []
    with warehouse:
        load(warehouse, MARCH, snapshot(2), should_write=lambda now: seen.append(now) or True)
        newer = keyed(warehouse, MARCH, snapshot(3, DepartmentCode="NEW"))
        before = members(warehouse), table(warehouse, "PlatformMember").rows()

        assert not warehouse.replace_date(entry(MARCH, 3, "late"), newer, seen.append)
        assert not remove(warehouse, MARCH, lambda _: False)

        assert (seen[0], seen[-1]) == (None, entry(MARCH, 2))
        assert rows_by_day(warehouse) == {MARCH: 2}
        assert (members(warehouse), table(warehouse, "PlatformMember").rows()) == before
        assert table(warehouse, "LoadLog").height == 1


def test_a_failed_load_leaves_the_old_date_and_names_no_value(warehouse):
    too_long = snapshot(LastName=["Short", "Secret" + "x" * 250])
    with warehouse:
        load(warehouse, MARCH, snapshot(3))
        with pytest.raises(WarehouseError, match="2 rows for 2025-03-31, but 5 were accepted"):
            warehouse.replace_date(entry(MARCH, 5), keyed(warehouse, MARCH, snapshot(2)), always)
        with pytest.raises(WarehouseError, match=r"(?i)LastName holds 255 characters") as failure:
            load(warehouse, MARCH, too_long)

        assert "Secret" not in str(failure.value)
        assert rows_by_day(warehouse) == {MARCH: 3}
        assert warehouse.current_loads() == {MARCH: entry(MARCH, 3)}


@pytest.mark.parametrize("emptied", ["DimDate", "DimDepartment"])
def test_facts_whose_key_has_gone_are_not_written(warehouse, emptied):
    with warehouse:
        load(warehouse, JANUARY, snapshot(2))
        march = keyed(warehouse, MARCH, snapshot(3, DepartmentCode="OPS"))
        run(warehouse, f"DELETE FROM {name_of(warehouse, emptied)}")

        with pytest.raises(WarehouseError, match="key for 2025-03-31 has gone"):
            warehouse.replace_date(entry(MARCH, 3), march, always)

        assert warehouse.count_rows(SCHEMA.facts) == 2


def test_a_drivers_error_is_not_passed_on(warehouse):
    with warehouse, pytest.raises(WarehouseError) as failure:
        warehouse.database.query("SELECT CAST('Secret' AS INTEGER) AS n")

    assert "Secret" not in str(failure.value)
    assert (failure.value.__cause__, failure.value.__context__) == (None, None)


def test_reading_needs_no_table_and_creates_none(warehouse):
    with warehouse:
        stored, filled = positions(warehouse, MARCH), warehouse.filled_columns(MARCH)

        assert (stored.height, stored.width, filled) == (0, 7, [])
        assert (warehouse.snapshot_dates(), warehouse.current_loads()) == ([], {})
        assert warehouse.capacity() == Capacity()
        assert warehouse.find_table("fct_turnover", in_marts=True) is None
        with warehouse.inspected() as layout:
            assert not layout.tables


def test_positions_are_read_back_with_the_columns_that_have_values(warehouse):
    rows = snapshot(AssociateID=["A1", ""], HireDate=[JANUARY, None], LocationCode=["", "HQ"])
    with warehouse:
        load(warehouse, MARCH, rows)
        load(warehouse, JANUARY, snapshot(1, LastName="Other", IsManagementPosition=True))

        stored, filled = positions(warehouse, MARCH), warehouse.filled_columns(MARCH)

        assert "IsManagementPosition" in warehouse.filled_columns(JANUARY)
    assert stored.rows() == [
        ("P0", "A1", "", "", JANUARY, None, None),
        ("P1", "", "", "", None, None, None),
    ]
    assert set(filled) == {"PositionID", "AssociateID", "HireDate", "LocationCode"}


def test_dates_get_keys_in_order_of_arrival_and_known_ones_take_no_lock(warehouse):
    with warehouse:
        warehouse.add_dates([MARCH])
        assert warehouse.count_rows(DIM_DATE) == 1
        days = [FEBRUARY, MARCH, JANUARY, JANUARY]
        warehouse.add_dates(days)
        assert warehouse.count_rows(DIM_DATE) == 3
        lock = table(warehouse, "PlatformLock")

        warehouse.add_dates(days)

        assert table(warehouse, "PlatformLock").equals(lock)
        assert table(warehouse, "DimDate").rows() == [(1, MARCH), (2, JANUARY), (3, FEBRUARY)]
        assert warehouse.snapshot_dates() == []


def test_the_audit_counts_each_fault_on_its_own_date(warehouse):
    departments, code = name_of(warehouse, "DimDepartment"), column_of(warehouse, "DepartmentCode")
    with warehouse:
        load(warehouse, JANUARY, snapshot(PositionID=["p1", "P1"], DepartmentCode="FINE"))
        load(warehouse, FEBRUARY, snapshot(PositionID=["P1"] * 3, DepartmentCode="GONE"))
        load(warehouse, MARCH, snapshot(4, DepartmentCode="TWICE"))
        run(warehouse, f"DELETE FROM {departments} WHERE {code} = 'GONE'")
        run(warehouse, f"INSERT INTO {departments} VALUES (3, 'TWICE', 'Again')")

        assert warehouse.audit([JANUARY, FEBRUARY, MARCH, date(2020, 1, 1)]) == [
            DateAudit(JANUARY, 2, 0, 0, 0, 2),
            DateAudit(FEBRUARY, 3, 2, 3, 0, 3),
            DateAudit(MARCH, 4, 0, 0, 1, 4),
            DateAudit(date(2020, 1, 1), 0, 0, 0, 0, None),
        ]
        assert warehouse.audit([]) == []


def test_a_newer_format_is_refused(warehouse):
    warehouse.prepare()
    version = column_of(warehouse, "FormatVersion")
    run(warehouse, f"UPDATE {name_of(warehouse, 'PlatformLock')} SET {version} = 99")

    for call in (warehouse.prepare, warehouse.snapshot_dates):
        with pytest.raises(WarehouseError, match=r"format 99.*Upgrade"):
            call()

"""The contract: doctor tries everything, changes nothing, and lists old damage."""

from datetime import date

import pytest

from hr_platform.operations.doctor import check_warehouse
from hr_platform_tests.warehouse.script_tables import create, create_facts, create_history, insert
from hr_platform_tests.warehouse.snapshots import (
    JANUARY,
    MARCH,
    column_of,
    load,
    name_of,
    remove,
    run,
    snapshot,
)

STEPS = ["Warehouse driver", "Warehouse sign-in", "Warehouse tables", "Warehouse bulk load"]


def outcomes(warehouse):
    return [(finding.subject, finding.outcome) for finding in check_warehouse(warehouse)]


def test_a_sound_warehouse_passes_before_and_after_loading(warehouse):
    assert outcomes(warehouse) == [(step, "ok") for step in STEPS]
    with warehouse.inspected() as layout:
        assert (layout.tables, layout.others) == ({}, ())

    with warehouse:
        load(warehouse, JANUARY, snapshot(2))
        load(warehouse, MARCH, snapshot(2))
        remove(warehouse, MARCH)
    assert outcomes(warehouse) == [(step, "ok") for step in STEPS]


def test_each_kind_of_old_damage_is_a_warning_with_a_fix(warehouse):
    whole = [f"P{number}" for number in range(20)]
    dates = [(key, date(2025, 1, key)) for key in range(1, 7)] + [(6, date(2025, 1, 7))]
    with warehouse:
        create_history(warehouse, dates, {1: whole, 3: whole * 2, 4: whole[:8], 5: whole, 6: whole})
        columns = {"Id": "int", "Ref": "varchar(9)", "Label": "varchar(9)", "Rank": "int NOT NULL"}
        create(warehouse, "DimPayRate", **columns)
        insert(warehouse, "DimPayRate", "(1, 'H', 'Hourly', 1)", "(1, 'S', 'Salary', 2)")

    warnings = [finding for finding in check_warehouse(warehouse) if finding.outcome != "ok"]

    assert all(finding.outcome == "warning" and finding.fix for finding in warnings)
    found = {finding.subject: finding.detail for finding in warnings}
    assert "dimpayrate.rank" in found.pop("Extra NOT NULL columns").lower()
    assert found == {
        "Dates without facts": "2025-01-02",
        "Dates with doubled rows": "2025-01-03",
        "Dates with far fewer rows than their neighbours": "2025-01-04 (8 beside 20)",
        "One key for two dates": "key 6 (2025-01-06 and 2025-01-07)",
        "Repeated dimension keys": "DimPayRate key 1",
    }


def test_a_date_that_someone_changed_after_our_load_is_listed(warehouse):
    first = f"{column_of(warehouse, 'PositionID')} = 'P0'"
    with warehouse:
        load(warehouse, MARCH, snapshot(2))
        run(warehouse, f"DELETE FROM {name_of(warehouse, 'FactEmployee')} WHERE {first}")

    assert ("Dates changed since we loaded them", "warning") in outcomes(warehouse)


def test_an_unusable_table_fails_with_its_column(warehouse):
    create_facts(warehouse, AssociateID=None)

    *_, last = check_warehouse(warehouse)

    assert (last.subject, last.outcome) == ("Warehouse tables", "failed")
    assert "AssociateID" in last.detail
    assert "HR_SCHEMA" in last.fix


@pytest.mark.parametrize("backend", ["odbc"], indirect=True)
def test_a_bulk_path_that_changes_text_fails(warehouse, monkeypatch):
    def mangle(table, frames, _):
        garbled = (f.with_columns(f["TrialText"].str.replace("李", "?")) for f in frames)
        warehouse.dialect.insert(table, garbled)

    monkeypatch.setattr(warehouse.dialect, "bulk_load", mangle)

    assert outcomes(warehouse)[-1] == ("Warehouse bulk load", "failed")

"""The contract: doctor tries everything, changes nothing, and lists old damage."""

import os
from datetime import date

import pytest

from hr_platform.operations.doctor import check_dbt, check_warehouse
from hr_platform.warehouse import catalog
from hr_platform_tests.warehouse.script_tables import create, create_facts, create_history, insert
from hr_platform_tests.warehouse.snapshots import (
    JANUARY,
    MARCH,
    column_of,
    load,
    name_of,
    read_mart,
    remove,
    run,
    snapshot,
)

STEPS = [
    f"Warehouse {step}"
    for step in ("driver", "sign-in", "tables", "bulk load", "small insert", "rollback", "commit")
]


def outcomes(warehouse, check=check_warehouse):
    return [(finding.subject, finding.outcome) for finding in check(warehouse)]


def schemas(warehouse):
    is_exasol = warehouse.dialect.title == "Exasol"
    view = "EXA_SCHEMAS" if is_exasol else "INFORMATION_SCHEMA.SCHEMATA"
    with warehouse:
        names = warehouse.database.query(f"SELECT SCHEMA_NAME FROM {view}").to_series().to_list()
    return {name for name in names if name.lower().startswith(warehouse.dialect.schema)}


def contents(warehouse):
    with warehouse:
        tables = catalog.read_tables(warehouse.database)
        return {name: set(warehouse.find_table(name).rows()) for name in tables}


def test_a_sound_warehouse_passes_and_stays_as_it_was(warehouse):
    assert outcomes(warehouse) == [(step, "ok") for step in STEPS]
    assert schemas(warehouse) == set()

    with warehouse:
        load(warehouse, JANUARY, snapshot(2))
        load(warehouse, MARCH, snapshot(2))
        remove(warehouse, MARCH)
    before = contents(warehouse)
    assert outcomes(warehouse) == [(step, "ok") for step in [*STEPS, "Warehouse rights"]]
    assert contents(warehouse) == before


@pytest.mark.parametrize("backend", ["duckdb"], indirect=True)
def test_an_empty_schema_that_someone_made_for_us_stays(warehouse):
    with warehouse:
        catalog.create_schema(warehouse.database)

    assert outcomes(warehouse) == [(step, "ok") for step in STEPS]
    assert (schemas(warehouse), contents(warehouse)) == ({warehouse.dialect.schema}, {})


@pytest.mark.parametrize("backend", ["odbc-copy"], indirect=True)
@pytest.mark.parametrize(
    ("method", "does", "step", "fix"),
    [
        ("insert", "SELECT 1 / 0", "small insert", "Let the account insert"),
        ("rollback", "commit", "rollback", "does not commit each statement"),
        ("commit", "rollback", "commit", "the same database"),
    ],
)
def test_each_step_of_a_transaction_can_fail(warehouse, method, does, step, fix):
    dialect = warehouse.dialect
    setattr(dialect, method, getattr(dialect, does, lambda *_: dialect.execute(does)))

    *_, last = check_warehouse(warehouse)

    assert (last.subject, last.outcome) == (f"Warehouse {step}", "failed")
    assert fix in last.fix
    assert schemas(warehouse) == set()


@pytest.mark.parametrize("backend", ["odbc"], indirect=True)
def test_a_real_table_that_may_only_be_read_fails(warehouse, monkeypatch):
    create_facts(warehouse)
    schema = warehouse.dialect.schema
    run(warehouse, f"CREATE ROLE {schema} LOGIN")
    run(warehouse, f"GRANT ALL ON SCHEMA {schema} TO {schema}")
    run(warehouse, f"GRANT SELECT ON ALL TABLES IN SCHEMA {schema} TO {schema}")
    as_owner = os.environ["HR_STAND_IN_ODBC"]
    monkeypatch.setenv("HR_STAND_IN_ODBC", as_owner.replace("Uid=hr", f"Uid={schema}"))

    *_, last = check_warehouse(warehouse)

    assert (last.subject, last.outcome) == ("Warehouse rights", "failed")
    assert "FactEmployee" in last.detail
    assert "Let the account insert" in last.fix


@pytest.mark.parametrize("backend", ["exasol"], indirect=True)
def test_dbt_builds_a_model_and_leaves_nothing(warehouse):
    assert outcomes(warehouse, check_dbt) == [("dbt sign-in", "ok"), ("dbt model", "ok")]
    assert schemas(warehouse) == set()
    assert list(warehouse.dialect.settings.home.iterdir()) == []


@pytest.mark.parametrize("backend", ["exasol"], indirect=True)
def test_a_sign_in_that_fails_for_dbt_alone_is_found(warehouse, monkeypatch):
    output, secrets = warehouse.dbt_output()
    mistyped = {"DBT_ENV_SECRET_PASSWORD": "mistyped"}
    monkeypatch.setattr(warehouse, "dbt_output", lambda: (output, secrets | mistyped))

    (finding,) = check_dbt(warehouse)

    assert (finding.subject, finding.outcome) == ("dbt sign-in", "failed")
    assert "mistyped" not in finding.detail
    assert "HR_EXASOL_DSN" in finding.fix
    assert schemas(warehouse) == set()


@pytest.mark.parametrize("backend", ["duckdb"], indirect=True)
def test_a_model_that_fails_is_found_and_the_marts_stay(warehouse, monkeypatch):
    marts = f"warehouse.{warehouse.dialect.schema}_marts"
    run(warehouse, f"CREATE SCHEMA {marts}; CREATE TABLE {marts}.kept AS SELECT 7 AS number")
    monkeypatch.setattr("hr_platform.marts.trial_model._MODEL", "select absent_column")

    signed_in, model = check_dbt(warehouse)

    assert (signed_in.outcome, model.subject, model.outcome) == ("ok", "dbt model", "failed")
    assert "absent_column" in model.detail
    assert read_mart(warehouse, "kept").rows() == [(7,)]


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

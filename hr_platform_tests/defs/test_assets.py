"""The graph tells the truth: each asset does its own work, and no other's."""

from dataclasses import replace

import dagster as dg
import polars as pl
import pytest

from hr_platform import installation
from hr_platform.defs import resources
from hr_platform.defs.jobs import core_definitions
from hr_platform.defs.partitions import snapshot_dates
from hr_platform.defs.runs import failure_of
from hr_platform.installation import Installation
from hr_platform.schema.tables import Column, Dimension, build_schema
from hr_platform_tests.roster import person, roster
from hr_platform_tests.site import SUBJECTS, file_name

DIMENSIONS = [f"Dim{each}" for each in SUBJECTS]


def materialise(daemon, day, *assets):
    selection = list(map(dg.AssetKey, assets))
    return daemon.run("load_snapshots", partition_key=day, asset_selection=selection)


@pytest.fixture
def accepted(site, daemon):
    """January is loaded. February, with a new department, has reached the silver layer."""
    site.load(site.export("0131", roster(5)))
    site.drop("0228", roster(6, {6: {"Home Department Code": "NEW"}}))
    daemon.run("intake_files")
    assert materialise(daemon, "2025-02-28", "employee_snapshot").success


@pytest.mark.parametrize(
    ("given", "lacking"), [(["DimDate"], "DimDepartment"), (DIMENSIONS, "DimDate")]
)
def test_a_fact_without_a_key_fails_and_writes_nothing(site, daemon, accepted, given, lacking):
    assert materialise(daemon, "2025-02-28", "employee_snapshot", *given).success
    before = site.tables()

    result = materialise(daemon, "2025-02-28", "FactEmployee")

    assert f"has no key in {lacking}" in str(failure_of(daemon.instance, result.run_id))
    assert site.tables() == before
    assert materialise(daemon, "2025-02-28", lacking, "FactEmployee").success
    assert site.counts() == {"0131": 5, "0228": 6}


def test_a_dimension_gives_its_own_keys_and_writes_no_other_table(site, daemon, accepted):
    before = site.tables()

    assert daemon.run("load_snapshots", asset_selection=[dg.AssetKey("DimDepartment")]).success

    after = site.tables()
    assert [name for name in after if after[name] != before[name]] == ["DimDepartment"]
    assert [row[:2] for row in after["DimDepartment"]][-1] == (4, "NEW")


def test_a_withdrawn_date_goes_with_fact_employee_and_not_with_intake(site, daemon):
    site.load(site.export("0131", roster(5)), site.export("0228", roster(6)))
    config = {"name": file_name("0228"), "reason": "wrong"}
    daemon.run("withdraw_file", {"ops": {"withdraw": {"config": config}}})

    daemon.run("intake_files")
    assert site.counts() == {"0131": 5, "0228": 6}
    materialise(daemon, "2025-02-28", "FactEmployee")
    assert site.counts() == {"0131": 5}


def test_an_asset_of_the_users_own_gets_tables_as_inputs(site, daemon):
    site.configure('[feeds.Units]\nfolder = "units"\nmode = "replace"')
    site.drop("units.csv", b"Code\nU1\nU2\n", "unprocessed/units")
    site.load(site.export("0131", roster(5)), site.export("0228", roster(7)))
    ins = {
        "facts": dg.AssetIn("FactEmployee"),
        "departments": dg.AssetIn("DimDepartment"),
        "units": dg.AssetIn("Units"),
    }

    @dg.asset(ins=ins, partitions_def=snapshot_dates)
    def own(facts: pl.DataFrame, departments: pl.DataFrame, units: pl.DataFrame):
        codes = facts.join(departments, "DepartmentAutoID")["DepartmentCode"]
        return sorted(codes), sorted(units["Code"])

    ours = core_definitions(Installation.from_settings().schema)
    result = dg.materialize(
        [*ours.assets, own],
        selection=[own],
        resources=ours.resources,
        instance=daemon.instance,
        partition_key="2025-01-31",
    )

    assert result.output_for_node("own") == (["D0", "D1", "D1", "D2", "D2"], ["U1", "U2"])


def test_a_runs_config_can_name_another_schema(site, daemon):
    site.load(site.export("0131", roster(5)))
    elsewhere = {"resources": {"warehouse": {"config": {"schema_name": "trial"}}}}

    assert daemon.run("load_snapshots", elsewhere, partition_key="2025-01-31").success

    assert site.query("SELECT count(*) FROM trial.FactEmployee") == [(5,)]
    assert site.query("SELECT count(*) FROM hr.LoadLog") == [(1,)]


def test_a_column_and_a_dimension_need_only_their_declarations(site, monkeypatch):
    def wider(config):
        schema = build_schema(config)
        return replace(
            schema,
            dimensions=(*schema.dimensions, Dimension("Union", "union", "Union")),
            position_columns=(*schema.position_columns, Column("Reviewed", "date", "Review Date")),
        )

    for module in (installation, resources):
        monkeypatch.setattr(module, "build_schema", wider)

    site.load(site.export("0131", [person(1, {"Union Code": "L42", "Review Date": "3/1/2024"})]))

    assert site.query(
        "SELECT UnionCode, Reviewed::TEXT FROM hr.FactEmployee JOIN hr.DimUnion USING (UnionAutoID)"
    ) == [("L42", "2024-03-01")]


def test_the_silver_file_follows_facts_that_were_materialised_without_it(site, daemon):
    site.load(site.export("0131", roster(5)))
    site.drop("0131_09", roster(6))
    daemon.run("intake_files")

    assert materialise(daemon, "2025-01-31", "FactEmployee", "archived_exports").success

    assert pl.read_parquet(site.lake / "silver/employee_snapshot/2025-01-31.parquet").height == 6


def test_verify_is_a_check_that_has_a_job_of_its_own(site, daemon):
    site.load(site.export("0131", roster(5)))

    def checks(result):
        return {each.check_name: each for each in result.get_asset_check_evaluations()}

    assert "verify" not in checks(daemon.run("load_snapshots", partition_key="2025-01-31"))
    assert checks(daemon.run("verify_warehouse"))["verify"].passed
    site.warehouse.unlink()
    failed = checks(daemon.run("verify_warehouse"))["verify"]
    assert not failed.passed
    assert "hr-platform load" in failed.metadata["findings"].records[0].data["cure"]

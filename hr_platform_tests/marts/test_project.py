import re
import shutil

import polars as pl
import pytest

from hr_platform.config import Config, Metrics
from hr_platform.errors import PlatformError
from hr_platform.marts import project
from hr_platform.report.presentation import PROBLEMS, RESTATEMENT_CAUSES
from hr_platform.settings import Settings
from hr_platform_tests.marts.fixtures import METRICS
from hr_platform_tests.marts.snapshots import LISTED, Installation, row, run_compiled

TYPES = (pl.Date(), pl.Decimal(24, 6), pl.String(), pl.Boolean())


@pytest.fixture
def own_project(tmp_path, monkeypatch):
    """A copy of the dbt project that a test may change."""
    copy = shutil.copytree(project.PROJECT_DIR, tmp_path / "dbt_hr")
    monkeypatch.setattr(project, "PROJECT_DIR", copy)
    return copy


def test_empty_warehouse_builds_the_documented_tables(empty_installation, compiled):
    documented = [node for node in compiled if node["path"].startswith("marts")]
    assert len(documented) == 25
    for node in documented:
        table = empty_installation.read(node["name"])
        own = ["cost_pool", "reviewed", "union"] if node["name"] == "fct_person_month" else []
        assert table.columns == [*node["columns"], *own], node["name"]
        assert set(table.dtypes) <= {pl.Int32(), pl.Float64(), *TYPES}
        is_refresh = node["name"] == "mart_refresh"
        mark = project.build_mark(Config(metrics=METRICS, attributes=LISTED))
        assert table.rows() == ([(None, 0, 0, mark)] if is_refresh else [])


@pytest.mark.parametrize(
    ("model", "column", "words"),
    [
        ("fct_fix_count", "problem", PROBLEMS),
        ("fct_restatement_month", "cause", RESTATEMENT_CAUSES),
    ],
)
def test_the_report_has_words_for_each_documented_code(compiled, model, column, words):
    (node,) = (each for each in compiled if each["name"] == model)
    assert set(re.findall(r"\w+", node["columns"][column]["description"])) - {"or"} == set(words)


def test_refresh_is_marked_only_after_every_other_model(compiled):
    models = {node["unique_id"] for node in compiled if node["resource_type"] == "model"}
    parents = {
        parent
        for node in compiled
        if node["unique_id"] in models
        for parent in node["depends_on"]["nodes"]
    }
    assert models - parents == {"model.dbt_hr.mart_refresh"}


@pytest.mark.parametrize(
    ("check", "damage"),
    [
        ("bridge_closes", "update fct_workforce_month set hires = 1"),
        ("group_bridges_close", "update fct_workforce_group_month set moves_in = 1"),
        ("groups_add_up", "delete from fct_workforce_group_month where group_type = 'location'"),
        ("person_months_add_up", "update fct_person_month set person_days = 1"),
        ("reporting_lines_lose_nobody", "delete from bridge_reporting_line"),
        ("restricted_person_months_add_up", "delete from hr_restricted.fct_person_month"),
        ("reasons_add_up", "delete from fct_exit_reason_month"),
        ("tenure_bands_add_up", "delete from fct_tenure_month"),
        ("restatements_explain_the_difference", "delete from fct_restatement_month"),
        ("employments_never_overlap", "insert into fct_employment from fct_employment"),
        ("people_count_once", "insert into fct_assignment from fct_assignment"),
        ("stg_members_key", "insert into stg_members values ('location', null, 'N', 'North')"),
        ("int_position_spells_key", "insert into int_position_spells from int_position_spells"),
    ],
)
def test_each_dbt_test_can_fail(compiled, check, damage):
    snapshots = {"01-31": [row(), row("A2")], "02-28": [row(), row("A2", term="01-20")]}
    marts = run_compiled(compiled, snapshots)
    (test,) = (node for node in compiled if node["name"] == check)
    marts.read(test["attached_node"].rpartition(".")[2])
    connection = marts.connection
    connection.execute(f"use hr_marts; {damage}")
    assert connection.sql(test["compiled_code"]).fetchall()


def test_failed_build_is_not_marked_as_a_refresh(own_project, tmp_path):
    (own_project / "tests" / "one_snapshot.sql").write_text(
        "select * from {{ ref('dim_snapshot') }} where snapshot_number > 1", encoding="utf-8"
    )
    shipped = set(own_project.rglob("*"))
    installation = Installation(tmp_path / "home")
    installation.load({"01-31": [row()]})
    assert "Unable to do partial parsing" not in installation.project.run("build").stdout
    assert installation.read("mart_refresh").height == 1

    installation.load({"02-28": [row()]})
    failed = installation.project.run("build")
    assert "FAIL 1 one_snapshot" in failed.stdout
    assert installation.read("mart_refresh").is_empty()
    assert set(own_project.rglob("*")) == shipped


def test_project_is_parsed_again_only_when_it_must_be(own_project, tmp_path):
    # Without models, a parse is quick.
    for folder in (
        "models/marts",
        "models/intermediate",
        "models/staging",
        "models/restricted",
        "tests",
    ):
        shutil.rmtree(own_project / folder)
    settings = Settings(home=tmp_path / "home", _env_file=None)
    output = {"type": "duckdb", "path": str(tmp_path / "unopened.duckdb"), "schema": "hr"}

    def manifest(**metrics):
        prepared = project.prepare_project(settings, Config(metrics=Metrics(**metrics)), output)
        return prepared.manifest_path.read_bytes()

    first = manifest()
    assert manifest() == first
    changed = manifest(gap_days=4)
    assert changed != first

    (own_project / "macros" / "broken.sql").write_text("{% macro", encoding="utf-8")
    for _ in range(2):
        with pytest.raises(PlatformError, match="dbt could not read its project"):
            manifest(gap_days=4)
    assert (settings.home / "dbt" / "manifest.json").read_bytes() == changed
    assert not (tmp_path / "unopened.duckdb").exists()

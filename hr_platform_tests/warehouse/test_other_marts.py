"""The real dbt, with the real adapters and our profiles, on the stand-ins."""

import json

import pytest
import sqlglot

from hr_platform.config import Config, Metrics
from hr_platform.marts.project import prepare_project
from hr_platform_tests.leaks import files_holding
from hr_platform_tests.marts.simulation import company, files_of
from hr_platform_tests.marts.snapshots import Marts, as_frame
from hr_platform_tests.marts.test_simulation import SNAPSHOTS, assert_true_to_history
from hr_platform_tests.services.exasol import PASSWORD
from hr_platform_tests.services.snowflake import PASSPHRASE
from hr_platform_tests.warehouse.conftest import connect
from hr_platform_tests.warehouse.snapshots import load


@pytest.mark.parametrize("backend", ["snowflake", "exasol"], indirect=True)
def test_the_marts_give_the_figures_of_a_known_history(backend, warehouse):
    people = company(5, SNAPSHOTS)
    metrics = Metrics(voluntary_reasons=("QUIT",), involuntary_reasons=("FIRED",))
    output, variables = warehouse.dbt_output()
    project = prepare_project(
        warehouse.dialect.settings, Config(metrics=metrics), output, variables
    )
    with warehouse:
        for when, rows in files_of(people, SNAPSHOTS).items():
            load(warehouse, when, as_frame(rows))

    build = project.run("build")

    assert build.returncode == 0, build.stdout
    with connect() as reader:
        assert_true_to_history(Marts(reader.read_mart), people, SNAPSHOTS)
    secret = {"snowflake": PASSPHRASE, "exasol": PASSWORD}[backend]
    assert secret in variables.values()
    assert files_holding(project.profiles_dir, secret) == []
    manifest = json.loads((project.target_path / "manifest.json").read_text(encoding="utf-8"))
    models = [node for node in manifest["nodes"].values() if node["resource_type"] == "model"]
    assert models
    for model in models:
        assert isinstance(sqlglot.parse_one(model["compiled_code"], backend), sqlglot.exp.Query)

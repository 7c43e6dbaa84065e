"""mart_refresh has its row only after a build of the whole project."""

import json
import shutil

import pytest

from hr_platform.config import Config
from hr_platform.marts import project
from hr_platform.warehouse.catalog import read_tables
from hr_platform_tests.marts.snapshots import Installation, day, row

pytestmark = pytest.mark.xdist_group("refresh")


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("refresh"))
    installation.load({"01-31": [row(), row("A2", term="01-10", reason="QUIT")]})
    installation.turnover = installation.build().read("fct_turnover")
    return installation


def refresh_after(installation, *arguments):
    result = installation.project.run(*arguments)
    assert result.returncode == 0, result.stdout
    return installation.read("mart_refresh").rows()


def test_without_reason_codes_in_the_settings_the_voluntary_rate_is_empty(installation):
    """It is here to share a build that has the default settings."""
    rates = installation.turnover.select("turnover_rate", "voluntary_rate", "involuntary_rate")
    assert rates.rows() == [pytest.approx((31 / 40, None, None))] * 4


def test_full_build_records_its_digest_after_every_model_and_test(installation, monkeypatch):
    # All digits, so that it would show if it were read as a number.
    digest = "0123" * 16
    monkeypatch.setitem(installation.project.environment, "HR_DBT_BUILT_WITH", digest)

    refresh = refresh_after(installation, "build", "--select", "fqn:*")

    assert refresh == [(day("01-31"), 1, 1, digest)]
    results = (installation.project.target_path / "run_results.json").read_text(encoding="utf-8")
    assert json.loads(results)["results"][-1]["unique_id"] == "model.dbt_hr.mart_refresh"


def test_with_no_restricted_attribute_listed_their_marts_are_dropped(installation):
    installation.execute(
        "create schema hr_restricted; create table hr_restricted.fct_person_month (pay int); "
        "create table hr_restricted.PositionAttribute (pay int)"
    )

    refresh_after(installation, "run", "--select", "stg_loads")

    assert list(read_tables(installation.warehouse.database, "hr_restricted")) == [
        "positionattribute"
    ]
    installation.warehouse.database.close()


@pytest.mark.parametrize(
    "command",
    [
        "build --select mart_refresh",
        "build --select fct_fix_count",
        "build --exclude bridge_closes",
        "build --empty",
        "run",
    ],
)
def test_partial_build_leaves_it_empty(installation, command):
    installation.execute("insert into hr_marts.mart_refresh values (null, 0, 0, 'earlier')")

    assert refresh_after(installation, *command.split()) == []


def test_a_changed_model_makes_the_marts_stale(tmp_path, monkeypatch):
    copy = shutil.copytree(project.PROJECT_DIR, tmp_path / "dbt_hr")
    before = project.build_mark(Config())
    monkeypatch.setattr(project, "PROJECT_DIR", copy)
    assert project.build_mark(Config()) == before

    (copy / "models/marts/fct_own.sql").write_text("select 1 as one", encoding="utf-8")

    assert project.build_mark(Config()) != before

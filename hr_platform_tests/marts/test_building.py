"""How the real dbt is run and stopped, on a project of a few lines."""

import subprocess
import sys
from contextlib import suppress

import duckdb
import psutil
import pytest

from hr_platform.config import Config
from hr_platform.errors import PlatformError
from hr_platform.lake.gold import Gold
from hr_platform.lake.lake import open_lake
from hr_platform.marts import project as projects
from hr_platform.marts.building import build
from hr_platform.marts.lease import LeaseLostError, hold_lease
from hr_platform.marts.manifest import Manifest
from hr_platform.settings import Settings
from hr_platform_tests.cli.test_faults import needs_posix
from hr_platform_tests.leaks import files_holding
from hr_platform_tests.site import wait_until

SALARY = "planted 71,234.50"
FILES = {
    "dbt_project.yml": "name: dbt_hr\nprofile: dbt_hr\nmodels: {+materialized: table}",
    "models/marts/how.sql": "select {{ should_full_refresh() }} as from_nothing",
    "models/marts/slow.sql": "select sum(range) as n from {{ ref('how') }}, hr.counted",
    "models/restricted/pay.sql": "{{ config(schema='restricted') }} "
    "select cast(pay as integer) as pay from hr.pay",
    "models/restricted/unlisted.sql": "{{ config(enabled=false) }} select 1 as n",
    "tests/of_unlisted.sql": "select * from {{ ref('unlisted') }}",
}
# Its project is started as by a run, which is then killed.
RUN = """
import sys, time, pathlib
from hr_platform.marts.project import MartsProject
folder = pathlib.Path(sys.argv[1])
dbt = MartsProject.in_folder(folder, folder.parents[1], {}).start("build", "--quiet")
print(dbt.pid, flush=True)
time.sleep(600)
"""


class Tiny:
    def __init__(self, folder):
        for name, text in FILES.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
        settings = Settings(home=folder / "home", lake="local", lake_path=None, _env_file=None)
        self.lake = open_lake(settings)
        self.gold = Gold(self.lake)
        self.path = settings.make_home() / "warehouse.duckdb"
        output = {"type": "duckdb", "path": str(self.path), "schema": "hr"}
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(projects, "PROJECT_DIR", folder)
            self.project = projects.prepare_project(settings, Config(), output)

    def given(self, pay="1", count=1):
        self.sql(f"""CREATE SCHEMA IF NOT EXISTS hr;
            CREATE OR REPLACE TABLE hr.pay AS SELECT '{pay}' AS pay;
            CREATE OR REPLACE VIEW hr.counted AS FROM range({count})""")

    def sql(self, text):
        with duckdb.connect(self.path) as connection:
            return connection.execute(text).fetchall()

    def build(self):
        with hold_lease(self.lake) as lease:
            return [each.node["name"] for each in build(self.project, self.gold, lease)]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return Tiny(tmp_path_factory.mktemp("tiny"))


def test_a_disabled_models_test_is_no_check(tiny):
    assert Manifest.read(tiny.project.manifest_path).tests == []


def test_a_rebuild_is_asked_for_until_it_succeeds_and_no_error_quotes_a_restricted_value(tiny):
    tiny.given(pay=SALARY)
    tiny.gold.request_rebuild()

    with pytest.raises(PlatformError, match="could not be built"):
        tiny.build()
    log = (tiny.project.target_path / "dbt.log").read_text(encoding="utf-8")
    assert "A message about pay is withheld" in log
    assert files_holding(tiny.project.profiles_dir, SALARY) == []
    assert tiny.gold.rebuild_request()

    tiny.given()
    assert sorted(tiny.build()) == ["how", "pay", "slow"]
    assert tiny.sql("FROM hr_marts.how") == [(True,)]
    assert not tiny.gold.rebuild_request()


def test_dbt_is_stopped_when_another_machine_has_the_lease(tiny, monkeypatch):
    monkeypatch.setattr("hr_platform.marts.lease.RENEW_SECONDS", 0.05)
    tiny.given(count=10**15)
    lease_path = tiny.lake.record_path("marts-lease")

    with pytest.raises(LeaseLostError), hold_lease(tiny.lake) as lease:
        for _ in build(tiny.project, tiny.gold, lease):
            tiny.lake.store.write(lease_path, b"another machine", replace=True)

    assert tiny.lake.store.read(lease_path) == b"another machine"
    tiny.lake.store.delete(lease_path)
    assert tiny.gold.rebuild_request()


@needs_posix
def test_dbt_ends_with_a_run_that_is_killed(tiny):
    tiny.given(count=10**15)
    command = [sys.executable, "-c", RUN, tiny.project.profiles_dir]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
        dbt = psutil.Process(int(run.stdout.readline()))

        def has_ended():
            with suppress(psutil.NoSuchProcess):
                return dbt.status() == psutil.STATUS_ZOMBIE
            return True

        try:
            wait_until(lambda: str(tiny.path) in (each.path for each in dbt.open_files()))
            run.kill()
            wait_until(has_ended, seconds=30)
        finally:
            run.kill()
            with suppress(psutil.NoSuchProcess):
                dbt.kill()

"""After any sequence of changes, a refresh gives what a full rebuild gives, and reads no more."""

import multiprocessing
import os
import random
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import duckdb
import pytest

from hr_platform_tests.marts.fixtures import METRICS
from hr_platform_tests.marts.organisation import Organisation
from hr_platform_tests.marts.snapshots import LISTED, Installation, compiled_nodes
from hr_platform_tests.warehouse.snapshots import remove

KEPT = ("hr_marts.stg_position_changes", "hr_restricted.restricted_changes")
# Every other model is built afresh from these.
REFRESH = ("run", "--select", "+stg_position_changes", "+restricted_changes")
STEPS = int(os.environ.get("HR_TEST_STEPS", 6))


@cache
def dbt_runner(*environment):
    from dbt.cli.main import dbtRunner

    return dbtRunner(dbtRunner().invoke(["parse", "--quiet"]).result)


def invoke(environment, *arguments):
    """In a process that stays, which saves dbt's start, and that lets go of the warehouse."""
    from dbt.adapters.duckdb.connections import DuckDBConnectionManager

    os.environ.update(environment)
    os.chdir(environment["DBT_PROFILES_DIR"])
    result = dbt_runner(*environment.items()).invoke([*arguments, "--quiet"])
    DuckDBConnectionManager.close_all_connections()
    assert result.success, result.exception


class Walk:
    def __init__(self, home, dbt):
        self.home, self.dbt, self.dice = home, dbt, random.Random(15)
        self.files = Organisation(7, size=25).files
        self.installation = Installation(home, METRICS, attributes=LISTED)
        self.loaded = set()

    def refresh(self, *arguments):
        self.dbt.submit(invoke, self.installation.project.environment, *arguments).result()

    def query(self, sql):
        with duckdb.connect(self.home / "warehouse.duckdb", read_only=True) as connection:
            return connection.sql(sql).fetchall()

    def contents(self, tables):
        return {each: self.query(f"from {each} order by all") for each in tables}

    def load_late_dates(self):
        days = self.dice.sample(sorted(self.files), 3)
        self.installation.load({day: self.files[day] for day in days})
        self.loaded.update(days)

    def correct_a_date(self):
        """With as many rows as before, and the same name and checksum in the log."""
        day = self.dice.choice(sorted(self.loaded))
        change = self.dice.choice([{"JobTitleDescription": "Corrected"}, {"gender": "Corrected"}])
        rows = [each | change if self.dice.random() < 0.3 else each for each in self.files[day]]
        self.installation.load({day: rows})

    def withdraw_a_date(self):
        day = self.dice.choice([min(self.loaded), max(self.loaded), *sorted(self.loaded)[1:2]])
        if len(self.loaded) > 1:
            remove(self.installation.warehouse, day)
            self.loaded.remove(day)

    def mend_a_date_of_the_old_script(self):
        day = self.dice.choice(sorted(self.loaded))
        self.installation.execute(
            f"delete from hr.LoadLog where SnapshotDate = '{day}';"
            "update hr.FactEmployee set HireDate = HireDate - 1 where PositionID like '%2' and "
            f"DateAutoID in (select DateAutoID from hr.DimDate where TransactionDate = '{day}')"
        )

    def damage_what_is_kept(self):
        """As a killed build leaves it, or two at once."""
        day, table = self.dice.choice(sorted(self.loaded)), self.dice.choice(KEPT)
        verb = self.dice.choice(["delete", f"insert into {table}"])
        self.installation.execute(f"{verb} from {table} where snapshot_date = '{day}'")

    def change_the_attributes(self):
        listed = {name: each for name, each in LISTED.items() if name not in ("union", "gender")}
        self.installation = Installation(self.home, METRICS, attributes=listed)


@pytest.fixture(scope="module")
def dbt():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        yield process


def test_any_sequence_of_changes(tmp_path, dbt):
    walk = Walk(tmp_path, dbt)
    changes = [walk.load_late_dates, walk.correct_a_date, walk.withdraw_a_date]
    changes += [walk.load_late_dates, walk.mend_a_date_of_the_old_script, walk.damage_what_is_kept]
    walk.load_late_dates()
    walk.refresh(*REFRESH)

    for step in range(STEPS):
        for change in (changes[step % len(changes)], *walk.dice.sample(changes, step % 2)):
            change()
        if step == STEPS // 2:
            walk.change_the_attributes()
        walk.refresh(*REFRESH)
        # As compiled, a model reads every snapshot.
        nodes = compiled_nodes(walk.installation.project)
        for table in KEPT:
            (whole,) = (e["compiled_code"] for e in nodes if table.endswith(f".{e['name']}"))
            kept = walk.query(f"select * exclude query_digest from {table} order by all")
            assert kept == walk.query(f"from ({whole}) order by all") != [], step

    walk.refresh("build")
    tables = walk.query("select schema_name || '.' || table_name from duckdb_tables()")
    derived = [name for (name,) in tables if name.startswith(("hr_marts", "hr_restricted"))]
    incremental = walk.contents(derived)
    walk.refresh("build", "--full-refresh")
    assert walk.contents(derived) == incremental

    # A title that is changed behind the log's back shows which dates are read.
    first, *_, last = sorted(walk.loaded)
    walk.installation.execute("update hr.FactEmployee set JobTitleDescription = 'Read'")
    walk.installation.load({last: walk.files[last]})
    walk.refresh(*REFRESH)
    titled = f"select distinct snapshot_date from {KEPT[0]} where job_title = 'Read'"
    assert set(walk.query(titled)) <= {(last,)}
    walk.refresh(*REFRESH, "--full-refresh")
    assert (first,) in walk.query(titled)

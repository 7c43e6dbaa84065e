"""The user's models, on marts that the daemon only marks as built."""

import os
import shutil

import dagster as dg
import duckdb
import pytest

from hr_platform.defs import runs, sensors
from hr_platform.defs.assets.own_models import with_own_models
from hr_platform.errors import PlatformError, WarehouseError
from hr_platform.extend.model_files import ModelFiles
from hr_platform.ingest.views import current_plan
from hr_platform.installation import Installation
from hr_platform.warehouse import own_tables
from hr_platform.warehouse.own_tables import OwnTables
from hr_platform_tests.leaks import files_holding
from hr_platform_tests.roster import roster

RULES = '[extend]\ndbt_models = "sql"\n[feeds.Budget]\nfolder = "budget"\nmode = "append"\n'
LEFT = {3: {"Position Status": "Terminated", "Termination Date": "01/15/2021"}}
FACTS = "{{ source('star', 'FactEmployee') }}"


def write(site, files):
    for name, text in files.items():
        site.export(name.rpartition("/")[2], text.encode(), f"sql/{name.rpartition('/')[0]}")


def mark_as_built(*names):
    """Leave what a build of models with these names would."""
    installation = Installation.from_settings()
    tables = OwnTables(installation.warehouse.database)
    with installation.warehouse:
        tables.begin([("hr_marts", each) for each in names])
        tables.mark(current_plan(installation).own_models_mark)


def in_marts(site):
    sql = "SELECT table_name FROM information_schema.tables WHERE table_schema = 'hr_marts'"
    return {name for (name,) in site.query(sql)}


@pytest.fixture
def loaded(site, daemon):
    site.configure(f"{RULES}[attributes.gender]\n")
    write(site, {"one.sql": "select 1 as one"})
    site.load(site.export("0131", roster(5, LEFT)))
    assert site.steps() == ["marts"]
    assert daemon.run("refresh_marts").success
    return site


def test_a_failed_build_is_alerted_once_and_leaves_nothing_that_passes_for_current(
    loaded, daemon, monkeypatch
):
    """The alert names each file and quotes no cell. One test, since each would wait for dbt."""
    site, alerts = loaded, []
    monkeypatch.setattr(runs, "send_alert", lambda _, title, body, **__: not alerts.append(body))
    # Since this build, one model has been deleted and another has moved to restricted/.
    mark_as_built("deleted", "kept")
    with duckdb.connect(site.warehouse) as connection:
        for name in ("deleted", "kept", "by_hand"):
            connection.execute(f"CREATE TABLE hr_marts.{name} AS SELECT 1")
    write(
        site,
        {
            "one.sql": "\ufeffselect last_load_id as one from {{ ref('mart_refresh') }}",
            "unbound.sql": f"select Nonesuch from {FACTS}",
            "cast_name.sql": f"select cast(LastName as integer) as n from {FACTS}",
            "tests/never.sql": "select * from {{ ref('one') }}",
            "waits.sql": "select * from {{ source('feeds', 'Budget') }}",
            "restricted/kept.sql": "select * from {{ source('restricted', 'PositionAttribute') }}",
        },
    )
    ours = daemon.definitions
    daemon.definitions = with_own_models(ours, Installation.from_settings())
    daemon.sensor = sensors.data_lake_sensor(daemon.definitions, 1)
    gold = (site.lake / "gold" / "current.json").read_bytes()

    assert daemon.tick() == ["refresh_own_models"]
    assert daemon.tick(after=5) == []

    (alert,) = alerts
    assert f"{site.folder / 'sql' / 'unbound.sql'}: Binder Error" in alert
    assert "Nonesuch" in alert
    assert "cast_name.sql: Conversion Error" in alert
    assert "never.sql: the test never fails" in alert
    assert "waits" not in alert
    assert "Last1" not in alert
    assert files_holding(site.home / "dbt", "Last1") == []
    assert site.query("FROM hr_marts.one") == site.query("SELECT max(LoadID) FROM hr.LoadLog")
    assert site.query("FROM hr_restricted.kept") == []
    assert in_marts(site) == {"one", "by_hand", "mart_refresh", "own_models"}

    @dg.asset
    def downstream(one):
        return one.height

    def read_downstream():
        return dg.materialize(
            [*daemon.definitions.assets, downstream],
            selection=[downstream],
            resources=daemon.definitions.resources,
            instance=daemon.instance,
            raise_on_error=False,
        )

    refusal = runs.failure_of(daemon.instance, read_downstream().run_id)
    assert "hr_marts.one may be out of date" in str(refusal)
    mark_as_built()
    assert read_downstream().output_for_node("downstream") == 1
    alerts[1:] = []

    write(site, {"broken.yml": "models:\n  - name: [one\n"})
    assert daemon.tick(after=1) == ["refresh_own_models"]
    assert "broken.yml" in alerts[1]
    assert "Syntax error" in alerts[1]
    assert site.query("SELECT DISTINCT built_from FROM hr_marts.own_models") == [("unfinished",)]
    # The models stay in the graph, where the user's assets look for their inputs.
    reloaded = with_own_models(ours, Installation.from_settings())
    specs = {each.key.to_user_string(): each for each in reloaded.resolve_all_asset_specs()}
    assert {"one", "kept"} < specs.keys()
    assert "broken.yml" in specs["own_models"].description

    shutil.rmtree(site.folder / "sql")
    for _ in range(2):
        assert "There is no folder" in site.run("load", expect=1).output
    assert len(alerts) == 3
    assert (site.lake / "gold" / "current.json").read_bytes() == gold
    assert site.steps() == ["own models"]


def test_an_edit_a_feed_and_a_refresh_of_ours_each_make_them_stale(loaded, daemon):
    site = loaded
    assert site.steps() == ["own models"]
    mark_as_built()
    site.load()
    assert site.steps() == []
    daemon.definitions = dg.Definitions.merge(
        daemon.definitions, dg.Definitions(jobs=[dg.job(name="refresh_own_models")(lambda: None)])
    )
    daemon.sensor = sensors.data_lake_sensor(daemon.definitions, 1)
    assert daemon.tick() == []

    write(site, {"one.sql": "select 2 as one"})
    assert daemon.tick(after=1) == ["refresh_own_models"]
    mark_as_built()

    site.load("--feed", "Budget", site.export("budget.csv", b"Name,Heads\nSales,3\n"))
    assert site.steps() == ["own models"]
    mark_as_built()

    site.load(site.export("0228", roster(6, LEFT)))
    assert site.steps() == ["marts"]
    assert daemon.run("refresh_marts").success
    assert site.steps() == ["own models"]


def test_erasure_drops_all_that_they_ever_made_or_says_that_it_could_not(loaded, monkeypatch):
    site = loaded
    mark_as_built("deleted", "shown")
    mark_as_built("current")
    with duckdb.connect(site.warehouse) as connection:
        for made in ("TABLE deleted", "TABLE current__dbt_tmp", "TABLE current", "VIEW shown"):
            kind, name = made.split()
            connection.execute(
                f"CREATE {kind} hr_marts.{name} AS SELECT LastName FROM hr.FactEmployee"
            )
        connection.execute("CREATE TABLE hr_marts.by_hand AS SELECT 1")

    def refuse(database, table):
        raise WarehouseError("No right to.")

    with monkeypatch.context() as patch:
        patch.setattr(own_tables, "drop_table", refuse)
        output = site.change("erase", "A3", "--yes", expect=1).output
    assert "could not be dropped: hr_marts.current" in output

    site.change("erase", "A3", "--yes")

    assert in_marts(site) == {"by_hand", "mart_refresh", "own_models"}
    assert files_holding(site.home, "Last3") == []
    assert site.steps() == ["own models"]


def test_the_rules_last_used_lead_to_the_same_folder(site, monkeypatch):
    site.configure(RULES)
    write(site, {"one.sql": "select 1", ".one.sql.swp": "", "notes.txt": ""})
    site.load()
    (site.folder / "elsewhere" / "sql").mkdir(parents=True)
    monkeypatch.chdir("elsewhere")
    os.environ["HR_HOME"] = str(site.home)

    assert ModelFiles.read(Installation.from_settings().config.extend).contents == {
        "one.sql": b"select 1"
    }

    os.environ.update(HR_HOME="another machine", HR_LAKE_PATH=str(site.lake))
    with pytest.raises(PlatformError, match="set HR_CONFIG"):
        ModelFiles.read(Installation.from_settings().config.extend)

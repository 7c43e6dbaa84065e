"""The sensors' ticks."""

import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import dagster as dg
import pytest

from hr_platform.config import parse_config
from hr_platform.defs import runs, sensors
from hr_platform.defs.instance import open_instance
from hr_platform.defs.partitions import set_partitions, unbroken_ranges
from hr_platform.settings import Settings
from hr_platform.warehouse.dialects.duckdb import DuckDB
from hr_platform.warehouse.warehouse import Warehouse
from hr_platform_tests.defs.daemon import Daemon
from hr_platform_tests.roster import as_csv, roster
from hr_platform_tests.site import file_name


def test_a_batch_is_one_intake_one_load_and_one_refresh(site, daemon):
    for day, people in (("0331", 12), ("0131", 10), ("0228", 11)):
        site.drop(day, roster(people))
    site.drop("0215", b"no header")

    assert daemon.work() == ["intake_files", "load_snapshots", "refresh_marts"]
    assert site.query("SELECT RowsLoaded FROM hr.LoadLog ORDER BY LoadID") == [(10,), (11,), (12,)]
    assert daemon.work() == []


def test_a_file_that_is_still_being_written_waits_and_delays_no_other(site, daemon):
    content = as_csv(roster(30))
    site.drop("0228", roster(30))
    site.drop("0331", b"")
    for size in range(500, 3000, 500):
        site.drop("0131", content[:size])
        daemon.tick(after=9)
    assert site.states() == ["waiting", "loaded", "waiting"]

    site.drop("0131", content)
    daemon.work()

    assert site.counts() == {"0131": 30, "0228": 30}
    assert site.names("unprocessed") == [file_name("0331")]


def test_a_failure_is_retried_ever_more_slowly_and_a_new_file_under_its_name_is_seen(site, daemon):
    site.drop("0131", roster(10))
    site.warehouse.write_bytes(b"not a database" * 1000)

    tried_at = [daemon.now for _ in range(24) if daemon.tick(after=5)]
    assert tried_at == [15, 30, 60, 120]

    site.warehouse.unlink()
    daemon.tick(after=120)
    daemon.work()
    assert site.counts() == {"0131": 10}
    site.drop("0131", roster(11))
    daemon.work()
    assert site.counts() == {"0131": 11}


def test_the_jobs_of_the_ui_and_a_change_of_rules_are_carried_out(site, daemon):
    files = [site.export(day, roster(n)) for day, n in (("0131", 40), ("0228", 30), ("0331", 10))]
    site.load(*files, expect=1)

    site.configure("[holds]\nmax_net_loss = 0.3")
    daemon.work()
    assert site.states() == ["loaded", "loaded", "held"]

    for action, day in (("release", "0331"), ("withdraw", "0131")):
        config = {"name": file_name(day), "reason": "checked", "by": "payroll"}
        assert daemon.run(f"{action}_file", {"ops": {action: {"config": config}}}).success
    assert daemon.work().count("refresh_marts") == 1
    assert site.counts() == {"0228": 30, "0331": 10}
    assert daemon.instance.get_dynamic_partitions("snapshot_date") == ["2025-02-28", "2025-03-31"]


def test_the_archive_launched_alone_moves_nothing(site, daemon):
    site.drop("0131", roster(5))
    daemon.run("intake_files")

    selection = [dg.AssetKey("archived_exports")]
    result = daemon.run("load_snapshots", partition_key="2025-01-31", asset_selection=selection)

    assert not result.success
    assert site.names("unprocessed") == [file_name("0131")]


def test_a_failed_check_keeps_the_file_from_the_archive(site, daemon, monkeypatch):
    site.drop("0131", roster(5))
    daemon.run("intake_files")
    commit = Warehouse.replace_date

    def commit_and_damage(warehouse, *arguments):
        commit(warehouse, *arguments)
        facts = "warehouse.hr.FactEmployee"
        warehouse.database.execute(
            f"INSERT INTO {facts} SELECT * REPLACE (99 AS PayRateAutoID) FROM {facts} LIMIT 1;"
            "INSERT INTO warehouse.hr.DimCostCenter FROM warehouse.hr.DimCostCenter"
        )

    monkeypatch.setattr(Warehouse, "replace_date", commit_and_damage)
    result = daemon.run("load_snapshots", partition_key="2025-01-31")

    assert [each.passed for each in result.get_asset_check_evaluations()] == [False] * 4
    assert site.names("unprocessed") == [file_name("0131")]


def test_a_typo_fails_each_tick_with_its_reason_and_is_reported_once(site, daemon, mail):
    for times in (1, 2):
        site.configure("[holds]\nmax_net_los = 0.2")
        assert daemon.work() == []
        assert "holds.max_net_los: unknown key" in daemon.failure
        assert mail.subjects == ["hr-platform: the sensor cannot work"] * times

        site.configure("[holds]\nmax_net_loss = 0.2")
        daemon.tick()
        assert daemon.failure is None


def test_a_feed_that_is_not_defined_yet_fails_the_tick_and_delays_no_export(site, daemon, mail):
    site.configure('[feeds.Units]\nfolder = "units"\nmode = "replace"')
    site.drop("units.csv", b"Code\nU1\n", "unprocessed/units")
    site.drop("0131", roster(5))

    assert daemon.work() == ["intake_files", "load_snapshots", "refresh_marts"]

    daemon.tick()
    assert "Reload the definitions" in daemon.failure
    assert mail.subjects.count("hr-platform: the sensor cannot work") == 1


def test_silence_is_reported_once_until_a_file_comes(site, daemon, mail, monkeypatch):
    site.configure("[alerts]\nsilence_days = 3")
    site.load(site.export("0131", roster(5)))
    context = dg.build_sensor_context(daemon.instance)

    def alerts_after(days):
        monkeypatch.setattr(sensors, "time", (datetime.now(UTC) + timedelta(days)).timestamp)
        sensors.silence_sensor(context)
        return sum("no file for" in subject for subject in mail.subjects)

    assert [alerts_after(days) for days in (2, 3, 4)] == [0, 1, 1]
    site.load(site.export("0228", roster(5)))
    assert [alerts_after(days) for days in (0, 3)] == [1, 2]


def test_partitions_stay_sorted_so_that_a_range_holds_only_its_dates(daemon):
    days = [datetime(2025, 3, day).date() for day in (1, 5, 3, 2)]
    for count in range(1, 5):
        set_partitions(daemon.instance, days[:count])

    keys = daemon.instance.get_dynamic_partitions("snapshot_date")
    assert keys == ["2025-03-01", "2025-03-02", "2025-03-03", "2025-03-05"]
    ranges = unbroken_ranges(daemon.instance, [days[0], days[3], days[1]])
    assert [[day.day for day in each] for each in ranges] == [[1, 2], [5]]


def test_status_and_help_import_nothing_heavy(site):
    site.load(site.export("0131", roster(5)))
    for command in ("status", "--help"):
        arguments = [sys.executable, "-X", "importtime", "-m", "hr_platform", command]
        imports = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
        names = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
        assert "typer" in names
        assert not names & {"dagster", "polars", "duckdb", "dbt", "azure.core"}


def test_a_feed_waits_until_its_whole_folder_has_settled(site, monkeypatch):
    site.configure('[feeds.Units]\nfolder = "units"\nmode = "replace"')
    with open_instance(Settings.load()) as instance:
        daemon = Daemon(instance, monkeypatch)
        for number in range(4):
            site.drop(f"{number}.csv", f"Code\n{number}".encode(), "unprocessed/units")
            assert daemon.tick(after=9) == []

        assert daemon.work() == ["load_feed_Units"]
    assert site.query("SELECT count(*) FROM hr.Units") == [(4,)]


def test_a_tick_never_connects_to_the_warehouse(site, daemon, monkeypatch):
    site.load(site.export("0131", roster(5)))
    site.drop("0228", roster(5))
    monkeypatch.setattr(DuckDB, "connect", None)
    monkeypatch.setattr(daemon, "run", lambda *_, **__: None)

    assert daemon.tick() + daemon.tick(after=10) == ["intake_files"]


def test_a_materialisation_that_is_reported_by_hand_does_not_stop_it(site, daemon):
    daemon.instance.report_runless_asset_event(dg.AssetMaterialization("export_intake"))
    site.drop("0131", roster(5))

    assert daemon.work() == ["intake_files", "load_snapshots", "refresh_marts"]


@pytest.mark.parametrize(
    ("lake", "rules", "seconds"),
    [
        ("local", b"", 5),
        ("azure", b"[sensor]\nsettle_seconds = 1", 60),
        ("azure", b"[sensor]\ninterval_seconds = 5", 5),
    ],
)
def test_an_azure_lake_is_looked_at_once_a_minute_unless_the_rules_differ(lake, rules, seconds):
    config = parse_config(rules, "hr.toml")

    assert sensors.sensor_interval(Settings(lake=lake), config.sensor) == seconds


def test_a_run_is_awaited_longer_where_the_instance_is_shared(postgres, tmp_path, monkeypatch):
    # As Helm's chart writes it, with no variable of ours.
    shared = {
        "module": "dagster_postgres.run_storage",
        "class": "PostgresRunStorage",
        "config": {"postgres_url": postgres.url(postgres.create_database())},
    }
    started = {"status": dg.DagsterRunStatus.STARTED, "tags": {"dagster/sensor_name": "ours"}}
    monkeypatch.setattr(runs, "time", SimpleNamespace(time=lambda: time.time() + 600))
    with (
        dg.DagsterInstance.ephemeral() as local,
        dg.DagsterInstance.local_temp(str(tmp_path), {"run_storage": shared}) as on_helm,
    ):
        for instance in (local, on_helm):
            instance.add_run(dg.DagsterRun("load_snapshots", **started))

        assert not runs.is_busy(local, Settings(), "ours")
        assert runs.is_busy(on_helm, Settings(), "ours")

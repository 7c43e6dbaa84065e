"""Partitions tell the truth: green is in the warehouse, and the latest is the newest."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import dagster as dg
import pytest

from hr_platform.defs.runs import failure_of
from hr_platform_tests.cli.test_faults import REPOSITORY, needs_posix
from hr_platform_tests.defs.daemon import colours
from hr_platform_tests.roster import roster
from hr_platform_tests.site import file_name

BY_DATE = ("employee_snapshot", "FactEmployee", "archived_exports")
ALL_GREEN = {"01-31": "green", "02-28": "green", "03-31": "green"}
# Launches a backfill as the UI does, and dies in the function that its argument names.
KILLED_BACKFILL = """
import os, signal, sys, pytest
from hr_platform.defs.instance import open_instance
from hr_platform.settings import Settings
from hr_platform_tests.defs.daemon import Daemon

patch = pytest.MonkeyPatch()
patch.setattr(sys.argv[1], lambda *_: os.kill(os.getpid(), signal.SIGKILL))
Daemon(open_instance(Settings.load()), patch).backfill("02-28", "03-31")
"""


@pytest.fixture(autouse=True)
def three_dates(site):
    site.load(*(site.export(d, roster(n)) for d, n in (("0331", 12), ("0131", 10), ("0228", 11))))


def latest(daemon, asset="FactEmployee"):
    event = daemon.instance.get_latest_materialization_event(dg.AssetKey(asset))
    return event and event.asset_materialization


def summary(daemon):
    metadata = latest(daemon).metadata
    return [metadata[name].value for name in ("dates loaded", "newest date", "dagster/row_count")]


def test_the_latest_is_the_newest_loaded_date_with_its_rows(site, daemon):
    assert daemon.backfill("01-31", "02-28").success
    assert {latest(daemon, each).partition for each in BY_DATE} == {"2025-03-31"}
    assert summary(daemon) == ["3, from 2025-01-31 to 2025-03-31", "2025-03-31, with 12 rows", 33]

    site.change("withdraw", file_name("0331"), "--reason", "wrong")
    assert {latest(daemon, each).partition for each in BY_DATE} == {"2025-02-28"}
    assert summary(daemon) == ["2, from 2025-01-31 to 2025-02-28", "2025-02-28, with 11 rows", 21]

    for day in ("0131", "0228"):
        site.change("withdraw", file_name(day), "--reason", "wrong")
    assert latest(daemon) is None


def test_saying_which_date_is_newest_makes_nothing_stale_and_is_not_repeated(site, daemon):
    site.load()

    newest = dg.AssetRecordsFilter(dg.AssetKey("FactEmployee"), asset_partitions=["2025-03-31"])
    records = daemon.instance.fetch_materializations(newest, 10).records
    reported, loaded = (each.asset_materialization.tags for each in records)
    assert reported["dagster/data_version"] == loaded["dagster/data_version"]


def test_after_the_warehouse_is_lost_only_what_is_loaded_again_is_green(site, daemon):
    site.warehouse.unlink()

    assert daemon.backfill("01-31", "02-28").success
    assert colours(daemon.instance) == ALL_GREEN | {"03-31": "grey"}

    assert daemon.work() == ["intake_files", "load_snapshots", "refresh_marts"]
    assert colours(daemon.instance) == ALL_GREEN
    assert site.counts() == {"0131": 10, "0228": 11, "0331": 12}


def test_a_withdrawn_date_that_is_released_is_not_green_until_it_is_loaded(site, daemon):
    site.change("withdraw", file_name("0228"), "--reason", "wrong")

    daemon.launch("release_file", name=file_name("0228"), reason="right after all")

    assert colours(daemon.instance) == ALL_GREEN | {"02-28": "grey"}


@pytest.mark.parametrize("assets", [(), ("FactEmployee",)])
@pytest.mark.parametrize("key", ["04-30", "next"])
def test_a_partition_without_a_file_never_turns_green(site, daemon, assets, key):
    daemon.instance.add_dynamic_partitions("snapshot_date", [f"2025-{key}"])

    result = daemon.backfill("03-31", key, *assets)

    assert f"No accepted file has 2025-{key}" in str(failure_of(daemon.instance, result.run_id))
    assert result.get_asset_materialization_events() == []
    assert key not in colours(daemon.instance)
    assert site.counts() == {"0131": 10, "0228": 11, "0331": 12}


@needs_posix
@pytest.mark.stored_instance
@pytest.mark.parametrize(
    "place", ["defs.io_managers.load_of", "defs.assets.ingestion.archive_dates"]
)
def test_a_killed_backfill_is_finished_and_ends_green(site, daemon, place):
    command = [sys.executable, "-c", KILLED_BACKFILL, f"hr_platform.{place}"]
    variables = os.environ | {"PYTHONPATH": str(REPOSITORY)}
    assert subprocess.run(command, env=variables, check=False).returncode == -signal.SIGKILL

    daemon.work()

    assert [colours(daemon.instance, each) for each in BY_DATE] == [ALL_GREEN] * 3
    # The backfill's two dates were written once more: by it, or else by the next run.
    assert site.query("SELECT count(*) FROM hr.LoadLog") == [(5,)]
    assert site.steps() == []


@pytest.mark.parametrize(("is_terminated", "loads"), [(False, 5), (True, 3)])
def test_an_interrupted_backfill_is_finished_unless_the_operator_terminated_it(
    site, daemon, monkeypatch, is_terminated, loads
):
    def interrupt(snapshot, facts, run_id):
        if is_terminated:
            daemon.instance.report_run_canceling(daemon.instance.get_run_by_id(run_id))
        raise dg.DagsterExecutionInterruptedError

    with monkeypatch.context() as patched, suppress(dg.DagsterExecutionInterruptedError):
        patched.setattr("hr_platform.defs.io_managers.load_of", interrupt)
        daemon.backfill("02-28", "03-31")

    daemon.work()

    assert site.query("SELECT count(*) FROM hr.LoadLog") == [(loads,)]
    assert colours(daemon.instance) == ALL_GREEN

import errno
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
import pytest

from hr_platform_tests.roster import roster
from hr_platform_tests.site import Site, file_name

REPOSITORY = Path(__file__).parents[2]
needs_posix = pytest.mark.skipif(os.name != "posix", reason="it forks, or sets a resource limit")


def killed_at_each_step(site, *arguments):
    command = [sys.executable, "-m", "hr_platform_tests.cli.killing", site.folder, *arguments]
    subprocess.run(command, cwd=REPOSITORY, check=True, stdout=subprocess.DEVNULL)
    copies = list(site.folder.parent.glob(f"{site.folder.name}-*"))
    assert len(copies) > 8
    return map(Site, copies)


@contextmanager
def sql_client(site):
    """Another process with the warehouse open."""
    script = "import duckdb, sys; c = duckdb.connect(sys.argv[1], True); print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", script, site.warehouse],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as client:
        client.stdout.readline()
        yield client
        client.kill()


@needs_posix
def test_after_a_kill_at_any_step_a_date_is_old_or_new_and_the_next_load_finishes(
    tmp_path, blank_instance
):
    site = Site(tmp_path / "site", blank_instance)
    site.load(site.export("0131_06", roster(10)))
    site.drop("0131_09", roster(12, {12: {"Home Department Code": "NEW"}}))

    seen = set()
    for killed in killed_at_each_step(site, "load", "--no-marts"):
        seen.add(rows := killed.counts()["0131"])
        assert rows == 12 or killed.names("unprocessed") == [file_name("0131_09")]
        killed.load()
        assert killed.counts() == {"0131": 12}
        assert killed.query("SELECT RowsLoaded FROM hr.LoadLog ORDER BY LoadID") == [(10,), (12,)]
        assert killed.states() == ["superseded", "loaded"]
        assert killed.names("processed") == [file_name("0131_06"), file_name("0131_09")]
        assert killed.names("unprocessed") == []
        assert killed.steps() == ["marts"]
        with dg.DagsterInstance.from_config(str(killed.home / "dagster")) as instance:
            assert all(run.is_finished for run in instance.get_runs())
    assert seen == {10, 12}


@needs_posix
def test_a_withdrawal_that_is_killed_happens_whole_or_not_at_all(tmp_path, blank_instance):
    site = Site(tmp_path / "site", blank_instance)
    site.load(site.export("0131", roster(10)), site.export("0228", roster(11)))
    command = ["withdraw", file_name("0228"), "--reason", "wrong", "--delete", "--no-marts"]

    outcomes = set()
    for killed in killed_at_each_step(site, *command):
        killed.load()
        outcomes.add((killed.states()[1], len(killed.counts()), len(killed.names("processed"))))
    assert outcomes == {("loaded", 2, 2), ("withdrawn", 1, 1)}


def test_four_processes_at_once_lose_and_double_nothing(tmp_path):
    site = Site(tmp_path)
    batches = [
        [
            site.export(f"0131_0{n}", roster(10 + n, {1: {"Home Department Code": f"N{n}"}})),
            site.export(f"020{n}", roster(10, {1: {"Home Department Code": f"M{n}"}})),
        ]
        for n in (1, 2, 3, 4)
    ]
    site.configure("[holds]\nmin_positions_gone = 10")

    loaders = [site.spawn("load", "--no-marts", *batch) for batch in reversed(batches)]

    for loader in loaders:
        output = loader.communicate()[0]
        assert loader.returncode == 0, output
    assert site.counts() == {"0131": 14, "0201": 10, "0202": 10, "0203": 10, "0204": 10}
    for table, key in (("DimDate", "DateAutoID"), ("DimDepartment", "DepartmentAutoID")):
        assert site.query(f"SELECT count(*) - count(DISTINCT {key}) FROM hr.{table}") == [(0,)]
    assert len(site.names("processed")) == 8


def test_a_locked_warehouse_is_named_and_both_versions_of_the_file_load_later(site, monkeypatch):
    site.load(site.export("0131", roster(10)))
    monkeypatch.setenv("HR_LOCK_WAIT_SECONDS", "0.2")

    with sql_client(site) as client:
        output = site.load(site.export("0228", roster(11)), expect=1).output

    assert f"PID {client.pid}" in output or os.name == "nt"
    assert site.names("unprocessed") == [file_name("0228")]
    site.load(site.export("0228", roster(12)))
    assert site.states() == ["loaded", "superseded", "loaded"]
    assert site.counts() == {"0131": 10, "0228": 12}


def test_a_backfill_of_20_dates_outlasts_a_reader_that_comes_and_goes(site):
    site.load(*(site.export(f"01{day:02}", roster(5)) for day in range(1, 21)))
    script = """
import duckdb, sys, time
while True:
    try:
        with duckdb.connect(sys.argv[1], read_only=True):
            print(flush=True)
            time.sleep(0.2)
    except duckdb.IOException:
        pass
    time.sleep(0.2)
"""
    command = [sys.executable, "-c", script, site.warehouse]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as reader:
        try:
            reader.stdout.readline()
            site.change("backfill")
        finally:
            reader.kill()

    assert site.query("SELECT count(*), count(DISTINCT SnapshotDate) FROM hr.LoadLog") == [(40, 20)]
    assert site.query("SELECT count(DISTINCT RunID) FROM hr.LoadLog") == [(2,)]


def test_a_load_waits_for_a_client_that_lets_go(site):
    site.load(site.export("0131", roster(10)))
    with sql_client(site) as client:
        threading.Timer(1.5, client.kill).start()
        site.load(site.export("0228", roster(11)))
    assert site.counts() == {"0131": 10, "0228": 11}


def test_an_archive_that_fails_after_the_commit_is_finished_without_a_second_load(
    site, monkeypatch
):
    replace = Path.replace

    def refuse_the_archive(source, target):
        if Path(target).parent.name == "processed":
            raise PermissionError(errno.EACCES, "Permission denied")
        return replace(source, target)

    with monkeypatch.context() as patched:
        patched.setattr(Path, "replace", refuse_the_archive)
        assert "Permission denied" in site.load(site.export("0131", roster(5)), expect=1).output
    assert (site.counts(), site.states()) == ({"0131": 5}, ["waiting"])

    site.load()

    assert site.names("processed") == [file_name("0131")]
    assert site.query("SELECT count(*) FROM hr.LoadLog") == [(1,)]


@needs_posix
@pytest.mark.parametrize("kilobytes", [4, 400])
@pytest.mark.stored_instance
def test_a_disk_that_takes_no_more_loses_nothing(site, mail, kilobytes):
    import resource

    site.load(site.export("0131", roster(10)))
    site.drop("0131_09", roster(20_000))
    site.configure("[sensor]\nsettle_seconds = 0")

    def cap_file_sizes():
        resource.setrlimit(resource.RLIMIT_FSIZE, (kilobytes * 1024,) * 2)

    loader = site.spawn("load", "--no-marts", preexec_fn=cap_file_sizes)
    output = loader.communicate()[0]

    assert loader.returncode == 1
    assert "Traceback" not in output
    assert "space" in output or "full" in output
    assert "failed" in mail.subjects[-1]
    assert site.counts() == {"0131": 10}
    site.load()
    assert site.counts() == {"0131": 20_000}


def test_a_waiting_file_that_is_replaced_after_it_was_accepted_is_validated_again(
    site, monkeypatch
):
    with monkeypatch.context() as patched:
        patched.setattr("hr_platform.warehouse.warehouse.replace_date", lambda *_: 1 / 0)
        site.load(site.export("0131", roster(10)), expect=1)
    site.drop("0131", roster(12))

    site.load()

    assert (site.counts(), site.states()) == ({"0131": 12}, ["loaded"])

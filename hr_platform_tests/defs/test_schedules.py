"""The SFTP schedule, against a real OpenSSH server. Requested runs really run."""

import time
from datetime import datetime

import dagster as dg
import pytest
from filelock import FileLock

from hr_platform.defs import schedules
from hr_platform.ingest.sftp import fetch
from hr_platform.settings import Settings
from hr_platform_tests.services.postgres import free_port

pytestmark = pytest.mark.stored_instance


@pytest.fixture
def instance(site, monkeypatch):
    monkeypatch.setattr(fetch, "sleep", lambda seconds: None)
    with site.open_instance(Settings.load()) as instance:
        yield instance


def tick(instance):
    """Why the tick was skipped, or else whether its run succeeded."""
    result = schedules.sftp_schedule(dg.build_schedule_context(instance))
    if isinstance(result, dg.SkipReason):
        return result.skip_message
    return schedules.fetch_files.execute_in_process(
        result.run_config, instance=instance, raise_on_error=False
    ).success


def test_only_a_new_file_starts_a_run_and_no_secret_is_stored(site, sftp, instance, monkeypatch):
    monkeypatch.setenv("HR_SFTP_PASSWORD", "an-invented-password")
    with FileLock(site.home / "writer.lock"):
        assert "nothing new" in tick(instance)
        sftp.put("Employees.csv", b"rows", datetime(2025, 1, 31, 6))
        assert tick(instance) is True
        assert "nothing new" in tick(instance)
    assert site.names("unprocessed") == ["Employees.csv"]
    assert instance.get_runs_count() == 1
    stored = b"".join(f.read_bytes() for f in (site.home / "dagster").rglob("*") if f.is_file())
    assert b"Fetched unprocessed/Employees.csv" in stored
    key_line = (sftp.home / "client").read_bytes().splitlines()[3]
    assert b"an-invented-password" not in stored and key_line not in stored


def test_an_outage_is_a_run_every_ten_minutes_and_one_alert(sftp, instance, mail, monkeypatch):
    down = sftp.url(port=free_port())
    monkeypatch.setenv("HR_SFTP_URL", down)
    assert tick(instance) is False
    assert "last fetch failed" in tick(instance)
    monkeypatch.setattr(schedules, "time", lambda: time.time() + 601)
    assert tick(instance) is False
    assert len(mail.messages) == 1

    monkeypatch.setenv("HR_SFTP_URL", sftp.url())
    assert "nothing new" in tick(instance)
    monkeypatch.setenv("HR_SFTP_URL", down)
    assert tick(instance) is False
    assert len(mail.messages) == 2


def test_no_second_run_starts_beside_the_first(sftp, instance):
    sftp.put("Employees.csv", b"rows")
    instance.create_run_for_job(schedules.fetch_files)
    assert tick(instance) == "A fetch is running."


def test_the_schedule_exists_and_runs_only_where_a_server_is_set(site, monkeypatch):
    def defined():
        return schedules.sftp_definitions().get_repository_def().schedule_defs

    assert defined() == []
    monkeypatch.setenv("HR_SFTP_URL", "a wrong one must not stop the loads")
    (schedule,) = defined()
    assert schedule.default_status == dg.DefaultScheduleStatus.RUNNING

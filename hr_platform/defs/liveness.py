"""Tells a run that is working from one that was killed, which Dagster leaves as started."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import dagster as dg
from filelock import BaseFileLock, FileLock, Timeout

from hr_platform.loading.alerts import send_alert
from hr_platform.loading.installation import Installation
from hr_platform.settings import Settings

UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
]
# By then a run on this machine has taken the writer's lock, or has died on its way to it.
START_UP_SECONDS = 20
# Whether a run on another machine is alive cannot be seen. Starting a second one is safe.
ELSEWHERE_SECONDS = 3600


@contextmanager
def sign_of_life(settings: Settings, run_id: str) -> Iterator[None]:
    """A lock that the system frees when the process dies, leaving its file behind."""
    marker = _folder(settings) / run_id
    with FileLock(marker.with_suffix(".lock")):
        marker.touch()
        try:
            yield
        finally:
            marker.unlink(missing_ok=True)
    marker.with_suffix(".lock").unlink(missing_ok=True)


def fail_killed_runs(instance: dg.DagsterInstance, settings: Settings) -> None:
    for marker in _folder(settings).iterdir():
        lock_file = marker.with_suffix(".lock")
        if marker.suffix or _is_held(FileLock(lock_file)) or not marker.exists():
            continue
        run = instance.get_run_by_id(marker.name)
        if run and not run.is_finished:
            instance.report_run_failed(run, "Its process was killed.")
        marker.unlink(missing_ok=True)
        with suppress(OSError):
            lock_file.unlink()
        body = f"Run {marker.name} was killed. Nothing is lost: the next run finishes its work."
        send_alert(settings, "a run was killed", body, is_problem=True)


def is_busy(instance: dg.DagsterInstance, installation: Installation, sensor_name: str) -> bool:
    if _is_held(installation.writer_lock):
        return True
    ours = dg.RunsFilter(statuses=UNFINISHED, tags={"dagster/sensor_name": sensor_name})
    patience = ELSEWHERE_SECONDS if installation.settings.dagster_postgres_url else START_UP_SECONDS
    return any(
        record.dagster_run.status == dg.DagsterRunStatus.QUEUED
        or time.time() - record.update_timestamp.timestamp() < patience
        for record in instance.get_run_records(ours)
    )


def _is_held(lock: BaseFileLock) -> bool:
    try:
        with lock.acquire(blocking=False):
            return False
    except Timeout:
        return True


def _folder(settings: Settings) -> Path:
    folder = settings.make_home() / "running"
    folder.mkdir(exist_ok=True)
    return folder

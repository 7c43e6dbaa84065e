"""What all runs share: safe error messages, the work at their end, and noticing killed ones."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import dagster as dg
from filelock import BaseFileLock, FileLock, Timeout

from hr_platform import errors
from hr_platform.defs.partition_status import resume_dates, show_warehouse
from hr_platform.defs.partitions import days_of_run, set_partitions
from hr_platform.errors import PlatformError, WarehouseError, explain
from hr_platform.ingest.alerts import send_alert, send_notifications
from hr_platform.ingest.views import note_warehouse, plan_from_last_seen
from hr_platform.installation import Installation, writer_lock
from hr_platform.lake.lake import open_lake
from hr_platform.lake.receipts import EXPORTS, digest_of
from hr_platform.settings import Settings

log = logging.getLogger(__name__)

ALERTED_TAG = "hr_platform/alerted"
# Whoever starts a job with this tag is there to read why it was refused, and needs no alert.
ATTENDED = {"hr_platform/attended": "true"}
UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
]
INTERRUPTS = (KeyboardInterrupt.__name__, dg.DagsterExecutionInterruptedError.__name__)
# By then a run on this machine has taken the writer's lock, or has died on its way to it.
START_UP_SECONDS = 20
# Whether a run on another machine is alive cannot be seen. Starting a second one is safe.
ELSEWHERE_SECONDS = 3600


@contextmanager
def redact_errors() -> Iterator[None]:
    """Turn any error into a failure that is safe to store, since a library's may quote a cell."""
    try:
        yield
    except dg.Failure:
        raise
    except Exception as error:
        raise dg.Failure(explain(error), metadata={"kind": type(error).__name__}) from None


def failure_of(instance: dg.DagsterInstance, run_id: str) -> PlatformError | None:
    """Why the run's first failed step failed, as the error that it raised."""
    for entry in instance.all_logs(run_id, of_type=dg.DagsterEventType.STEP_FAILURE):
        data = entry.get_dagster_event().step_failure_data
        if ours := data.user_failure_data:
            kind = ours.metadata.get("kind")
            return getattr(errors, str(kind and kind.value), PlatformError)(ours.description)
        cause = data.error.cls_name if data.error else "an error"
        return PlatformError(
            f"Step {entry.step_key} stopped with {cause}. Its run in `hr-platform ui` says more."
        )
    return None


def finish_run(
    instance: dg.DagsterInstance, run: dg.DagsterRun, installation: Installation
) -> None:
    """Send the run's alerts, and leave what the sensor and the UI need to know."""
    lake, failure = installation.lake, failure_of(instance, run.run_id)
    if failure and not ATTENDED.keys() & run.tags.keys():
        _alert_once(instance, run, installation.settings, str(failure))
    if _was_interrupted(instance, run.run_id):
        resume_dates(instance, lake, days_of_run(instance, run))
    # A warehouse that has just failed would only keep us waiting a second time.
    is_reachable = not isinstance(failure, WarehouseError)
    try:
        if is_reachable:
            note_warehouse(installation)
    except PlatformError as error:
        is_reachable = False
        log.warning("The state of the warehouse could not be noted: %s", error)
    try:
        plan = plan_from_last_seen(lake, installation.config)
        set_partitions(instance, plan.partitions)
        if is_reachable:
            show_warehouse(instance, installation)
        # A batch is one alert, sent once its last file is archived.
        if failure or not any(each.is_pending for each in plan.lake[EXPORTS].receipts):
            send_notifications(lake)
    except PlatformError as error:
        log.warning("The alert about this batch has to wait: %s", error)


@contextmanager
def liveness_lock(settings: Settings, run_id: str) -> Iterator[None]:
    """Mark a run as alive, with a lock that the system frees if its process dies."""
    marker = _folder(settings) / run_id
    with FileLock(marker.with_suffix(".lock")):
        marker.touch()
        try:
            yield
        finally:
            marker.unlink(missing_ok=True)
    marker.with_suffix(".lock").unlink(missing_ok=True)


def fail_killed_runs(instance: dg.DagsterInstance, settings: Settings) -> bool:
    """Mark killed runs as failed, since Dagster leaves them started. Says if there were any."""
    found = False
    for marker in _folder(settings).iterdir():
        lock_file = marker.with_suffix(".lock")
        if marker.suffix or _is_held(FileLock(lock_file)) or not marker.exists():
            continue
        run = instance.get_run_by_id(marker.name)
        if run and not run.is_finished:
            instance.report_run_failed(run, "Its process was killed.")
        if run and (days := days_of_run(instance, run)):
            resume_dates(instance, open_lake(settings), days)
        marker.unlink(missing_ok=True)
        with suppress(OSError):
            lock_file.unlink()
        body = f"Run {marker.name} was killed. Nothing is lost: the next run finishes its work."
        send_alert(settings, "a run was killed", body, is_problem=True)
        found = True
    return found


def is_busy(instance: dg.DagsterInstance, settings: Settings, sensor_name: str) -> bool:
    """Whether a run is writing on this machine, or one of the sensor's is on its way."""
    if _is_held(writer_lock(settings)):
        return True
    ours = dg.RunsFilter(statuses=UNFINISHED, tags={"dagster/sensor_name": sensor_name})
    # Dagster's own storage is one machine's. Helm sets up another without any variable of ours.
    is_local = type(instance.run_storage).__module__.startswith("dagster.")
    patience = START_UP_SECONDS if is_local else ELSEWHERE_SECONDS
    return any(
        record.dagster_run.status == dg.DagsterRunStatus.QUEUED
        or time.time() - record.update_timestamp.timestamp() < patience
        for record in instance.get_run_records(ours)
    )


def _was_interrupted(instance: dg.DagsterInstance, run_id: str) -> bool:
    """Whether a signal stopped the run. One that an operator terminated is meant to stay undone."""
    failures = instance.all_logs(run_id, of_type=dg.DagsterEventType.STEP_FAILURE)
    causes = (each.get_dagster_event().step_failure_data.error for each in failures)
    if not any(each and each.cls_name in INTERRUPTS for each in causes):
        return False
    return not instance.all_logs(run_id, of_type=dg.DagsterEventType.RUN_CANCELING)


def _alert_once(
    instance: dg.DagsterInstance, run: dg.DagsterRun, settings: Settings, message: str
) -> None:
    """Alert about a failure, unless the job's last run failed in just the same way."""
    mark = digest_of(message)
    finished = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE]
    before = instance.get_run_records(
        dg.RunsFilter(job_name=run.job_name, statuses=finished), limit=1
    )
    title = f"{run.job_name} failed"
    if any(each.dagster_run.tags.get(ALERTED_TAG) == mark for each in before):
        log.warning("%s again: %s", title, message)
    elif not send_alert(settings, title, message, is_problem=True):
        return
    instance.add_run_tags(run.run_id, {ALERTED_TAG: mark})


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

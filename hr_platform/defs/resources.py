"""The one resource. Around each run it holds the writer's lock, and afterwards sends the alerts."""

import logging
from collections.abc import Callable, Iterator

import dagster as dg

from hr_platform.defs.liveness import sign_of_life
from hr_platform.defs.steps import failure_of, step
from hr_platform.errors import PlatformError
from hr_platform.lake.receipts import checksum_of
from hr_platform.loading.alerts import announce_batch, send_alert
from hr_platform.loading.installation import Installation
from hr_platform.loading.log_file import start_log

log = logging.getLogger(__name__)

ALERTED_TAG = "hr_platform/alerted"
# Whoever starts a job with this tag is there to read why it was refused, and needs no alert.
ATTENDED = {"hr_platform/attended": "true"}


def installation_resource(load: Callable[[], Installation]) -> dg.ResourceDefinition:
    @dg.resource(description="The settings, the lake and the warehouse.")
    def installation(context: dg.InitResourceContext) -> Iterator[Installation]:
        assert context.instance and context.run
        with step():
            loaded = load()
            start_log(loaded.settings)
        # Dagster's pools do not hold back runs from the command line; this lock does.
        with sign_of_life(loaded.settings, context.run.run_id), loaded.writer_lock:
            try:
                yield loaded
            finally:
                _send_alerts(context.instance, context.run, loaded)

    return installation


def _send_alerts(
    instance: dg.DagsterInstance, run: dg.DagsterRun, installation: Installation
) -> None:
    failure = failure_of(instance, run.run_id)
    if failure and not ATTENDED.keys() & run.tags.keys():
        _alert_once(instance, run, installation, str(failure))
    try:
        if failure or not installation.lake.ledger.read_open():
            announce_batch(installation)
    except PlatformError as error:
        log.warning("The alert about this batch has to wait: %s", error)


def _alert_once(
    instance: dg.DagsterInstance, run: dg.DagsterRun, installation: Installation, message: str
) -> None:
    """A retry that fails as the run before it did is no news."""
    mark = checksum_of(message.encode())[:16]
    finished = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE]
    before = instance.get_runs(dg.RunsFilter(job_name=run.job_name, statuses=finished), limit=1)
    title = f"{run.job_name} failed"
    if any(each.tags.get(ALERTED_TAG) == mark for each in before):
        log.warning("%s again: %s", title, message)
    elif not send_alert(installation.settings, title, message, is_problem=True):
        return
    instance.add_run_tags(run.run_id, {ALERTED_TAG: mark})

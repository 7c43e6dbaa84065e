"""The sensors: one starts the work that the lake calls for, the other notices silence."""

from datetime import UTC, datetime, timedelta
from functools import cache
from time import time

import dagster as dg

from hr_platform.defs.feeds import feed_job_name
from hr_platform.defs.intake import KEY as INTAKE
from hr_platform.defs.intake import rules_changed
from hr_platform.defs.liveness import fail_killed_runs, is_busy
from hr_platform.defs.partitions import range_tags, unbroken_ranges
from hr_platform.defs.resources import ATTENDED
from hr_platform.errors import PlatformError
from hr_platform.lake.lake import Lake, open_store
from hr_platform.loading.alerts import announce_batch, send_alert
from hr_platform.loading.failures import explain
from hr_platform.loading.installation import Installation
from hr_platform.loading.log_file import start_log
from hr_platform.loading.schedule import Memory, Work, next_work
from hr_platform.settings import Settings

LAKE_SENSOR = "data_lake_sensor"


def data_lake_sensor(work: dg.Definitions, interval_seconds: int) -> dg.SensorDefinition:
    jobs = [job for job in work.jobs or [] if not ATTENDED.keys() & (job.tags or {}).keys()]

    @dg.sensor(
        name=LAKE_SENSOR,
        jobs=jobs,
        minimum_interval_seconds=interval_seconds,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Starts intake for files that have stopped growing, then their load, then "
        "the marts. Work that fails is tried again, with a longer wait each time.",
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        memory = Memory.model_validate_json(context.cursor or "{}")
        settings = Settings.load()
        start_log(settings)
        try:
            requests = _tick(context.instance, _installation(settings), memory)
            if any(each.job_name not in {job.name for job in jobs} for each in requests):
                raise PlatformError("hr.toml has a new feed. Reload the definitions in the UI.")
        except Exception as error:
            # A tick that raises loses its cursor, and would send this alert every few seconds.
            message = explain(error)
            if message != memory.reported_failure and send_alert(
                settings, "the sensor cannot work", message, is_problem=True
            ):
                memory.reported_failure = message
            return dg.SensorResult(skip_reason=message, cursor=memory.model_dump_json())
        memory.reported_failure = ""
        return dg.SensorResult(
            run_requests=requests,
            skip_reason=None if requests else "Nothing is ready to start.",
            cursor=memory.model_dump_json(),
        )

    return sensor


@dg.sensor(
    minimum_interval_seconds=600,
    default_status=dg.DefaultSensorStatus.RUNNING,
    description="Alerts once when no file has come for the configured number of days, and sends "
    "what a mail server that was down has missed.",
)
def silence_sensor(context: dg.SensorEvaluationContext) -> dg.SkipReason:
    installation = _installation(Settings.load())
    start_log(installation.settings)
    ledger = installation.lake.ledger
    ledger.refresh()
    if not ledger.open_ids and not is_busy(context.instance, installation, LAKE_SENSOR):
        announce_batch(installation)

    now = datetime.fromtimestamp(time(), UTC)
    # The cursor holds the last arrival (or our first tick), with a mark once that is reported.
    remembered, _, reported = (context.cursor or now.isoformat()).partition(" ")
    arrivals = [each.arrived_at for each in ledger.receipts.values() if not each.inherited]
    arrivals += [each.modified for each in installation.lake.waiting_files()]
    last = max(arrivals, default=datetime.fromisoformat(remembered))
    if last.isoformat() != remembered:
        reported = ""
    days = installation.config.alerts.silence_days
    if days and not reported and now - last >= timedelta(days=days):
        body = f"Nothing has arrived since {last:%Y-%m-%d %H:%M} UTC. Check ADP's scheduled export."
        title = f"no file for {(now - last).days} days"
        if send_alert(installation.settings, title, body, is_problem=True):
            reported = "reported"
    context.update_cursor(f"{last.isoformat()} {reported}")
    return dg.SkipReason(f"Nothing has arrived since {last:%Y-%m-%d %H:%M} UTC.")


def _tick(
    instance: dg.DagsterInstance, installation: Installation, memory: Memory
) -> list[dg.RunRequest]:
    fail_killed_runs(instance, installation.settings)
    if is_busy(instance, installation, LAKE_SENSOR):
        return []
    changed = rules_changed(instance, installation)
    work = next_work(installation, memory, time(), rules_changed=changed)
    return _requests(instance, work) if work else []


def _requests(instance: dg.DagsterInstance, work: Work) -> list[dg.RunRequest]:
    settled = {"config": {"settled": list(work.files)}}
    match work.kind:
        case "intake":
            config = {"ops": {INTAKE.to_user_string(): settled}}
            return [dg.RunRequest(job_name="intake_files", run_config=config)]
        case "load":
            ranges = map(range_tags, unbroken_ranges(instance, work.days))
            return [dg.RunRequest(job_name="load_snapshots", tags=tags) for tags in ranges]
        case "feed":
            config = {"ops": {work.feed: settled}}
            return [dg.RunRequest(job_name=feed_job_name(work.feed), run_config=config)]
        case "marts":
            return [dg.RunRequest(job_name="refresh_marts")]


def _installation(settings: Settings) -> Installation:
    """With today's hr.toml, so that a change needs no restart."""
    return Installation.of(settings, _lake(settings))


@cache
def _lake(settings: Settings) -> Lake:
    """Kept between ticks, along with its sign-in."""
    return Lake(open_store(settings), settings)

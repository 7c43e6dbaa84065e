"""The sensors: one starts the jobs that the planner calls for, and the other notices silence."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from time import time

import dagster as dg
from pydantic import BaseModel

from hr_platform.config import Config, Sensor
from hr_platform.defs.assets.ingestion import IntakeConfig, held_at_last_intake
from hr_platform.defs.jobs import OWN_MODELS_JOB, feed_job_name, run_requests
from hr_platform.defs.runs import ATTENDED, fail_killed_runs, is_busy, redact_errors
from hr_platform.errors import PlatformError, explain
from hr_platform.extend.model_files import files_mark
from hr_platform.ingest.alerts import alert_late_parts, send_alert, send_notifications
from hr_platform.ingest.plan import Step
from hr_platform.ingest.views import LAST_SEEN, plan_from_last_seen
from hr_platform.installation import load_lake_and_rules, start_log
from hr_platform.lake.lake import Lake, receipt_id
from hr_platform.lake.receipts import EXPORTS, HELD_STATES, digest_of
from hr_platform.lake.store import Entry
from hr_platform.lake.uploads import EMPTY_FILE_SECONDS
from hr_platform.settings import Settings

LAKE_SENSOR = "data_lake_sensor"
# Azure bills each call, and even an idle tick makes several.
AZURE_INTERVAL_SECONDS = 60
LONGEST_BACK_OFF_SECONDS = 1800
# How often an idle sensor reads the receipts even so, in case they were changed by hand.
FULL_LOOK_SECONDS = 600
# The file in HR_HOME with the failure that was last alerted, since a failed tick keeps no cursor.
ALERTED = "sensor-failure"


class SensorCursor(BaseModel):
    """What the sensor keeps between ticks. Losing it costs a wait or a retry, never a file."""

    # When each waiting file was first seen at its present size and version.
    first_seen: dict[str, float] = {}
    # For each outstanding step, how often it was started and when it may be again.
    attempts: dict[str, tuple[int, float]] = {}
    # A digest of what the sensor could see when the plan was last empty.
    idle_at: str = ""

    def settled(self, waiting: list[Entry], rules: Sensor, now: float) -> list[str]:
        """The IDs of the waiting files that have stopped growing."""
        sizes = {receipt_id(entry): entry.size for entry in waiting}
        self.first_seen = {each: self.first_seen.get(each, now) for each in sizes}
        empty_wait = max(rules.settle_seconds, EMPTY_FILE_SECONDS)
        return [
            each
            for each, size in sizes.items()
            if now - self.first_seen[each] >= (rules.settle_seconds if size else empty_wait)
        ]

    def next_step(self, steps: list[Step], rules: Sensor, now: float) -> Step | None:
        """The first step that is not waiting to be retried. Each retry waits twice as long."""
        by_key = {digest_of(repr(each)): each for each in steps}
        self.attempts = {key: tried for key, tried in self.attempts.items() if key in by_key}
        for key, step in by_key.items():
            count, not_before = self.attempts.get(key, (0, now))
            if now >= not_before:
                wait = min(rules.retry_seconds * 2 ** min(count, 20), LONGEST_BACK_OFF_SECONDS)
                self.attempts[key] = (count + 1, now + wait)
                return step
        return None


def sensor_interval(settings: Settings, rules: Sensor) -> int:
    """The seconds between ticks: as hr.toml says, or else the default for this kind of lake."""
    if settings.lake == "azure" and "interval_seconds" not in rules.model_fields_set:
        return AZURE_INTERVAL_SECONDS
    return rules.interval_seconds


def data_lake_sensor(work: dg.Definitions, interval_seconds: int) -> dg.SensorDefinition:
    jobs = [job for job in work.jobs or [] if not ATTENDED.keys() & (job.tags or {}).keys()]
    job_names = {job.name for job in jobs}

    @dg.sensor(
        name=LAKE_SENSOR,
        jobs=jobs,
        minimum_interval_seconds=interval_seconds,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Starts intake for files that have stopped growing, then their load, then "
        "the marts. Work that fails is tried again, with a longer wait each time.",
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        cursor = SensorCursor.model_validate_json(context.cursor or "{}")
        before = cursor.model_copy(deep=True)
        requests: list[dg.RunRequest] = []
        with redact_errors():
            settings = Settings.load()
            start_log(settings)
            try:
                lake, config = load_lake_and_rules()
                requests = _tick(context.instance, cursor, lake, config, job_names)
                if set(map(feed_job_name, config.feeds)) - job_names:
                    raise PlatformError("hr.toml has a new feed. Reload the definitions in the UI.")
                if config.extend.dbt_models and OWN_MODELS_JOB not in job_names:
                    raise PlatformError("hr.toml has dbt_models. Reload the definitions in the UI.")
            except Exception as error:
                _alert_once(settings, explain(error))
                # Dagster drops a failed tick's cursor and runs, so fail only if there are none.
                if cursor == before:
                    raise
            else:
                (settings.home / ALERTED).unlink(missing_ok=True)
        return dg.SensorResult(
            run_requests=requests,
            skip_reason=None if requests else "Nothing is ready to start.",
            cursor=cursor.model_dump_json(),
        )

    return sensor


@dg.sensor(
    minimum_interval_seconds=600,
    default_status=dg.DefaultSensorStatus.RUNNING,
    description="Alerts once when no file has come for the configured number of days, or a part is "
    "a day late. It also sends what a mail server that was down has missed.",
)
def silence_sensor(context: dg.SensorEvaluationContext) -> dg.SkipReason:
    with redact_errors():
        return _notice_silence(context, *load_lake_and_rules())


def _notice_silence(
    context: dg.SensorEvaluationContext, lake: Lake, config: Config
) -> dg.SkipReason:
    start_log(lake.settings)
    receipts = lake.exports.ledger.read().values()
    is_loading = any(each.is_pending for each in receipts)
    if not is_loading and not is_busy(context.instance, lake.settings, LAKE_SENSOR):
        send_notifications(lake)
        alert_late_parts(lake)

    now = datetime.fromtimestamp(time(), UTC)
    # The cursor holds the last arrival (or our first tick), with a mark once that is reported.
    remembered, _, reported = (context.cursor or now.isoformat()).partition(" ")
    arrivals = [each.arrived_at for each in receipts if not each.is_legacy]
    arrivals += [each.modified for each in lake.exports.waiting_files()]
    last = max(arrivals, default=datetime.fromisoformat(remembered))
    if last.isoformat() != remembered:
        reported = ""
    days = config.alerts.silence_days
    if days and not reported and now - last >= timedelta(days=days):
        body = f"Nothing has arrived since {last:%Y-%m-%d %H:%M} UTC. Check ADP's scheduled export."
        title = f"no file for {(now - last).days} days"
        if send_alert(lake.settings, title, body, is_problem=True):
            reported = "reported"
    context.update_cursor(f"{last.isoformat()} {reported}")
    return dg.SkipReason(f"Nothing has arrived since {last:%Y-%m-%d %H:%M} UTC.")


def _tick(
    instance: dg.DagsterInstance,
    cursor: SensorCursor,
    lake: Lake,
    config: Config,
    job_names: Collection[str],
) -> list[dg.RunRequest]:
    """List the lake, and request the plan's next step.

    It parses no file, and opens no warehouse.
    """
    now = time()
    if fail_killed_runs(instance, lake.settings):
        cursor.idle_at = ""
    if is_busy(instance, lake.settings, LAKE_SENSOR):
        return []
    waiting = [entry for area in lake.areas(config).values() for entry in area.waiting_files()]
    settled = cursor.settled(waiting, config.sensor, now)

    # Receipts change only in runs, and each run rewrites its note of the warehouse. So while
    # none of this changes there is no need to plan, and a tick costs the same after years.
    last_run = lake.store.stat(lake.record_path(LAST_SEEN))
    rules = f"{config!r} {files_mark(config.extend)}"
    seen = digest_of(f"{waiting} {settled} {last_run} {rules} {now // FULL_LOOK_SECONDS}")
    if seen == cursor.idle_at:
        return []
    plan = plan_from_last_seen(lake, config, settled)
    steps = plan.steps
    # A release leaves intake nothing to do, but only intake updates the check on held files.
    held = sum(each.state in HELD_STATES for each in plan.lake[EXPORTS].receipts)
    if not plan.work[EXPORTS].needs_intake and held != held_at_last_intake(instance):
        steps = [Step("intake", f"{held} held"), *steps]
    cursor.idle_at = "" if steps else seen
    possible = [each for each in steps if _is_defined(each, job_names)]
    step = cursor.next_step(possible, config.sensor, now)
    return run_requests(instance, step, IntakeConfig(settled=settled)) if step else []


def _is_defined(step: Step, job_names: Collection[str]) -> bool:
    """Whether the step has its job. What is added to hr.toml gets one at the next reload."""
    if step.kind == "own models":
        return OWN_MODELS_JOB in job_names
    return step.kind != "feed" or feed_job_name(step.feed) in job_names


def _alert_once(settings: Settings, message: str) -> None:
    alerted = settings.home / ALERTED
    if alerted.exists() and alerted.read_text(encoding="utf-8") == message:
        return
    if send_alert(settings, "the sensor cannot work", message, is_problem=True):
        alerted.write_text(message, encoding="utf-8")

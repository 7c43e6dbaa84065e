"""Runs Dagster's jobs in this process, on the instance that the UI shows."""

import io
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from datetime import date
from functools import cached_property
from typing import Any

import dagster as dg

from hr_platform import progress
from hr_platform.defs.assets.dbt import marts_definitions
from hr_platform.defs.assets.ingestion import IntakeConfig
from hr_platform.defs.assets.own_models import with_own_models
from hr_platform.defs.instance import open_instance
from hr_platform.defs.jobs import OWN_MODELS_JOB, core_definitions, run_requests
from hr_platform.defs.runs import INTERRUPTS, fail_killed_runs, failure_of
from hr_platform.errors import PlatformError, SomeFilesError, explain
from hr_platform.ingest.alerts import send_alert
from hr_platform.ingest.plan import Step
from hr_platform.ingest.status import FileStatus, file_statuses
from hr_platform.ingest.views import plan_from_last_seen
from hr_platform.ingest.work import Span
from hr_platform.installation import Installation, acquire_writer_lock, start_log
from hr_platform.lake.dates import winners
from hr_platform.lake.uploads import wait_until_settled
from hr_platform.operations.files import FileOutcome, Outcome, summarise

# Who asked for a run, where that is not the account that it runs under.
_BY_TAG = "by"
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


class Runner:
    """Runs the planner's steps for one operation, as the sensor does for a server."""

    def __init__(
        self, installation: Installation, instance: dg.DagsterInstance, by: str = ""
    ) -> None:
        self._installation = installation
        self._tags = {_BY_TAG: by} if by else {}
        self._instance = instance
        self._definitions = core_definitions(installation.schema)
        self._before = self._statuses()
        self._days_loaded: list[date] = []
        self._feeds_loaded: list[str] = []
        self._has_refreshed_marts = False
        self._failures: list[PlatformError] = []
        self._last_run_id = ""

    def run(
        self,
        job: str,
        config: Mapping[str, Any] | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> dg.ExecuteInProcessResult:
        """Run one job, and raise the error that made it fail."""
        progress.advance(job.replace("_", " ").capitalize())
        # Dagster prints each event that it cannot store.
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            result = self._definitions.resolve_job_def(job).execute_in_process(
                run_config={**_QUIET, **(config or {})},
                instance=self._instance,
                tags={**self._tags, **(tags or {})},
                raise_on_error=False,
            )
        self._last_run_id = result.run_id
        if _was_stopped(result):
            raise KeyboardInterrupt
        if not result.success:
            raise failure_of(self._instance, result.run_id) or PlatformError(
                f"{job} failed. Its run in `hr-platform ui` says why."
            )
        return result

    @property
    def last_tags(self) -> Mapping[str, str]:
        """The tags of the last run, with those that it gave itself."""
        run = self._instance.get_run_by_id(self._last_run_id)
        return run.tags if run else {}

    def follow_plan(
        self,
        *,
        marts: bool,
        uploaded: Collection[str] = (),
        backfill: Span | None = None,
        reread: bool = False,
    ) -> None:
        """Run each step that the planner calls for, once. One that fails delays no other."""
        lake, config = self._installation.lake, self._installation.config
        intake = IntakeConfig(
            settled=wait_until_settled(lake, config, uploaded),
            rebuild=list(map(str, backfill)) if backfill else None,
            reread=reread,
        )
        # Intake always comes first, since it notes the warehouse's state for the next plans.
        failure = self._attempt(Step("intake"), intake)
        if failure and not isinstance(failure, SomeFilesError):
            return
        for step in self._steps(backfill):
            if step.kind in ("load", "feed"):
                self._attempt(step, intake)
        if marts and (self._days_loaded or not self._failures):
            self.refresh_marts_if_stale()

    def refresh_marts_if_stale(self) -> None:
        """Refresh our marts and then the user's own models, each only if it is stale."""
        try:
            if self._is_due("marts"):
                self.refresh_marts()
            if self._installation.config.extend.dbt_models and self._is_due("own models"):
                self._refresh_own_models()
        except PlatformError as error:
            self._failures.append(error)

    def refresh_marts(self) -> None:
        progress.advance("Preparing the marts")
        self._definitions = self._with_marts
        self.run("refresh_marts")
        self._has_refreshed_marts = True

    def _refresh_own_models(self) -> None:
        progress.advance("Preparing your own models")
        self._definitions = with_own_models(self._with_marts, self._installation)
        self.run(OWN_MODELS_JOB)
        progress.notice("Your own models are refreshed.")

    @cached_property
    def _with_marts(self) -> dg.Definitions:
        return dg.Definitions.merge(self._definitions, marts_definitions(self._installation))

    def _is_due(self, kind: str) -> bool:
        return any(step.kind == kind for step in self._steps())

    def outcome(self) -> Outcome:
        """What has changed since this runner was made."""
        statuses = self._statuses()
        by_id = {each.receipt.id: each for each in statuses}
        unchanged = set(map(_as_shown, self._before))
        changed = [each for each in statuses if _as_shown(each) not in unchanged]
        # A file that was held already, and only has its reason reworded, is no new hold.
        held = {
            (each.receipt.id, each.receipt.snapshot_time)
            for each in self._before
            if each.state == "held"
        }
        return Outcome(
            files=[
                FileOutcome(each.status, each.notes + self._whereabouts(each.status, statuses))
                for each in summarise(changed, statuses)
            ],
            has_new_hold=any(
                by_id.get(each.receipt.repeat_of or "", each).state == "held"
                and (each.receipt.id, each.receipt.snapshot_time) not in held
                for each in changed
            ),
            days_loaded=self._days_loaded,
            feeds_loaded=self._feeds_loaded,
            has_refreshed_marts=self._has_refreshed_marts,
            failures=self._failures,
        )

    def _attempt(self, step: Step, intake: IntakeConfig) -> PlatformError | None:
        failure = None
        for request in run_requests(self._instance, step, intake):
            try:
                self.run(request.job_name or "", request.run_config, request.tags)
            except PlatformError as error:
                self._failures.append(failure := error)
        if not failure:
            self._days_loaded += step.days
            self._feeds_loaded += filter(None, [step.feed])
        return failure

    def _steps(self, backfill: Span | None = None) -> list[Step]:
        return plan_from_last_seen(
            self._installation.lake, self._installation.config, None, backfill
        ).steps

    def _statuses(self) -> list[FileStatus]:
        return file_statuses(self._installation.lake, self._installation.config)

    def _whereabouts(self, status: FileStatus, everything: list[FileStatus]) -> list[str]:
        """Which file now serves a withdrawn file's date, or where a held file's errors are."""
        lake, receipt = self._installation.lake, status.receipt
        if status.state == "withdrawn" and (day := receipt.snapshot_date):
            if not (winner := winners(each.receipt for each in everything).get(day)):
                return [f"no accepted file has {'that part of ' if receipt.parts else ''}{day} now"]
            paths = ", ".join(each.path for each in winner.files)
            # The file to fall back to may be lost, and then a failure says so.
            return [] if self._failures else [f"{day} now comes from {paths}"]
        if status.state == "held":
            error_file = self._installation.areas[receipt.feed].error_file_of(receipt)
            if lake.store.stat(error_file):
                return [f"error file: {lake.address(error_file)}"]
        return []


@contextmanager
def writing(installation: Installation, by: str = "") -> Iterator[Runner]:
    """A runner, for a block in which this process is the machine's one writer."""
    settings = installation.settings
    start_log(settings)
    try:
        with acquire_writer_lock(settings), open_instance(settings) as instance:
            fail_killed_runs(instance, settings)
            yield Runner(installation, instance, by)
    except PlatformError:
        raise
    except Exception as error:
        # A run sends its own alert, unless Dagster itself gives up, as on a full disk.
        send_alert(settings, "a command failed", explain(error), is_problem=True)
        raise


def _was_stopped(result: dg.ExecuteInProcessResult) -> bool:
    """Whether Ctrl+C ended the run. Dagster catches it, and records a failure."""
    failures = (
        each.job_failure_data.error
        for each in result.all_events
        if each.event_type == dg.DagsterEventType.RUN_FAILURE
    )
    return any(each and each.cls_name in INTERRUPTS for each in failures)


def _as_shown(status: FileStatus) -> tuple[object, ...]:
    """The parts of a status whose change is worth reporting."""
    receipt = status.receipt
    return (
        receipt.id,
        status.state,
        status.reason,
        not receipt.feed and status.state == "loaded" and receipt.corrections,
        status.state == "withdrawn" and not receipt.path,
    )

"""The operations that change the lake and the warehouse.

Each runs Dagster's jobs in this process, on the instance that the UI shows.
"""

import io
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import replace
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
from hr_platform.defs.operator_jobs import OUTCOME_TAG
from hr_platform.defs.runs import fail_killed_runs, failure_of
from hr_platform.errors import PlatformError, SomeFilesError, UsageError, explain
from hr_platform.ingest.alerts import send_alert
from hr_platform.ingest.completeness import awaits_reload
from hr_platform.ingest.exports.legacy_archive import unplaced_files
from hr_platform.ingest.exports.rereading import has_other_rules
from hr_platform.ingest.plan import Step
from hr_platform.ingest.restores import recover_receipts
from hr_platform.ingest.status import FileStatus, file_statuses
from hr_platform.ingest.views import plan_from_last_seen
from hr_platform.ingest.work import ALL_DATES, Span
from hr_platform.installation import Installation, acquire_writer_lock, start_log
from hr_platform.lake.dates import winners
from hr_platform.lake.gold import Gold
from hr_platform.lake.uploads import wait_until_settled
from hr_platform.operations.files import Delivery, FileOutcome, Outcome, summarise, upload
from hr_platform.privacy import erase as erasure

# Who asked for a run, where that is not the account that it runs under.
BY_TAG = "by"
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


class PartlyErased(PlatformError):
    """An erasure has cleared all that it could, and its report lists the places that are left."""

    def __init__(self, report: str, outcome: Outcome) -> None:
        super().__init__("\n".join([report, *map(str, outcome.failures)]))
        self.report, self.outcome = report, outcome


def load(
    installation: Installation, delivery: Delivery, *, marts: bool = True, by: str = ""
) -> Outcome:
    """Upload files, then run intake, the loads and the marts for all that waits."""
    with writing(installation, by) as runner:
        uploaded = upload(installation.lake, installation.config, delivery)
        runner.follow_plan(marts=marts, uploaded=uploaded)
        return runner.outcome()


def backfill(
    installation: Installation,
    first: date | None = None,
    last: date | None = None,
    *,
    reread: bool = False,
    marts: bool = True,
) -> Outcome:
    """Load a span of dates again from the archive or, without one, all dates and all feeds.

    Each file is read as it was at first or, with `reread`, under today's rules. After all dates,
    the marts are built from nothing too.
    """
    span = (first or ALL_DATES[0], last or ALL_DATES[1])
    if span[0] > span[1]:
        raise UsageError("--from is later than --to. Swap them.")
    with writing(installation) as runner:
        if span == ALL_DATES:
            Gold(installation.lake).request_rebuild()
        runner.follow_plan(marts=marts, backfill=span, reread=reread)
        outcome = runner.outcome()
    winning = winners(installation.lake.exports.ledger.read().values())
    files = (each for day in outcome.days_loaded if day in winning for each in winning[day].files)
    others = sum(has_other_rules(each, installation.config) for each in files)
    return replace(outcome, read_under_other_rules=others, unplaced=unplaced_files(installation))


def recover(installation: Installation, *, marts: bool = True) -> tuple[int, Outcome]:
    """Give an older lake the receipts that the warehouse has. Returns their number too."""
    with writing(installation) as runner:
        recovered = recover_receipts(installation)
        runner.follow_plan(marts=marts)
        return len(recovered), runner.outcome()


def release(
    installation: Installation,
    name: str,
    reason: str,
    day: date | None = None,
    without: Sequence[str] = (),
    *,
    marts: bool = True,
    by: str = "",
) -> Outcome:
    """Load a held file anyway, or bring a withdrawn one back."""
    config = {"name": name, "reason": reason, "date": str(day or ""), "without": list(without)}
    return _correct(installation, "release", config, marts, by)


def withdraw(
    installation: Installation,
    name: str,
    reason: str,
    *,
    delete: bool = False,
    marts: bool = True,
    by: str = "",
) -> Outcome:
    """Take a file's rows out of the warehouse and, with `delete`, its bytes out of the lake."""
    return _correct(
        installation, "withdraw", {"name": name, "reason": reason, "delete": delete}, marts, by
    )


def erase(
    installation: Installation, ids: Sequence[str], *, marts: bool = True, by: str = ""
) -> tuple[erasure.ErasureReport, Outcome]:
    """Remove former employees' details from every table and file.

    Where a place is left, the marts are built all the same, and then PartlyErased is raised.
    """
    config = {"associate_ids": list(ids), "confirm": True, "by": by}
    with writing(installation, by) as runner:
        try:
            run = runner.run("erase_people", {"ops": {"erase": {"config": config}}})
        except PlatformError as error:
            if runner.last_tags.get(OUTCOME_TAG) != "partly erased":
                raise
            raise PartlyErased(str(error), _after_erasure(installation, runner, marts)) from None
        return run.output_for_node("erase"), _after_erasure(installation, runner, marts)


def _after_erasure(installation: Installation, runner: "Runner", marts: bool) -> Outcome:
    if awaits_reload(installation):
        # The erasure has replaced a changed attribute's column, which only a load fills.
        runner.follow_plan(marts=marts)
    elif marts:
        runner.refresh_marts_if_stale()
    return runner.outcome()


def preview_erasure(installation: Installation, ids: Sequence[str]) -> erasure.ErasureReport:
    """Find what `erase` would touch, and change nothing."""
    return erasure.erase(installation, ids, by="", write=False)


def _correct(
    installation: Installation, action: str, config: Mapping[str, object], marts: bool, by: str
) -> Outcome:
    with writing(installation, by) as runner:
        # A file that is held again fails the run. The outcome says so, once its hold is finished.
        with suppress(SomeFilesError):
            runner.run(f"{action}_file", {"ops": {action: {"config": {**config, "by": by}}}})
        runner.follow_plan(marts=marts)
        return runner.outcome()


class Runner:
    """Does for one operation what the sensor does for a server: it runs the plan's steps."""

    def __init__(
        self, installation: Installation, instance: dg.DagsterInstance, by: str = ""
    ) -> None:
        self._installation = installation
        self._tags = {BY_TAG: by} if by else {}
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
                run_config={**QUIET, **(config or {})},
                instance=self._instance,
                tags={**self._tags, **(tags or {})},
                raise_on_error=False,
            )
        self._last_run_id = result.run_id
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
        # Intake always comes first: it looks at the warehouse, which the next plans then go by.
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
                FileOutcome(each.status, each.notes + self._next_steps(each.status, statuses))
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

    def _next_steps(self, status: FileStatus, everything: list[FileStatus]) -> list[str]:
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


def _as_shown(status: FileStatus) -> tuple[object, ...]:
    receipt = status.receipt
    return (
        receipt.id,
        status.state,
        status.reason,
        not receipt.feed and status.state == "loaded" and receipt.corrections,
        status.state == "withdrawn" and not receipt.path,
    )

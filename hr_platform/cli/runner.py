"""Runs Dagster's jobs in this process, on the instance that the UI shows."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from datetime import date
from typing import Any

import dagster as dg
import typer

from hr_platform.cli.summary import show_file
from hr_platform.cli.terminal import complain, progress_bar, say
from hr_platform.cli.turn import our_turn
from hr_platform.defs.core import core_definitions
from hr_platform.defs.feeds import feed_job_name
from hr_platform.defs.instance import open_instance
from hr_platform.defs.liveness import fail_killed_runs
from hr_platform.defs.partitions import range_tags, unbroken_ranges
from hr_platform.defs.steps import failure_of
from hr_platform.errors import PlatformError, SomeFilesError
from hr_platform.loading.alerts import AFTER_A_HOLD, send_alert
from hr_platform.loading.failures import explain
from hr_platform.loading.installation import Installation
from hr_platform.loading.log_file import start_log
from hr_platform.loading.status import FileStatus, file_statuses

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}

# With this, a run is listed on its job's page too.
LOCATION = {".dagster/repository": "__repository__@hr_platform.definitions"}


class Runner:
    def __init__(
        self, installation: Installation, instance: dg.DagsterInstance, before: list[FileStatus]
    ) -> None:
        self.installation = installation
        self._instance = instance
        self._definitions = core_definitions(lambda: installation)
        self._shown = {_progress_of(each) for each in before}
        self._holds = {_hold_of(each) for each in before if each.state == "held"}
        self.held_a_file = False
        self.has_loaded = False
        self.failures: list[PlatformError] = []

    def run(
        self, job: str, ops: dict[str, Any] | None = None, tags: dict[str, str] | None = None
    ) -> dg.ExecuteInProcessResult:
        config = {name: {"config": fields} for name, fields in (ops or {}).items()}
        # dagster-dbt echoes dbt's log, and Dagster prints each event that it cannot store.
        with (
            progress_bar(job.replace("_", " ").capitalize()),
            redirect_stdout(io.StringIO()),
            redirect_stderr(io.StringIO()),
        ):
            result = self._definitions.resolve_job_def(job).execute_in_process(
                run_config=QUIET | {"ops": config},
                instance=self._instance,
                tags=LOCATION | (tags or {}),
                raise_on_error=False,
            )
        if not result.success:
            raise failure_of(self._instance, result.run_id) or PlatformError(
                f"{job} failed. Its run in `hr-platform ui` says why."
            )
        return result

    def process_waiting(self, rebuild: tuple[date, date] | None = None) -> list[date]:
        """Intake, then the load of every date that needs one. Returns the dates that loaded."""
        ledger = self.installation.lake.ledger
        intake = {"rebuild": list(map(str, rebuild))} if rebuild else {}
        loaded = []
        # One connection serves all their steps.
        with self.installation.warehouse:
            failure = self._attempt("intake_files", {"export_intake": intake})
            if failure and not isinstance(failure, SomeFilesError):
                return []
            days = [each.snapshot_date for each in ledger.open if each.verdict == "accepted"]
            for stretch in unbroken_ranges(self._instance, set(filter(None, days))):
                if not self._attempt("load_snapshots", tags=range_tags(stretch)):
                    loaded += stretch
        self.has_loaded |= bool(loaded)
        return loaded

    def process_everything(self) -> list[date]:
        """The exports and each feed that has files. One that fails delays no other."""
        lakes = {name: self.installation.feed_lake(name) for name in self.installation.config.feeds}
        due = [
            name for name, lake in lakes.items() if lake.waiting_files() or lake.ledger.read_open()
        ]
        lake = self.installation.lake
        has_exports = not due or lake.waiting_files() or lake.ledger.receipts
        loaded = self.process_waiting() if has_exports else []
        for name in due:
            self._attempt(feed_job_name(name))
        return loaded

    def refresh_marts(self) -> None:
        if not self.installation.marts_mark.is_stale():
            return
        with progress_bar("Preparing the marts"):
            from hr_platform.defs.marts import marts_definitions

            marts = marts_definitions(self.installation)
        self._definitions = dg.Definitions.merge(self._definitions, marts)
        self.run("refresh_marts")
        say("The marts are up to date.")

    def show_changes(self) -> int:
        """Print each file whose state has changed since the last call, and count them."""
        statuses = file_statuses(self.installation)
        by_id = {status.receipt.id: status for status in statuses}
        changed = [each for each in statuses if _progress_of(each) not in self._shown]
        for status in changed:
            show_file(self.installation.lake, status)
            original = by_id.get(status.receipt.repeat_of or "", status)
            # One that was held already, and is only reworded, is no news.
            self.held_a_file |= original.state == "held" and _hold_of(status) not in self._holds
        self._shown = set(map(_progress_of, statuses))
        return len(changed)

    def _attempt(self, *arguments: Any, **options: Any) -> PlatformError | None:
        try:
            self.run(*arguments, **options)
        except PlatformError as error:
            self.failures.append(error)
            return error
        return None


def _hold_of(status: FileStatus) -> tuple[str, object]:
    return (status.receipt.id, status.receipt.snapshot_time)


def _progress_of(status: FileStatus) -> tuple[object, ...]:
    return (status.receipt.id, status.state, status.reason, status.receipt.to_be_deleted)


@contextmanager
def writing(
    installation: Installation, *, marts: bool, before: list[FileStatus] | None = None
) -> Iterator[Runner]:
    """Be this machine's one writer. Afterwards, say what changed and refresh the marts."""
    start_log(installation.settings)
    with (
        our_turn(installation),
        _alerting(installation),
        open_instance(installation.settings) as instance,
    ):
        fail_killed_runs(instance, installation.settings)
        runner = Runner(
            installation, instance, file_statuses(installation) if before is None else before
        )
        try:
            yield runner
        finally:
            runner.show_changes()
        if runner.held_a_file:
            say(AFTER_A_HOLD)
        if marts and (runner.has_loaded or not runner.failures):
            runner.refresh_marts()
    if runner.failures:
        raise type(runner.failures[0])("\n".join(dict.fromkeys(map(str, runner.failures))))
    if runner.held_a_file:
        raise typer.Exit(1)


@contextmanager
def _alerting(installation: Installation) -> Iterator[None]:
    """A run reports its own failure, unless Dagster itself gives up, as on a full disk."""
    try:
        yield
    except PlatformError:
        raise
    except KeyboardInterrupt:
        complain("Stopped. Nothing is lost: `hr-platform load` finishes the work.")
        raise
    except Exception as error:
        send_alert(installation.settings, "a command failed", explain(error), is_problem=True)
        raise

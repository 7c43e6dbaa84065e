"""The schedule that looks at the SFTP server each minute, and the job that fetches from it.

Each imports paramiko only when it runs, so that other runs start without it.
"""

from time import time

import dagster as dg

from hr_platform.defs.runs import ELSEWHERE_SECONDS, liveness_lock, redact_errors
from hr_platform.errors import PlatformError
from hr_platform.ingest.sftp.address import SftpSettings
from hr_platform.installation import load_lake_and_rules

# Dagster ends a tick after a minute, so a server that is slower than this is left to a run.
LOOK_SECONDS = 15
# Between runs that fail, so that they neither fill the Runs page nor get the account locked.
PAUSE_SECONDS = 600


def sftp_definitions() -> dg.Definitions:
    """The job and its schedule, or nothing where no server is set."""
    if SftpSettings.load().sftp_url is None:
        return dg.Definitions()
    return dg.Definitions(jobs=[fetch_files], schedules=[sftp_schedule])


@dg.op(description="Copies the SFTP server's new files into unprocessed/.")
def fetch_new_files(context: dg.OpExecutionContext) -> None:
    from hr_platform.ingest.sftp.fetch import fetch

    # It has no config and no resource, so Dagster stores nothing of the sign-in.
    with redact_errors():
        lake, config = load_lake_and_rules()
        with liveness_lock(lake.settings, context.run.run_id):
            result = fetch(lake, config)
        for line in result.lines:
            context.log.info(line)
        result.raise_failures()


@dg.job(
    description="Does what `hr-platform fetch` does. The sensor then loads the files.",
    executor_def=dg.in_process_executor,
    resource_defs={"io_manager": dg.mem_io_manager},
)
def fetch_files() -> None:
    fetch_new_files()


@dg.schedule(
    job=fetch_files,
    cron_schedule="* * * * *",
    default_status=dg.DefaultScheduleStatus.RUNNING,
    description="Lists the SFTP folder, and starts a run only for a new file or a failure.",
)
def sftp_schedule(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
    from hr_platform.ingest.sftp.connection import UnreachableError
    from hr_platform.ingest.sftp.fetch import has_new_files

    is_recent = False
    for last in context.instance.get_run_records(dg.RunsFilter(job_name=fetch_files.name), 1):
        run, age = last.dagster_run, time() - last.update_timestamp.timestamp()
        is_recent = age < PAUSE_SECONDS
        if not run.is_finished and age < ELSEWHERE_SECONDS:
            return dg.SkipReason("A fetch is running.")
        if run.is_failure and is_recent:
            return dg.SkipReason("The last fetch failed. The next comes ten minutes after it.")
    with redact_errors():
        lake, _ = load_lake_and_rules()
        try:
            if not has_new_files(lake, LOOK_SECONDS):
                return dg.SkipReason("The server has nothing new.")
        except PlatformError as error:
            # A run waits longer, tries again, and alerts if it fails too.
            if isinstance(error, UnreachableError) and is_recent:
                return dg.SkipReason(str(error))
    return dg.RunRequest()

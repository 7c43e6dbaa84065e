"""The jobs that an operator launches: release, withdraw and erase. Each run tells its outcome."""

import getpass
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

import dagster as dg
from pydantic import Field

from hr_platform.defs.held_files import reason_for_ui
from hr_platform.defs.runs import ATTENDED, redact_errors
from hr_platform.errors import PlatformError, SomeFilesError, UsageError
from hr_platform.ingest import corrections
from hr_platform.ingest.status import FileStatus, file_statuses
from hr_platform.installation import Installation
from hr_platform.lake.dates import winners
from hr_platform.lake.receipts import Decision, Receipt, decide
from hr_platform.privacy import erase as erasure

# The list of runs shows this tag beside the status, which alone would say only "Success".
OUTCOME_TAG = "outcome"
TRIAL = "This was a trial: nothing was erased. To erase, launch it again with confirm: true."


# The Launchpad is YAML, so no field may be named yes, no, on or off: it would read as a boolean.
class DecisionConfig(dg.Config):
    reason: str = Field(description="Why. It is kept in the lake, so name nobody.")
    by: str = Field("", description="Who decides. By default, the account that runs the job.")


class ReleaseConfig(DecisionConfig):
    name: str = Field(description="The held file's name or ID.")
    date: str = Field("", description="YYYY-MM-DD, where the name has no usable date.")
    without: list[str] = Field([], description="Vital columns that the file may lack (--without).")


class WithdrawConfig(DecisionConfig):
    name: str = Field(description="The file's name or ID.")
    delete: bool = Field(False, description="Also remove its bytes, for good.")


class EraseConfig(dg.Config):
    associate_ids: list[str] = Field(description="One or more, each in quotes.")
    confirm: bool = Field(False, description="Without this, the run is a trial and erases nothing.")
    by: str = Field("", description="Who decides. By default, the account that runs the job.")


@dg.op
def release(
    context: dg.OpExecutionContext,
    config: ReleaseConfig,
    installation: dg.ResourceParam[Installation],
) -> None:
    with _attempt(context):
        decision = decide("release", config.reason, config.by, config.without)
        corrections.release(installation, config.name, decision, _day(config.date))
        status = _decided(file_statuses(installation.lake, installation.config), decision)
    receipt = status.receipt
    file = _described(receipt)
    if status.state == "held":
        _tag(context, "held again")
        with redact_errors():
            raise SomeFilesError(
                f"{file} is held again: {reason_for_ui(receipt)}. "
                "Send a corrected file, or release it once more to load it anyway."
            )
    if status.state == "waiting":
        _tag(context, "released")
        then = f", and {status.reason}" if status.reason else ". The sensor loads it next"
        context.log.info(f"{file} is released{then}.")
    else:
        _tag(context, status.state)
        context.log.warning(f"{file} is released, but will not be loaded: {status.reason}.")


@dg.op
def withdraw(
    context: dg.OpExecutionContext,
    config: WithdrawConfig,
    installation: dg.ResourceParam[Installation],
) -> None:
    with _attempt(context):
        decision = decide("delete" if config.delete else "withdraw", config.reason, config.by)
        corrections.withdraw(installation, config.name, decision)
        statuses = file_statuses(installation.lake, installation.config)
        receipt = _decided(statuses, decision).receipt
    outcome = "withdrawn and deleted" if config.delete else "withdrawn"
    sentences = [f"{_described(receipt)} is {outcome}."]
    if day := receipt.snapshot_date:
        winner = winners(each.receipt for each in statuses).get(day)
        sentences.append(
            f"{day} now comes from {winner.name}." if winner else f"No accepted file has {day} now."
        )
    _tag(context, outcome)
    context.log.info(" ".join([*sentences, "The sensor carries this out next."]))


@dg.op
def erase(
    context: dg.OpExecutionContext,
    config: EraseConfig,
    installation: dg.ResourceParam[Installation],
) -> erasure.ErasureReport:
    with _attempt(context):
        if not config.associate_ids:
            raise UsageError("Nothing was erased. List one ID or more under associate_ids.")
        by = config.by or getpass.getuser()
        report = erasure.erase(installation, config.associate_ids, by, write=config.confirm)
    context.log.info(str(report))
    if config.confirm:
        _tag(context, "partly erased" if report.uncleared else "erased")
    else:
        _tag(context, "trial, nothing erased")
        # Last, since the run's page shows the end of its log.
        context.log.warning(TRIAL)
    if report.uncleared:
        with redact_errors():
            raise PlatformError(str(report))
    return report


@dg.job(tags=ATTENDED, description="Accepts a held file anyway. The sensor then loads it.")
def release_file() -> None:
    release()


@dg.job(
    tags=ATTENDED,
    description="Takes a file out. The sensor then restores the file before it, if any.",
)
def withdraw_file() -> None:
    withdraw()


@dg.job(
    tags=ATTENDED,
    description="Removes former employees' details from all that is kept. Without confirm: true, "
    "it is a trial.",
)
def erase_people() -> None:
    erase()


@contextmanager
def _attempt(context: dg.OpExecutionContext) -> Iterator[None]:
    """Tag the run as not done, in place of any outcome that a re-executed run has inherited."""
    _tag(context, "not done")
    with redact_errors():
        yield


def _tag(context: dg.OpExecutionContext, outcome: str) -> None:
    context.instance.add_run_tags(context.run_id, {OUTCOME_TAG: outcome})


def _decided(statuses: list[FileStatus], decision: Decision) -> FileStatus:
    """The file that a decision was about. A deletion is also written on that file's duplicates."""
    return min(
        (each for each in statuses if decision.at in [one.at for one in each.receipt.decisions]),
        key=lambda each: each.receipt.repeat_of is not None,
    )


def _described(receipt: Receipt) -> str:
    place = receipt.feed or receipt.snapshot_date or "no date"
    return f"{receipt.name} ({receipt.summary if receipt.contents else place}; ID {receipt.id})"


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise UsageError("Write the date as YYYY-MM-DD.") from None

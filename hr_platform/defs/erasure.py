"""Erasure as a job."""

import getpass

import dagster as dg
from pydantic import Field

from hr_platform.defs.resources import ATTENDED
from hr_platform.defs.steps import step
from hr_platform.errors import PlatformError
from hr_platform.loading.installation import Installation


class EraseConfig(dg.Config):
    associate_ids: list[str]
    yes: bool = Field(False, description="Without this, the run only logs what it would touch.")
    by: str = Field("", description="Who decides. By default, the account that runs the job.")


@dg.op
def erase(
    context: dg.OpExecutionContext,
    config: EraseConfig,
    installation: dg.ResourceParam[Installation],
) -> str:
    from hr_platform.loading import erasing

    with step():
        by = config.by or getpass.getuser()
        outcome = erasing.erase(installation, config.associate_ids, by, write=config.yes)
        summary = "\n".join(erasing.describe(installation, outcome, written=config.yes))
        if outcome.uncleared:
            raise PlatformError(summary)
    context.log.info(summary)
    return summary


@dg.job(tags=ATTENDED, description="Removes former employees' details from all that is kept.")
def erase_people() -> None:
    erase()

"""Release and withdraw. Each records a decision, which the next intake and load carry out."""

from datetime import date

import dagster as dg
from pydantic import Field

from hr_platform.defs.resources import ATTENDED
from hr_platform.defs.steps import step
from hr_platform.errors import UsageError
from hr_platform.loading import decisions
from hr_platform.loading.installation import Installation
from hr_platform.loading.judge import Judge


class DecisionConfig(dg.Config):
    reason: str = Field(description="Why. It is kept in the lake, so name nobody.")
    by: str = Field("", description="Who decides. By default, the account that runs the job.")


class ReleaseConfig(DecisionConfig):
    name: str = Field(description="The held file's name or ID.")
    date: str = Field("", description="YYYY-MM-DD, where the name has no usable date.")
    without: list[str] = Field([], description="Vital columns that the file may lack.")


class WithdrawConfig(DecisionConfig):
    name: str = Field(description="The file's name or ID.")
    delete: bool = Field(False, description="Also remove its bytes, for good.")


@dg.op
def release(config: ReleaseConfig, installation: dg.ResourceParam[Installation]) -> None:
    with step(), installation.warehouse as warehouse:
        decision = decisions.decide("release", config.reason, config.by, config.without)
        judge = Judge(installation, warehouse.prepare())
        decisions.release(installation, judge, config.name, decision, _day(config.date))


@dg.op
def withdraw(config: WithdrawConfig, installation: dg.ResourceParam[Installation]) -> None:
    with step(), installation.warehouse as warehouse:
        decision = decisions.decide(
            "delete" if config.delete else "withdraw", config.reason, config.by
        )
        judge = Judge(installation, warehouse.prepare())
        decisions.withdraw(installation, judge, config.name, decision)


@dg.job(tags=ATTENDED, description="Accepts a held file anyway. The sensor then loads it.")
def release_file() -> None:
    release()


@dg.job(
    tags=ATTENDED,
    description="Takes a file out. The sensor then restores the file before it, if any.",
)
def withdraw_file() -> None:
    withdraw()


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise UsageError("Write the date as YYYY-MM-DD.") from None

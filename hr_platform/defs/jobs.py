"""The jobs, the run that each step of a plan calls for, and all definitions but the marts'."""

import getpass
from datetime import date
from typing import Any

import dagster as dg
from pydantic import Field

from hr_platform.defs.assets import ingestion, star
from hr_platform.defs.io_managers import SilverIOManager, WarehouseIOManager
from hr_platform.defs.partitions import range_tags, unbroken_ranges
from hr_platform.defs.resources import (
    InstallationResource,
    LakeResource,
    RulesResource,
    WarehouseResource,
)
from hr_platform.defs.runs import ATTENDED, redact_errors
from hr_platform.errors import PlatformError, UsageError
from hr_platform.ingest import corrections
from hr_platform.ingest.plan import Step
from hr_platform.installation import Installation
from hr_platform.privacy import erase as erasure
from hr_platform.schema.tables import Schema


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


class EraseConfig(dg.Config):
    associate_ids: list[str]
    yes: bool = Field(False, description="Without this, the run only logs what it would touch.")
    by: str = Field("", description="Who decides. By default, the account that runs the job.")


@dg.op
def release(config: ReleaseConfig, installation: dg.ResourceParam[Installation]) -> None:
    with redact_errors():
        decision = corrections.decide("release", config.reason, config.by, config.without)
        corrections.release(installation, config.name, decision, _day(config.date))


@dg.op
def withdraw(config: WithdrawConfig, installation: dg.ResourceParam[Installation]) -> None:
    with redact_errors():
        decision = corrections.decide(
            "delete" if config.delete else "withdraw", config.reason, config.by
        )
        corrections.withdraw(installation, config.name, decision)


@dg.op
def erase(
    context: dg.OpExecutionContext,
    config: EraseConfig,
    installation: dg.ResourceParam[Installation],
) -> erasure.ErasureReport:
    with redact_errors():
        by = config.by or getpass.getuser()
        report = erasure.erase(installation, config.associate_ids, by, write=config.yes)
        if report.uncleared:
            raise PlatformError(str(report))
    context.log.info(str(report))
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


@dg.job(tags=ATTENDED, description="Removes former employees' details from all that is kept.")
def erase_people() -> None:
    erase()


def core_definitions(schema: Schema) -> dg.Definitions:
    """Everything but the marts and the sensors."""
    by_date = [
        ingestion.silver_asset(schema),
        star.dim_date,
        star.dimension_assets(schema),
        star.fact_asset(schema),
        ingestion.archive_asset(schema),
    ]
    feeds = {table.name: ingestion.feed_asset(table) for table in schema.feeds}
    asset_jobs = [
        dg.define_asset_job(
            "intake_files",
            [ingestion.export_intake],
            description="Accepts or holds every waiting file.",
        ),
        dg.define_asset_job(
            "load_snapshots",
            by_date,
            description="Loads one or many snapshot dates, from new files or the archive.",
        ),
        *(dg.define_asset_job(f"load_feed_{name}", [asset]) for name, asset in feeds.items()),
    ]
    return dg.Definitions(
        assets=[ingestion.export_intake, *by_date, *feeds.values()],
        jobs=[*asset_jobs, release_file, withdraw_file, erase_people],
        resources=_resources(),
        executor=dg.in_process_executor,
    )


def run_requests(
    instance: dg.DagsterInstance, planned: Step, intake: ingestion.IntakeConfig
) -> list[dg.RunRequest]:
    """The runs that carry out a step of the plan, for the sensor and the command line alike."""
    match planned.kind:
        case "intake":
            config = dg.RunConfig(ops={ingestion.INTAKE: intake})
            return [dg.RunRequest(job_name="intake_files", run_config=config)]
        case "load":
            ranges = map(range_tags, unbroken_ranges(instance, planned.days))
            return [dg.RunRequest(job_name="load_snapshots", tags=tags) for tags in ranges]
        case "feed":
            config = dg.RunConfig(ops={ingestion.feed_step_name(planned.feed): intake})
            return [dg.RunRequest(job_name=f"load_feed_{planned.feed}", run_config=config)]
        case "marts":
            return [dg.RunRequest(job_name="refresh_marts")]


def _resources() -> dict[str, object]:
    # Configured at launch, so that Dagster makes each once a run and shares it among the others.
    rules, lake = RulesResource.configure_at_launch(), LakeResource.configure_at_launch()
    warehouse = WarehouseResource.configure_at_launch(lake=lake, rules=rules)
    installation: Any = InstallationResource.configure_at_launch(
        rules=rules, lake=lake, warehouse=warehouse
    )
    return {
        "rules": rules,
        "lake": lake,
        "warehouse": warehouse,
        "installation": installation,
        "silver_io": SilverIOManager(installation=installation),
        "warehouse_io": WarehouseIOManager(installation=installation),
        # A step's result must not become a file on one worker's disk.
        "io_manager": dg.mem_io_manager,
    }


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise UsageError("Write the date as YYYY-MM-DD.") from None

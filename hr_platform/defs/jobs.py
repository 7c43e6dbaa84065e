"""The jobs, the run that each step of a plan calls for, and all definitions but the marts'."""

from typing import Any

import dagster as dg

from hr_platform.defs.assets import ingestion, star
from hr_platform.defs.io_managers import SilverIOManager, WarehouseIOManager
from hr_platform.defs.operator_jobs import erase_people, release_file, withdraw_file
from hr_platform.defs.partitions import range_tags, unbroken_ranges
from hr_platform.defs.resources import (
    InstallationResource,
    LakeResource,
    LeaseResource,
    RulesResource,
    WarehouseResource,
)
from hr_platform.defs.runs import ATTENDED
from hr_platform.ingest.plan import Step
from hr_platform.schema.tables import Schema

OWN_MODELS_JOB = "refresh_own_models"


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
    verifying = dg.AssetSelection.checks(ingestion.verify_check)
    asset_jobs = [
        dg.define_asset_job(
            "intake_files",
            [ingestion.export_intake],
            description="Accepts or holds every waiting file.",
        ),
        dg.define_asset_job(
            "load_snapshots",
            dg.AssetSelection.assets(*by_date) - verifying,
            description="Loads one or many snapshot dates, from new files or the archive.",
        ),
        dg.define_asset_job(
            "verify_warehouse",
            verifying,
            tags=ATTENDED,
            description="Checks that the warehouse is exactly what the files say.",
        ),
        *(dg.define_asset_job(feed_job_name(name), [asset]) for name, asset in feeds.items()),
    ]
    return dg.Definitions(
        assets=[ingestion.export_intake, *by_date, *feeds.values()],
        asset_checks=[ingestion.verify_check],
        jobs=[*asset_jobs, release_file, withdraw_file, erase_people],
        resources=_resources(),
        executor=dg.in_process_executor,
    )


def feed_job_name(feed: str) -> str:
    return f"load_feed_{feed}"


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
            return [dg.RunRequest(job_name=feed_job_name(planned.feed), run_config=config)]
        case "marts":
            return [dg.RunRequest(job_name="refresh_marts")]
        case "own models":
            return [dg.RunRequest(job_name=OWN_MODELS_JOB)]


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
        "marts_lease": LeaseResource(installation=installation),
        "silver_io": SilverIOManager(installation=installation),
        "warehouse_io": WarehouseIOManager(installation=installation),
        # A step's result must not become a file on one worker's disk.
        "io_manager": dg.mem_io_manager,
    }

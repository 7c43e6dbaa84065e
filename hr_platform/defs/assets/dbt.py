"""The dbt models as assets, with dbt's tests as their checks, then gold and the report."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import dagster as dg
from dagster_dbt import (
    DagsterDbtTranslator,
    DagsterDbtTranslatorSettings,
    DbtCliResource,
    dbt_assets,
)

from hr_platform import environment
from hr_platform.defs.runs import redact_errors
from hr_platform.errors import PlatformError
from hr_platform.ingest.completeness import why_incomplete
from hr_platform.ingest.views import current_plan
from hr_platform.installation import Installation
from hr_platform.lake.gold import Gold
from hr_platform.marts.lease import Lease
from hr_platform.marts.project import MartsProject, build_mark, prepare_project
from hr_platform.marts.publishing import Mart, marts_of, publish
from hr_platform.marts.queries import GoldReader
from hr_platform.schema.tables import COMPANY_DEPARTMENTS, LOAD_LOG
from hr_platform.warehouse.mart_tables import MartTables

REPORT_NAME = "workforce.html"
STALE_MARTS = "The marts are behind the facts. The job refresh_marts builds them, and the report."


class Translator(DagsterDbtTranslator):
    """Names dbt's models and sources as our assets."""

    def get_asset_key(self, dbt_resource_props: Mapping[str, Any]) -> dg.AssetKey:
        name = dbt_resource_props["name"]
        # These are written in the facts' transaction, and have no step of their own.
        with_facts = (LOAD_LOG.name, COMPANY_DEPARTMENTS.name)
        return dg.AssetKey("FactEmployee" if name in with_facts else name)

    def get_group_name(self, dbt_resource_props: Mapping[str, Any]) -> str | None:
        return "marts"


def prepared_project(installation: Installation) -> MartsProject:
    """The dbt project, parsed for this installation's warehouse and rules."""
    output, secrets = installation.warehouse.dbt_output()
    return prepare_project(installation.settings, installation.config, output, secrets)


def marts_definitions(installation: Installation) -> dg.Definitions:
    """The marts and the report. They stand apart, since importing dbt costs a second."""
    manifest = prepared_project(installation).manifest_path
    assets = [_models(manifest), _gold(_marts_in(manifest)), workforce_report]
    job = dg.define_asset_job(
        "refresh_marts",
        assets,
        description="Builds, tests and publishes the marts, then writes the report.",
    )
    return dg.Definitions(assets=assets, jobs=[job])


def _models(manifest: Path) -> dg.AssetsDefinition:
    settings = DagsterDbtTranslatorSettings(enable_duplicate_source_asset_keys=True)

    @dbt_assets(
        name="dbt_hr",
        manifest=manifest,
        io_manager_key="warehouse_io",
        dagster_dbt_translator=Translator(settings),
    )
    def models(
        context: dg.AssetExecutionContext,
        installation: dg.ResourceParam[Installation],
        marts_lease: dg.ResourceParam[Lease],
    ) -> Iterator[Any]:
        with redact_errors():
            # Waits for a locked warehouse, and says who holds it, better than dbt would.
            installation.warehouse.prepare()
            # dbt is another process, and DuckDB admits one at a time.
            installation.warehouse.database.close()
            project = prepared_project(installation)
            gold = Gold(installation.lake)
            gold.mark_outdated()
            rebuild = None if context.is_subset else gold.rebuild_request()
            dbt = DbtCliResource(
                project_dir=str(project.project_dir),
                profiles_dir=str(project.profiles_dir),
                dbt_executable=str(project.dbt_executable),
            )
            with environment.applied(project.environment):
                build = dbt.cli(
                    ["build", *(["--full-refresh"] if rebuild else [])],
                    context=context,
                    target_path=project.target_path,
                    raise_on_error=False,
                )
            yield from build.stream()
            if not build.is_successful():
                raise PlatformError(
                    "The marts could not be built; the loads stand. dbt's log in "
                    f"{project.target_path / 'dbt.log'} says why. `hr-platform load` tries again."
                )
            if rebuild:
                gold.finish_rebuild(rebuild)

    return models


def _marts_in(manifest: Path) -> list[Mart]:
    return marts_of(json.loads(manifest.read_bytes())["nodes"].values())


def _gold(marts: list[Mart]) -> dg.AssetsDefinition:
    @dg.asset(
        deps=[each.name for each in marts],
        group_name="report",
        kinds={"parquet"},
        description="Gold: all marts of one tested build, as Parquet files in the lake.",
        output_required=False,
    )
    def published_marts(
        context: dg.AssetExecutionContext,
        installation: dg.ResourceParam[Installation],
        marts_lease: dg.ResourceParam[Lease],
    ) -> Iterator[dg.MaterializeResult]:
        lake, built = installation.lake, MartTables(installation.warehouse)
        with redact_errors():
            # The settings may have changed since the definitions were loaded.
            today = _marts_in(prepared_project(installation).manifest_path)
            refresh = publish(lake, marts_lease, built, today, build_mark(installation.config))
        if refresh is None:
            context.log.warning(f"Nothing was published. {STALE_MARTS}")
            return
        pointer = dg.MetadataValue.path(lake.store.url(Gold(lake).pointer))
        yield dg.MaterializeResult(metadata={"refresh": refresh.id, "pointer": pointer})

    return published_marts


@dg.asset(
    deps=["published_marts"],
    group_name="report",
    kinds={"html"},
    description="One HTML page for the newest complete month, without names or IDs, in the "
    "lake's reports folder. It is never made from a part of the dates.",
    output_required=False,
)
def workforce_report(
    context: dg.AssetExecutionContext, installation: dg.ResourceParam[Installation]
) -> Iterator[dg.MaterializeResult]:
    from hr_platform.report.figures import gather_figures
    from hr_platform.report.page import render_page

    lake = installation.lake
    path = f"{lake.settings.reports_folder}/{REPORT_NAME}"
    warehouse = installation.warehouse
    with redact_errors():
        plan, stored = current_plan(installation), set(warehouse.snapshot_dates())
        if reason := why_incomplete(plan, stored) or (plan.stale_marts and STALE_MARTS):
            context.log.warning(f"No report was written, and the last one stays. {reason}")
            return
        if not stored:
            lake.store.delete(path)
            return
        figures = GoldReader(lake).ask(lambda marts: gather_figures(marts.read))
        lake.store.write(path, render_page(figures).encode(), replace=True)
    page = dg.MetadataValue.path(lake.store.url(path))
    yield dg.MaterializeResult(
        metadata={"month": f"{figures.month:%Y-%m}", "page": page, **figures.headline}
    )

"""The dbt models as assets, with dbt's tests as their checks, and the report that follows them."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import dagster as dg
from dagster_dbt import (
    DagsterDbtTranslator,
    DagsterDbtTranslatorSettings,
    DbtCliResource,
    dbt_assets,
)

from hr_platform.defs.steps import step
from hr_platform.errors import PlatformError
from hr_platform.loading.installation import Installation
from hr_platform.marts.project import MartsProject, prepare_project
from hr_platform.star.tables import FACT_EMPLOYEE, LOAD_LOG

REPORT_NAME = "workforce.html"


class Translator(DagsterDbtTranslator):
    def get_asset_key(self, dbt_resource_props: Mapping[str, Any]) -> dg.AssetKey:
        name = dbt_resource_props["name"]
        # LoadLog is written in the facts' transaction, and has no step of its own.
        return dg.AssetKey(FACT_EMPLOYEE.name if name == LOAD_LOG.name else name)

    def get_group_name(self, dbt_resource_props: Mapping[str, Any]) -> str | None:
        return "marts"


def prepared_project(installation: Installation) -> MartsProject:
    output, secrets = installation.warehouse.dbt_output()
    with _variables(secrets):
        project = prepare_project(installation.settings, installation.config.metrics, output)
    return replace(project, environment=project.environment | secrets)


@contextmanager
def _variables(extra: Mapping[str, str]) -> Iterator[None]:
    """Only for the start of dbt: a warehouse's proxy is not the lake's or the mail server's."""
    before = dict(os.environ)
    os.environ.update(extra)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def marts_definitions(installation: Installation) -> dg.Definitions:
    assets = [_models(prepared_project(installation).manifest_path), workforce_report]
    job = dg.define_asset_job(
        "refresh_marts", assets, description="Builds and tests the marts, then writes the report."
    )
    return dg.Definitions(assets=assets, jobs=[job])


def _models(manifest: Path) -> dg.AssetsDefinition:
    settings = DagsterDbtTranslatorSettings(enable_duplicate_source_asset_keys=True)

    @dbt_assets(name="dbt_hr", manifest=manifest, dagster_dbt_translator=Translator(settings))
    def models(
        context: dg.AssetExecutionContext, installation: dg.ResourceParam[Installation]
    ) -> Iterator[Any]:
        with step():
            # Waits for a locked warehouse, and says who holds it, better than dbt would.
            installation.warehouse.prepare()
            project = prepared_project(installation)
            wanted = installation.marts_mark.wanted()
            dbt = DbtCliResource(
                project_dir=str(project.project_dir),
                profiles_dir=str(project.profiles_dir),
                dbt_executable=str(project.dbt_executable),
            )
            with _variables(project.environment):
                build = dbt.cli(
                    ["build"],
                    context=context,
                    target_path=project.target_path,
                    raise_on_error=False,
                )
            yield from build.stream()
            if not build.is_successful():
                raise PlatformError(
                    "The marts could not be built; the loads stand. dbt's log in "
                    f"{project.profiles_dir / 'logs'} says why. `hr-platform load` tries again."
                )
            if not context.is_subset:
                installation.marts_mark.built(wanted)

    return models


@dg.asset(
    deps=["mart_refresh"],
    group_name="report",
    kinds={"html"},
    description="One HTML page for the newest complete month, without names or IDs, in the "
    "lake's reports folder.",
    output_required=False,
)
def workforce_report(
    installation: dg.ResourceParam[Installation],
) -> Iterator[dg.MaterializeResult]:
    from hr_platform.report.figures import gather_figures
    from hr_platform.report.page import render_page

    lake = installation.lake
    path = f"{lake.reports}/{REPORT_NAME}"
    with step(), installation.warehouse as warehouse:
        if not warehouse.snapshot_dates():
            lake.store.delete(path)
            return
        figures = gather_figures(warehouse.read_mart)
        lake.store.write(path, render_page(figures).encode(), replace=True)
    page = dg.MetadataValue.path(lake.store.url(path))
    yield dg.MaterializeResult(
        metadata={"month": f"{figures.month:%Y-%m}", "page": page, **figures.headline}
    )

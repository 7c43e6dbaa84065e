"""The dbt models as assets, with dbt's tests as their checks, then gold and the report."""

import textwrap
from collections.abc import Iterator

import dagster as dg

from hr_platform.defs.assets.reports import workforce_report
from hr_platform.defs.runs import redact_errors
from hr_platform.errors import PlatformError
from hr_platform.ingest.completeness import awaits_reload
from hr_platform.ingest.views import current_plan
from hr_platform.installation import Installation
from hr_platform.lake.gold import Gold
from hr_platform.marts.building import NodeResult, build
from hr_platform.marts.lease import Lease
from hr_platform.marts.manifest import Manifest, Mart, Node
from hr_platform.marts.project import MartsProject, prepare_project
from hr_platform.marts.publishing import publish
from hr_platform.schema.attributes import ATTRIBUTE_TABLE
from hr_platform.schema.tables import COMPANY_DEPARTMENTS, LOAD_LOG
from hr_platform.warehouse.mart_tables import MartTables

# These are written in the facts' transaction, and have no step of their own.
WITH_FACTS = (LOAD_LOG.name, COMPANY_DEPARTMENTS.name, ATTRIBUTE_TABLE)


def prepared_project(installation: Installation) -> MartsProject:
    """The dbt project, parsed for this installation's warehouse and rules."""
    output, secrets = installation.warehouse.dbt_output()
    return prepare_project(installation.settings, installation.config, output, secrets)


def marts_definitions(installation: Installation) -> dg.Definitions:
    """The marts and the report. They stand apart, since dbt must first parse its project."""
    manifest = Manifest.read(prepared_project(installation).manifest_path)
    assets = [_models(manifest), _gold(manifest.marts), workforce_report]
    job = dg.define_asset_job(
        "refresh_marts",
        assets,
        description="Builds, tests and publishes the marts, then writes the report.",
    )
    return dg.Definitions(assets=assets, jobs=[job])


def _models(manifest: Manifest) -> dg.AssetsDefinition:
    """One step for all of dbt. dagster-dbt would add seconds to each run, and echo dbt's errors."""
    checks = check_specs(manifest)

    @dg.multi_asset(
        name="dbt_hr",
        specs=[model_spec(manifest, each) for each in manifest.models],
        check_specs=list(checks.values()),
        can_subset=True,
    )
    def models(
        context: dg.AssetExecutionContext,
        installation: dg.ResourceParam[Installation],
        marts_lease: dg.ResourceParam[Lease],
    ) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
        assets, check_keys = context.selected_asset_keys, context.selected_asset_check_keys
        chosen = [each for each in manifest.models if key_of(each) in assets]
        chosen += [manifest.nodes[key] for key, check in checks.items() if check.key in check_keys]
        is_whole = len(chosen) == len(manifest.models) + len(checks)
        with redact_errors():
            # Or else two machines' sensors would answer each other's builds for ever.
            if marts_lease.has_waited and not current_plan(installation).stale_marts:
                context.log.info("Another machine has just refreshed the marts.")
                return
            if awaits_reload(installation):
                raise PlatformError(
                    "The marts were not built, since some dates are still to be loaded under "
                    "today's settings. Run `hr-platform load`."
                )
            # Waits for a locked warehouse, and says who holds it, better than dbt would.
            installation.warehouse.prepare()
            # dbt is another process, and DuckDB admits one at a time.
            installation.warehouse.database.close()
            project, gold = prepared_project(installation), Gold(installation.lake)
            for result in build(project, gold, marts_lease, () if is_whole else chosen):
                if check := checks.get(result.node["unique_id"]):
                    yield check_result(check, result)
                elif result.status == "success" and (key := key_of(result.node)) in assets:
                    yield dg.MaterializeResult(asset_key=key, metadata={"seconds": result.seconds})

    return models


def check_specs(manifest: Manifest) -> dict[str, dg.AssetCheckSpec]:
    """A check for each test that is about one model, by dbt's unique ID."""
    return {
        test["unique_id"]: dg.AssetCheckSpec(
            test["name"],
            asset=key_of(subject),
            description=test["description"] or None,
            blocking=test["config"]["severity"].lower() == "error",
        )
        for test in manifest.tests
        if (subject := manifest.subject_of(test))
    }


def key_of(node: Node) -> dg.AssetKey:
    name = node["name"]
    return dg.AssetKey("FactEmployee" if name in WITH_FACTS else name)


def model_spec(manifest: Manifest, model: Node) -> dg.AssetSpec:
    columns = [
        dg.TableColumn(name, each["data_type"] or "?", each["description"])
        for name, each in model["columns"].items()
    ]
    return dg.AssetSpec(
        key_of(model),
        deps={key_of(each) for each in manifest.parents(model)},
        description=f"{model['description']}\n\n{textwrap.indent(model['raw_code'], '    ')}",
        metadata={
            "dagster/table_name": f"{model['schema']}.{model['alias']}",
            "dagster/column_schema": dg.TableSchema(columns),
        },
        group_name="marts",
        kinds={"dbt", manifest.adapter},
        code_version=model["checksum"]["checksum"],
        skippable=True,
    ).with_io_manager_key("warehouse_io")


def check_result(check: dg.AssetCheckSpec, result: NodeResult) -> dg.AssetCheckResult:
    is_warning = result.status == "warn"
    return dg.AssetCheckResult(
        asset_key=check.asset_key,
        check_name=check.name,
        passed=result.status == "pass",
        severity=dg.AssetCheckSeverity.WARN if is_warning else dg.AssetCheckSeverity.ERROR,
        metadata={"status": result.status, "failing_rows": result.failing_rows},
    )


def _gold(marts: list[Mart]) -> dg.AssetsDefinition:
    @dg.asset(
        deps=[each.name for each in marts],
        group_name="report",
        kinds={"parquet"},
        description="Gold: all marts of one tested build, as Parquet files in the lake.",
    )
    def published_marts(
        installation: dg.ResourceParam[Installation], marts_lease: dg.ResourceParam[Lease]
    ) -> dg.MaterializeResult:
        lake, built = installation.lake, MartTables(installation.warehouse)
        with redact_errors():
            # The settings may have changed since the definitions were loaded.
            project = prepared_project(installation)
            today = Manifest.read(project.manifest_path).marts
            refresh = publish(lake, marts_lease, built, today, project.build_mark)
        pointer = dg.MetadataValue.path(lake.store.url(Gold(lake).pointer))
        return dg.MaterializeResult(metadata={"refresh": refresh.id, "pointer": pointer})

    return published_marts

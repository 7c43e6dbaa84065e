"""The user's own dbt models as assets, in a job of their own so that a failure stays there."""

from collections.abc import Collection, Iterator

import dagster as dg

from hr_platform.defs.assets.dbt import check_result, check_specs, key_of, model_spec
from hr_platform.defs.jobs import OWN_MODELS_JOB
from hr_platform.defs.runs import redact_errors
from hr_platform.errors import PlatformError
from hr_platform.extend.own_build import build_own_models
from hr_platform.extend.own_project import PACKAGE
from hr_platform.extend.preparing import last_accepted_manifest, prepare_own_project
from hr_platform.ingest.feeds.feed_origin import add_source_columns
from hr_platform.ingest.views import current_plan
from hr_platform.installation import Installation
from hr_platform.marts.lease import Lease
from hr_platform.marts.manifest import Manifest
from hr_platform.warehouse.own_tables import OWN_MODELS

# The asset that stands for a whole build. It is there even while dbt cannot read the models.
WHOLE = dg.AssetKey(OWN_MODELS.name)
GROUP = "own_models"


def with_own_models(ours: dg.Definitions, installation: Installation) -> dg.Definitions:
    """Add the user's models and their job. No error in their files is raised before it runs."""
    if not installation.config.extend.dbt_models:
        return ours
    assets = {key.to_user_string() for key in ours.resolve_all_asset_keys()}
    try:
        manifest, note = prepare_own_project(installation, assets, again=False).manifest, ""
    except PlatformError as error:
        # The user's assets take these as inputs, and could not be loaded without them.
        manifest, note = last_accepted_manifest(installation), f"They cannot be built: {error}"
    try:
        models = _models(assets, *_specs(manifest, assets), note)
    # Dagster refuses some names that dbt takes, and the models can be built even so.
    except dg.DagsterInvalidDefinitionError as error:
        models = _models(assets, [], {}, f"They cannot be shown: {error}")
    job = dg.define_asset_job(
        OWN_MODELS_JOB, [models], description="Builds and tests your own dbt models."
    )
    return dg.Definitions.merge(ours, dg.Definitions(assets=[models], jobs=[job]))


def _specs(
    manifest: Manifest, assets: Collection[str]
) -> tuple[list[dg.AssetSpec], dict[str, dg.AssetCheckSpec]]:
    """An asset for each model, and a check for each of its tests by dbt's unique ID."""
    models = [
        each
        for each in manifest.models
        # A feed may have taken a model's name since this manifest was accepted.
        if each["package_name"] == PACKAGE and each["name"] not in assets
    ]
    specs = [
        model_spec(manifest, model).replace_attributes(
            group_name=GROUP,
            # A source that the user has declared is no asset.
            deps={
                key_of(each)
                for each in manifest.parents(model)
                if each in models or each["package_name"] != PACKAGE
            },
        )
        for model in models
    ]
    keys = {each.key for each in specs}
    return specs, {key: e for key, e in check_specs(manifest).items() if e.asset_key in keys}


def _models(
    assets: Collection[str],
    specs: list[dg.AssetSpec],
    checks: dict[str, dg.AssetCheckSpec],
    note: str,
) -> dg.AssetsDefinition:
    """One step, which builds all the files as they are when it runs, whatever is selected."""
    whole = dg.AssetSpec(
        WHOLE,
        deps=["published_marts", *(each.key for each in specs)],
        description=f"One build of all your own dbt models, with its tests passed. {note}",
        group_name=GROUP,
        kinds={"dbt"},
        skippable=True,
    )

    @dg.multi_asset(
        name="dbt_own", specs=[*specs, whole], check_specs=list(checks.values()), can_subset=True
    )
    def models(
        context: dg.AssetExecutionContext,
        installation: dg.ResourceParam[Installation],
        marts_lease: dg.ResourceParam[Lease],
    ) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
        selected = context.selected_asset_keys
        with redact_errors():
            plan = current_plan(installation)
            if not (mark := plan.own_models_mark):
                context.log.warning("Nothing was built: your models wait for refresh_marts.")
                return
            if marts_lease.has_waited and not plan.has_stale_own_models:
                context.log.info("Another machine has just built your models.")
                return
            try:
                for name in installation.config.feeds:
                    add_source_columns(installation, name)
                for each in build_own_models(installation, assets, marts_lease, mark):
                    check = checks.get(each.node["unique_id"])
                    if check and check.key in context.selected_asset_check_keys:
                        yield check_result(check, each)
                    elif each.status == "success" and (key := key_of(each.node)) in selected:
                        yield dg.MaterializeResult(asset_key=key)
            except PlatformError as error:
                raise type(error)(
                    "Your own models were not all built. The loads, the platform's marts and the "
                    f"report stand.\n{error}"
                ) from None
        if WHOLE in selected:
            yield dg.MaterializeResult(asset_key=WHOLE)

    return models

"""Makes a dbt project of the user's models, apart from ours so that no error in it can stop ours.

Our marts are in it as a package of empty models. They are never built, and give `ref` its tables.
"""

import json
import shutil
from collections.abc import Collection
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import yaml
from filelock import FileLock

from hr_platform.errors import PlatformError
from hr_platform.extend.dbt_errors import parse_failure
from hr_platform.extend.model_files import ModelFiles
from hr_platform.extend.model_rules import check_file_names, check_names, check_order, check_schemas
from hr_platform.extend.own_project import PACKAGE, OwnProject
from hr_platform.installation import Installation
from hr_platform.lake.receipts import digest_of
from hr_platform.marts.building import LOG_OPTIONS
from hr_platform.marts.manifest import Manifest
from hr_platform.marts.project import MartsProject, prepare_project, profile_text
from hr_platform.schema.attributes import ATTRIBUTE_TABLE, marts_schema

_OURS = "dbt_packages/dbt_hr"
_SCHEMA_MACRO = """
{% macro generate_schema_name(custom_schema_name, node) -%}
    {{ custom_schema_name or target.schema }}
{%- endmacro %}
"""


def prepare_own_project(
    installation: Installation, assets: Collection[str], *, again: bool
) -> OwnProject:
    """Write and parse the project, unless that is done. Raises if it may not be built.

    No model may have the name of one of the `assets`. Without `again`, files that dbt has refused
    get its last answer, so that loading the definitions stays quick.
    """
    settings, config = installation.settings, installation.config
    files = ModelFiles.read(config.extend)
    output, secrets = installation.warehouse.dbt_output()
    ours = Manifest.read(prepare_project(settings, config, output, secrets).manifest_path)
    texts = files.in_project() | _scaffold(installation, ours)
    texts["profiles.yml"] = profile_text(output | {"schema": marts_schema(output["schema"])})
    # Each version has a folder of its own, since a build may be reading the one before.
    folder = installation.own_projects / digest_of(f"{version('dbt-core')} {files.folder} {texts}")
    dbt, refusal = MartsProject.in_folder(folder, folder, secrets), folder / "refusal"
    with _parse_lock(installation):
        if not dbt.manifest_path.exists() and (again or not refusal.exists()):
            for path, text in texts.items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(text.encode())
            result = dbt.run("parse", *LOG_OPTIONS)
            if result.returncode:
                refusal.write_text(parse_failure(result.stdout, files), encoding="utf-8")
            else:
                (dbt.target_path / "manifest.json").replace(dbt.manifest_path)
        if not dbt.manifest_path.exists():
            check_file_names(files, ours)
            raise PlatformError(refusal.read_text(encoding="utf-8"))
        project = OwnProject(files, dbt, Manifest.read(dbt.manifest_path))
    check_order(project)
    check_names(project, ours, assets)
    check_schemas(project, installation.warehouse.dialect.schema)
    with _parse_lock(installation):
        draft = _last_accepted(installation).with_suffix(".draft")
        draft.write_text(json.dumps(asdict(project.manifest)), encoding="utf-8")
        draft.replace(_last_accepted(installation))
    return project


def last_accepted_manifest(installation: Installation) -> Manifest:
    """The models as they were when they last passed the parse and the rules, if they ever did."""
    file = _last_accepted(installation)
    return Manifest(**json.loads(file.read_bytes())) if file.exists() else Manifest({})


def remove_other_versions(installation: Installation, project: OwnProject) -> None:
    """Delete the projects made of earlier files. The caller must be this machine's one writer."""
    with _parse_lock(installation):
        for each in installation.own_projects.iterdir():
            if each != project.dbt.project_dir:
                shutil.rmtree(each, ignore_errors=True)


def _last_accepted(installation: Installation) -> Path:
    return installation.own_projects.with_suffix(".json")


def _parse_lock(installation: Installation) -> FileLock:
    return FileLock(installation.own_projects.with_suffix(".lock"))


def _scaffold(installation: Installation, ours: Manifest) -> dict[str, str]:
    """The files that go around the user's: the project, our marts and the sources."""
    dialect, schema = installation.warehouse.dialect, installation.schema

    def source(name: str, place: str, tables: Collection[str]) -> dict[str, object]:
        listed = [{"name": each, "identifier": dialect.spell(each)} for each in tables]
        return {"name": name, "schema": place, "quoting": {"identifier": True}, "tables": listed}

    sources = [
        source("feeds", dialect.schema, [each.name for each in schema.feeds]),
        source("star", dialect.schema, [*(each.name for each in schema.star), ATTRIBUTE_TABLE]),
        source("restricted", dialect.restricted_schema, [ATTRIBUTE_TABLE]),
    ]
    marts = {each.name: {"+schema": each.schema, "+alias": each.table} for each in ours.marts}
    models = {"+materialized": "table", "restricted": {"+schema": dialect.restricted_schema}}
    definitions = {
        "dbt_project.yml": {
            "name": PACKAGE,
            "profile": "dbt_hr",
            "flags": {"send_anonymous_usage_stats": False},
            "macro-paths": ["macros", "platform"],
            "models": {PACKAGE: models},
        },
        f"{_OURS}/dbt_project.yml": {"name": "dbt_hr", "models": {"dbt_hr": marts}},
        f"{_OURS}/models/sources.yml": {"sources": sources},
    }
    return {
        "platform/schemas.sql": _SCHEMA_MACRO,
        **{path: yaml.safe_dump(each) for path, each in definitions.items()},
        **{f"{_OURS}/models/{name}.sql": "select 1" for name in marts},
    }

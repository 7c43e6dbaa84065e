"""What the user's models may not do. Each check raises, and names the file."""

import re
from collections.abc import Collection
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from hr_platform.errors import PlatformError
from hr_platform.extend.model_files import ModelFiles
from hr_platform.extend.own_project import OwnProject
from hr_platform.marts.manifest import Manifest
from hr_platform.schema.attributes import ATTRIBUTE_TABLE, marts_schema, restricted_schema
from hr_platform.warehouse.own_tables import OWN_MODELS

_TO_RESTRICTED = "Move it into the subfolder restricted/, which is built in the restricted schema."


def _taken(file: Path, name: str) -> PlatformError:
    return PlatformError(
        f"{file}: the name {name} is taken by one of the platform's models, tables or assets, or "
        "by a feed. Rename your model."
    )


def check_file_names(files: ModelFiles, ours: Manifest) -> None:
    """Name the clash behind a failed parse, since dbt's own advice is to change our model."""
    marts = {each.name for each in ours.marts}
    for path in files.in_project():
        if path.startswith("models/") and path.endswith(".sql") and Path(path).stem in marts:
            raise _taken(files.original(path), Path(path).stem)


def check_order(project: OwnProject) -> None:
    """Refuse models that read each other, which dbt notices only when it builds."""
    parents = {each["unique_id"]: each["depends_on"]["nodes"] for each in project.nodes}
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        files = sorted({str(project.file_of(project.manifest.nodes[key])) for key in error.args[1]})
        raise PlatformError(f"{', '.join(files)}: their `ref`s form a cycle. Remove one.") from None


def check_names(project: OwnProject, ours: Manifest, assets: Collection[str]) -> None:
    taken = {OWN_MODELS.name, ATTRIBUTE_TABLE.lower()}
    taken.update(each[field].lower() for each in ours.models for field in ("name", "alias"))
    for node in project.nodes:
        file, names = project.file_of(node), [node["name"]]
        names += [node["alias"]] if node["relation_name"] else []
        for name in names:
            if not re.fullmatch(r"\w+", name, re.ASCII) or "__dbt_" in name:
                raise PlatformError(f"{file}: {name} is no name here. Use letters, digits and _.")
            if name.lower() in taken or node["name"] in assets:
                raise _taken(file, name)


def check_schemas(project: OwnProject, star_schema: str) -> None:
    """Refuse a table that erasure would not find, or that would take restricted values outside."""
    marts, restricted = marts_schema(star_schema).lower(), restricted_schema(star_schema).lower()
    for node in (each for each in project.nodes if each["relation_name"]):
        file, schema = project.file_of(node), node["schema"].lower()
        if schema not in (marts, restricted):
            raise PlatformError(
                f"{file}: {node['name']} would be stored in {schema}. Only {marts} and "
                f"{restricted} are allowed, so remove its `schema` or `store_failures`."
            )
        if schema == marts and project.manifest.sees_restricted(node):
            raise PlatformError(f"{file} reads restricted attributes. {_TO_RESTRICTED}")
    # dbt does not know what a model reads without `ref` or `source`.
    by_hand = re.compile(rf"\b{re.escape(restricted)}[\"\]]?\s*\.", re.IGNORECASE)
    for path, text in project.files.in_project().items():
        if path.endswith(".sql") and by_hand.search(text):
            raise PlatformError(
                f"{project.files.original(path)} names the schema {restricted}. Read its tables "
                "with `ref` or `source`, so that their values can be kept there."
            )

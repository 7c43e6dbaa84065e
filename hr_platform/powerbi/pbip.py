"""Writes the project's folder, and keeps what the user has made there."""

import json
import uuid
from collections.abc import Mapping
from pathlib import Path

from hr_platform.errors import UsageError
from hr_platform.installation import Installation
from hr_platform.powerbi import tmdl
from hr_platform.powerbi.dax import model_measures
from hr_platform.powerbi.merging import merge_model
from hr_platform.powerbi.power_query import source_of
from hr_platform.powerbi.semantic_model import model_tables
from hr_platform.powerbi.starter_report import Json, report_files, with_schema
from hr_platform.schema.attributes import attributes_of

NAME = "HR"
MODEL, REPORT = f"{NAME}.SemanticModel", f"{NAME}.Report"
# Where Power BI Desktop saves the imported rows.
CACHE = ".pbi/cache.abf"
# Where it saves all the queries, while changes to them wait to be applied.
PENDING_QUERIES = ".pbi/unappliedChanges.json"


def write_project(installation: Installation, folder: Path, *, restricted: bool) -> None:
    """Write or update the project. This connects to nothing."""
    attributes = attributes_of(installation.config)
    if restricted and not any(each.restricted for each in attributes):
        raise UsageError(
            "hr.toml lists no restricted attribute. Add one, such as [attributes.annual_pay], or "
            "leave out --restricted."
        )
    tables = model_tables(attributes, restricted=restricted)
    generated = tmdl.generated_files(
        tables,
        model_measures(tables, restricted=restricted),
        source_of(installation, restricted=restricted),
    )
    _update_model(folder / MODEL, generated)
    # The rest is written once, and is then the user's to change, rename or delete.
    for files in (_new_model(), _new_report()):
        # The last file marks the set as whole, so the next run finishes one that was cut short.
        if not (folder / [*files][-1]).exists():
            for path, text in files.items():
                if not (folder / path).exists():
                    _write(folder / path, text)


def _update_model(model: Path, generated: Mapping[str, str]) -> None:
    definition = model / "definition"
    saved = {
        file.relative_to(definition).as_posix(): file.read_text(encoding="utf-8-sig")
        for file in definition.rglob("*.tmdl")
    }
    is_foreign = saved and not any(tmdl.MARK in text for text in saved.values())
    if is_foreign or (model / "model.bim").exists():
        raise UsageError(
            f"{model} is a model that hr-platform did not write. Choose another folder."
        )
    if (model / PENDING_QUERIES).exists():
        raise UsageError(
            "The project has changes in Power Query that were not applied, and applying them later "
            "would bring the old queries back. Apply or discard them in Power BI, and save."
        )
    for path, text in merge_model(generated, saved).items():
        if text != saved.get(path):
            # Its rows are those of the earlier model, and may have restricted attributes.
            (model / CACHE).unlink(missing_ok=True)
            _write(definition / path, text)


def _new_model() -> dict[str, str]:
    documents = {
        ".platform": _platform("SemanticModel"),
        # Power BI would join Sign-in to Workforce by person_id, and show leaders only themselves.
        ".pbi/editorSettings.json": with_schema(
            "item/semanticModel/editorSettings/1.0.0", autodetectRelationships=False
        ),
        "definition.pbism": with_schema(
            "item/semanticModel/definitionProperties/1.0.0", version="4.2", settings={}
        ),
    }
    return {
        # In the model's own folder, since the project may go in one that has a .gitignore.
        f"{MODEL}/.gitignore": f"{CACHE}\n.pbi/localSettings.json\n",
        **{f"{MODEL}/definition/{path}": text for path, text in tmdl.starter_files().items()},
        **{f"{MODEL}/{path}": _as_json(each) for path, each in documents.items()},
    }


def _new_report() -> dict[str, str]:
    documents = {
        f"{NAME}.pbip": with_schema(
            "pbip/pbipProperties/1.0.0", version="1.0", artifacts=[{"report": {"path": REPORT}}]
        ),
        **{f"{REPORT}/definition/{path}": each for path, each in report_files().items()},
        f"{REPORT}/.platform": _platform("Report"),
        f"{REPORT}/definition.pbir": with_schema(
            "item/report/definitionProperties/2.0.0",
            version="4.0",
            datasetReference={"byPath": {"path": f"../{MODEL}"}},
        ),
    }
    return {path: _as_json(each) for path, each in documents.items()}


def _as_json(document: Json) -> str:
    return json.dumps(document, indent=2) + "\n"


def _platform(kind: str) -> Json:
    return with_schema(
        "gitIntegration/platformProperties/2.0.0",
        metadata={"type": kind, "displayName": NAME},
        config={"version": "2.0", "logicalId": str(uuid.uuid4())},
    )


def _write(file: Path, text: str) -> None:
    """Replace a file all at once, since it may hold the user's measures."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f"{file.name}.draft")
    draft.write_text(text, encoding="utf-8")
    draft.replace(file)

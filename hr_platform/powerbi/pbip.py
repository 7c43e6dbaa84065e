"""Writes the project's folder, and keeps what the user has made there."""

import json
import uuid
from collections.abc import Mapping
from pathlib import Path

from hr_platform.errors import UsageError
from hr_platform.installation import Installation
from hr_platform.powerbi import tmdl
from hr_platform.powerbi.dax import model_measures
from hr_platform.powerbi.power_query import shared_expressions
from hr_platform.powerbi.semantic_model import model_tables
from hr_platform.powerbi.starter_report import Json, report_files, with_schema
from hr_platform.schema.attributes import attributes_of

NAME = "HR"
MODEL, REPORT = f"{NAME}.SemanticModel", f"{NAME}.Report"
# Where Power BI Desktop saves the imported rows.
CACHE = ".pbi/cache.abf"


def write_project(installation: Installation, folder: Path, *, restricted: bool) -> Path:
    """Write or update the project, and return the file to open. This connects to nothing."""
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
        shared_expressions(installation, restricted=restricted),
    )
    _update_model(folder / MODEL, generated)
    for path, text in _starter_files(folder).items():
        if not (folder / path).exists():
            _write(folder / path, text)
    return folder / f"{NAME}.pbip"


def _update_model(model: Path, generated: Mapping[str, str]) -> None:
    definition = model / "definition"
    saved = {
        file.relative_to(definition).as_posix(): file.read_text(encoding="utf-8-sig")
        for file in definition.rglob("*.tmdl")
    }
    if (model / "model.bim").exists():
        raise UsageError(f"{model} has a model.bim, which is not ours. Choose another folder.")
    for path, text in saved.items():
        if path.startswith("tables/") and path in generated and not tmdl.is_generated(text):
            raise UsageError(
                f"{definition / path} is a table of your own with the name of one of ours. "
                "Rename it, or choose another folder."
            )
        if path not in generated and tmdl.MARK in text:
            raise UsageError(
                f"{definition / path} has a generated table or measure that was renamed or moved, "
                "and would be there twice. Undo that, or choose another folder."
            )
    for path, text in generated.items():
        if (merged := tmdl.merge(text, saved.get(path, ""))) != saved.get(path):
            # Its rows are those of the earlier model, and may have restricted attributes.
            (model / CACHE).unlink(missing_ok=True)
            _write(definition / path, merged)


def _starter_files(folder: Path) -> dict[str, str]:
    """What is written only where it is missing. A report that exists is left wholly alone."""
    documents = {
        f"{NAME}.pbip": with_schema(
            "pbip/pbipProperties/1.0.0", version="1.0", artifacts=[{"report": {"path": REPORT}}]
        ),
        f"{MODEL}/.platform": _platform("SemanticModel"),
        f"{MODEL}/definition.pbism": with_schema(
            "item/semanticModel/definitionProperties/1.0.0", version="4.2", settings={}
        ),
    }
    if not (folder / REPORT / "definition.pbir").exists():
        documents |= {f"{REPORT}/definition/{path}": each for path, each in report_files().items()}
        documents[f"{REPORT}/.platform"] = _platform("Report")
        # It comes last, so that the next run finishes a report that was cut short.
        documents[f"{REPORT}/definition.pbir"] = with_schema(
            "item/report/definitionProperties/2.0.0",
            version="4.0",
            datasetReference={"byPath": {"path": f"../{MODEL}"}},
        )
    return {
        # In the model's own folder, since the project may go in one that has a .gitignore.
        f"{MODEL}/.gitignore": f"{CACHE}\n.pbi/localSettings.json\n",
        **{f"{MODEL}/definition/{path}": text for path, text in tmdl.starter_files().items()},
        **{path: json.dumps(each, indent=2) + "\n" for path, each in documents.items()},
    }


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

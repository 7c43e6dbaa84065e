"""Has dbt build one small model, in a project that lasts only as long as that takes."""

import json
import textwrap
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from hr_platform.errors import PlatformError
from hr_platform.marts.project import MartsProject, profile_text

# Like the real models, it is a table made from a chain of CTEs.
_MODEL = "with trial as (select 1 as trial_number) select trial_number from trial"
_LONGEST_REASON = 400


class DbtConnectionError(PlatformError):
    """dbt stopped before it came to any model."""


class DbtModelError(PlatformError):
    """dbt connected, and could not build the model."""


def build_trial_model(
    home: Path, name: str, output: dict[str, Any], secrets: Mapping[str, str]
) -> None:
    """Build a table of one row in the schema of the profile `output`. The caller drops it.

    Its errors quote dbt, which sees no personal data here and masks the secrets.
    """
    with TemporaryDirectory(prefix="dbt-trial-", dir=home) as temporary:
        folder = Path(temporary)
        (folder / "models").mkdir()
        definition = {"name": "trial", "profile": "dbt_hr", "models": {"+materialized": "table"}}
        for file, text in {
            "dbt_project.yml": yaml.safe_dump(definition),
            "profiles.yml": profile_text(output),
            f"models/{name}.sql": _MODEL,
        }.items():
            (folder / file).write_text(text, encoding="utf-8")
        project = MartsProject.in_folder(folder, folder, secrets)
        result = project.run("run", "--quiet", "--no-use-colors")
        report = project.target_path / "run_results.json"
        models = json.loads(report.read_bytes())["results"] if report.exists() else []
    if result.returncode and models:
        raise DbtModelError(_quoted(models[0]["message"]))
    if result.returncode:
        raise DbtConnectionError(_quoted(result.stdout.rpartition("Encountered an error:")[2]))


def _quoted(message: str) -> str:
    return f'dbt said: "{textwrap.shorten(message.partition("Traceback")[0], _LONGEST_REASON)}"'

"""Has dbt build one small model, in a project that lasts only as long as that takes."""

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
        came_to_model = (project.target_path / "compiled").exists()
    if result.returncode:
        said = textwrap.shorten(result.stdout.partition("Traceback")[0], _LONGEST_REASON)
        raise (DbtModelError if came_to_model else DbtConnectionError)(f'dbt said: "{said}"')

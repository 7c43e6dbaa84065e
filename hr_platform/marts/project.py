"""Makes the dbt project ready to run: a profile, the settings and a parsed manifest."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import yaml
from filelock import FileLock

from hr_platform import __version__
from hr_platform.config import Config
from hr_platform.errors import PlatformError
from hr_platform.lake.receipts import digest_of
from hr_platform.schema.attributes import BUILT_IN, attributes_of, marts_schema
from hr_platform.settings import Settings

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds the project inside the package; a checkout has it alongside.
PROJECT_DIR = PACKAGE / "dbt_hr" if (PACKAGE / "dbt_hr").is_dir() else PACKAGE.parent / "dbt_hr"
PARTIAL_PARSE = "partial_parse.msgpack"


@dataclass(frozen=True)
class MartsProject:
    """Where the prepared project is, and how dbt is started on it."""

    project_dir: Path
    profiles_dir: Path
    target_path: Path
    # Outside target_path, where every build rewrites the manifest while others may read it.
    manifest_path: Path
    # To be added to the environment of every dbt process.
    environment: dict[str, str]

    @classmethod
    def in_folder(cls, folder: Path, project_dir: Path, variables: Mapping[str, str]) -> Self:
        """A project whose profile, and all that dbt writes, are in `folder`."""
        return cls(
            project_dir=project_dir,
            profiles_dir=folder,
            target_path=folder / "target",
            manifest_path=folder / "manifest.json",
            environment={
                "DBT_PROJECT_DIR": str(project_dir),
                "DBT_PROFILES_DIR": str(folder),
                "DBT_PROFILE": "dbt_hr",
                "DBT_TARGET": "hr",
                "DBT_TARGET_PATH": str(folder / "target"),
                "DBT_LOG_PATH": str(folder / "logs"),
                "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
                "PYTHONUTF8": "1",
                **variables,
            },
        )

    @property
    def build_mark(self) -> str:
        """The `build_mark` that `prepare_project` gave it."""
        return self.environment["HR_DBT_BUILT_WITH"]

    def start(self, *arguments: str) -> subprocess.Popen[str]:
        """Start dbt, with all its output on one pipe."""
        return subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("dbt_main.py"), *arguments],
            cwd=self.profiles_dir,
            env=os.environ | self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        with self.start(*arguments) as dbt:
            try:
                output, _ = dbt.communicate()
            finally:
                dbt.kill()
        return subprocess.CompletedProcess(dbt.args, dbt.returncode, output)


def profile_text(output: dict[str, Any]) -> str:
    return yaml.safe_dump({"dbt_hr": {"target": "hr", "outputs": {"hr": output}}})


def build_mark(config: Config) -> str:
    """A digest of all that shapes the marts, except the facts. `mart_refresh` keeps it."""
    files = [PROJECT_DIR / "dbt_project.yml"]
    for folder in ("macros", "models", "tests"):
        files += sorted((PROJECT_DIR / folder).rglob("[!.]*.*"), key=Path.as_posix)
    project = [(each.name, each.read_text(encoding="utf-8")) for each in files]
    return digest_of(f"{__version__} {_rules(config)} {project}")


def _rules(config: Config) -> dict[str, str]:
    """The part of hr.toml that the models read, as variables."""
    attributes = [
        {
            "name": each.name,
            "kind": each.kind,
            "restricted": each.restricted,
            "is_built_in": each.name in BUILT_IN,
        }
        for each in attributes_of(config)
    ]
    return {
        "HR_DBT_METRICS": json.dumps(config.metrics.model_dump()),
        "HR_DBT_ATTRIBUTES": json.dumps(attributes),
        "HR_DBT_HAS_RESTRICTED": str(int(any(each["restricted"] for each in attributes))),
    }


def prepare_project(
    settings: Settings, config: Config, output: dict[str, Any], secrets: Mapping[str, str] = {}
) -> MartsProject:
    """Parse the project for the profile `output`, unless that is done. This opens no connection.

    `secrets` are the variables that `output` refers to. They are written to no file.
    """
    folder = settings.make_home() / "dbt"
    folder.mkdir(exist_ok=True)
    variables = {
        # The warehouse has already split any database name off HR_SCHEMA.
        "HR_DBT_SOURCE_SCHEMA": output["schema"],
        "HR_DBT_BUILT_WITH": build_mark(config),
        **_rules(config),
    }
    project = MartsProject.in_folder(folder, PROJECT_DIR, variables)
    profile = profile_text(output | {"schema": marts_schema(output["schema"])})
    # All that the parse depends on. The environment has the build mark, which covers the models.
    fingerprint = digest_of(repr((version("dbt-core"), profile, project.environment))).encode()
    project = replace(project, environment={**project.environment, **secrets})
    stamp = folder / "parsed"
    with FileLock(folder / "parse.lock"):
        written = (stamp, project.manifest_path, folder / "profiles.yml")
        if not all(map(Path.exists, written)) or stamp.read_bytes() != fingerprint:
            # The stamp goes first and returns last, so a kill in between means another parse.
            stamp.unlink(missing_ok=True)
            _parse(project, profile)
            stamp.write_bytes(fingerprint)
    return project


def _parse(project: MartsProject, profile: str) -> None:
    draft = project.profiles_dir / "profiles.draft"
    draft.write_text(profile, encoding="utf-8")
    draft.replace(project.profiles_dir / "profiles.yml")
    # Outside target_path, to which a build may be writing.
    parsed = project.profiles_dir / "parsing"
    result = project.run(
        "parse", "--quiet", "--no-use-colors", "--no-partial-parse", "--target-path", str(parsed)
    )
    if result.returncode:
        raise PlatformError(
            f"dbt could not read its project: {result.stdout.strip()} "
            f"Its log is in {project.profiles_dir / 'logs'}."
        )
    project.target_path.mkdir(exist_ok=True)
    (parsed / PARTIAL_PARSE).replace(project.target_path / PARTIAL_PARSE)
    (parsed / "manifest.json").replace(project.manifest_path)


def open_models_project(folder: Path, config: Config, star_schema: str) -> MartsProject:
    """Our own project without its restricted models, for a profile that is in `folder`."""
    restricted = {each.name for each in attributes_of(config) if each.restricted}
    listed = {name: each for name, each in config.attributes.items() if name not in restricted}
    variables = _rules(config.model_copy(update={"attributes": listed}))
    return MartsProject.in_folder(
        folder, PROJECT_DIR, variables | {"HR_DBT_SOURCE_SCHEMA": star_schema}
    )

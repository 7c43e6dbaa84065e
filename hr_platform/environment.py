"""The one place that changes this process's environment variables."""

import json
import os
from collections.abc import Mapping

# The variables that hold our settings start with one of these.
PREFIXES = ("HR_", "AZURE_")
# Libraries read these when they are imported, so the package applies them before anything else.
NO_TELEMETRY = {
    "DAGSTER_DISABLE_TELEMETRY": "true",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "EXASOL_TELEMETRY_DISABLE": "1",
    "SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true",
}
# DuckDB takes this as an option of each connection, and has no variable for it.
DUCKDB_OFFLINE = {"autoinstall_known_extensions": False}
_SHELL_SETTINGS = "HR_SHELL_VARIABLES"


def apply(variables: Mapping[str, str]) -> None:
    """Set variables for the rest of this process."""
    os.environ.update(variables)


def apply_dotenv() -> None:
    """Add the variables of `.env` that are not set, for libraries that do not read that file."""
    from dotenv import load_dotenv

    load_dotenv(".env", encoding="utf-8-sig")


def remove_settings() -> None:
    """Unset all of our settings, so that the demo cannot reach a real lake or warehouse."""
    for name in _our_names():
        del os.environ[name]


def with_shell_settings_saved() -> dict[str, str]:
    """The environment for Dagster's processes, with a copy of our settings in one variable.

    Dagster lets `.env` override the shell, and we do the opposite.
    """
    ours = {name.upper(): os.environ[name] for name in _our_names()}
    return os.environ | {_SHELL_SETTINGS: json.dumps(ours)}


def restore_shell_settings() -> None:
    """Put back the settings that `with_shell_settings_saved` packed."""
    apply(json.loads(os.environ.get(_SHELL_SETTINGS, "{}")))


def _our_names() -> list[str]:
    return [name for name in os.environ if name.upper().startswith(PREFIXES)]

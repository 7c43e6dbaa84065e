"""The Dagster instance under HR_HOME, which the command line, the sensor and the UI share."""

import shutil
from pathlib import Path
from typing import Any

import dagster as dg
import yaml
from filelock import FileLock
from pydantic import SecretStr

from hr_platform import environment
from hr_platform.errors import UsageError
from hr_platform.settings import EnvSettings, Settings

HEADER = (
    "# hr-platform sets telemetry, storage and compute_logs from its own settings.\n"
    "# Other keys, such as run_launcher, are yours to change.\n"
)
DEFAULTS = {
    "nux": {"enabled": False},
    "run_queue": {"dequeue_interval_seconds": 1},
    "run_monitoring": {"enabled": True, "max_runtime_seconds": 6 * 3600},
    # The sensor ticks every few seconds, and nearly always has nothing to do.
    "retention": {"sensor": {"purge_after_days": {"skipped": 1, "failure": 7}}},
}


class RunLogSettings(EnvSettings):
    """Where runs' output goes in Blob storage, so that the UI finds it whichever machine ran it."""

    run_logs_url: str | None = None
    run_logs_account_key: SecretStr | None = None


def instance_folder(settings: Settings) -> Path:
    return settings.make_home() / "dagster"


def open_instance(settings: Settings) -> dg.DagsterInstance:
    """Open the instance, creating it and its dagster.yaml as the settings call for."""
    folder = instance_folder(settings)
    # dagster.yaml names the variables that hold its secrets, and Dagster looks nowhere else.
    environment.apply_dotenv()
    # Processes that create an instance at once, or are killed at it, leave it broken for good.
    with FileLock(settings.home / "dagster.lock"):
        if not folder.exists():
            draft = folder.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            _configure(draft, settings)
            dg.DagsterInstance.local_temp(str(draft)).dispose()
            draft.rename(folder)
        _configure(folder, settings)
        return dg.DagsterInstance.local_temp(str(folder))


def _configure(folder: Path, settings: Settings) -> None:
    file = folder / "dagster.yaml"
    before = yaml.safe_load(file.read_text(encoding="utf-8")) if file.exists() else {}
    after: dict[str, Any] = DEFAULTS | (before or {})
    after["telemetry"] = {"enabled": False}
    # Capturing output in local files costs each run two more processes, and events say the same.
    after["compute_logs"] = blob_run_logs() or {
        "module": "dagster.core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    }
    after.pop("storage", None)
    if settings.dagster_postgres_url:
        _require_postgres()
        after["storage"] = {"postgres": {"postgres_url": {"env": "HR_DAGSTER_POSTGRES_URL"}}}
    if after != before:
        draft = file.with_suffix(".draft")
        draft.write_text(HEADER + yaml.safe_dump(after), encoding="utf-8")
        draft.replace(file)


def _require_postgres() -> None:
    try:
        import dagster_postgres  # noqa: F401
    except ImportError:
        raise UsageError(
            'HR_DAGSTER_POSTGRES_URL needs the postgres extra: pip install ".[postgres]"'
        ) from None


def blob_run_logs() -> dict[str, Any] | None:
    """The `compute_logs` section for Blob storage. It names secrets' variables, never values."""
    settings = RunLogSettings.load()
    if not settings.run_logs_url:
        return None
    from hr_platform.lake.azure_settings import Address

    try:
        address = Address.parse(settings.run_logs_url)
    except ValueError:
        address = None
    # The UI's download links are signed for longer than OneLake allows.
    if address is None or ".dfs.core." not in address.endpoint:
        raise UsageError(
            "HR_RUN_LOGS_URL: expected https://ACCOUNT.blob.core.windows.net/CONTAINER."
        )
    return {
        "module": "dagster_azure.blob.compute_log_manager",
        "class": "AzureBlobComputeLogManager",
        "config": {
            "storage_account": address.account,
            "endpoint_suffix": address.endpoint.partition(".dfs.")[2],
            "container": address.file_system,
            "prefix": address.root or "dagster",
            **_credential(settings),
        },
    }


def _credential(settings: RunLogSettings) -> dict[str, Any]:
    from hr_platform.entra import EntraSettings

    if settings.run_logs_account_key:
        return {"access_key_or_sas_token": {"env": "HR_RUN_LOGS_ACCOUNT_KEY"}}
    # Given neither, dagster-azure would try every credential that the machine has.
    if EntraSettings.load().credential != "service-principal":
        raise UsageError(
            "Run logs in Blob storage need a service principal or HR_RUN_LOGS_ACCOUNT_KEY. "
            "Set one, or remove HR_RUN_LOGS_URL."
        )
    names = ("tenant_id", "client_id", "client_secret")
    return {"secret_credential": {name: {"env": f"AZURE_{name.upper()}"} for name in names}}

"""Runs' output in Blob storage, where the UI finds it whichever machine ran the step."""

from typing import Any

from pydantic import SecretStr, field_validator

from hr_platform.entra import EntraSettings
from hr_platform.errors import UsageError
from hr_platform.lake.azure_address import Address
from hr_platform.settings import EnvSettings


class RunLogSettings(EnvSettings):
    run_logs_url: str | None = None
    run_logs_account_key: SecretStr | None = None

    @field_validator("run_logs_url")
    @classmethod
    def _is_container(cls, url: str | None) -> str | None:
        # The UI's download links are signed for longer than OneLake allows.
        if url and ".dfs.core." not in Address.parse(url).endpoint:
            raise ValueError("expected https://ACCOUNT.blob.core.windows.net/CONTAINER")
        return url


def blob_run_logs() -> dict[str, Any] | None:
    """The `compute_logs` section of dagster.yaml. It names secrets' variables, never values."""
    settings = RunLogSettings.load()
    if not settings.run_logs_url:
        return None
    address = Address.parse(settings.run_logs_url)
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

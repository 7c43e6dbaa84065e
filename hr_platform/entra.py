"""Signing in to Microsoft Entra, for the Azure lake and for Fabric."""

import logging
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from azure.core.credentials import AccessToken, TokenCredential
from pydantic import AfterValidator, Field, FilePath, SecretStr, field_validator, model_validator

from hr_platform.errors import PlatformError, UsageError
from hr_platform.settings import AbsolutePath, EnvSettings

Method = Literal["service-principal", "azure-cli", "managed-identity", "workload-identity"]

NEEDS: dict[Method, tuple[str, ...]] = {
    "service-principal": ("tenant_id", "client_id", "client_secret"),
    "workload-identity": ("tenant_id", "client_id", "federated_token_file"),
}
REFUSALS = {
    "7000215": "AZURE_CLIENT_SECRET is wrong. Use the secret's value, not its ID",
    "7000222": "AZURE_CLIENT_SECRET has expired. Create a new secret for the app",
    "700016": "the tenant has no app with this AZURE_CLIENT_ID. Check it and AZURE_TENANT_ID",
    "90002": "there is no such tenant. Check AZURE_TENANT_ID",
    "900023": "there is no such tenant. Check AZURE_TENANT_ID",
}
NO_ANSWER: dict[Method, str] = {
    "azure-cli": "Install the Azure CLI and run `az login`",
    "managed-identity": "Give this machine an identity, and check AZURE_CLIENT_ID",
}


class SignInError(PlatformError):
    """Entra gave no token."""


class NetworkSettings(EnvSettings):
    # A secret, since the address may hold a password.
    proxy: SecretStr | None = None
    # Absolute, like every path here, because dbt runs in another folder.
    ca_bundle: Annotated[FilePath, AfterValidator(Path.absolute)] | None = None

    @field_validator("proxy")
    @classmethod
    def _with_scheme(cls, proxy: SecretStr | None) -> SecretStr | None:
        if proxy and "://" not in proxy.get_secret_value():
            return SecretStr(f"http://{proxy.get_secret_value()}")
        return proxy

    def transport_options(self) -> dict[str, Any]:
        """Keywords for any Azure client. Certificates are always checked."""
        return {
            "proxies": {"https": self.proxy.get_secret_value()} if self.proxy else None,
            "connection_verify": str(self.ca_bundle) if self.ca_bundle else True,
            "connection_timeout": 20,
        }


class EntraSettings(NetworkSettings):
    credential: Method = Field("service-principal", validation_alias="HR_AZURE_CREDENTIAL")
    tenant_id: str | None = Field(None, validation_alias="AZURE_TENANT_ID")
    client_id: str | None = Field(None, validation_alias="AZURE_CLIENT_ID")
    client_secret: SecretStr | None = Field(None, validation_alias="AZURE_CLIENT_SECRET")
    federated_token_file: AbsolutePath | None = Field(
        None, validation_alias="AZURE_FEDERATED_TOKEN_FILE"
    )
    authority_host: str = Field(
        "login.microsoftonline.com", validation_alias="AZURE_AUTHORITY_HOST"
    )

    @model_validator(mode="after")
    def _complete(self) -> Self:
        needs = NEEDS.get(self.credential, ())
        if missing := [f"AZURE_{name.upper()}" for name in needs if not getattr(self, name)]:
            raise ValueError(f"Signing in to Azure by {self.credential} needs {', '.join(missing)}")
        return self


def credential(settings: EntraSettings) -> TokenCredential:
    """Build the one credential that the settings name. No other is ever tried."""
    silence_azure_logs()
    try:
        return _Explained(_named_credential(settings), settings.credential)
    except ValueError:
        pass
    raise UsageError(
        "AZURE_TENANT_ID must be a tenant's ID or domain, and AZURE_AUTHORITY_HOST an https host."
    )


class DbtCredential:
    """The same credential inside dbt's process, which builds it from keywords in its profile.

    dbt-fabric's own sign-ins know no proxy, CA file or user-assigned identity.
    """

    def __init__(self, **keywords: Any) -> None:
        self._inner = credential(EntraSettings(_env_file=None, **keywords))

    @staticmethod
    def keywords(settings: EntraSettings) -> dict[str, Any]:
        """The keywords that rebuild `settings`. Secrets stay wrapped as SecretStr."""
        fields = EntraSettings.model_fields
        return {
            str(fields[name].validation_alias or name): (
                str(value) if isinstance(value, Path) else value
            )
            for name, value in settings
        }

    def get_token(self, *scopes: str, **options: Any) -> AccessToken:
        return self._inner.get_token(*scopes, **options)


def silence_azure_logs() -> None:
    """Switch off the Azure clients' logs, which would list every request and file name."""
    for name in ("azure", "msal", "urllib3"):
        logging.getLogger(name).setLevel(logging.CRITICAL)


def _named_credential(settings: EntraSettings) -> TokenCredential:
    from azure import identity

    if settings.credential == "azure-cli":
        return identity.AzureCliCredential(tenant_id=settings.tenant_id or "")
    if settings.credential == "managed-identity":
        return identity.ManagedIdentityCredential(client_id=settings.client_id)
    options = settings.transport_options() | {
        "tenant_id": settings.tenant_id,
        "client_id": settings.client_id,
        "authority": settings.authority_host,
        "retry_total": 2,
    }
    if settings.credential == "workload-identity":
        return identity.WorkloadIdentityCredential(
            token_file_path=str(settings.federated_token_file), **options
        )
    assert settings.client_secret
    return identity.ClientSecretCredential(
        client_secret=settings.client_secret.get_secret_value(),
        # Otherwise a sovereign cloud's host is first looked up at the public one.
        disable_instance_discovery=True,
        **options,
    )


class _Explained:
    """A credential that fails with a one-line SignInError, not the library's pages of text."""

    def __init__(self, inner: TokenCredential, method: Method) -> None:
        self._inner = inner
        self._method = method

    def get_token(self, *scopes: str, **options: Any) -> AccessToken:
        from azure.core.exceptions import AzureError

        try:
            return self._inner.get_token(*scopes, **options)
        except (AzureError, OSError) as error:
            reason = self._reason(str(error))
        raise SignInError(f"Signing in to Azure failed: {reason}.")

    def _reason(self, text: str) -> str:
        if refusal := re.search(r"AADSTS(\d+)", text):
            advice = "see the app's sign-in log in the Entra admin centre"
            return f"{REFUSALS.get(refusal[1], advice)} ({refusal[0]})"
        if "CERTIFICATE_VERIFY_FAILED" in text:
            return "the certificate is not trusted. Set HR_CA_BUNDLE to your company's CA file"
        advice = "Check AZURE_TENANT_ID, the network and HR_PROXY"
        return f"no token came back. {NO_ANSWER.get(self._method, advice)}"

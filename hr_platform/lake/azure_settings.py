"""Where the Azure lake is, and how to sign in to it."""

import base64
from typing import Literal, Self

from azure.core.credentials import AzureNamedKeyCredential, TokenCredential
from pydantic import SecretStr, field_validator, model_validator

from hr_platform import entra
from hr_platform.lake.azure_address import Address


class AzureLakeSettings(entra.NetworkSettings):
    lake_url: str
    lake_auth: Literal["entra", "account-key", "sas"] = "entra"
    lake_account_key: SecretStr | None = None
    lake_sas_token: SecretStr | None = None

    @field_validator("lake_url")
    @classmethod
    def _is_address(cls, url: str) -> str:
        Address.parse(url)
        return url

    @field_validator("lake_account_key")
    @classmethod
    def _is_key(cls, key: SecretStr | None) -> SecretStr | None:
        try:
            base64.b64decode(key.get_secret_value() if key else "", validate=True)
        except ValueError:
            raise ValueError("expected the key alone, not a connection string") from None
        return key

    @field_validator("lake_sas_token")
    @classmethod
    def _is_token(cls, token: SecretStr | None) -> SecretStr | None:
        if token is None:
            return None
        query = token.get_secret_value().rpartition("?")[2]
        if "sig=" not in query:
            raise ValueError("expected a SAS token, such as sv=...&sig=...")
        return SecretStr(query)

    @model_validator(mode="after")
    def _can_sign_in(self) -> Self:
        if self.lake_auth == "account-key" and self.address.is_onelake:
            raise ValueError("OneLake has no account keys, so HR_LAKE_AUTH must be entra")
        if self.lake_auth == "account-key" and not self.lake_account_key:
            raise ValueError("HR_LAKE_AUTH=account-key needs HR_LAKE_ACCOUNT_KEY")
        if self.lake_auth == "sas" and not self.lake_sas_token:
            raise ValueError("HR_LAKE_AUTH=sas needs HR_LAKE_SAS_TOKEN")
        if self.lake_auth == "entra" and self.address.endpoint.startswith("http:"):
            raise ValueError("Signing in with Entra needs an https address in HR_LAKE_URL")
        return self

    @property
    def address(self) -> Address:
        return Address.parse(self.lake_url)

    def storage_credential(self) -> AzureNamedKeyCredential | TokenCredential | str:
        if self.lake_auth == "account-key" and self.lake_account_key:
            key = self.lake_account_key.get_secret_value()
            return AzureNamedKeyCredential(self.address.account, key)
        if self.lake_auth == "sas" and self.lake_sas_token:
            # Only as text does the client also put it on a rename's source, which needs it.
            return self.lake_sas_token.get_secret_value()
        return entra.credential(entra.EntraSettings.load())

"""Where the Azure lake is, and how to sign in to it."""

import base64
import re
from dataclasses import dataclass
from typing import Literal, Self
from urllib.parse import quote, unquote, urlsplit

from azure.core.credentials import AzureNamedKeyCredential, TokenCredential
from pydantic import SecretStr, field_validator, model_validator

from hr_platform import entra

GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
LOOPBACK = ("127.0.0.1", "localhost", "::1")
EXAMPLES = (
    "https://onelake.dfs.fabric.microsoft.com/WORKSPACE/NAME.Lakehouse/Files "
    "or https://ACCOUNT.dfs.core.windows.net/CONTAINER"
)


@dataclass(frozen=True)
class Address:
    """A lake's address on OneLake or ADLS Gen2."""

    endpoint: str
    account: str
    # A container, or a OneLake workspace.
    file_system: str
    root: str
    is_onelake: bool = False

    @classmethod
    def parse(cls, url: str) -> "Address":
        """Read any form of address that the portals offer.

        The ValueError for a wrong one never repeats it, because it may hold a token.
        """
        try:
            parts = urlsplit(url.strip())
            host, port = parts.hostname or "", f":{parts.port}" if parts.port else ""
        except ValueError:
            raise ValueError(f"expected {EXAMPLES}") from None
        names = [unquote(name) for name in parts.path.split("/") if name]
        if parts.query or parts.fragment or parts.password:
            raise ValueError(
                "give the folder's address alone, with nothing after a ? or #. "
                "A SAS token goes in HR_LAKE_SAS_TOKEN"
            )
        if host in LOOPBACK and parts.scheme in ("http", "https") and len(names) >= 2:
            # Local stand-ins have no host name for each account, so it leads the path.
            endpoint = f"{parts.scheme}://{parts.netloc}/{names[0]}"
            return cls(endpoint, names[0], names[1], "/".join(names[2:]))
        if parts.scheme in ("abfs", "abfss") and parts.username:
            names.insert(0, unquote(parts.username))
        elif parts.scheme == "http":
            raise ValueError("use https, since http would send employees' details unencrypted")
        elif parts.scheme != "https":
            raise ValueError(f"expected {EXAMPLES}")

        host = host.replace(".blob.", ".dfs.", 1)
        if ".dfs." not in host or not names:
            raise ValueError(f"expected {EXAMPLES}")
        is_onelake = host.endswith(".fabric.microsoft.com")
        root = _lakehouse_root(*names) if is_onelake else names[1:]
        return cls(
            f"https://{host}{port}", host.split(".")[0], names[0], "/".join(root), is_onelake
        )

    def locate(self, path: str) -> str:
        """`path` as the service names it: from the top of the file system."""
        return f"{self.root}/{path}".strip("/")

    def url(self, path: str) -> str:
        return f"{self.endpoint}/{quote(f'{self.file_system}/{self.locate(path)}'.rstrip('/'))}"


def _lakehouse_root(workspace: str, item: str = "", area: str = "Files", *rest: str) -> list[str]:
    if GUID.fullmatch(workspace):
        if not GUID.fullmatch(item):
            raise ValueError("a workspace GUID must be followed by the lakehouse's GUID alone")
    elif not item.lower().endswith(".lakehouse"):
        raise ValueError(
            "a workspace's name must be followed by NAME.Lakehouse, or use GUIDs for both"
        )
    if area.lower() != "files":
        raise ValueError("the lake must be in the lakehouse's Files folder")
    return [item, "Files", *rest]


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

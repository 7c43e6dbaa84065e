"""The little that loading needs of Fabric's REST API."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from azure.core import PipelineClient
from azure.core.credentials import TokenCredential
from azure.core.exceptions import AzureError
from azure.core.rest import HttpRequest

from hr_platform.entra import NetworkSettings
from hr_platform.warehouse.errors import TransientError, WarehouseError

API = "https://api.fabric.microsoft.com/v1"
SCOPE = "https://api.fabric.microsoft.com/.default"
ONELAKE = "onelake.dfs.fabric.microsoft.com"
_GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_ACCESS = (
    "Allow service principals to use Fabric APIs in the tenant's settings, and make the app a "
    "Contributor of the workspace."
)


class FabricApi:
    def __init__(self, credential: TokenCredential, network: NetworkSettings) -> None:
        self._credential = credential
        self._options = network.transport_options()

    def copy_source(self, url: str) -> str:
        """The address under which COPY INTO finds a lake's folder.

        It always calls the API: until a service principal has done so, COPY INTO finds no files.
        """
        address = urlsplit(url)
        if not address.netloc.endswith(".fabric.microsoft.com"):
            self._get("workspaces", {})
            return url
        workspace, item, *path = unquote(address.path).strip("/").split("/")
        if _GUID.fullmatch(workspace):
            self._get(f"workspaces/{workspace}/items", {})
        else:
            # The file API takes names, but COPY INTO takes only GUIDs.
            workspace = self._id_of(workspace, "workspaces", {})
            lakehouse = item.rpartition(".")[0]
            item = self._id_of(lakehouse, f"workspaces/{workspace}/items", {"type": "Lakehouse"})
        return f"https://{ONELAKE}/{quote('/'.join([workspace, item, *path]))}"

    def _id_of(self, name: str, collection: str, query: dict[str, str]) -> str:
        for each in self._list(collection, query):
            if each["displayName"].casefold() == name.casefold():
                return str(each["id"])
        raise WarehouseError(f"Fabric does not list {name!r} of HR_LAKE_URL. {_ACCESS}")

    def _list(self, collection: str, query: dict[str, str]) -> Iterator[dict[str, Any]]:
        page = self._get(collection, query)
        yield from page["value"]
        while token := page.get("continuationToken"):
            page = self._get(collection, query | {"continuationToken": token})
            yield from page["value"]

    def _get(self, path: str, query: dict[str, str]) -> dict[str, Any]:
        headers = {"Authorization": f"Bearer {self._credential.get_token(SCOPE).token}"}
        request = HttpRequest("GET", f"{API}/{path}", params=query, headers=headers)
        client: PipelineClient = PipelineClient(API, policies=[])
        response = None
        # The error may quote the proxy's address, password included.
        with suppress(AzureError), client:
            response = client.send_request(request, **self._options)
        if response is None:
            raise TransientError(
                "Fabric's API does not answer. Check the network, HR_PROXY and HR_CA_BUNDLE."
            )
        status = response.status_code
        if status == 429 or status >= 500:
            raise TransientError(f"Fabric's API is busy (HTTP {status}). Try again later.")
        if status != 200:
            raise WarehouseError(f"Fabric's API refused us (HTTP {status}). {_ACCESS}")
        return dict(response.json())

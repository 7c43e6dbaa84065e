"""A lake's address on OneLake or ADLS Gen2, read from any form that the portals offer."""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote, urlsplit

GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
LOOPBACK = ("127.0.0.1", "localhost", "::1")
EXAMPLES = (
    "https://onelake.dfs.fabric.microsoft.com/WORKSPACE/NAME.Lakehouse/Files "
    "or https://ACCOUNT.dfs.core.windows.net/CONTAINER"
)


@dataclass(frozen=True)
class Address:
    endpoint: str
    account: str
    # A container, or a OneLake workspace.
    file_system: str
    root: str
    is_onelake: bool = False

    @classmethod
    def parse(cls, url: str) -> "Address":
        """Raises ValueError, whose text never repeats the address: it may hold a token."""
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

"""Microsoft Fabric Warehouse, through ODBC Driver 18 with an Entra token."""

import re
import struct
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal
from urllib.parse import quote, unquote, urlsplit

import polars as pl
from azure.core import PipelineClient
from azure.core.credentials import TokenCredential
from azure.core.exceptions import AzureError
from azure.core.rest import HttpRequest
from pydantic import field_validator

from hr_platform import entra
from hr_platform.config import Kind
from hr_platform.entra import NetworkSettings
from hr_platform.errors import DriverError, TransientError, UsageError, WarehouseError
from hr_platform.lake.azure_settings import GUID
from hr_platform.lake.store import Store
from hr_platform.schema.tables import DECIMAL_TYPE
from hr_platform.settings import EnvSettings, Settings
from hr_platform.warehouse.dialect import DbtOutput, hide_secrets, literal, write_frames
from hr_platform.warehouse.dialects.odbc import OdbcDialect, load_pyodbc
from hr_platform.warehouse.stored import StoredColumn, StoredTable

SQL_SCOPE = "https://database.windows.net/.default"
ACCESS_TOKEN_ATTRIBUTE = 1256
LOGIN_SECONDS = 30

# The driver ends each message with its number; one inside a quoted value is not taken for it.
_NUMBER = re.compile(r"\((\d+)\)(?= \(SQL\w+\)|; \[\w{5}\]|$)")
_CONFLICTS = {24556, 24706, 3960, 3961, 1205}
_SERVICE_BUSY = {24804, 6005, 40613, 40197, 40501, 49918, 49919, 49920}
_OVERLOADED = 24801
_PAUSED = {24800, 24802}
_PAUSED_TEXT = re.compile("Fabric capacity is currently (not active|paused)")
_NO_DATABASE = 4060
_LOGIN_FAILED = 18456
_DENIED = {229, 230, 262, 368, 2760, 3701, 15247}
_TOO_LONG = {2628, 8152}

API = "https://api.fabric.microsoft.com/v1"
API_SCOPE = "https://api.fabric.microsoft.com/.default"
ONELAKE = "onelake.dfs.fabric.microsoft.com"
_ACCESS = (
    "Allow service principals to use Fabric APIs in the tenant's settings, and make the app a "
    "Contributor of the workspace."
)


class FabricSettings(EnvSettings):
    fabric_server: str
    fabric_database: str | None = None
    fabric_driver: str = "ODBC Driver 18 for SQL Server"
    # Who reads the staged file. With "none", rows go over the connection even from an Azure lake.
    fabric_copy_as: Literal["caller", "workspace", "none"] = "caller"

    @field_validator("fabric_server")
    @classmethod
    def _is_a_host(cls, server: str) -> str:
        if not (found := re.fullmatch(r"(?:tcp:)?([\w.-]+)(?:,\s*(\d+))?", server.strip())):
            raise ValueError("must be the host that Fabric shows as the SQL connection string")
        return f"{found[1]},{found[2] or 1433}"


class Fabric(OdbcDialect):
    title = "Fabric"
    types: ClassVar[Mapping[Kind, str]] = {
        # Lengths count UTF-8 bytes, of which a character takes up to four.
        "text": "varchar(1020)",
        "integer": "bigint",
        "float": "float",
        "decimal": DECIMAL_TYPE.lower(),
        "date": "date",
        "timestamp": "datetime2(6)",
        "boolean": "bit",
    }
    width_unit = "bytes"
    # A warehouse can be created case-insensitive.
    exact_text = "{} COLLATE Latin1_General_100_BIN2_UTF8"
    retention = (
        "Fabric can still recover deleted rows through time travel, clones and restore points "
        "for 30 days, or the 1 to 120 that a workspace admin has set."
    )
    dbt_advice = (
        "dbt has a driver of its own, in the package mssql-python. On Debian and Ubuntu that needs "
        "libltdl7, libkrb5-3 and libgssapi-krb5-2."
    )
    columns_sql = """
        SELECT o.name AS table_name, c.name AS column_name, t.name AS type_name,
            CASE WHEN c.precision = 0 THEN c.max_length ELSE c.precision - c.scale END AS size,
            c.is_nullable, CASE WHEN c.default_object_id = 0 THEN 0 ELSE 1 END AS has_default,
            c.is_identity
        FROM sys.columns c
        JOIN sys.objects o ON o.object_id = c.object_id
        JOIN sys.schemas s ON s.schema_id = o.schema_id
        JOIN sys.types t ON t.user_type_id = c.user_type_id
        WHERE s.name = ? AND o.type IN ('U', 'V')
        ORDER BY o.name, c.column_id"""

    def __init__(self, settings: Settings, staging: Store) -> None:
        super().__init__(settings, staging)
        self.options = FabricSettings.load()
        self.sign_in = entra.EntraSettings.load()
        # Fabric writes only to the warehouse that it is connected to.
        self.database = self.database or self.options.fabric_database
        if not self.database:
            raise UsageError("HR_FABRIC_DATABASE: set it to the warehouse's name, in .env.")
        is_in_azure = staging.url(settings.staging_folder).startswith("https://")
        self.stages_first = is_in_azure and self.options.fabric_copy_as != "none"
        self._copy_sources: dict[str, str] = {}

    def connection_string(self) -> str:
        """The ODBC string, without a user or a method: the driver refuses those with a token."""
        driver, database = (
            "{" + str(value).replace("}", "}}") + "}"
            for value in (self.options.fabric_driver, self.database)
        )
        return (
            f"Driver={driver};Server={self.options.fabric_server};Database={database};"
            # Without LongAsMax, text over 2,000 characters is sent as a type that Fabric refuses.
            "Encrypt=yes;TrustServerCertificate=no;LongAsMax=yes"
        )

    def open_connection(self) -> Any:
        pyodbc = load_pyodbc()
        driver = self.options.fabric_driver
        # Before the sign-in, which needs the network and would hide this.
        if driver not in pyodbc.drivers() and not Path(driver).is_file():
            raise _missing_driver(driver)
        token = self._credential.get_token(SQL_SCOPE).token.encode("utf-16-le")
        return pyodbc.connect(
            self.connection_string(),
            autocommit=True,
            timeout=LOGIN_SECONDS,
            attrs_before={ACCESS_TOKEN_ATTRIBUTE: struct.pack("<I", len(token)) + token},
        )

    def quote(self, name: str) -> str:
        return "[" + name.replace("]", "]]") + "]"

    def create_schema_sql(self, schema: str | None = None) -> str:
        schema = schema or self.schema
        create = f"CREATE SCHEMA {self.quote(schema)}"
        return f"IF SCHEMA_ID({literal(schema)}) IS NULL EXEC({literal(create)})"

    def json_rows_sql(self, fields: dict[str, StoredColumn]) -> str:
        columns = ", ".join(f"{name} {self._json_type(column)}" for name, column in fields.items())
        return f"OPENJSON(?) WITH ({columns})"

    def insert(self, table: StoredTable, frames: Iterable[pl.DataFrame]) -> None:
        """Insert by VALUES where COPY INTO carries the large tables, and otherwise as JSON.

        Microsoft documents the first two for Fabric, but not inserting from a JSON parameter.
        """
        if self.stages_first:
            super().insert(table, frames)
        else:
            self.insert_as_json(table, frames)

    def bulk_load(self, table: StoredTable, frames: Iterable[pl.DataFrame], scratch: Path) -> None:
        if not self.stages_first:
            self.insert(table, frames)
            return
        # COPY INTO matches columns by exact name, and leaves one that it cannot match NULL.
        renamed = (frame.rename(lambda name: table.column(name).name) for frame in frames)
        if not write_frames(renamed, file := scratch / f"{table.name}.parquet"):
            return
        folder = self.staging_folder(table.schema)
        self.staging.write(f"{folder}/{file.name}", file, replace=True)
        options = "FILE_TYPE = 'PARQUET'"
        if self.options.fabric_copy_as == "workspace":
            options += ", CREDENTIAL = (IDENTITY = 'Workspace Identity')"
        source = literal(f"{self._copy_source(folder)}/{file.name}")
        self.execute(f"COPY INTO {table} FROM {source} WITH ({options})")

    def explain_state(self, state: str, text: str) -> WarehouseError:
        return _explain(state, text, self.options.fabric_driver)

    def dbt_output(self) -> DbtOutput:
        credential = entra.DbtCredential
        keywords, secrets = hide_secrets(credential.keywords(self.sign_in))
        output = {
            "type": "fabric",
            "host": self.options.fabric_server,
            "database": self.database,
            "schema": self.schema,
            # Left out, dbt would try every credential that it can find on the machine.
            "authentication": "token_credential",
            "credential_class": f"{credential.__module__}.{credential.__name__}",
            "credential_kwargs": keywords,
            "login_timeout": LOGIN_SECONDS,
        }
        return output, secrets

    @cached_property
    def _credential(self) -> TokenCredential:
        return entra.credential(self.sign_in)

    def _copy_source(self, folder: str) -> str:
        if folder not in self._copy_sources:
            api = FabricApi(self._credential, self.sign_in)
            self._copy_sources[folder] = api.copy_source(self.staging.url(folder))
        return self._copy_sources[folder]

    def _json_type(self, column: StoredColumn) -> str:
        """The type that OPENJSON reads a column as. It must not be narrower, or text is cut."""
        if column.kind != "text":
            return self.types[column.kind or "text"]
        if column.width is None:
            return "varchar(max)"
        in_bytes = column.width.unit == "bytes"
        return f"varchar({column.width.size})" if in_bytes else self.types["text"]


def _missing_driver(driver: str) -> DriverError:
    return DriverError(
        f"{driver} is not installed. Install it from Microsoft, or name another in "
        "HR_FABRIC_DRIVER."
    )


def _explain(state: str, text: str, driver: str) -> WarehouseError:
    """Our error for one of Fabric's. It goes by the number, since pyodbc's class is too broad."""
    numbers = {int(number) for number in _NUMBER.findall(text)} - {0}
    code = ", ".join([f"SQLSTATE {state}", *(f"error {number}" for number in sorted(numbers))])
    if state == "IM002" or (state == "01000" and "Can't open lib" in text):
        return _missing_driver(driver)
    if numbers & _CONFLICTS or state == "40001":
        return TransientError(f"Another writer kept changing the warehouse ({code}). Try again.")
    if numbers & _SERVICE_BUSY:
        return TransientError(f"Fabric is busy or being updated ({code}). Try again later.")
    if _OVERLOADED in numbers:
        return TransientError(
            f"The Fabric capacity has exceeded its limits ({code}). Try again later, or have its "
            "admin look in the Capacity Metrics app and scale it up."
        )
    if numbers & _PAUSED or _PAUSED_TEXT.search(text):
        return TransientError(
            f"The Fabric capacity is paused ({code}). Resume it in the Azure portal, and allow it "
            "a few minutes."
        )
    if _NO_DATABASE in numbers:
        return TransientError(
            f"Fabric cannot open the warehouse ({code}). Check HR_FABRIC_DATABASE, and that the "
            "capacity is running."
        )
    if _LOGIN_FAILED in numbers or state == "28000":
        # Fabric also gives this for faults of its own that pass, and a token locks no account.
        return TransientError(
            f"Fabric refused the sign-in ({code}). If it worked before, try again in a few "
            "minutes. Otherwise check HR_FABRIC_DATABASE, allow service principals to use Fabric "
            "APIs, and make the app a Contributor of the workspace."
        )
    if state.startswith(("08", "HYT")):
        return TransientError(
            f"Fabric cannot be reached, or the connection was lost ({code}). Check "
            "HR_FABRIC_SERVER, and that TCP port 1433 is open."
        )
    if numbers & _DENIED:
        return WarehouseError(
            f"Fabric denied a statement ({code}). Make the app a Contributor of the workspace."
        )
    if numbers & _TOO_LONG:
        return WarehouseError(f"A value is too long for its column ({code}). Widen the column.")
    return WarehouseError(f"Fabric refused a statement ({code}). Run `hr-platform doctor`.")


class FabricApi:
    """The little that loading needs of Fabric's REST API."""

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
        if GUID.fullmatch(workspace):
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
        headers = {"Authorization": f"Bearer {self._credential.get_token(API_SCOPE).token}"}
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

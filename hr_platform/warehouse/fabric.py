"""Microsoft Fabric Warehouse, through ODBC Driver 18 with an Entra token."""

import itertools
import re
import struct
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

import polars as pl
import pyarrow.parquet as pq
from azure.core.credentials import TokenCredential
from pydantic import field_validator

from hr_platform import entra
from hr_platform.errors import UsageError
from hr_platform.settings import EnvSettings, Settings
from hr_platform.star.tables import Kind
from hr_platform.warehouse import fabric_errors
from hr_platform.warehouse.dialect import DbtOutput, Staging
from hr_platform.warehouse.errors import WarehouseError
from hr_platform.warehouse.fabric_api import FabricApi
from hr_platform.warehouse.odbc import OdbcDialect, load_pyodbc
from hr_platform.warehouse.stored import StoredColumn, StoredTable

SQL_SCOPE = "https://database.windows.net/.default"
ACCESS_TOKEN_ATTRIBUTE = 1256
LOGIN_SECONDS = 30
_DBT_SECRET = "DBT_ENV_SECRET_AZURE_CLIENT_SECRET"
_DBT_AUTHENTICATION = {
    "service-principal": "ActiveDirectoryServicePrincipal",
    "azure-cli": "CLI",
    "managed-identity": "ActiveDirectoryMSI",
    "workload-identity": "workload_identity",
}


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

    def __init__(self, settings: Settings, staging: Staging) -> None:
        super().__init__(settings, staging)
        self.options = FabricSettings.load()
        self.sign_in = entra.EntraSettings.load()
        # Fabric writes only to the warehouse that it is connected to.
        self.database = self.database or self.options.fabric_database
        if not self.database:
            raise UsageError("HR_FABRIC_DATABASE: set it to the warehouse's name, in .env.")
        self._folder_url = staging.url(settings.staging_folder)
        self.stages_first = (
            self._folder_url.startswith("https://") and self.options.fabric_copy_as != "none"
        )

    def connection_string(self) -> str:
        """It names no user and no method, which the driver refuses beside a token."""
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
            raise fabric_errors.missing_driver(driver)
        token = self._credential.get_token(SQL_SCOPE).token.encode("utf-16-le")
        return pyodbc.connect(
            self.connection_string(),
            autocommit=True,
            timeout=LOGIN_SECONDS,
            attrs_before={ACCESS_TOKEN_ATTRIBUTE: struct.pack("<I", len(token)) + token},
        )

    def quote(self, name: str) -> str:
        return "[" + name.replace("]", "]]") + "]"

    def create_schema_sql(self) -> str:
        create = f"CREATE SCHEMA {self.quote(self.schema)}"
        return f"IF SCHEMA_ID({_literal(self.schema)}) IS NULL EXEC({_literal(create)})"

    def json_rows_sql(self, fields: dict[str, StoredColumn]) -> str:
        columns = ", ".join(f"{name} {self._json_type(column)}" for name, column in fields.items())
        return f"OPENJSON(?) WITH ({columns})"

    def bulk_load(self, table: StoredTable, frames: Iterable[pl.DataFrame], scratch: Path) -> None:
        if not self.stages_first:
            self.insert(table, frames)
            return
        # COPY INTO matches columns by exact name, and leaves one that it cannot match NULL.
        batches = (
            frame.rename(lambda name: table.column(name).name).to_arrow() for frame in frames
        )
        if (first := next(batches, None)) is None:
            return
        file = scratch / f"{table.name}.parquet"
        with pq.ParquetWriter(file, first.schema, compression="snappy") as writer:
            for batch in itertools.chain([first], batches):
                writer.write_table(batch)
        self.staging.write(f"{self.settings.staging_folder}/{file.name}", file, replace=True)
        options = "FILE_TYPE = 'PARQUET'"
        if self.options.fabric_copy_as == "workspace":
            options += ", CREDENTIAL = (IDENTITY = 'Workspace Identity')"
        source = _literal(f"{self._copy_source}/{file.name}")
        self.execute(f"COPY INTO {table} FROM {source} WITH ({options})")

    def explain_state(self, state: str, text: str) -> WarehouseError:
        return fabric_errors.explain(state, text, self.options.fabric_driver)

    def dbt_output(self) -> DbtOutput:
        sign_in = self.sign_in
        output = {
            "type": "fabric",
            "host": self.options.fabric_server,
            "database": self.database,
            "schema": self.schema,
            # Left out, dbt would try every credential that it can find on the machine.
            "authentication": _DBT_AUTHENTICATION[sign_in.credential],
            "tenant_id": sign_in.tenant_id,
            "client_id": sign_in.client_id,
            "login_timeout": LOGIN_SECONDS,
        }
        secrets = {}
        if sign_in.credential == "service-principal" and sign_in.client_secret:
            output["client_secret"] = f"{{{{ env_var('{_DBT_SECRET}') }}}}"
            secrets[_DBT_SECRET] = sign_in.client_secret.get_secret_value()
        if sign_in.credential == "workload-identity":
            output["federated_token_file"] = sign_in.federated_token_file
        return {name: value for name, value in output.items() if value}, secrets

    @cached_property
    def _credential(self) -> TokenCredential:
        return entra.credential(self.sign_in)

    @cached_property
    def _copy_source(self) -> str:
        return FabricApi(self._credential, self.sign_in).copy_source(self._folder_url)

    def _json_type(self, column: StoredColumn) -> str:
        """OPENJSON cuts long text without a word, so its types are never the narrower ones."""
        if column.kind != "text":
            return self.types[column.kind or "text"]
        if column.width is None:
            return "varchar(max)"
        in_bytes = column.width.unit == "bytes"
        return f"varchar({column.width.size})" if in_bytes else self.types["text"]


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"

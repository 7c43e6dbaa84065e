"""Exasol: the database imports CSV from Blob storage, or we stream it through pyexasol."""

import ssl
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import unquote, urlsplit

import polars as pl
import pyexasol
from pydantic import FilePath, SecretStr, field_validator
from pyexasol import exceptions
from pyexasol.data_types import convert_python_to_websocket

from hr_platform.config import Kind
from hr_platform.errors import TransientError, UsageError, WarehouseError
from hr_platform.lake.store import Store
from hr_platform.schema.tables import DECIMAL_TYPE, TEXT_LENGTH
from hr_platform.settings import EnvSettings, Settings
from hr_platform.warehouse.dialect import (
    DbtOutput,
    Dialect,
    Parameters,
    fetch_batches,
    hide_secrets,
)
from hr_platform.warehouse.stored import StoredTable

SESSION = {"NLS_DATE_FORMAT": "YYYY-MM-DD", "NLS_TIMESTAMP_FORMAT": "YYYY-MM-DD HH24:MI:SS.FF6"}
CSV: dict[str, Any] = {
    # Exasol skips a row that starts with #, and quotes keep any from doing so.
    "quote_style": "non_numeric",
    "line_terminator": "\n",
    "datetime_format": "%Y-%m-%d %H:%M:%S%.6f",
}
ROWS_IN_A_MESSAGE = 5000

_SENT_AS = {"BOOLEAN": pl.Boolean, "DOUBLE": pl.Float64}
_UNREACHABLE = (
    exceptions.ExaCommunicationError,
    exceptions.ExaConnectionFailedError,
    exceptions.ExaRuntimeError,
    ssl.SSLError,
    ConnectionError,
    TimeoutError,
)


class ExasolSettings(EnvSettings):
    exasol_dsn: str
    exasol_user: str
    exasol_password: SecretStr
    exasol_ca_file: FilePath | None = None
    # Apart from HR_PROXY: Exasol is often inside the network that Azure is outside of.
    exasol_proxy: SecretStr | None = None
    exasol_blob_connection: str | None = None

    @field_validator("exasol_dsn")
    @classmethod
    def _checked(cls, dsn: str) -> str:
        if "nocertcheck" in dsn.lower():
            raise ValueError("certificates are always checked. Pin yours: HOST/FINGERPRINT:8563")
        return dsn

    @field_validator("exasol_proxy")
    @classmethod
    def _is_address(cls, proxy: SecretStr | None) -> SecretStr | None:
        if proxy and not proxy.get_secret_value().startswith("http://"):
            raise ValueError("expected http://HOST:PORT")
        return proxy

    @property
    def is_pinned(self) -> bool:
        """Whether the DSN ends with a fingerprint, which then takes the place of a CA."""
        return "/" in self.exasol_dsn.rpartition(",")[2]


class Exasol(Dialect):
    title = "Exasol"
    types: ClassVar[Mapping[Kind, str]] = {
        "text": f"VARCHAR({TEXT_LENGTH})",
        "integer": "DECIMAL(19,0)",
        "float": "DOUBLE",
        "decimal": DECIMAL_TYPE,
        "date": "DATE",
        "timestamp": "TIMESTAMP(6)",
        "boolean": "BOOLEAN",
    }
    retention = "Exasol keeps no history of rows; only its backups still hold the data."
    columns_sql = """
        SELECT COLUMN_TABLE, COLUMN_NAME, COLUMN_TYPE,
            COALESCE(COLUMN_NUM_PREC - COLUMN_NUM_SCALE, COLUMN_MAXSIZE) AS COLUMN_SIZE,
            CASE WHEN COLUMN_IS_NULLABLE = FALSE THEN 0 ELSE 1 END AS TAKES_NULL,
            CASE WHEN COLUMN_DEFAULT IS NULL THEN 0 ELSE 1 END AS HAS_DEFAULT,
            CASE WHEN COLUMN_IDENTITY IS NULL THEN 0 ELSE 1 END AS HAS_IDENTITY
        FROM SYS.EXA_ALL_COLUMNS WHERE COLUMN_SCHEMA = ?
        ORDER BY COLUMN_TABLE, COLUMN_ORDINAL_POSITION"""
    schema_count_sql = "SELECT COUNT(*) FROM EXA_SCHEMAS WHERE SCHEMA_NAME = ?"
    dbt_advice = (
        "dbt looks up the host of HR_EXASOL_DSN itself, even behind a proxy. If this machine "
        "cannot, add the host to its hosts file."
    )
    blank_is_null = True
    stages_first = True

    def __init__(self, settings: Settings, staging: Store) -> None:
        super().__init__(settings, staging)
        self._server = ExasolSettings.load()
        lake_host = urlsplit(staging.url(settings.staging_folder)).netloc
        if self._server.exasol_blob_connection and ".dfs.core." not in lake_host:
            raise UsageError(
                "HR_EXASOL_BLOB_CONNECTION needs a lake in an Azure storage account. "
                "With OneLake or a local lake, remove it."
            )

    def connect(self, *, write: bool) -> None:
        server = self._server
        check = ssl.CERT_NONE if server.is_pinned else ssl.CERT_REQUIRED
        trusted = {"ca_certs": str(server.exasol_ca_file)} if server.exasol_ca_file else {}
        self.connection = pyexasol.connect(
            dsn=server.exasol_dsn,
            user=server.exasol_user,
            password=server.exasol_password.get_secret_value(),
            websocket_sslopt={"cert_reqs": check, **trusted},
            http_proxy=server.exasol_proxy and server.exasol_proxy.get_secret_value(),
            resolve_hostnames=not server.exasol_proxy,
            # Reading the catalog then waits for no other writer.
            snapshot_transactions=True,
            quote_ident=True,
            verbose_error=False,
            client_name="hr-platform",
        )
        for name, value in SESSION.items():
            self.execute(f"ALTER SESSION SET {name} = '{value}'")

    def close(self) -> None:
        self.connection.close()

    def begin(self) -> None:
        self.connection.set_autocommit(False)

    def commit(self) -> None:
        self.connection.commit()
        self.connection.set_autocommit(True)

    def rollback(self) -> None:
        self.connection.rollback()
        self.connection.set_autocommit(True)

    def execute(self, sql: str, parameters: Parameters = ()) -> None:
        self._run(sql, [parameters] if parameters else []).close()

    def query(self, sql: str, parameters: Parameters = ()) -> pl.DataFrame:
        return pl.concat(self.query_batches(sql, parameters))

    def query_batches(self, sql: str, parameters: Parameters = ()) -> Iterator[pl.DataFrame]:
        with self._run(sql, [parameters] if parameters else []) as result:
            types = result.columns()
            # Dates, times and wide numbers arrive as text.
            sent = {name: _SENT_AS.get(each["type"], pl.String) for name, each in types.items()}
            for rows in fetch_batches(result):
                frame = pl.DataFrame(rows, sent, orient="row", strict=False)
                yield frame.with_columns(_parsed(frame[name], each) for name, each in types.items())

    def insert(self, table: StoredTable, frames: Iterable[pl.DataFrame]) -> None:
        for frame in frames:
            row = ", ".join("?" * frame.width)
            sql = f"INSERT INTO {table} ({table.listed(frame.columns)}) VALUES ({row})"
            for part in frame.iter_slices(ROWS_IN_A_MESSAGE):
                self._run(sql, part.rows()).close()

    def bulk_load(self, table: StoredTable, frames: Iterable[pl.DataFrame], scratch: Path) -> None:
        if connection := self._server.exasol_blob_connection:
            self._import_from_blobs(table, frames, scratch, connection)
        elif self._server.exasol_proxy:
            # pyexasol's stream would go round the proxy.
            self.insert(table, frames)
        else:
            for frame in frames:
                self.connection.import_from_polars(
                    _in_order(table, frame),
                    (self.spell(table.schema), table.name),
                    callback_params=dict(CSV),
                    import_params={"encoding": "UTF-8", "row_separator": "LF"},
                )

    def spell(self, name: str) -> str:
        return name.upper()

    def explain(self, error: Exception) -> WarehouseError | None:
        if isinstance(error, exceptions.ExaImportError):
            # The server's answer, where there is one, says more than the broken pipe beside it.
            answers = [e for e in error.exceptions if isinstance(e, exceptions.ExaRequestError)]
            error = answers[0] if answers else ConnectionError()
        if isinstance(error, exceptions.ExaAuthError):
            return WarehouseError(
                "Exasol refused the sign-in. Check HR_EXASOL_USER and HR_EXASOL_PASSWORD."
            )
        if isinstance(error, exceptions.ExaRequestError):
            return _refusal(error.code, error.message)
        if isinstance(error, exceptions.ExaConnectionDsnError):
            return WarehouseError("HR_EXASOL_DSN names no known host. Expected HOST:8563.")
        if not isinstance(error, _UNREACHABLE):
            return None
        if "CERTIFICATE_VERIFY_FAILED" in str(error) or "fingerprint" in str(error):
            return WarehouseError(
                "Exasol's certificate is not trusted. Set HR_EXASOL_CA_FILE, or pin the "
                "certificate's SHA-256 in HR_EXASOL_DSN: HOST/FINGERPRINT:8563."
            )
        return TransientError(
            "Exasol did not answer. Check HR_EXASOL_DSN, the network and HR_EXASOL_PROXY."
        )

    def dbt_output(self) -> DbtOutput:
        server = self._server
        fields = {
            "type": "exasol",
            "dsn": server.exasol_dsn,
            "user": server.exasol_user,
            "password": server.exasol_password,
            # dbt wants a database's name, and Exasol has none.
            "database": "db",
            "schema": self.schema,
            # The pin in the DSN is checked either way.
            "validate_server_certificate": not server.is_pinned,
            "timestamp_format": SESSION["NLS_TIMESTAMP_FORMAT"],
        }
        output, variables = hide_secrets(fields)
        # The profile has no field for either, but the WebSocket client reads these.
        if server.exasol_ca_file:
            variables["WEBSOCKET_CLIENT_CA_BUNDLE"] = str(server.exasol_ca_file.absolute())
        if server.exasol_proxy:
            variables["https_proxy"] = server.exasol_proxy.get_secret_value()
        return output, variables

    def _run(self, sql: str, rows: list[Any]) -> pyexasol.ExaStatement:
        """Run a statement with bound values, since Exasol's audit tables can keep its text."""
        if not rows:
            return self.connection.execute(sql)
        statement = self.connection.create_prepared_statement(sql)
        types = [column["dataType"] for column in statement.parameter_data["columns"]]
        statement.execute_prepared([list(map(_bound, row, types)) for row in rows])
        return statement

    def _import_from_blobs(
        self, table: StoredTable, frames: Iterable[pl.DataFrame], scratch: Path, connection: str
    ) -> None:
        folder, local = self.staging_folder(table.schema), scratch / "part.csv"
        for number, frame in enumerate(frames):
            _in_order(table, frame).write_csv(local, include_header=False, **CSV)
            self.staging.write(f"{folder}/{table.name}_{number:05}.csv", local)
        # There are no wildcards, and each blob is named from its container on.
        blobs = [
            unquote(urlsplit(self.staging.url(file.path)).path).lstrip("/")
            for file in self.staging.files(folder)
            if file.path.startswith(f"{folder}/{table.name}_")
        ]
        if blobs:
            files = " ".join(f"FILE {self.connection.format.quote(blob)}" for blob in blobs)
            self.execute(
                f"IMPORT INTO {table} FROM CSV "
                f"AT CLOUD AZURE BLOBSTORAGE {self.quote(self.spell(connection))} {files} "
                "ENCODING = 'UTF-8' ROW SEPARATOR = 'LF'"
            )


def _in_order(table: StoredTable, frame: pl.DataFrame) -> pl.DataFrame:
    """Put a frame's columns in the table's order, since an import fills them by position."""
    return frame.rename(str.lower).select(pl.col(list(table.columns)))


def _bound(value: Any, data_type: dict[str, Any]) -> Any:
    # A parameter whose type Exasol cannot work out is text.
    if value is not None and data_type["type"] in ("CHAR", "VARCHAR"):
        return str(value)
    return convert_python_to_websocket(value, data_type)


def _parsed(values: pl.Series, data_type: dict[str, Any]) -> pl.Series:
    match data_type["type"]:
        case "DECIMAL":
            digits, scale = data_type["precision"], data_type["scale"]
            return values.cast(pl.Decimal(digits, scale) if scale else pl.Int64)
        case "DATE":
            return values.str.to_date("%Y-%m-%d")
        case "TIMESTAMP":
            return values.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us")
    return values


def _refusal(code: str, text: str) -> WarehouseError:
    if code == "40001" or "GlobalTransactionRollback" in text:
        return TransientError("Another writer kept colliding with this one in Exasol. Try again.")
    if code == "42500":
        advice = "The user lacks a privilege; docs/other-warehouses.md lists them"
    elif text.startswith("ETL-"):
        advice = f"The import failed ({text[:8]}). Check HR_EXASOL_BLOB_CONNECTION, if it is set"
    else:
        advice = "Run `hr-platform doctor`"
    return WarehouseError(f"Exasol refused a statement (code {code}). {advice}.")

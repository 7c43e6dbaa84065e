"""Snowflake: Parquet goes to a stage of its own, so no outside storage is needed."""

import io
import logging
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urlsplit

import polars as pl
import snowflake.connector
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from pydantic import HttpUrl, SecretStr, field_validator
from snowflake.connector import errors
from snowflake.connector.constants import FIELD_ID_TO_NAME

from hr_platform import environment
from hr_platform.config import Kind
from hr_platform.entra import NetworkSettings
from hr_platform.errors import TransientError, UsageError, WarehouseError
from hr_platform.lake.store import Store
from hr_platform.schema.tables import DECIMAL_TYPE, TEXT_LENGTH
from hr_platform.settings import AbsolutePath, Settings
from hr_platform.warehouse.dialect import (
    DbtOutput,
    Dialect,
    Parameters,
    fetch_batches,
    hide_secrets,
)
from hr_platform.warehouse.stored import StoredTable

# Without these, signing in asks the metadata addresses of three clouds where it is running.
NO_PROBING = {"SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true", "AWS_EC2_METADATA_DISABLED": "true"}
SESSION = {
    "AUTOCOMMIT": True,
    "TRANSACTION_ABORT_ON_ERROR": True,
    # In seconds. The default is twelve hours.
    "LOCK_TIMEOUT": 600,
    "CLIENT_TELEMETRY_ENABLED": False,
}
COPY_OPTIONS = (
    # Otherwise a timestamp is read as a plain number, and the text \N as NULL.
    "FILE_FORMAT = (TYPE = PARQUET USE_LOGICAL_TYPE = TRUE NULL_IF = ()) "
    # FORCE, because a file that was loaded before is skipped without a word.
    "MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE ON_ERROR = ABORT_STATEMENT FORCE = TRUE PURGE = TRUE"
)

_LOCK_TIMEOUT = 625
_SESSION_ENDED = (390111, 390112, 390114)
_SIGN_IN = range(390000, 395000)
_UNREACHABLE = (
    errors.OperationalError,
    errors.InternalServerError,
    errors.ServiceUnavailableError,
    errors.BadGatewayError,
    errors.GatewayTimeoutError,
    errors.RequestTimeoutError,
    errors.TooManyRequests,
)
_WRONG_ADDRESS = (errors.HttpError, errors.ForbiddenError)
_ADVICE = {
    606: "Set HR_SNOWFLAKE_WAREHOUSE to a warehouse that the role may use",
    2003: "The role cannot see a database, schema or table. Check HR_SNOWFLAKE_ROLE's grants",
    3001: "The role lacks a privilege. It needs CREATE SCHEMA, or to own our schemas",
    90105: "Set HR_SNOWFLAKE_DATABASE to a database that the role may use",
}
# Any other type, such as VARIANT, arrives as text.
_DTYPES = {
    "REAL": pl.Float64,
    "DATE": pl.Date,
    "TIME": pl.Time,
    "TIMESTAMP_NTZ": pl.Datetime,
    "TIMESTAMP_LTZ": pl.Datetime(time_zone="UTC"),
    "TIMESTAMP_TZ": pl.Datetime(time_zone="UTC"),
    "BINARY": pl.Binary,
    "BOOLEAN": pl.Boolean,
}


class SnowflakeSettings(NetworkSettings):
    snowflake_account: str
    snowflake_user: str
    snowflake_private_key_file: AbsolutePath
    snowflake_private_key_passphrase: SecretStr | None = None
    snowflake_database: str | None = None
    snowflake_warehouse: str | None = None
    snowflake_role: str | None = None
    snowflake_url: HttpUrl | None = None

    @field_validator("snowflake_account")
    @classmethod
    def _identifier_alone(cls, account: str) -> str:
        return account.removeprefix("https://").rstrip("/").removesuffix(".snowflakecomputing.com")

    @field_validator("snowflake_url")
    @classmethod
    def _encrypted(cls, url: HttpUrl | None) -> HttpUrl | None:
        if url and url.scheme != "https" and url.host not in ("127.0.0.1", "localhost"):
            raise ValueError("use https")
        return url

    @property
    def passphrase(self) -> str:
        secret = self.snowflake_private_key_passphrase
        return secret.get_secret_value() if secret else ""

    def private_key(self) -> RSAPrivateKey:
        try:
            pem = self.snowflake_private_key_file.read_bytes()
            key = load_pem_private_key(pem, self.passphrase.encode() or None)
        except (OSError, ValueError, TypeError):
            key = None
        if not isinstance(key, RSAPrivateKey):
            raise UsageError(
                "HR_SNOWFLAKE_PRIVATE_KEY_FILE must name a readable RSA private key in PEM form, "
                "and HR_SNOWFLAKE_PRIVATE_KEY_PASSPHRASE be its passphrase, if it has one."
            )
        return key


class Snowflake(Dialect):
    title = "Snowflake"
    types: ClassVar[Mapping[Kind, str]] = {
        "text": f"VARCHAR({TEXT_LENGTH})",
        "integer": "BIGINT",
        "float": "FLOAT",
        "decimal": DECIMAL_TYPE,
        "date": "DATE",
        "timestamp": "TIMESTAMP_NTZ",
        "boolean": "BOOLEAN",
    }
    retention = (
        "Snowflake keeps deleted rows for the tables' Time Travel period (1 day unless raised, "
        "at most 90), and then for 7 days of Fail-safe."
    )
    columns_sql = """
        SELECT table_name, column_name, data_type,
            COALESCE(character_maximum_length, numeric_precision - numeric_scale) AS size,
            IFF(is_nullable = 'YES', 1, 0) AS nullable,
            IFF(column_default IS NULL, 0, 1) AS has_default,
            IFF(is_identity = 'YES', 1, 0) AS has_identity
        FROM information_schema.columns WHERE table_schema = ?
        ORDER BY table_name, ordinal_position"""
    exact_text = "COLLATE({}, '')"
    # Unlike a permanent table, it leaves no copy in Fail-safe; unlike a temporary one, it
    # outlives a lost connection.
    create_staging_table = "CREATE TRANSIENT TABLE"
    stages_first = True

    def __init__(self, settings: Settings, staging: Store) -> None:
        super().__init__(settings, staging)
        self._account = SnowflakeSettings.load()
        self.database = self.database or self._account.snowflake_database
        if not self.database:
            raise UsageError("Set HR_SNOWFLAKE_DATABASE in .env or the environment.")

    def connect(self, *, write: bool) -> None:
        environment.apply(NO_PROBING)
        logging.getLogger("snowflake.connector").setLevel(logging.CRITICAL)
        self.connection = snowflake.connector.connect(
            **self._target(),
            authenticator="SNOWFLAKE_JWT",
            private_key=self._account.private_key(),
            # Bound by the server, so that no value shows in the query history's text.
            paramstyle="qmark",
            session_parameters=dict(SESSION),
            log_imported_packages_in_telemetry=False,
            login_timeout=20,
        )

    def close(self) -> None:
        self.connection.close(retry=False)

    def execute(self, sql: str, parameters: Parameters = ()) -> None:
        with self.connection.cursor() as cursor:
            cursor.execute(sql, parameters)

    def query(self, sql: str, parameters: Parameters = ()) -> pl.DataFrame:
        return pl.concat(self.query_batches(sql, parameters))

    def query_batches(self, sql: str, parameters: Parameters = ()) -> Iterator[pl.DataFrame]:
        with self.connection.cursor() as cursor:
            cursor.execute(sql, parameters)
            schema = {column.name: _dtype(column) for column in cursor.description}
            # Fetching as Arrow would need pandas.
            for rows in fetch_batches(cursor):
                yield pl.DataFrame(rows, schema, orient="row")

    def bulk_load(self, table: StoredTable, frames: Iterable[pl.DataFrame], scratch: Path) -> None:
        # Temporary, so that its files go with the connection if we fail.
        stage = self.qualify(table.schema, f"{table.name}_FILES")
        self.execute(f"CREATE OR REPLACE TEMPORARY STAGE {stage}")
        for number, frame in enumerate(frames):
            parquet = io.BytesIO()
            # COPY can refuse an empty string when it matches columns by name.
            frame.with_columns(pl.col(pl.String).replace("", None)).rename(
                lambda name: table.column(name).name
            ).write_parquet(parquet, compression="snappy")
            parquet.seek(0)
            with self.connection.cursor() as cursor:
                put = (
                    f"PUT 'file://{number}.parquet' @{stage} AUTO_COMPRESS = FALSE OVERWRITE = TRUE"
                )
                cursor.execute(put, file_stream=parquet)
        self.execute(f"COPY INTO {table} FROM @{stage} {COPY_OPTIONS}")
        # A PURGE that fails says nothing.
        self.execute(f"DROP STAGE {stage}")

    def spell(self, name: str) -> str:
        return name.upper()

    def explain(self, error: Exception) -> WarehouseError | None:
        if not isinstance(error, errors.Error):
            return None
        if isinstance(error, errors.NonRetryableTlsError | errors.RevocationCheckError):
            return WarehouseError(
                "Snowflake's certificate is not trusted. Behind a proxy that inspects traffic, "
                "set REQUESTS_CA_BUNDLE to your company's CA file."
            )
        if error.errno == _LOCK_TIMEOUT:
            return TransientError("Another writer kept Snowflake's tables locked. Try again.")
        if isinstance(error, _UNREACHABLE) or error.errno in _SESSION_ENDED:
            return TransientError(
                f"Snowflake did not answer (error {error.errno}). "
                "Check HR_SNOWFLAKE_ACCOUNT, the network and HR_PROXY."
            )
        if error.errno in _SIGN_IN or isinstance(error, _WRONG_ADDRESS):
            return WarehouseError(
                f"Snowflake refused the sign-in (error {error.errno}). Check HR_SNOWFLAKE_ACCOUNT, "
                "HR_SNOWFLAKE_USER and HR_SNOWFLAKE_ROLE, and that the user has the public key."
            )
        advice = _ADVICE.get(error.errno, "Its query history gives the reason")
        return WarehouseError(f"Snowflake refused a statement (error {error.errno}). {advice}.")

    def dbt_output(self) -> DbtOutput:
        fields = self._target() | {
            "type": "snowflake",
            "schema": self.schema,
            "private_key_path": str(self._account.snowflake_private_key_file),
            "private_key_passphrase": self._account.passphrase,
            "threads": 4,
        }
        for name in ("private_key_passphrase", "proxy_host"):
            if value := fields.pop(name, None):
                fields[name] = SecretStr(value)
        output, secrets = hide_secrets(fields)
        return output, secrets | NO_PROBING

    def _target(self) -> dict[str, Any]:
        """What the connector and dbt both take, under the same names."""
        account = self._account
        target: dict[str, Any] = {
            "account": account.snowflake_account,
            "user": account.snowflake_user,
            "database": self.database,
            "warehouse": account.snowflake_warehouse,
            "role": account.snowflake_role,
        }
        if url := account.snowflake_url:
            target |= {"protocol": url.scheme, "host": url.host, "port": url.port}
        if account.proxy:
            proxy = urlsplit(account.proxy.get_secret_value())
            # dbt has no field for a proxy's password, so it stays in front of the host.
            host = proxy.netloc.removesuffix(f":{proxy.port}")
            target |= {"proxy_host": host, "proxy_port": proxy.port or 80}
        return {key: value for key, value in target.items() if value}


def _dtype(column: Any) -> Any:
    name = FIELD_ID_TO_NAME[column.type_code]
    if name == "FIXED":
        return pl.Decimal(column.precision, column.scale) if column.scale else pl.Int64
    return _DTYPES.get(name, pl.String)

"""Connections and secrets, from the environment or `.env`."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal, Self

from dotenv.parser import parse_stream
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from hr_platform import progress
from hr_platform.environment import PREFIXES
from hr_platform.errors import UsageError

AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
Folder = Annotated[str, AfterValidator(lambda folder: folder.strip("/"))]
LogLevel = Annotated[Literal["DEBUG", "INFO", "WARNING", "ERROR"], BeforeValidator(str.upper)]

# Every HR_ variable that is read. They are listed, since importing each vendor's module is slow.
VARIABLES = """
    HOME CONFIG SCHEMA ALERT_URLS LOG_LEVEL UI_HOSTS LAKE LAKE_PATH UNPROCESSED_FOLDER
    PROCESSED_FOLDER HELD_FOLDER SILVER_FOLDER RECEIPTS_FOLDER STAGING_FOLDER REPORTS_FOLDER
    GOLD_FOLDER RESTRICTED_FOLDER
    WAREHOUSE RETRY_SECONDS LOCK_WAIT_SECONDS AZURE_CREDENTIAL PROXY CA_BUNDLE LAKE_URL
    LAKE_AUTH LAKE_ACCOUNT_KEY LAKE_SAS_TOKEN FABRIC_SERVER FABRIC_DATABASE FABRIC_DRIVER
    FABRIC_COPY_AS SNOWFLAKE_ACCOUNT SNOWFLAKE_USER SNOWFLAKE_PRIVATE_KEY_FILE
    SNOWFLAKE_PRIVATE_KEY_PASSPHRASE SNOWFLAKE_DATABASE SNOWFLAKE_WAREHOUSE SNOWFLAKE_ROLE
    SNOWFLAKE_URL EXASOL_DSN EXASOL_USER EXASOL_PASSWORD EXASOL_CA_FILE
    EXASOL_BLOB_CONNECTION EXASOL_PROXY DAGSTER_POSTGRES_URL RUN_LOGS_URL
    RUN_LOGS_ACCOUNT_KEY SFTP_URL SFTP_HOST_KEY SFTP_KEY_FILE SFTP_PASSWORD
    CONSOLE_HOST CONSOLE_URL CONSOLE_ISSUER CONSOLE_CLIENT_ID CONSOLE_CLIENT_SECRET
    CONSOLE_SESSION_KEY
""".split()  # noqa: SIM905
_NEAR = 0.8


def _host_names(text: str) -> str:
    """The names as a browser writes them: in lower case, and without a usual port."""
    names = text.lower().replace(",", " ").split()
    if not all(re.fullmatch(r"[a-z0-9._-]+(:\d+)?", name) for name in names):
        raise ValueError("give host names as in hr.corp.example or hr.corp.example:8443")
    return " ".join(re.sub(":(80|443)$", "", name) for name in names)


class EnvSettings(BaseSettings):
    """A group of variables. Each lake and warehouse declares its own group beside its code."""

    model_config = SettingsConfigDict(
        env_prefix="HR_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
        hide_input_in_errors=True,
        validate_default=True,
    )

    @classmethod
    def load(cls) -> Self:
        """Read the group. A wrong variable is named in a UsageError, without its value."""
        try:
            return cls()
        except ValidationError as error:
            prefix = cls.model_config.get("env_prefix", "")
            problems = []
            for problem in error.errors():
                name = "".join(map(str, problem["loc"][:1])).upper()
                variable = name if name.startswith(PREFIXES) else prefix + name
                message = problem["msg"].removeprefix("Value error, ")
                problems.append(f"{variable}: {message}" if name else message)
        raise UsageError(f"{'; '.join(problems)}. Set this in .env or the environment.")


class Settings(EnvSettings):
    """The variables that every installation has."""

    home: AbsolutePath = Path("hr_data")
    config: AbsolutePath | None = None

    lake: Literal["local", "azure"] = "local"
    lake_path: AbsolutePath | None = None
    unprocessed_folder: Folder = "unprocessed"
    processed_folder: Folder = "processed"
    held_folder: Folder = "held"
    silver_folder: Folder = "silver"
    receipts_folder: Folder = "receipts"
    staging_folder: Folder = "staging"
    reports_folder: Folder = "reports"
    gold_folder: Folder = "gold"
    restricted_folder: Folder = "restricted"

    warehouse: str = "duckdb"
    schema_name: str = Field("hr", validation_alias="HR_SCHEMA")

    dagster_postgres_url: SecretStr | None = None
    ui_hosts: Annotated[str, AfterValidator(_host_names)] = ""
    alert_urls: SecretStr | None = None
    log_level: LogLevel = "INFO"

    @classmethod
    def load(cls) -> Self:
        _refuse_mistyped([*os.environ, *_names_in(Path(".env"))])
        return super().load()

    @model_validator(mode="after")
    def _folders_are_apart(self) -> Self:
        folders = [value.lower() for name, value in self if name.endswith("_folder")]
        parts = {part for folder in folders for part in folder.split("/")}
        if len(set(folders)) < len(folders) or parts & {"", ".", ".."}:
            raise ValueError("each HR_..._FOLDER must name a folder of its own inside the lake")
        restricted = self.restricted_folder.lower()
        if any(e.startswith(f"{restricted}/") or restricted.startswith(f"{e}/") for e in folders):
            raise ValueError("HR_RESTRICTED_FOLDER may neither hold another folder nor lie in one")
        return self

    def restricted_twin(self, path: str) -> str:
        """The same path inside the restricted folder."""
        return f"{self.restricted_folder}/{path}"

    def make_home(self) -> Path:
        """Create HR_HOME, readable by its owner only, because it holds personal details."""
        if not self.home.exists():
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            progress.notice(f"Starting a new installation in {self.home}")
        # The user may have made it, to drop a first file. One with other contents is left as it is.
        if all(each.name == "lake" for each in self.home.iterdir()):
            with suppress(PermissionError):
                self.home.chmod(0o700)
        return self.home


def _names_in(dotenv: Path) -> Iterator[str]:
    """The names that a .env file sets. A line of ours that would be skipped is refused."""
    try:
        text = dotenv.read_text(encoding="utf-8-sig") if dotenv.is_file() else ""
    except UnicodeDecodeError:
        raise UsageError(f"{dotenv}: not UTF-8 text. Save it as UTF-8.") from None
    for name, _, (source, line), is_broken in parse_stream(io.StringIO(text)):
        if name and name.isidentifier():
            yield name
        elif (name or is_broken) and re.search(rf"(?i)\b({'|'.join(PREFIXES)})", name or source):
            # The parser counts from the blank lines before it.
            line += source.removesuffix(source.lstrip()).count("\n")
            raise UsageError(
                f"{dotenv}, line {line}: write it as NAME=value, and close any quotation mark."
            )


def _refuse_mistyped(variables: Iterable[str]) -> None:
    """Refuse an HR_ name that is nearly one of ours, since ignoring it could load elsewhere."""
    for variable in variables:
        name = variable.upper().removeprefix("HR_")
        if name != variable.upper() and name not in VARIABLES:
            swapped = [each for each in VARIABLES if sorted(each) == sorted(name)]
            if near := swapped or get_close_matches(name, VARIABLES, 1, _NEAR):
                raise UsageError(f"{variable} is no setting. Did you mean HR_{near[0]}?")

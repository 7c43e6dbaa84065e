"""Connections and secrets, from the environment or `.env`."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from hr_platform.errors import UsageError

PREFIXES = ("HR_", "AZURE_")
# `dagster dev` lets .env override the environment, and we do the opposite. So `ui` hands the
# environment's values past it in this variable.
SHELL_VARIABLES = "HR_SHELL_VARIABLES"

AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
Folder = Annotated[str, AfterValidator(lambda folder: folder.strip("/"))]
LogLevel = Annotated[Literal["DEBUG", "INFO", "WARNING", "ERROR"], BeforeValidator(str.upper)]


class EnvSettings(BaseSettings):
    """Base of each group of variables. A lake or a warehouse declares its own beside its code."""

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

    warehouse: str = "duckdb"
    schema_name: str = Field("hr", validation_alias="HR_SCHEMA")

    dagster_postgres_url: SecretStr | None = None
    alert_urls: SecretStr | None = None
    log_level: LogLevel = "INFO"

    def make_home(self) -> Path:
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.home

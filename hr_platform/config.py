"""The rules in `hr.toml`: everything that is not a connection or a secret."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from hr_platform.errors import PlatformError, UsageError

DEFAULT_PATH = Path("hr.toml")
FeedKind = Literal["text", "integer", "float", "date", "timestamp", "boolean"]
Kind = Literal[FeedKind, "decimal"]
DateOrder = Literal["month-first", "day-first"]


class Section(BaseModel):
    """One table of `hr.toml`. An unknown key is an error, so that a typo is not ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Reading(Section):
    date_order: DateOrder | None = None
    timestamp_column: str | None = None
    sheet: str | None = None
    # The payroll companies that each send a file of their own.
    parts: tuple[str, ...] = ()
    undated: Literal["hold", "arrival"] = "hold"
    # A regular expression with the groups year, month and day, and perhaps hour, minute, second.
    name_pattern: re.Pattern[str] | None = None

    @field_validator("parts")
    @classmethod
    def _are_codes(cls, parts: tuple[str, ...]) -> tuple[str, ...]:
        codes = tuple(dict.fromkeys(each.strip().upper() for each in parts))
        if "" in codes:
            raise ValueError('needs payroll company codes, such as ["K1A", "K2B"]')
        return codes

    @field_validator("name_pattern")
    @classmethod
    def _names_a_date(cls, pattern: re.Pattern[str] | None) -> re.Pattern[str] | None:
        if pattern and not {"year", "month", "day"} <= pattern.groupindex.keys():
            raise ValueError("needs the groups (?P<year>...), (?P<month>...) and (?P<day>...)")
        return pattern


class Holds(Section):
    company_min_people: int = Field(3, ge=1)
    min_positions_gone: int = Field(5, ge=1)
    max_net_loss: float = Field(0.1, ge=0, le=1)
    max_share_gone: float = Field(0.5, ge=0, le=1)
    min_people_changed: int = Field(5, ge=1)
    max_share_rewritten: float = Field(0.3, ge=0, le=1)
    max_share_corrected: float = Field(0.05, ge=0, le=1)
    max_share_changed: float = Field(0.5, ge=0, le=1)
    recent_days: int = Field(90, ge=1, le=3660)


def _checked_pattern(pattern: str) -> str:
    literal = re.sub(r"\{(filename|extension|timestamp)\}", "", pattern)
    if not pattern or pattern.startswith(".") or re.search(r'[{}/\\:*?"<>|]', literal):
        raise ValueError(
            "must be a file name, in which only {filename}, {extension} and {timestamp} are "
            "filled in"
        )
    return pattern


ArchivePattern = Annotated[str, AfterValidator(_checked_pattern)]


class Archive(Section):
    pattern: ArchivePattern = "{filename}{extension}"


class Sensor(Section):
    interval_seconds: int = Field(5, ge=1)
    settle_seconds: int = Field(10, ge=0)
    retry_seconds: int = Field(15, ge=1)


class Alerts(Section):
    silence_days: int = Field(0, ge=0)


class Metrics(Section):
    late_entry_days: int = Field(90, ge=0)
    gap_days: int = Field(3, ge=0)
    voluntary_reasons: tuple[str, ...] = ()
    involuntary_reasons: tuple[str, ...] = ()
    work_email_domains: tuple[str, ...] = ()
    # ADP's codes for contractors and consultants.
    exclude_worker_categories: tuple[str, ...] = ("CONT", "1099", "CT3P", "CONS")
    fiscal_year_start_month: int = Field(1, ge=1, le=12)

    @model_validator(mode="after")
    def _reasons_have_one_kind(self) -> "Metrics":
        voluntary = {code.upper() for code in self.voluntary_reasons}
        if both := voluntary & {code.upper() for code in self.involuntary_reasons}:
            raise ValueError(f"{', '.join(sorted(both))} cannot be both voluntary and involuntary")
        return self


class ConsoleRoles(Section):
    """Who may use a team's console, by object ID, group ID or app role."""

    viewers: tuple[str, ...] = ()
    analysts: tuple[str, ...] = ()
    administrators: tuple[str, ...] = ()


class AttributeRule(Section):
    """An attribute that the user lists. A built-in one has a default for each key."""

    header: str | None = None
    type: Literal["text", "number", "date", "boolean"] | None = None
    restricted: bool | None = None


class Feed(Section):
    """A table of the user's own, loaded from the files in one folder."""

    folder: str = Field(pattern=r"^[\w-][\w. -]*(/[\w-][\w. -]*)*$")
    mode: Literal["upsert", "replace", "append"]
    key: tuple[str, ...] = ()
    newest_by: str | None = None
    split_email: str | None = None
    person_column: str | None = None
    archive_pattern: ArchivePattern | None = None
    separator: str | None = Field(None, pattern=r"^[\t!#-/:-@\[-`{-~]$")
    sheet: str | None = None
    types: dict[str, FeedKind] = {}
    keep: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()

    @property
    def required_columns(self) -> list[str]:
        return [*self.key, *filter(None, (self.newest_by, self.split_email, self.person_column))]

    @property
    def named_columns(self) -> list[str]:
        return [*self.required_columns, *self.types, *self.keep, *self.drop]

    @model_validator(mode="after")
    def _is_consistent(self) -> "Feed":
        if not self.key and (self.mode == "upsert" or self.newest_by):
            raise ValueError('upsert and newest_by need a key, such as key = ["Id"]')
        if self.keep and self.drop:
            raise ValueError("give keep or drop, not both")
        keep, drop = ({name.lower() for name in names} for names in (self.keep, self.drop))
        for name in self.required_columns:
            if name.lower() in drop or (keep and name.lower() not in keep):
                raise ValueError(f"the feed uses {name}, so keep or drop must not leave it out")
        return self


class Extend(Section):
    """The user's own dbt models and Dagster definitions, both found from the folder of hr.toml."""

    dbt_models: str | None = Field(None, min_length=1)
    definitions: str | None = None
    _folder: Path | None = PrivateAttr(None)

    @property
    def folder(self) -> Path:
        """The folder of hr.toml. It is unknown on a machine that only has the lake's copy."""
        if self._folder is None:
            raise PlatformError(
                "The rules last used have [extend], whose paths start at hr.toml, and there is no "
                "hr.toml here. Run the command in its folder, or set HR_CONFIG."
            )
        return self._folder

    @field_validator("definitions")
    @classmethod
    def _is_a_module(cls, name: str | None) -> str | None:
        if name is not None and (
            name.endswith(".py") or not all(map(str.isidentifier, name.split(".")))
        ):
            raise ValueError('needs the name of a module, such as "my_assets" for my_assets.py')
        return name

    @model_validator(mode="after")
    def _note_folder(self, info: ValidationInfo) -> "Extend":
        if self.dbt_models or self.definitions:
            self._folder = info.context
        return self


class Config(Section):
    columns: dict[str, str] = {}
    reading: Reading = Reading()
    holds: Holds = Holds()
    archive: Archive = Archive()
    sensor: Sensor = Sensor()
    alerts: Alerts = Alerts()
    metrics: Metrics = Metrics()
    console: ConsoleRoles = ConsoleRoles()
    attributes: dict[str, AttributeRule] = {}
    feeds: dict[str, Feed] = {}
    extend: Extend = Extend()

    @field_validator("feeds")
    @classmethod
    def _feeds_are_apart(cls, feeds: dict[str, Feed]) -> dict[str, Feed]:
        for name in feeds:
            if not re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,59}", name):
                raise ValueError(f"{name} is no name for a table. Use letters, digits and _")
        folders = {feed.folder.lower() for feed in feeds.values()}
        if not len(feeds) == len(folders) == len({name.lower() for name in feeds}):
            raise ValueError("each feed needs a name and a folder of its own")
        return feeds

    @property
    def validation_rules(self) -> str:
        """The rules that decide whether an export is held, as text that changes when they do."""
        return self.model_dump_json(include={"columns", "reading", "holds", "attributes"})


def rules_file(path: Path | None) -> Path | None:
    """The file that HR_CONFIG names, or else `./hr.toml` if there is one."""
    return path or (DEFAULT_PATH if DEFAULT_PATH.exists() else None)


def load_config(path: Path) -> Config:
    try:
        return parse_config(path.read_bytes(), str(path), path.absolute().parent)
    except OSError as error:
        raise UsageError(
            f"{path}: {error.strerror}. Check HR_CONFIG, or write the file with `hr-platform init`."
        ) from None


def parse_config(content: bytes, name: str, folder: Path | None = None) -> Config:
    """The rules in a file's content. Its paths start at `folder`."""
    try:
        return Config.model_validate(tomllib.loads(content.decode("utf-8-sig")), context=folder)
    except UnicodeDecodeError:
        problem = "not UTF-8 text. Save it as UTF-8"
    except tomllib.TOMLDecodeError as error:
        problem = f"not valid TOML: {error}"
    except ValidationError as error:
        problem = "; ".join(
            f"{'.'.join(map(str, item['loc']))}: "
            + (
                "unknown key (docs/settings.md lists them all)"
                if item["type"] == "extra_forbidden"
                else item["msg"].removeprefix("Value error, ")
            )
            for item in error.errors()
        )
    raise UsageError(f"{name}: {problem}.")

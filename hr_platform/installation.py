"""One installation: its settings and rules, its lake and its warehouse, its lock and its log."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import AcquireReturnProxy, BaseFileLock, FileLock, Timeout

from hr_platform import progress
from hr_platform.adp.attribute_headers import check_attribute_headers
from hr_platform.adp.headers import check_aliases
from hr_platform.config import Config, load_config, parse_config, rules_file
from hr_platform.errors import UsageError
from hr_platform.lake.lake import Area, Lake, open_lake
from hr_platform.schema.tables import Schema, build_schema
from hr_platform.settings import Settings

if TYPE_CHECKING:
    from hr_platform.warehouse.warehouse import Warehouse

KEPT_RULES = "hr.toml"
# The file in HR_HOME that says where hr.toml was. It is not in the lake, since whoever can write
# there must not choose the code that [extend] runs on this machine.
RULES_FOLDER = "rules-folder"


@dataclass(frozen=True)
class Installation:
    config: Config
    lake: Lake
    warehouse: "Warehouse"

    @classmethod
    def from_settings(cls) -> "Installation":
        """The installation that the settings describe. This neither writes nor connects."""
        # Imported here, so that `status` starts without Polars or a warehouse's client.
        from hr_platform.warehouse.warehouse import open_warehouse

        lake, config = load_lake_and_rules()
        return cls(config, lake, open_warehouse(lake.settings, build_schema(config), lake.store))

    @property
    def settings(self) -> Settings:
        return self.lake.settings

    @property
    def schema(self) -> Schema:
        return self.warehouse.schema

    @property
    def areas(self) -> dict[str, Area]:
        return self.lake.areas(self.config)

    @property
    def feed_scratch(self) -> Path:
        """The local folder for a feed's rows, between reading and committing them."""
        return self.settings.home / "scratch" / "feed"

    @property
    def own_projects(self) -> Path:
        """The folder of the dbt projects that are made from the user's own models."""
        return self.settings.home / "dbt" / "own"


def load_lake_and_rules() -> tuple[Lake, Config]:
    """The installation without its warehouse, for work that never connects, like the sensor's."""
    lake = open_lake(Settings.load())
    return lake, load_rules(lake, lake.settings.config)


def load_rules(lake: Lake, path: Path | None) -> Config:
    """Read hr.toml or, without one, the rules last used. The names in them are checked."""
    if path := rules_file(path):
        config = load_config(path)
    elif kept := lake.store.stat(lake.record_path(KEPT_RULES)):
        note = lake.settings.home / RULES_FOLDER
        folder = Path(note.read_text(encoding="utf-8")) if note.exists() else None
        config = parse_config(lake.store.read(kept.path), lake.address(kept.path), folder)
    else:
        config = Config()
    schema = build_schema(config)
    check_aliases(schema, config.columns)
    check_attribute_headers(schema, config.columns)
    return config


def keep_rules(lake: Lake, config: Config) -> None:
    """Copy hr.toml into the lake, so that a restore or another folder does not lose the rules."""
    if not (path := rules_file(lake.settings.config)):
        return
    content, folder = path.read_bytes(), path.absolute().parent
    if config.extend.dbt_models or config.extend.definitions:
        (lake.settings.make_home() / RULES_FOLDER).write_text(str(folder), encoding="utf-8")
    # It may have been edited since this run read it.
    with suppress(UsageError):
        if parse_config(content, str(path), folder) == config:
            lake.update_record(KEPT_RULES, content)


def kept_rules_notice(lake: Lake, config: Config) -> str | None:
    """What to tell a user whose rules come from the lake."""
    if rules_file(lake.settings.config) or config == Config():
        return None
    return (
        "There is no hr.toml here, so the rules last used apply. For the defaults, run "
        f"`hr-platform init`. To keep them, copy {lake.address(lake.record_path(KEPT_RULES))}."
    )


def nothing_loaded(lake: Lake) -> str:
    """What to tell a user who finds no data, most often from being in the wrong folder."""
    return (
        f"Nothing is loaded in {lake.address('')}. Run `hr-platform load FILE`, or change to the "
        "folder that you loaded in, such as hr_demo."
    )


def writer_lock(settings: Settings) -> BaseFileLock:
    """The lock that admits one writer on this machine. Whoever holds it can take it again."""
    return FileLock(settings.make_home() / "writer.lock", is_singleton=True)


def acquire_writer_lock(settings: Settings) -> AcquireReturnProxy:
    """Take the writer's lock, and say so if that means waiting."""
    lock = writer_lock(settings)
    try:
        return lock.acquire(timeout=1)
    except Timeout:
        progress.notice("Waiting for another load on this machine to finish.")
        return lock.acquire()


def log_folder(settings: Settings) -> Path:
    folder = settings.make_home() / "logs"
    folder.mkdir(exist_ok=True)
    return folder


def start_log(settings: Settings) -> None:
    """Send the platform's own log to its file under HR_HOME."""
    handler = logging.FileHandler(
        log_folder(settings) / "hr-platform.log", encoding="utf-8", delay=True
    )
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    # A full disk must not print a traceback for each line that it loses.
    logging.raiseExceptions = False
    log = logging.getLogger("hr_platform")
    for earlier in [each for each in log.handlers if isinstance(each, logging.FileHandler)]:
        log.removeHandler(earlier)
        earlier.close()
    log.addHandler(handler)
    log.setLevel(settings.log_level)
    log.propagate = False

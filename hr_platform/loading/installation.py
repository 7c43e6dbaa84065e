"""One installation: its settings and rules, its lake and its warehouse."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import BaseFileLock, FileLock

from hr_platform.config import Config, load_config
from hr_platform.exports.headers import check_aliases
from hr_platform.exports.options import ReadOptions
from hr_platform.lake.erasures import Erasures
from hr_platform.lake.lake import Lake, open_store
from hr_platform.lake.marts_mark import MartsMark
from hr_platform.settings import Settings

if TYPE_CHECKING:
    from hr_platform.loading.reading import Reader
    from hr_platform.warehouse.warehouse import Warehouse


@dataclass
class Installation:
    settings: Settings
    config: Config
    lake: Lake

    @classmethod
    def load(cls) -> "Installation":
        """Reads the settings, and neither writes nor connects."""
        settings = Settings.load()
        return cls.of(settings, Lake(open_store(settings), settings))

    @classmethod
    def of(cls, settings: Settings, lake: Lake) -> "Installation":
        config = load_config(settings.config)
        check_aliases(config.columns)
        return cls(settings, config, lake)

    @cached_property
    def warehouse(self) -> "Warehouse":
        # Imported here, so that `status` and the sensor start without Polars or a driver.
        from hr_platform.warehouse.registry import open_warehouse

        return open_warehouse(self.settings, self.lake.store)

    @cached_property
    def reader(self) -> "Reader":
        from hr_platform.loading.reading import Reader

        return Reader(self.lake)

    @cached_property
    def erasures(self) -> Erasures:
        return Erasures(self.lake)

    @property
    def read_options(self) -> ReadOptions:
        reading = self.config.reading
        return ReadOptions(
            aliases=self.config.columns,
            date_order=reading.date_order,
            timestamp_column=reading.timestamp_column,
        )

    def feed_lake(self, name: str) -> Lake:
        """The same lake, seen from one feed's folders."""
        lake, folder = self.lake, self.config.feeds[name].folder
        folders = {
            "unprocessed_folder": f"{lake.unprocessed}/{folder}",
            "processed_folder": f"{lake.processed}/{folder}",
            "held_folder": f"{lake.held}/{folder}",
            "receipts_folder": f"{lake.receipts}/feeds/{name.lower()}",
            "staging_folder": f"{lake.staging}/feeds/{name.lower()}",
        }
        return Lake(lake.store, self.settings.model_copy(update=folders))

    @property
    def feed_scratch(self) -> Path:
        return self.settings.home / "scratch" / "feed"

    @property
    def marts_mark(self) -> MartsMark:
        return MartsMark(self.lake, self.config.metrics)

    @cached_property
    def writer_lock(self) -> BaseFileLock:
        """One writer at a time on this machine. A command holds it across all its runs."""
        return FileLock(self.settings.make_home() / "writer.lock", is_singleton=True)

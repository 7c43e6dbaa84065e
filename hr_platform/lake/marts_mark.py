"""Whether the marts were built from today's facts and settings."""

import uuid

from hr_platform import __version__
from hr_platform.config import Metrics
from hr_platform.lake.lake import Lake
from hr_platform.lake.store import MissingError


class MartsMark:
    def __init__(self, lake: Lake, metrics: Metrics) -> None:
        self._store = lake.store
        self._folder = f"{lake.receipts}/marts"
        self._metrics = metrics

    def facts_changed(self) -> None:
        self._store.write(f"{self._folder}/facts", uuid.uuid4().hex.encode(), replace=True)

    def wanted(self) -> str:
        """Names what a build that starts now will reflect; empty before the first load."""
        facts = self._read("facts")
        return facts and f"{facts} {__version__} {self._metrics.model_dump_json()}"

    def built(self, wanted: str) -> None:
        self._store.write(f"{self._folder}/built", wanted.encode(), replace=True)

    def is_stale(self) -> bool:
        return self.wanted() != self._read("built")

    def _read(self, name: str) -> str:
        try:
            return self._store.read(f"{self._folder}/{name}").decode()
        except MissingError:
            return ""

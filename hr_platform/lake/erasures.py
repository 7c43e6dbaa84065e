"""Who has been erased. Every load consults this, so that no file brings their details back."""

from hr_platform.erasure.people import Erased
from hr_platform.lake.lake import Lake
from hr_platform.lake.receipts import checksum_of


class Erasures:
    def __init__(self, lake: Lake) -> None:
        self._store = lake.store
        self._folder = f"{lake.receipts}/erasures"
        self._read: dict[str, Erased] = {}

    def all(self) -> list[Erased]:
        """The latest erasure of each person, as the lake has them now."""
        for entry in self._store.files(self._folder):
            if entry.name not in self._read:
                self._read[entry.name] = Erased.model_validate_json(self._store.read(entry.path))
        latest = {
            each.associate_id: each for each in sorted(self._read.values(), key=lambda e: e.at)
        }
        return list(latest.values())

    def record(self, erased: Erased) -> None:
        content = erased.model_dump_json(indent=2).encode()
        self._store.write(f"{self._folder}/{checksum_of(content)[:16]}.json", content, replace=True)

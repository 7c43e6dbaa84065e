"""Stores one source's receipts, a JSON file each."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from hr_platform.lake.migration import from_format_1
from hr_platform.lake.receipts import FORMAT_VERSION, Receipt
from hr_platform.lake.store import (
    ChangedError,
    Entry,
    LakeError,
    MissingError,
    Store,
    TakenError,
    folder_of,
)

PARALLEL_READS = 16


class Ledger:
    """A folder of receipts. Each change is a compare-and-swap, so no machine undoes another's."""

    def __init__(self, store: Store, folder: str) -> None:
        self._store = store
        self._folder = folder
        # Format 1 kept receipts that had work left here. Each overrides a format 1 one in `folder`.
        self._open_folder = f"{folder}/open"
        self._parsed: dict[Entry, Receipt | None] = {}

    def read(self) -> dict[str, Receipt]:
        """All receipts by ID, oldest first. Only those that have changed are fetched again."""
        opened = self._read_folder(self._open_folder)
        receipts = self._read_folder(self._folder)
        current = {key: each for key, each in receipts.items() if each.format == FORMAT_VERSION}
        latest = (receipts | opened | current).values()
        return {each.id: each for each in sorted(latest, key=lambda each: each.rank)}

    def get(self, receipt_id: str) -> Receipt | None:
        """One receipt, as the lake has it at this moment."""
        return self._fetch(receipt_id)[0]

    def add(self, receipt: Receipt) -> Receipt:
        """Store a new receipt. If another loader was first, theirs stands and is returned."""
        with suppress(TakenError):
            return self._write(receipt, None)
        return self.get(receipt.id) or receipt

    def replace(self, old: Receipt, new: Receipt) -> Receipt:
        """Store `new`. Raises ChangedError if the lake no longer has `old`."""
        current, version = self._fetch(old.id)
        if current == old:
            with suppress(ChangedError, TakenError):
                stored = self._write(new, version)
                if old.format < FORMAT_VERSION:
                    self._store.delete(_path(self._open_folder, old.id))
                return stored
        raise ChangedError(f"Another loader is working on {old.name}. Try again in a moment.")

    def drop(self, receipt: Receipt) -> None:
        """Forget a file, unless its receipt has changed meanwhile."""
        current, version = self._fetch(receipt.id)
        if current == receipt:
            with suppress(ChangedError):
                self._store.delete(_path(self._open_folder, receipt.id))
                self._store.delete(_path(self._folder, receipt.id), version)

    def _write(self, receipt: Receipt, version: str | None) -> Receipt:
        receipt = receipt.changed(format=FORMAT_VERSION)
        content = receipt.model_dump_json(indent=2).encode()
        self._store.write(_path(self._folder, receipt.id), content, version=version)
        return receipt

    def _fetch(self, receipt_id: str) -> tuple[Receipt | None, str | None]:
        """A receipt, and the version of its file that a change must replace."""
        entry = self._store.stat(_path(self._folder, receipt_id))
        receipt = self._parse(entry) if entry else None
        is_current = receipt is not None and receipt.format == FORMAT_VERSION
        if not is_current and (opened := self._store.stat(_path(self._open_folder, receipt_id))):
            receipt = self._parse(opened)
        return receipt, entry.version if entry else None

    def _read_folder(self, folder: str) -> dict[str, Receipt]:
        entries = [entry for entry in self._store.files(folder) if entry.name.endswith(".json")]
        unread = [entry for entry in entries if entry not in self._parsed]
        with ThreadPoolExecutor(PARALLEL_READS) as pool:
            self._parsed.update(zip(unread, pool.map(self._parse, unread), strict=True))
        return {receipt.id: receipt for entry in entries if (receipt := self._parsed[entry])}

    def _parse(self, entry: Entry) -> Receipt | None:
        try:
            fields = json.loads(self._store.read(entry.path))
            if fields["format"] > FORMAT_VERSION:
                raise LakeError("A newer hr-platform wrote this lake's receipts. Upgrade this one.")
            if fields["format"] == 1:
                fields = from_format_1(fields, folder_of(entry.path) == self._open_folder)
            return Receipt.model_validate(fields)
        except MissingError:
            return None
        except (ValueError, KeyError, TypeError):
            raise LakeError(
                f"The receipt {entry.path} is damaged. Restore it from a backup, or delete it "
                "and run `hr-platform recover`."
            ) from None


def _path(folder: str, receipt_id: str) -> str:
    return f"{folder}/{receipt_id}.json"

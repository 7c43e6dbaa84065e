"""All receipts. One that still has work to do lies in `open/`, and hides its older self."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from hr_platform.lake.receipts import FORMAT_VERSION, Receipt
from hr_platform.lake.store import ChangedError, Entry, LakeError, MissingError, Store, TakenError

PARALLEL_READS = 16


class Ledger:
    """Reads come from the last `refresh` and our own writes; writes test what the lake has."""

    def __init__(self, store: Store, folder: str) -> None:
        self._store = store
        self._folder = folder
        self._parsed: dict[tuple[str, str], Receipt] = {}
        self.receipts: dict[str, Receipt] = {}
        self.open_ids: set[str] = set()

    def refresh(self) -> None:
        # Open ones first: a receipt that closes meanwhile is then found among the closed.
        opened = {receipt.id: receipt for receipt in self.read_open()}
        closed = {receipt.id: receipt for receipt in self._read_folder(self._folder)}
        self.receipts, self.open_ids = closed | opened, set(opened)

    def read_open(self) -> list[Receipt]:
        return self._read_folder(f"{self._folder}/open")

    def read_one(self, receipt_id: str) -> Receipt | None:
        return self._latest(receipt_id)[0]

    @property
    def open(self) -> list[Receipt]:
        return sorted((self.receipts[each] for each in self.open_ids), key=lambda one: one.rank)

    def winners(self) -> dict[date, Receipt]:
        """The file whose rows each date should have, oldest date first."""
        return {
            receipt.snapshot_date: receipt
            for receipt in sorted(self.receipts.values(), key=lambda one: one.rank)
            if receipt.verdict == "accepted" and receipt.snapshot_date
        }

    def add(self, receipt: Receipt) -> Receipt:
        """Store a new receipt. If another loader was first, theirs stands."""
        if not self._store.stat(self._closed_path(receipt.id)):
            with suppress(TakenError):
                self._store.write(self._open_path(receipt.id), _serialised(receipt))
                return self._remember(receipt, is_open=True)
        theirs, opened = self._latest(receipt.id)
        return self._remember(theirs or receipt, is_open=opened is not None)

    def replace(self, old: Receipt, new: Receipt) -> Receipt:
        """Store `new` and leave it open. Raises ChangedError if the lake no longer has `old`."""
        current, opened = self._latest(old.id)
        if current == old:
            with suppress(ChangedError, TakenError):
                version = opened.version if opened else None
                self._store.write(self._open_path(old.id), _serialised(new), version=version)
                return self._remember(new, is_open=True)
        raise ChangedError(f"Another loader is working on {old.name}. Try again in a moment.")

    def next_arrival(self) -> datetime:
        """Now, but after every earlier arrival even if a clock is coarse or behind."""
        earlier = (each.arrived_at + timedelta(microseconds=1) for each in self.receipts.values())
        return max([datetime.now(UTC), *earlier])

    def close(self, receipt: Receipt) -> None:
        """Mark the work done, unless somebody has decided something new meanwhile."""
        current, opened = self._latest(receipt.id)
        if opened and current == receipt:
            with suppress(ChangedError, MissingError):
                target = self._closed_path(receipt.id)
                self._store.move(opened.path, target, version=opened.version, replace=True)
                self._remember(receipt.at_rest(), is_open=False)

    def drop(self, receipt: Receipt) -> None:
        """For a file that somebody took away before it was loaded."""
        current, opened = self._latest(receipt.id)
        if current == receipt:
            with suppress(ChangedError):
                if opened:
                    self._store.delete(opened.path, opened.version)
                else:
                    self._store.delete(self._closed_path(receipt.id))
        self.refresh()

    def _remember(self, receipt: Receipt, *, is_open: bool) -> Receipt:
        self.receipts[receipt.id] = receipt
        (self.open_ids.add if is_open else self.open_ids.discard)(receipt.id)
        return receipt

    def _latest(self, receipt_id: str) -> tuple[Receipt | None, Entry | None]:
        opened = self._store.stat(self._open_path(receipt_id))
        if opened and (receipt := self._read(opened)):
            return receipt, opened
        closed = self._store.stat(self._closed_path(receipt_id))
        return (self._read(closed) if closed else None), None

    def _read_folder(self, folder: str) -> list[Receipt]:
        entries = [entry for entry in self._store.files(folder) if entry.name.endswith(".json")]
        with ThreadPoolExecutor(PARALLEL_READS) as pool:
            known = self._parsed
            found = [known[key] for each in entries if (key := (each.path, each.version)) in known]
            unknown = [each for each in entries if (each.path, each.version) not in known]
            return found + [receipt for receipt in pool.map(self._read, unknown) if receipt]

    def _read(self, entry: Entry) -> Receipt | None:
        try:
            fields = json.loads(self._store.read(entry.path))
            if fields["format"] > FORMAT_VERSION:
                raise LakeError("A newer hr-platform wrote this lake's receipts. Upgrade this one.")
            receipt = Receipt.model_validate(fields)
        except MissingError:
            return None
        except (ValueError, KeyError, TypeError):
            raise LakeError(
                f"The receipt {entry.path} is damaged. Restore it from a backup, or delete it "
                "to have its file judged again."
            ) from None
        if entry.path == self._closed_path(receipt.id):
            receipt = receipt.at_rest()
            self._parsed[entry.path, entry.version] = receipt
        return receipt

    def _open_path(self, receipt_id: str) -> str:
        return f"{self._folder}/open/{receipt_id}.json"

    def _closed_path(self, receipt_id: str) -> str:
        return f"{self._folder}/{receipt_id}.json"


def _serialised(receipt: Receipt) -> bytes:
    return receipt.model_dump_json(indent=2).encode()

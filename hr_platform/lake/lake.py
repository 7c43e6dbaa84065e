"""The lake's folders, and the files that receipts point to."""

from hr_platform.lake.ledger import Ledger
from hr_platform.lake.local import LocalStore
from hr_platform.lake.names import candidate_paths, error_file_path, folder_of, is_scratch
from hr_platform.lake.receipts import Receipt
from hr_platform.lake.store import ChangedError, Entry, MissingError, Store, TakenError
from hr_platform.settings import Settings


def open_store(settings: Settings) -> Store:
    if settings.lake == "azure":
        from hr_platform.lake.azure import AzureStore

        return AzureStore.from_environment()
    return LocalStore(settings.lake_path or settings.home / "lake")


class Lake:
    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.unprocessed = settings.unprocessed_folder
        self.processed = settings.processed_folder
        self.held = settings.held_folder
        self.silver = settings.silver_folder
        self.receipts = settings.receipts_folder
        self.staging = settings.staging_folder
        self.reports = settings.reports_folder
        self.ledger = Ledger(store, self.receipts)

    def waiting_files(self) -> list[Entry]:
        return [each for each in self.store.files(self.unprocessed) if not is_scratch(each.name)]

    def inherited_files(self) -> list[Entry]:
        """What the old script archived and nobody has judged yet."""
        archived = self.store.files(self.processed)
        # Read after the listing, so that a file which another loader just moved has its receipt.
        self.ledger.refresh()
        known = {receipt.path for receipt in self.ledger.receipts.values()}
        return [each for each in archived if each.path not in known and not is_scratch(each.name)]

    def locate(self, receipt: Receipt) -> Entry | None:
        """Where the receipt's file is now, even in the middle of a move."""
        for path in filter(None, (receipt.moving_from, receipt.path)):
            entry = self.store.stat(path)
            if entry and (
                folder_of(path) != self.unprocessed or entry.version == receipt.waiting_version
            ):
                return entry
        return None

    def address(self, path: str) -> str:
        """Where a person finds it."""
        store = self.store
        return str(store.root / path) if isinstance(store, LocalStore) else store.url(path)

    def error_file_of(self, receipt: Receipt) -> str:
        beside = f"{self.held}/{receipt.name}.{receipt.id}" if receipt.inherited else receipt.path
        return error_file_path(beside)

    def has_lost(self, receipt: Receipt) -> bool:
        """Somebody replaced or removed the file while it waited or was held."""
        waits = folder_of(receipt.moving_from or receipt.path) == self.unprocessed
        is_pending = receipt.verdict == "held" or (waits and receipt.verdict != "withdrawn")
        return is_pending and self.locate(receipt) is None

    def move(self, receipt: Receipt, folder: str, name: str) -> Receipt:
        """Move a receipt's file into `folder`. Safe to repeat after a kill at any point."""
        source = self.locate(receipt)
        if source is None or folder_of(source.path) == folder:
            return receipt
        return self._move(receipt, source, folder, name)

    def rename(self, receipt: Receipt, name: str) -> Receipt:
        source = self.locate(receipt)
        return self._move(receipt, source, folder_of(source.path), name) if source else receipt

    def _move(self, receipt: Receipt, source: Entry, folder: str, name: str) -> Receipt:
        if folder_of(receipt.path) != folder or self.store.stat(receipt.path):
            planned = receipt.changed(path=self.free_path(folder, name), moving_from=source.path)
            receipt = self.ledger.replace(receipt, planned)
        try:
            self.store.move(source.path, receipt.path, version=source.version)
        except (TakenError, MissingError):
            # Another loader has taken that name, or has made this very move.
            raise ChangedError(f"{source.path} could not be moved. Try again.") from None
        return receipt

    def free_path(self, folder: str, name: str) -> str:
        promised = {receipt.path for receipt in self.ledger.receipts.values()}
        return next(
            path
            for path in candidate_paths(folder, name)
            if promised.isdisjoint([path, error_file_path(path)]) and not self.store.stat(path)
        )

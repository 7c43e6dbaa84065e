"""The last step for every file: move it where it belongs, post the news, close its receipt."""

from contextlib import suppress
from datetime import date

from hr_platform.lake.lake import Lake
from hr_platform.lake.names import archive_name, folder_of
from hr_platform.lake.outbox import News, Outbox
from hr_platform.lake.receipts import Receipt
from hr_platform.lake.silver import Silver
from hr_platform.lake.store import ChangedError, MissingError
from hr_platform.lake.uploads import forget_given_times
from hr_platform.loading.installation import Installation
from hr_platform.loading.lasting import scrub_on_arrival
from hr_platform.loading.status import status_of


def keep_error_file(lake: Lake, receipt: Receipt, content: bytes) -> None:
    """Kept aside until the held file has its final name."""
    lake.store.write(_kept_error_file(lake, receipt), content, replace=True)


def place_error_file(lake: Lake, receipt: Receipt) -> None:
    with suppress(MissingError):
        lake.store.move(_kept_error_file(lake, receipt), lake.error_file_of(receipt), replace=True)


def put_away(installation: Installation, receipt: Receipt, winners: dict[date, Receipt]) -> None:
    """Pass an accepted file only once its date is committed."""
    # Whoever changed the receipt or the file meanwhile finishes the work, or the next run does.
    with suppress(ChangedError):
        _put_away(installation, receipt, winners)


def _put_away(installation: Installation, receipt: Receipt, winners: dict[date, Receipt]) -> None:
    lake = installation.lake
    if receipt.verdict != "held":
        lake.store.delete(_kept_error_file(lake, receipt))
        if receipt.announced and receipt.path:
            lake.store.delete(lake.error_file_of(receipt))
    came_from = receipt.moving_from or receipt.path
    if receipt.to_be_deleted:
        receipt = _delete(lake, receipt)
    elif not receipt.inherited:
        receipt = _move(installation, receipt)
    if receipt.verdict == "held":
        place_error_file(lake, receipt)
    Silver(lake).discard(receipt)
    forget_given_times(lake, came_from)
    receipt = scrub_on_arrival(installation, lake, receipt)

    status = status_of(receipt, winners, is_open=False)
    if receipt.announced != receipt.verdict:
        detail = status.reason or receipt.contents
        if status.state != "withdrawn":
            news = News(name=receipt.name, state=status.state, detail=detail)
            Outbox(lake).post(f"{receipt.id}-{receipt.verdict}", news)
        receipt = lake.ledger.replace(receipt, receipt.changed(announced=receipt.verdict))
    lake.ledger.close(receipt)


def _move(installation: Installation, receipt: Receipt) -> Receipt:
    lake = installation.lake
    original = lake.ledger.receipts.get(receipt.repeat_of or receipt.id, receipt)
    if original.verdict == "accepted":
        name = archive_name(installation.config.archive.pattern, receipt.name)
        return lake.move(receipt, lake.processed, name)
    if folder_of(receipt.path) == lake.processed and not receipt.moving_from:
        return receipt
    return lake.move(receipt, lake.held, receipt.name)


def _delete(lake: Lake, receipt: Receipt) -> Receipt:
    if entry := lake.locate(receipt):
        lake.store.delete(entry.path, entry.version)
    return lake.ledger.replace(receipt, receipt.changed(path="", moving_from=None))


def _kept_error_file(lake: Lake, receipt: Receipt) -> str:
    return f"{Silver(lake).parsed_folder}/{receipt.id}.csv"

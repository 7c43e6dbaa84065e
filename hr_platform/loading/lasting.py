"""Makes an erasure last: each file that is put away loses the erased people on its way."""

import logging

from hr_platform.erasure.people import Erased
from hr_platform.erasure.rows import is_rehired
from hr_platform.exports.limits import UnreadableExport
from hr_platform.lake.lake import Lake
from hr_platform.lake.receipts import Receipt
from hr_platform.lake.silver import Silver
from hr_platform.loading.installation import Installation
from hr_platform.loading.scrubbing import StoredFile, rewrite, scrub_silver, scrubbed
from hr_platform.warehouse.erasure import rows_of

log = logging.getLogger(__name__)


def scrub_on_arrival(installation: Installation, lake: Lake, receipt: Receipt) -> Receipt:
    erased = (
        still_erased(installation, receipt.feed) if receipt.feed else installation.erasures.all()
    )
    if not erased or not receipt.path:
        return receipt
    # Another machine may have erased somebody since this one parsed the file.
    if silver := lake.store.stat(Silver(lake).path(receipt.snapshot_date)):
        scrub_silver(lake, silver, erased)
    if errors := lake.store.stat(lake.error_file_of(receipt)):
        _scrub(
            installation, StoredFile(lake, errors, None, receipt.feed, is_error_file=True), erased
        )
    if entry := lake.locate(receipt):
        return (
            _scrub(installation, StoredFile(lake, entry, receipt, receipt.feed), erased) or receipt
        )
    return receipt


def still_erased(installation: Installation, feed: str) -> list[Erased]:
    """A feed's rows do not show a rehire, so the snapshots decide."""
    if not installation.config.feeds[feed].person_column:
        return []
    warehouse = installation.warehouse
    with warehouse:
        return [
            each
            for each in installation.erasures.all()
            if not is_rehired(rows_of(warehouse, each.associate_id), each)
        ]


def _scrub(installation: Installation, file: StoredFile, erased: list[Erased]) -> Receipt | None:
    try:
        new = scrubbed(installation, file, erased)
    except UnreadableExport as error:
        log.warning("%s could not be searched for erased people: %s", file.entry.path, error)
        if file.receipt is None:
            return None
        return file.lake.ledger.replace(file.receipt, file.receipt.changed(unsearched=True))
    return rewrite(file, new, erased) if new else None

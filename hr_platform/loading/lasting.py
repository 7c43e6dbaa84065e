"""Makes an erasure last: each file that is put away loses the erased people on its way."""

from hr_platform.erasure.people import Erased
from hr_platform.erasure.rows import is_rehired
from hr_platform.lake.lake import Lake
from hr_platform.lake.receipts import Receipt
from hr_platform.loading.installation import Installation
from hr_platform.warehouse.erasure import rows_of


def scrub_on_arrival(installation: Installation, lake: Lake, receipt: Receipt) -> Receipt:
    erased = (
        still_erased(installation, receipt.feed) if receipt.feed else installation.erasures.all()
    )
    if not erased or not receipt.path:
        return receipt
    # Imported here, since most lakes have erased nobody and it brings three workbook libraries.
    from hr_platform.loading.scrubbing import scrub_with_companions

    return scrub_with_companions(installation, lake, receipt, erased)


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

"""Files that the old script archived. They are judged when first needed, and never moved."""

from datetime import UTC, datetime

from hr_platform.lake.receipts import Receipt, checksum_of
from hr_platform.loading.installation import Installation
from hr_platform.loading.status import time_in_name


def inherited_receipts(installation: Installation) -> list[Receipt]:
    """Blank receipts for the dated files that the old script archived, oldest first."""
    receipts = [
        Receipt(
            id=checksum_of(entry.path.encode())[:16],
            name=entry.name,
            # Before any of ours, whatever a copy of the folder has done to their times.
            arrived_at=datetime(1970, 1, 1, tzinfo=UTC),
            snapshot_time=time,
            path=entry.path,
            inherited=True,
        )
        for entry in installation.lake.inherited_files()
        if (time := time_in_name(installation, entry.name))
    ]
    known = installation.lake.ledger.receipts
    return sorted((each for each in receipts if each.id not in known), key=lambda one: one.rank)

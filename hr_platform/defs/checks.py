"""Checks of what the warehouse holds for the dates being loaded."""

import dagster as dg

from hr_platform.loading.installation import Installation
from hr_platform.loading.snapshots import Snapshot
from hr_platform.star.tables import FACT_EMPLOYEE

MOST_DATES_LISTED = 20


def _spec(name: str, description: str, *, blocking: bool = True) -> dg.AssetCheckSpec:
    return dg.AssetCheckSpec(
        name, asset=FACT_EMPLOYEE.name, description=description, blocking=blocking
    )


FACT_CHECKS = [
    _spec("one_row_per_position", "No Position ID occurs twice on a date."),
    _spec("no_orphan_keys", "Every key has its row in its dimension."),
    # Duplicates that the old script left must not keep new files from the archive.
    _spec(
        "no_duplicate_keys", "No key in use stands for two members or two dates.", blocking=False
    ),
    _spec("rows_loaded_equal_rows_accepted", "Each date has as many rows as intake accepted."),
]


def fact_check_results(
    installation: Installation, snapshots: list[Snapshot]
) -> list[dg.AssetCheckResult]:
    with installation.warehouse as warehouse:
        audits = warehouse.audit([snapshot.day for snapshot in snapshots])
        in_force = warehouse.current_loads()
    # Where another machine has since loaded a later file, or none, its own log is the measure.
    accepted = {each.snapshot_date: each.rows_logged or 0 for each in audits} | {
        each.day: each.receipt.rows
        for each in snapshots
        if each.day in in_force and in_force[each.day].receipt_id == each.receipt.id
    }
    faulty_dates = (
        [each.snapshot_date for each in audits if each.repeated_positions],
        [each.snapshot_date for each in audits if each.orphan_keys],
        [each.snapshot_date for each in audits if each.duplicate_keys],
        [each.snapshot_date for each in audits if each.rows != accepted[each.snapshot_date]],
    )
    return [
        dg.AssetCheckResult(
            check_name=spec.name,
            passed=not days,
            metadata={
                "dates checked": len(audits),
                "dates at fault": ", ".join(map(str, days[:MOST_DATES_LISTED])),
            },
        )
        for spec, days in zip(FACT_CHECKS, faulty_dates, strict=True)
    ]

"""Reads one file and gives its verdict: accepted, held or a duplicate."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import polars as pl

from hr_platform.erasure.rows import blanked
from hr_platform.errors import PlatformError
from hr_platform.exports.comparison import VITAL_COLUMNS, Comparison, compare
from hr_platform.exports.faults import describe_faults, error_file
from hr_platform.exports.limits import UnreadableExport
from hr_platform.exports.reader import Export
from hr_platform.lake.receipts import Changes, Decision, Receipt, checksum_of
from hr_platform.lake.silver import Silver
from hr_platform.loading.baselines import Baselines
from hr_platform.loading.filing import keep_error_file
from hr_platform.loading.inheritance import inherited_receipts
from hr_platform.loading.installation import Installation
from hr_platform.loading.reading import Reading
from hr_platform.loading.waivers import not_waived, waive
from hr_platform.star.capacity import Capacity

GIVE_A_DATE = "Run `hr-platform release NAME --date YYYY-MM-DD --reason TEXT`"


class Judge:
    def __init__(self, installation: Installation, capacity: Capacity) -> None:
        config = installation.config
        self._installation = installation
        self._lake = installation.lake
        self._options = installation.read_options.model_copy(update={"capacity": capacity})
        self.inherited = inherited_receipts(installation)
        self.in_force = installation.warehouse.current_loads()
        self._baselines = Baselines(installation, self._options, self.in_force, self.inherited)
        # A held file is judged again whenever this changes.
        receipts = self._lake.ledger.receipts.values()
        decided = sum(one.action != "erase" for each in receipts for one in each.decisions)
        rules = f"{config.judging_rules} {capacity.model_dump_json()} {decided}"
        self.rules = checksum_of(rules.encode())[:16]

    def judge(self, receipt: Receipt) -> Receipt:
        receipt = receipt.changed(judged_under=self.rules)
        reading = self._installation.reader.read(receipt, self._options)
        receipt = _with_checksum(receipt, reading.checksum)
        if original := self._original_of(receipt):
            return _as_duplicate(receipt, original)
        try:
            export, day = _usable(receipt, reading)
        except UnreadableExport as error:
            return self._hold(receipt, [str(error)], None)
        faults = not_waived(self._lake, export.faults)
        with ThreadPoolExecutor(1) as thread:
            # Few files fail the comparison, which leaves a core free to keep the rows meanwhile.
            is_sound = faults.is_empty() and not export.defects
            keeping = thread.submit(self._keep, receipt, export) if is_sound else None
            receipt, comparisons = self._compared(receipt, export, day)
        reasons = [*export.defects, *(each for one in comparisons for each in one.reasons)]
        if reasons or keeping is None:
            return self._hold(receipt, list(dict.fromkeys(reasons)), faults)
        keeping.result()
        return _as_accepted(receipt, export)

    def overrule(self, receipt: Receipt, release: Decision) -> Receipt:
        """Accept what can be loaded, or refuse with the reason."""
        reading = self._installation.reader.read(receipt, self._options)
        try:
            export, day = _usable(receipt.changed(decisions=(release,)), reading)
        except UnreadableExport as error:
            raise PlatformError(f"{receipt.name} cannot be released: {error}") from None
        receipt = _with_checksum(receipt, reading.checksum)
        receipt, comparisons = self._compared(receipt, export, day)
        lost = {column for each in comparisons for column in each.lost_columns}
        excused = {column.casefold() for column in release.without}
        if vital := [one for one in VITAL_COLUMNS if one in lost and one.casefold() not in excused]:
            raise PlatformError(
                f"{receipt.name} has lost {' and '.join(vital)}, which the figures depend on. "
                f'If the header was renamed, add "{vital[0]}" = "its new name" under [columns] '
                f'in hr.toml. To load it without, add --without "{vital[0]}".'
            )
        if not export.faults.is_empty():
            waive(self._lake, receipt, export.faults)
        self._keep(receipt, export)
        return _as_accepted(receipt, export)

    def _original_of(self, receipt: Receipt) -> Receipt | None:
        known = self._lake.ledger.receipts
        twins = (
            other
            for other in known.values()
            if other.snapshot_time == receipt.snapshot_time
            and receipt.checksum
            and receipt.checksum in other.checksums
            and other.id != receipt.id
            and other.verdict != "duplicate"
            and (other.verdict == "withdrawn" or self._lake.locate(other))
            # Undated files are told apart by the date that each is released with.
            and (other.snapshot_time or other.name == receipt.name)
        )
        return next(twins, None)

    def _compared(
        self, receipt: Receipt, export: Export, day: date
    ) -> tuple[Receipt, list[Comparison]]:
        holds = self._installation.config.holds
        baselines = self._baselines.for_file(receipt, day)
        comparisons = [compare(export, day, baseline, holds) for baseline in baselines]
        first = comparisons[0] if comparisons else compare(export, day, None, holds)
        since = baselines[0].snapshot_date if baselines else None
        changes = Changes(
            since=since, joined=first.joined, left=first.left, vanished=first.vanished
        )
        described = receipt.changed(
            options=self._options.model_copy(update={"date_order": export.date_order}),
            rows=export.rows.height,
            repeats=export.repeats,
            columns=export.columns,
            missing_columns=export.missing,
            ignored_columns=export.ignored,
            changes=changes,
        )
        return described, comparisons

    def _hold(
        self, receipt: Receipt, reasons: Sequence[str], faults: pl.DataFrame | None
    ) -> Receipt:
        keep_error_file(self._lake, receipt, error_file(faults, reasons))
        if faults is not None and not faults.is_empty():
            reasons = [*reasons, describe_faults(faults)]
        reason = "; ".join(each.removesuffix(".") for each in reasons)
        return receipt.changed(verdict="held", reason=reason)

    def _keep(self, receipt: Receipt, export: Export) -> None:
        rows = blanked(export.rows.lazy(), self._installation.erasures.all()).collect()
        Silver(self._lake).keep(receipt, rows)


def _as_accepted(receipt: Receipt, export: Export) -> Receipt:
    faults = "" if export.faults.is_empty() else describe_faults(export.faults)
    return receipt.changed(verdict="accepted", reason="", accepted_faults=faults)


def _with_checksum(receipt: Receipt, checksum: str) -> Receipt:
    """Someone may have corrected a held file where it lies."""
    return receipt if checksum in receipt.checksums else receipt.changed(checksum=checksum)


def _usable(receipt: Receipt, reading: Reading) -> tuple[Export, date]:
    day, export = receipt.snapshot_date, reading.export
    if isinstance(export, str):
        raise UnreadableExport(export)
    if day is None or export is None:
        raise UnreadableExport(f"no date in its name. {GIVE_A_DATE}")
    # A typing error in the year must not load by itself once that year has come.
    seen_at = max([receipt.arrived_at, *(each.at for each in receipt.decisions)])
    today = date.today() if receipt.inherited else seen_at.astimezone().date()
    if day > today + timedelta(days=1):
        raise UnreadableExport(f"its date, {day}, is in the future. {GIVE_A_DATE}")
    return export, day


def _as_duplicate(receipt: Receipt, original: Receipt) -> Receipt:
    reason = f"the same bytes and timestamp as {original.name}"
    if original.verdict != "accepted":
        reason += f", which was {original.verdict} (`release` loads it)"
    return receipt.changed(verdict="duplicate", reason=reason, repeat_of=original.id)

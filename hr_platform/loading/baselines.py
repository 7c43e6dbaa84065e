"""Finds the snapshot that a file is compared with."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta

from hr_platform.errors import PlatformError
from hr_platform.exports.comparison import BASELINE_COLUMNS, Baseline
from hr_platform.exports.limits import check_size
from hr_platform.exports.options import ReadOptions
from hr_platform.exports.reader import read_export
from hr_platform.lake.receipts import Receipt
from hr_platform.loading.installation import Installation
from hr_platform.loading.snapshots import OriginalLostError, Snapshot
from hr_platform.warehouse.load_log import Load


class Baselines:
    def __init__(
        self,
        installation: Installation,
        options: ReadOptions,
        in_force: dict[date, Load],
        inherited: list[Receipt],
    ) -> None:
        self._lake = installation.lake
        self._warehouse = installation.warehouse
        self._options = options
        self._inherited = inherited
        known = self._lake.ledger.receipts
        withdrawn = {
            each.snapshot_date
            for each in known.values()
            if each.verdict == "withdrawn" and each.loaded_by_script
        }
        self._only_in_warehouse = {
            day
            for day in self._warehouse.snapshot_dates()
            if (in_force[day].receipt_id not in known if day in in_force else day not in withdrawn)
        }

    def for_file(self, receipt: Receipt, day: date) -> list[Baseline]:
        newest = next(self._on_or_before(day, receipt), None)
        if newest is None:
            return []
        # What the warehouse has for an inherited file's date may be that same partial file.
        if receipt.inherited and newest.snapshot_date == day:
            before = next(self._on_or_before(day - timedelta(days=1), receipt), None)
            return [before, newest] if before else [newest]
        return [newest]

    def _on_or_before(self, day: date, judged: Receipt) -> Iterator[Baseline]:
        """Newest first, and for one date the lake's before the warehouse's."""
        ledger = self._lake.ledger
        winners = ledger.winners()
        unjudged = {
            each.snapshot_date: each
            for each in self._inherited
            if each.snapshot_date and each.id not in ledger.receipts and each.id != judged.id
        }
        days = winners.keys() | self._only_in_warehouse | unjudged.keys()
        for earlier in sorted((each for each in days if each <= day), reverse=True):
            if earlier in winners:
                try:
                    rows = Snapshot(self._lake, earlier, winners[earlier]).scan()
                except OriginalLostError:
                    continue
                positions = rows.select(BASELINE_COLUMNS).collect()
                yield Baseline(earlier, positions, columns=winners[earlier].columns)
            elif earlier in self._only_in_warehouse:
                positions, filled = self._warehouse.read_positions(earlier)
                yield Baseline(earlier, positions, columns=None, filled=filled)
            elif baseline := self._from_unjudged(earlier, unjudged[earlier]):
                yield baseline

    def _from_unjudged(self, day: date, receipt: Receipt) -> Baseline | None:
        # A file that the old script could not read either must not block a new one.
        with suppress(PlatformError):
            if entry := self._lake.locate(receipt):
                check_size(entry.size)
                export = read_export(self._lake.store.read(entry.path), self._options, day)
                return Baseline(day, export.rows.select(BASELINE_COLUMNS), columns=export.columns)
        return None

"""The rules for ADP's exports: this is where one is accepted, held or found to be a repeat."""

import io
import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

import polars as pl

from hr_platform.adp.export import Export, read_export
from hr_platform.adp.pairs import VITAL_COLUMNS
from hr_platform.errors import PlatformError
from hr_platform.ingest.exports import legacy_archive
from hr_platform.ingest.exports.neighbours import Neighbours
from hr_platform.ingest.exports.objections import Objections, compare
from hr_platform.ingest.exports.rereading import read_again
from hr_platform.ingest.exports.snapshots import stage_rows
from hr_platform.ingest.intake import Source
from hr_platform.ingest.plan import Plan
from hr_platform.ingest.status import status_of
from hr_platform.ingest.work import Files
from hr_platform.installation import Installation
from hr_platform.lake.dates import Snapshot, snapshots_by_date
from hr_platform.lake.lake import LostFileError, way_back
from hr_platform.lake.receipts import (
    EXPORTS,
    GOOD,
    REOPENED,
    TAKEN_OUT,
    Contents,
    Decision,
    Receipt,
    State,
    checksum_of,
    given_time,
)
from hr_platform.lake.silver import Silver
from hr_platform.lake.store import LakeError
from hr_platform.lake.uploads import time_of
from hr_platform.privacy.digests import sha256_of
from hr_platform.readers.faults import describe_faults, error_file
from hr_platform.readers.limits import UnreadableFile

log = logging.getLogger(__name__)

GIVE_A_DATE = "Run `hr-platform release NAME --date YYYY-MM-DD --reason TEXT`"
Known = Mapping[str, Receipt]


class ExportSource(Source):
    """The exports. Each file is validated by itself, oldest first."""

    def __init__(self, installation: Installation, *, reread: bool = False) -> None:
        """With `reread`, archived files are read under today's rules, and not their own."""
        super().__init__(installation, installation.lake.exports)
        self._reread = reread

    def validate(self, plan: Plan, files: Files, known: Known) -> list[Receipt]:
        (receipt,) = files
        if receipt.id not in known and not receipt.is_legacy:
            # Stamped now, so that it sorts after every known receipt whatever its file's time.
            earlier = (each.arrived_at + timedelta(microseconds=1) for each in known.values())
            receipt = receipt.changed(arrived_at=max([datetime.now(UTC), *earlier]))
        if receipt.snapshot_time is None and (entry := self.area.locate(receipt)):
            reading = self.installation.config.reading
            # An erasure changes the file's time, which then no longer says when it came.
            written = None if receipt.rewritten else entry.written
            receipt = receipt.changed(snapshot_time=time_of(receipt.name, written, reading))
        return [Validator(self, plan, known).validate(receipt)]

    def before_reload(self, plan: Plan, files: Files) -> Files:
        return tuple(self._read_again(plan, e) if e.state in GOOD else e for e in files)

    def _read_again(self, plan: Plan, receipt: Receipt) -> Receipt:
        try:
            return read_again(self.installation, plan, receipt, todays_rules=self._reread)
        except (LostFileError, UnreadableFile) as error:
            if not self._reread and Silver(self.installation.lake).scan(receipt) is not None:
                log.warning("%s: %s Its silver file is used instead.", receipt.name, error)
                return receipt
            cause = error if isinstance(error, LostFileError) else f"{receipt.path}: {error}."
            raise PlatformError(
                f"{cause} Its date is left as it is. {way_back(receipt)}. Or run "
                f"`hr-platform withdraw {receipt.id} --reason TEXT`."
            ) from None

    def release(
        self, plan: Plan, receipt: Receipt, decision: Decision, day: date | None
    ) -> Receipt:
        if receipt.state in GOOD and receipt.snapshot_date:
            if day not in (None, receipt.snapshot_date):
                raise PlatformError(f"To give {receipt.name} another date, withdraw it first.")
            awaited = snapshots_by_date(_by_id(plan).values())[receipt.snapshot_date].awaited
            waiver = decision.model_copy(update={"without_parts": awaited})
            return receipt.decided(waiver, state=REOPENED.get(receipt.state, receipt.state))
        validator = Validator(self, plan, _by_id(plan))
        released = receipt.decided(decision, repeat_of=None)
        if day and day != receipt.snapshot_date:
            if receipt.state == State.WITHDRAWING:
                raise PlatformError(
                    f"{receipt.name} is still being withdrawn. Run `hr-platform load` first."
                )
            released = released.changed(snapshot_time=given_time(day))
            if receipt.state == State.HELD and receipt.contents is None:
                # It was held unread, for its date, so nobody has seen what else may be wrong.
                return validator.validate(released)
        return validator.overrule(released, decision)

    def before_withdrawal(self, plan: Plan, receipt: Receipt) -> Receipt:
        known = _by_id(plan)
        if receipt.id not in known:
            # Reading it notes its checksum, so that a repeat of it stays out too.
            with suppress(LakeError):
                receipt = Validator(self, plan, known).validate(receipt)
        if legacy_archive.was_loaded_by_script(self.installation, plan, receipt):
            return receipt.changed(origin="loaded by script")
        return receipt


class Validator:
    """Reads one export, and checks it by itself and against the snapshots beside it."""

    def __init__(self, source: Source, plan: Plan, known: Known) -> None:
        self._source = source
        self._installation = source.installation
        self._area = source.area
        self._plan = plan
        self._known = known

    def validate(self, receipt: Receipt) -> Receipt:
        """The receipt with its verdict. An accepted file's rows are staged for its load."""
        neighbours = Neighbours(self._installation, self._plan, self._known, receipt)
        receipt, export = self._read(receipt.changed(rules=self._plan.rules_digest), neighbours)
        if original := self._original_of(receipt):
            return _as_repeat(receipt, original)
        if isinstance(export, UnreadableFile):
            return self._hold(receipt, [str(export)], None)
        faults = self._without_waived(export.faults)
        with ThreadPoolExecutor(1) as thread:
            # Few files fail the comparison, which leaves a core free to stage the rows meanwhile.
            is_sound = faults.is_empty() and not export.file_faults
            staging = (
                thread.submit(stage_rows, self._installation, receipt, export) if is_sound else None
            )
            found = compare(self._installation, receipt, export, neighbours)
        receipt = receipt.changed(contents=_contents(export, neighbours, found))
        reasons = [*export.file_faults, *found.reasons]
        if reasons or staging is None:
            return self._hold(receipt.changed(held_against=found.against), reasons, faults)
        staging.result()
        return _as_accepted(receipt, export)

    def overrule(self, receipt: Receipt, release: Decision) -> Receipt:
        """Accept all of a file that can be loaded. Refuses if that would falsify the figures."""
        neighbours = Neighbours(self._installation, self._plan, self._known, receipt)
        receipt, export = self._read(receipt, neighbours)
        if isinstance(export, UnreadableFile):
            raise PlatformError(f"{receipt.name} cannot be released: {export}")
        found = compare(self._installation, receipt, export, neighbours)
        receipt = receipt.changed(contents=_contents(export, neighbours, found))
        excused = {column.casefold() for column in release.without}
        headers = (self._installation.schema.headers[name] for name in VITAL_COLUMNS)
        lost = found.lost_columns
        if vital := [one for one in headers if one in lost and one.casefold() not in excused]:
            raise PlatformError(
                f"{receipt.name} has lost {' and '.join(vital)}, which the figures depend on. "
                f'If the header was renamed, add "{vital[0]}" = "its new name" under [columns] '
                f'in hr.toml. To load it without, add --without "{vital[0]}".'
            )
        if not export.faults.is_empty():
            self._waive(receipt, export.faults)
        stage_rows(self._installation, receipt, export)
        return _as_accepted(receipt, export)

    def _read(
        self, receipt: Receipt, neighbours: Neighbours
    ) -> tuple[Receipt, Export | UnreadableFile]:
        """The receipt with its checksum, and the export or why nothing of it can be loaded."""
        try:
            # In a list, so that it can be handed over and the reader can free the bytes early.
            content = [self._source.read(receipt)]
            receipt = receipt.with_checksum(checksum_of(content[0]))
            schema, day = self._installation.schema, _usable_date(receipt)
            return receipt, read_export(schema, content.pop(), neighbours.options, day)
        except UnreadableFile as error:
            return receipt, error

    def _original_of(self, receipt: Receipt) -> Receipt | None:
        """The earlier file with the same bytes and timestamp, if there is one."""
        superseded = self._superseded_on_given_date(receipt)
        twins = (
            other
            for other in self._known.values()
            if _is_at_the_same_time(receipt, other)
            and receipt.checksum
            and receipt.checksum in other.checksums
            and other.id not in (receipt.id, *superseded)
            and other.repeat_of is None
            and (other.state in TAKEN_OUT | GOOD or self._area.locate(other))
            # Undated files are told apart by the date that each is released with.
            and (other.snapshot_time or other.name == receipt.name)
        )
        return next(twins, None)

    def _superseded_on_given_date(self, receipt: Receipt) -> set[str]:
        """The IDs of the date's superseded files, if an operator gave this file its date.

        Sending one of those again is no repeat: the operator wants it back in force.
        """
        day = receipt.snapshot_date
        if not (day and receipt.snapshot_time == given_time(day)):
            return set()
        good = [e for e in self._known.values() if e.snapshot_date == day and e.state in GOOD]
        return {each.id for each in good} - snapshots_by_date(good).get(day, Snapshot(day)).ids

    def _hold(
        self, receipt: Receipt, reasons: Sequence[str], faults: pl.DataFrame | None
    ) -> Receipt:
        """Mark the file to be held, and write its error file. `archive.py` moves both to held/."""
        self._area.stage_error_file(receipt, error_file(faults, reasons))
        if faults is not None and not faults.is_empty():
            reasons = [*reasons, describe_faults(faults)]
        reason = "; ".join(each.removesuffix(".") for each in reasons)
        return receipt.changed(state=State.HOLD_PENDING, reason=reason)

    def _waive(self, receipt: Receipt, faults: pl.DataFrame) -> None:
        """Remember the faults that a release accepts, since ADP repeats a bad cell every day."""
        parquet = io.BytesIO()
        _digests(faults).unique().to_frame().write_parquet(parquet)
        open_folder, restricted_folder = self._waiver_folders
        # A malformed row's digest is of all its cells, from which a salary could be guessed.
        folder = restricted_folder if (faults["column"] == "").any() else open_folder
        self._area.store.write(f"{folder}/{receipt.id}.parquet", parquet.getvalue(), replace=True)

    @property
    def _waiver_folders(self) -> tuple[str, str]:
        folder = self._installation.lake.record_path("waivers")
        return folder, self._installation.settings.restricted_twin(folder)

    def _without_waived(self, faults: pl.DataFrame) -> pl.DataFrame:
        """The faults that no release of a file which is still good has accepted."""
        if faults.is_empty():
            return faults
        store = self._area.store
        standing = {f"{each.id}.parquet" for each in self._known.values() if each.state in GOOD}
        waived = [
            pl.read_parquet(store.read(entry.path))["digest"]
            for folder in self._waiver_folders
            for entry in store.files(folder)
            if entry.name in standing
        ]
        if not waived:
            return faults
        return faults.filter(~_digests(faults).is_in(pl.concat(waived).implode()))


def _by_id(plan: Plan) -> Known:
    return {each.id: each for each in plan.lake[EXPORTS].receipts}


def _is_at_the_same_time(receipt: Receipt, other: Receipt) -> bool:
    """Whether they share a timestamp. Giving a withdrawn file its date again does not alter it."""
    day = other.state in TAKEN_OUT and other.snapshot_date
    is_given_again = day and receipt.snapshot_time == given_time(day)
    return bool(is_given_again) or receipt.snapshot_time == other.snapshot_time


def _usable_date(receipt: Receipt) -> date:
    """The file's snapshot date. Raises UnreadableFile if it has none, or a future one."""
    day = receipt.snapshot_date
    if day is None:
        raise UnreadableFile(f"no date in its name. {GIVE_A_DATE}")
    # A typing error in the year must not load by itself once that year has come.
    seen_at = max([receipt.arrived_at, *(each.at for each in receipt.decisions)])
    today = date.today() if receipt.is_legacy else seen_at.astimezone().date()
    if day > today + timedelta(days=1):
        raise UnreadableFile(f"its date, {day}, is in the future. {GIVE_A_DATE}")
    return day


def _contents(export: Export, neighbours: Neighbours, found: Objections) -> Contents:
    parts = {"parts": found.parts, "expected_parts": found.expected_parts}
    return Contents.of(export, neighbours.options, found.changes).model_copy(update=parts)


def _as_accepted(receipt: Receipt, export: Export) -> Receipt:
    assert receipt.contents
    contents = receipt.contents.model_copy(
        update={"accepted_faults": describe_faults(export.faults)}
    )
    return receipt.changed(state=State.ACCEPTED, reason="", held_against={}, contents=contents)


def _as_repeat(receipt: Receipt, original: Receipt) -> Receipt:
    reason = f"the same bytes and timestamp as {original.name}"
    if original.state not in GOOD:
        reason += f", which was {status_of(original, {}).state} (`release` loads it)"
    return receipt.changed(state=State.DUPLICATE_PENDING, reason=reason, repeat_of=original.id)


def _digests(faults: pl.DataFrame) -> pl.Series:
    """Digests of the faults' fingerprints, which hold cells and so must not be stored."""
    return sha256_of(faults["fingerprint"])

"""The rules for a feed's files: a batch is accepted or held whole, and loads in one transaction."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import polars as pl

from hr_platform.adp.headers import ReadOptions
from hr_platform.errors import PlatformError, UsageError
from hr_platform.ingest.archive import archive_files
from hr_platform.ingest.feeds.feed_order import files_in_force, identities, named_day
from hr_platform.ingest.feeds.feed_origin import add_source_columns, source_of
from hr_platform.ingest.feeds.feed_reading import FeedReader
from hr_platform.ingest.intake import Source
from hr_platform.ingest.plan import Plan
from hr_platform.ingest.views import current_plan
from hr_platform.ingest.work import ALL_DATES, Files
from hr_platform.installation import Installation
from hr_platform.lake.receipts import GOOD, Contents, Decision, Receipt, State, checksum_of, decide
from hr_platform.privacy.feed_loads import clear_after_load
from hr_platform.progress import tracked
from hr_platform.readers.faults import error_file
from hr_platform.readers.feed_file import FeedFile, FeedOptions, read_feed_file
from hr_platform.readers.grid import one_ahead
from hr_platform.readers.limits import UnreadableFile
from hr_platform.schema.tables import TEXT_LENGTH
from hr_platform.warehouse.feed_load import FeedLoad
from hr_platform.warehouse.feed_rows import FeedRows
from hr_platform.warehouse.feed_tables import read_feed_log

CAME_WITH = "it came with"
# The ID of the file with a checksum and a date in its name. None where only FeedLog knows it.
Seen = dict[tuple[str, date | None], str | None]


class FeedSource(Source):
    """One feed. The files that came together are validated as a batch, in its own run."""

    def __init__(self, installation: Installation, name: str) -> None:
        super().__init__(installation, installation.areas[name])
        self._name = name
        self._feed = installation.config.feeds[name]
        self._reader = FeedReader(installation, name)
        self._scratch: Path | None = None
        # The rows of each group that has been read, by its files' IDs, so that it is read once.
        self._rows: dict[tuple[str, ...], FeedRows] = {}

    @contextmanager
    def keeping_rows(self) -> Iterator[None]:
        """A block in which the rows that are read are kept on disk, for `load`."""
        self._scratch = self.installation.feed_scratch
        # The writer's lock keeps other runs out, so anything here was left by a killed one.
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir(parents=True, exist_ok=True)
        try:
            yield
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)

    def validate(self, plan: Plan, files: Files, known: Mapping[str, Receipt]) -> list[Receipt]:
        ids = set(_ids(files))
        options = self._reader.options(each for each in known.values() if each.id not in ids)
        rows = FeedRows(options, folder) if (folder := self._new_folder()) else None
        verdicts = one_ahead(self._verdicts(files, options, self._seen(files, known)))
        receipts, faulty = [], None
        for _, (receipt, file) in zip(tracked(files, "Reading files"), verdicts, strict=True):
            receipts.append(receipt)
            faulty = faulty or (receipt if receipt.state == State.HOLD_PENDING else None)
            if rows and file and not faulty:
                rows.add(file, source_of(receipt, self.installation.config))
        accepted = [each for each in receipts if each.state == State.ACCEPTED]
        if faulty:
            reason = f"{CAME_WITH} {faulty.name}, which is held"
            held = {
                each.id: each.changed(state=State.HOLD_PENDING, reason=reason) for each in accepted
            }
            return [held.get(each.id, each) for each in receipts]
        if rows:
            self._rows[_ids(accepted)] = rows
        return receipts

    def before_reload(self, plan: Plan, files: Files) -> Files:
        if not any(each.state in GOOD for each in files):
            return files
        if plan.backfill == ALL_DATES:
            # Only a backfill applies old files under a changed mode or key.
            files = tuple(map(self._under_todays_declaration, files))
        self._read_again(plan, files)
        # A file of format 1 without a batch must not take the time of this reload for one.
        return tuple(each.changed(batch=each.batch_time) for each in files)

    def release(
        self, plan: Plan, receipt: Receipt, decision: Decision, day: date | None
    ) -> Receipt:
        """Put the file back to waiting. Its batch is validated again, with its faults accepted."""
        if day:
            raise UsageError("A feed's files have no snapshot date. Leave out --date.")
        view = plan.lake[self._name]
        options = self._reader.options(view.receipts)
        try:
            file = read_feed_file(self.read(receipt), receipt.name, options)
        except UnreadableFile as error:
            raise PlatformError(f"{receipt.name} cannot be released: {error}") from None
        for other in () if file.reason else view.receipts:
            is_faulty = other.state == State.HELD and not other.reason.startswith(CAME_WITH)
            is_there = other.id != receipt.id and other.id not in view.taken_away
            if is_faulty and is_there and other.batch == receipt.batch:
                raise PlatformError(
                    f"{receipt.name} is held with {other.name}, which is at fault. First withdraw "
                    f"or release that one, whose ID is {other.id}."
                )
        return receipt.decided(decision, state=State.WAITING, reason="", repeat_of=None)

    def before_withdrawal(self, plan: Plan, receipt: Receipt) -> Receipt:
        """Check that the table can be rebuilt without the file, since that is how its rows go."""
        committed = plan.warehouse.feed_files[self._name]
        if receipt.id not in committed:
            return receipt
        try:
            self._reader.read_archived(receipt, self._reader.options())
        except PlatformError:
            # Withdrawing the lost and unfit files, one by one, is the way out of any such refusal.
            return receipt
        others = [each for each in plan.lake[self._name].receipts if each.id != receipt.id]
        config = self.installation.config
        self._read_again(plan, files_in_force(others, committed, self._feed.mode, config))
        return receipt

    def load(self, run_id: str, settled: list[str] | None = None) -> list[Receipt]:
        """Write what the plan calls for to the table, archive its files, and return them."""
        installation = self.installation
        add_source_columns(installation, self._name)
        plan = current_plan(installation, settled)
        write, work = plan.feed_writes.get(self._name), plan.work[self._name]
        waiting = work.load
        validated = {each for ids in self._rows for each in ids}
        is_half_accepted = any(e.state == State.ACCEPTED and e.id not in validated for e in waiting)
        # Intake has failed on a batch or on files that the table lacks, so it would get a gap.
        if not write or is_half_accepted or work.reopen:
            return []
        if _ids(write.read) not in self._rows:
            self._read_again(plan, write.read)
        rows = self._rows[_ids(write.read)]
        log = pl.DataFrame(
            {
                "ReceiptID": [each.id for each in write.log],
                "FileName": [each.name[:TEXT_LENGTH] for each in write.log],
                "Checksum": [each.checksum for each in write.log],
                "RowsRead": [each.rows for each in write.log],
                "RunID": [run_id] * len(write.log),
            }
        )
        FeedLoad(
            installation.warehouse,
            self._name,
            rows,
            log,
            rebuild=write.rebuild,
            note_displaced=partial(self._note_displaced, waiting),
        ).run()
        clear_after_load(installation, self._name, rows.options.erased)
        work = current_plan(installation).work[self._name]
        ours = {(each.id, each.state, each.decisions) for each in waiting}
        done = [e for e in (*work.committed, *work.archive) if (e.id, e.state, e.decisions) in ours]
        archive_files(installation, self.area, done)
        return waiting

    def _under_todays_declaration(self, receipt: Receipt) -> Receipt:
        if not receipt.contents or receipt.contents.declared == self._reader.declared:
            return receipt
        update = {"applied_as": self._reader.applied_as, "declared": self._reader.declared}
        decision = decide("reread", "its feed was rebuilt under another declaration")
        return receipt.decided(decision, contents=receipt.contents.model_copy(update=update))

    def _verdicts(
        self, files: Files, options: FeedOptions, seen: Seen
    ) -> Iterator[tuple[Receipt, FeedFile | None]]:
        """Validate each file by itself, and yield it with its rows if it is good."""
        days = [named_day(each.name, self.installation.config) for each in files]
        newest = max(filter(None, days), default=None)
        for waiting, day in zip(files, days, strict=True):
            receipt, file = self._verdict(waiting, day, options, seen)
            if file:
                options = options.after(file)
                # An upsert that is applied again doubles nothing, and may undo a file in between.
                if self._feed.mode != "upsert":
                    _see(seen, receipt.checksum, day or newest, receipt.id)
            yield receipt, file

    def _verdict(
        self, receipt: Receipt, day: date | None, options: FeedOptions, seen: Seen
    ) -> tuple[Receipt, FeedFile | None]:
        try:
            content = self.read(receipt)
            checksum = checksum_of(content)
            receipt = receipt.with_checksum(checksum)
            if (checksum, day) in seen:
                repeat = receipt.changed(
                    state=State.DUPLICATE_PENDING,
                    reason="the same bytes as an earlier file, and no other date in its name",
                    repeat_of=seen[checksum, day],
                    contents=Contents(rows=0),
                )
                return repeat, None
            file = read_feed_file(content, receipt.name, options)
        except UnreadableFile as error:
            self.area.stage_error_file(receipt, error_file(None, [str(error)]))
            return receipt.changed(state=State.HOLD_PENDING, reason=str(error)), None
        faults = file.reason
        if faults and not receipt.is_released:
            # An export's rows may have pay in them.
            rows = None if file.is_stray_export else file.faults
            self.area.stage_error_file(receipt, error_file(rows, file.file_faults))
            return receipt.changed(state=State.HOLD_PENDING, reason=faults), None
        contents = Contents(
            rows=file.rows,
            options=ReadOptions(
                date_order=file.date_order or "month-first", sheet=self._feed.sheet
            ),
            columns=tuple(each.name for each in file.columns),
            ignored_columns=(*file.ignored, *file.withheld),
            drop=self._feed.drop,
            withheld_columns=file.withheld,
            decimal_marks=file.decimal_marks,
            displaced_rows=receipt.contents.displaced_rows if receipt.contents else 0,
            missing_columns=file.missing,
            accepted_faults=faults,
            applied_as=self._reader.applied_as,
            declared=self._reader.declared,
            person_column=self._feed.person_column,
        )
        return receipt.changed(state=State.ACCEPTED, reason="", contents=contents), file

    def _seen(self, files: Files, known: Mapping[str, Receipt]) -> Seen:
        """The earlier files that must not be appended again, as when a command is run twice."""
        if self._feed.mode != "append":
            return {}
        logged = read_feed_log(self.installation.warehouse, self._name)
        unknown = logged.filter(~pl.col("ReceiptID").is_in(list(known)))
        config, seen = self.installation.config, Seen()
        ids, committed = set(_ids(files)), set(logged["ReceiptID"])
        earlier = [each for each in known.values() if each.id not in ids]
        for receipt in files_in_force(earlier, committed, "append", config):
            for name, checksum in identities(receipt):
                _see(seen, checksum, named_day(name, config), receipt.id)
        for name, checksum in unknown.select("FileName", "Checksum").rows():
            _see(seen, checksum, named_day(name, config), None)
        return seen

    def _read_again(self, plan: Plan, files: Files) -> None:
        """Read files that were accepted before. Raises unless the table can be made of them."""
        if folder := self._new_folder():
            self._rows[_ids(files)] = self._reader.read_again(plan, files, folder)
        else:
            self._reader.check(plan, files)

    def _note_displaced(self, files: list[Receipt], count: int) -> None:
        for receipt in filter(None, (self.area.ledger.get(each.id) for each in files)):
            if receipt.contents and receipt.contents.displaced_rows < count:
                contents = receipt.contents.model_copy(update={"displaced_rows": count})
                self.area.ledger.replace(receipt, receipt.changed(contents=contents))

    def _new_folder(self) -> Path | None:
        return Path(mkdtemp(dir=self._scratch)) if self._scratch else None


def _see(seen: Seen, checksum: str, day: date | None, receipt_id: str | None) -> None:
    """Note a file, so that the same bytes are a repeat if their name has its date or no date."""
    for each in (day, None):
        seen.setdefault((checksum, each), receipt_id)


def _ids(files: Files | list[Receipt]) -> tuple[str, ...]:
    return tuple(each.id for each in files)

"""The rules for a feed's files: a batch is accepted or held whole, and loads in one transaction."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from pathlib import Path
from tempfile import mkdtemp

import polars as pl

from hr_platform.adp.headers import ReadOptions
from hr_platform.errors import PlatformError, UsageError
from hr_platform.ingest.archive import archive_files
from hr_platform.ingest.feed_plan import files_in_force, identities, in_feed_order
from hr_platform.ingest.intake import Source
from hr_platform.ingest.plan import Plan
from hr_platform.ingest.views import current_plan
from hr_platform.ingest.work import ALL_DATES, Files
from hr_platform.installation import Installation
from hr_platform.lake.lake import LostFileError
from hr_platform.lake.receipts import GOOD, Contents, Decision, Receipt, State, checksum_of
from hr_platform.privacy.lake_files import erased_in
from hr_platform.privacy.warehouse_rows import blank_person
from hr_platform.progress import tracked
from hr_platform.readers.faults import describe_faults, error_file
from hr_platform.readers.feed_file import FeedFile, FeedOptions, read_feed_file
from hr_platform.readers.grid import column_key, one_ahead
from hr_platform.readers.limits import UnreadableFile
from hr_platform.schema.tables import TEXT_LENGTH
from hr_platform.warehouse.feed_tables import FeedLoad, FeedRows, feed_options, read_feed_log

CAME_WITH = "it came with"
# The ID of the file that has a name and checksum. None where only FeedLog knows that file.
Seen = dict[tuple[str, str], str | None]


class FeedSource(Source):
    """One feed. The files that came together are validated as a batch, in its own run."""

    def __init__(self, installation: Installation, name: str) -> None:
        super().__init__(installation, installation.areas[name])
        self._name = name
        self._feed = installation.config.feeds[name]
        self._applied_as = " ".join([self._feed.mode, *map(column_key, self._feed.key)])
        self._scratch: Path | None = None
        # The rows of each group that has been read, by its files' IDs, so that it is read once.
        self._rows: dict[tuple[str, ...], FeedRows] = {}

    @contextmanager
    def keeping_rows(self) -> Iterator[None]:
        """A block in which the rows that are read are kept on disk, for `load`."""
        self._scratch = self.installation.feed_scratch
        # The writer's lock keeps other runs out of the folder, so what is there a kill left.
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir(parents=True, exist_ok=True)
        try:
            yield
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)

    def validate(self, plan: Plan, files: Files, known: Mapping[str, Receipt]) -> list[Receipt]:
        options = self._options()
        rows = self._new_rows(options)
        verdicts = one_ahead(self._verdicts(files, options, self._seen(files, known)))
        receipts, faulty = [], None
        for _, (receipt, file) in zip(tracked(files, "Reading files"), verdicts, strict=True):
            receipts.append(receipt)
            faulty = faulty or (receipt if receipt.state == State.HOLD_PENDING else None)
            if rows and file and not faulty:
                rows.add(file)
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
            update = {"applied_as": self._applied_as}
            files = tuple(
                each.changed(contents=each.contents and each.contents.model_copy(update=update))
                for each in files
            )
        self._read_again(plan, files)
        # A file of format 1 without a batch must not take the time of this reload for one.
        return tuple(each.changed(batch=each.batch_time) for each in files)

    def release(
        self, plan: Plan, receipt: Receipt, decision: Decision, day: date | None
    ) -> Receipt:
        """Put the file back to waiting. Its batch is validated again, with its faults accepted."""
        if day:
            raise UsageError("A feed's files have no snapshot date. Leave out --date.")
        try:
            file = read_feed_file(self.read(receipt), receipt.name, self._options())
        except UnreadableFile as error:
            raise PlatformError(f"{receipt.name} cannot be released: {error}") from None
        view = plan.lake[self._name]
        for other in view.receipts if file.faults.is_empty() else ():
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
            self._read_archived(receipt, self._options())
        except PlatformError:
            # Withdrawing the lost and unfit files, one by one, is the way out of any such refusal.
            return receipt
        others = [each for each in plan.lake[self._name].receipts if each.id != receipt.id]
        in_order = in_feed_order(others, self.installation.config)
        self._read_again(plan, files_in_force(in_order, committed, self._feed.mode))
        return receipt

    def load(self, run_id: str, settled: list[str] | None = None) -> list[Receipt]:
        """Write what the plan calls for to the table, archive its files, and return them."""
        installation = self.installation
        plan = current_plan(installation, settled)
        write, work = plan.feed_writes.get(self._name), plan.work[self._name]
        waiting = work.load
        validated = {each for ids in self._rows for each in ids}
        is_half_accepted = any(e.state == State.ACCEPTED and e.id not in validated for e in waiting)
        # Intake has failed on a batch or on files that the table lacks, so it would get a gap.
        if not write or is_half_accepted or work.reopen:
            return []
        rows = self._rows.get(_ids(write.read)) or self._read_again(plan, write.read)
        assert rows
        log = pl.DataFrame(
            {
                "ReceiptID": [each.id for each in write.log],
                "FileName": [each.name[:TEXT_LENGTH] for each in write.log],
                "Checksum": [each.checksum for each in write.log],
                "RowsRead": [each.rows for each in write.log],
                "RunID": [run_id] * len(write.log),
            }
        )
        FeedLoad(installation.warehouse, self._name, rows, log, rebuild=write.rebuild).run()
        # Another machine may have erased somebody while this one was reading.
        for person in erased_in(installation, self.area):
            if person.associate_id not in rows.options.erased:
                columns = {self._name: self._feed.person_column or ""}
                blank_person(installation.warehouse, person, columns)
        work = current_plan(installation).work[self._name]
        done = [each for each in (*work.committed, *work.archive) if each in waiting]
        archive_files(installation, self.area, done)
        return waiting

    def _verdicts(
        self, files: Files, options: FeedOptions, seen: Seen
    ) -> Iterator[tuple[Receipt, FeedFile | None]]:
        """Validate each file by itself, and yield it with its rows if it is good."""
        for receipt in files:
            receipt, file = self._verdict(receipt, options, seen)
            if file:
                # What one file proves about the order of day and month holds for the rest.
                options = replace(options, date_order=file.date_order or options.date_order)
                seen[receipt.name, receipt.checksum] = receipt.id
            yield receipt, file

    def _verdict(
        self, receipt: Receipt, options: FeedOptions, seen: Seen
    ) -> tuple[Receipt, FeedFile | None]:
        try:
            content = self.read(receipt)
            checksum = checksum_of(content)
            receipt = receipt.with_checksum(checksum)
            if (receipt.name, checksum) in seen:
                repeat = receipt.changed(
                    state=State.DUPLICATE_PENDING,
                    reason="the same name and bytes as an earlier file",
                    repeat_of=seen[receipt.name, checksum],
                    contents=Contents(rows=0),
                )
                return repeat, None
            file = read_feed_file(content, receipt.name, options)
        except UnreadableFile as error:
            self.area.stage_error_file(receipt, error_file(None, [str(error)]))
            return receipt.changed(state=State.HOLD_PENDING, reason=str(error)), None
        faults = describe_faults(file.faults)
        if faults and not receipt.is_released:
            self.area.stage_error_file(receipt, error_file(file.faults))
            return receipt.changed(state=State.HOLD_PENDING, reason=faults), None
        contents = Contents(
            rows=file.rows,
            options=ReadOptions(
                date_order=file.date_order or "month-first", sheet=self._feed.sheet
            ),
            ignored_columns=file.ignored,
            missing_columns=file.missing,
            accepted_faults=faults,
            applied_as=self._applied_as,
        )
        return receipt.changed(state=State.ACCEPTED, reason="", contents=contents), file

    def _seen(self, files: Files, known: Mapping[str, Receipt]) -> Seen:
        """The earlier files that must not be appended again, as when a command is run twice."""
        if self._feed.mode != "append":
            return {}
        logged = read_feed_log(self.installation.warehouse, self._name)
        unknown = logged.filter(~pl.col("ReceiptID").is_in(list(known)))
        seen: Seen = dict.fromkeys(unknown.select("FileName", "Checksum").rows())
        ids, committed = set(_ids(files)), set(logged["ReceiptID"])
        earlier = [each for each in known.values() if each.id not in ids]
        for receipt in files_in_force(earlier, committed, "append"):
            seen |= dict.fromkeys(identities(receipt), receipt.id)
        return seen

    def _read_again(self, plan: Plan, files: Files) -> FeedRows | None:
        """Read files that were accepted before. Raises unless the table can be made of them."""
        self._check_history(plan, files)
        options = self._options()
        rows, batches = self._new_rows(options), {each.batch: n for n, each in enumerate(files)}
        for receipt in tracked(files, "Reading the archive"):
            file = self._read_archived(receipt, options)
            options = replace(options, date_order=file.date_order)
            if rows:
                rows.add(file, batches[receipt.batch])
        # Last, since its advice is no use while a file is lost or unfit.
        self._check_mode(plan, files)
        if rows:
            self._rows[_ids(files)] = rows
        return rows

    def _read_archived(self, receipt: Receipt, options: FeedOptions) -> FeedFile:
        if receipt.contents:
            own = receipt.contents.options
            feed = options.feed.model_copy(update={"sheet": own.sheet})
            options = replace(options, feed=feed, date_order=own.date_order or options.date_order)
        try:
            file = read_feed_file(self.area.read_original(receipt), receipt.name, options)
            if file.faults.height and not receipt.is_released:
                raise UnreadableFile(describe_faults(file.faults))
        except LostFileError as error:
            raise self._refusal(f"{error} Restore it, or withdraw {receipt.id}") from None
        except UnreadableFile as error:
            raise self._refusal(
                f"{receipt.path} no longer fits the feed ({error}). Put the feed in hr.toml back "
                f"as it was, or withdraw {receipt.id}"
            ) from None
        return file

    def _check_history(self, plan: Plan, files: Files) -> None:
        """Refuse where the lake does not know enough to make the table again."""
        receipts = plan.lake[self._name].receipts
        unplaced = [each for each in receipts if each.batch is None and each.state in GOOD]
        if (
            self._feed.mode == "replace"
            and len(unplaced) > 1
            and set(_ids(unplaced)) & set(_ids(files))
        ):
            raise self._refusal(
                "An earlier release loaded its files, and did not record which came together. "
                f"Send the current ones again with `hr-platform load --feed {self._name} FILE...`"
            )

    def _check_mode(self, plan: Plan, files: Files) -> None:
        """Refuse to apply files under another mode or key than they were loaded with."""
        committed = plan.warehouse.feed_files[self._name]
        for file in (each for each in files if each.id in committed or not committed):
            if file.contents and file.contents.applied_as not in ("", self._applied_as):
                raise self._refusal(
                    f"{file.name} was loaded under another mode or key. Put those back in hr.toml, "
                    "or run `hr-platform backfill` to apply all its files under the new ones"
                )

    def _refusal(self, why: str) -> PlatformError:
        return PlatformError(f"{self._name} cannot be rebuilt, so it is left as it is. {why}.")

    def _options(self) -> FeedOptions:
        installation = self.installation
        date_order = installation.config.reading.date_order
        options = feed_options(installation.warehouse, self._name, self._feed, date_order)
        erased = [each.associate_id for each in erased_in(installation, self.area)]
        return replace(options, erased=erased)

    def _new_rows(self, options: FeedOptions) -> FeedRows | None:
        return FeedRows(options, Path(mkdtemp(dir=self._scratch))) if self._scratch else None


def _ids(files: Files | list[Receipt]) -> tuple[str, ...]:
    return tuple(each.id for each in files)

"""Gives the options for reading a feed's files, and reads the archived ones for a rebuild."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from hr_platform.errors import PlatformError
from hr_platform.ingest.feeds.feed_origin import source_of
from hr_platform.ingest.plan import Plan
from hr_platform.ingest.work import Files
from hr_platform.installation import Installation
from hr_platform.lake.lake import LostFileError
from hr_platform.lake.receipts import GOOD, Receipt, digest_of
from hr_platform.privacy.feed_loads import ids_to_leave_out, person_columns
from hr_platform.privacy.people import erased_people
from hr_platform.privacy.vacated_keys import without_vacated_keys
from hr_platform.progress import tracked
from hr_platform.readers.faults import describe_faults
from hr_platform.readers.feed_file import FeedFile, FeedOptions, read_feed_file
from hr_platform.readers.feed_header import among
from hr_platform.readers.grid import column_key
from hr_platform.readers.limits import UnreadableFile
from hr_platform.warehouse.feed_rows import FeedRows
from hr_platform.warehouse.feed_tables import feed_options


class RebuildError(PlatformError):
    """A feed's table cannot be made again from its files."""

    def __init__(self, name: str, why: str) -> None:
        super().__init__(f"{name} cannot be rebuilt, so it is left as it is. {why}.")
        self.why = why


class FeedReader:
    """Reads one feed's files, and changes nothing."""

    def __init__(self, installation: Installation, name: str) -> None:
        self._installation = installation
        self._name = name
        self._area = installation.areas[name]
        self._feed = installation.config.feeds[name]
        self.applied_as = " ".join([self._feed.mode, *map(column_key, self._feed.key)])
        self.declared = digest_of(self._feed.model_dump_json(exclude_defaults=True))

    def options(self, receipts: Iterable[Receipt] = ()) -> FeedOptions:
        """How to read a file, given the table and what the good ones of `receipts` have shown."""
        installation = self._installation
        date_order = installation.config.reading.date_order
        good = sorted((e for e in receipts if e.state in GOOD), key=lambda each: each.batch_time)
        earlier = [each.contents for each in good if each.contents]
        erased = ids_to_leave_out(installation, self._name)
        return replace(
            feed_options(installation.warehouse, self._name, self._feed, date_order),
            erased=erased,
            person_columns=person_columns(installation, self._name) if erased else (),
            earlier=tuple(dict.fromkeys(name for each in earlier for name in each.columns)),
            decimal_marks={k: v for each in earlier for k, v in each.decimal_marks.items()},
        )

    def read_again(self, plan: Plan, files: Files, folder: Path | None = None) -> FeedRows:
        """The rows of files that were accepted before. Raises unless they can make the table."""
        rows = FeedRows(self.options(), folder)
        self.check(plan, files, rows)
        return rows

    def check(self, plan: Plan, files: Files, rows: FeedRows | None = None) -> None:
        """Raise unless the table can be made of the files. Their rows are added to `rows`."""
        self._check_history(plan, files)
        options = rows.options if rows else self.options()
        options = replace(options, earlier=self._beside_dropped(plan, files))
        batches = {each.batch: number for number, each in enumerate(files)}
        erased = erased_people(self._installation.lake)
        for receipt in tracked(files, "Reading the archive"):
            file = self.read_archived(receipt, options)
            options = options.after(file)
            if rows:
                kept = without_vacated_keys(file, receipt.id, erased)
                source = source_of(receipt, self._installation.config)
                rows.add(kept, source, batches[receipt.batch])
        # Last, since its advice is no use while a file is lost or unfit.
        self._check_mode(plan, files)

    def read_archived(self, receipt: Receipt, options: FeedOptions) -> FeedFile:
        if contents := receipt.contents:
            own = {"sheet": contents.options.sheet}
            if (
                contents.declared
                and not among([self._feed.person_column or ""], contents.columns)[0]
            ):
                # The column has been renamed since, or the feed had none then.
                own["person_column"] = contents.person_column
            options = replace(
                options,
                feed=options.feed.model_copy(update=own),
                date_order=contents.options.date_order or options.date_order,
                decimal_marks=contents.decimal_marks,
                is_reread=True,
                dropped_then=contents.drop,
                withheld=contents.withheld_columns,
            )
        try:
            file = read_feed_file(self._area.read_original(receipt), receipt.name, options)
            if not all(among(file.withheld, options.withheld)):
                raise UnreadableFile(file.why_withheld.partition(";")[0])
            if file.faults.height and not receipt.is_released:
                raise UnreadableFile(describe_faults(file.faults))
        except LostFileError as error:
            raise RebuildError(
                self._name, f"{error} Restore it, or withdraw {receipt.id}"
            ) from None
        except UnreadableFile as error:
            raise RebuildError(
                self._name,
                f"{receipt.path} no longer fits the feed ({error}). Correct the feed in "
                f"hr.toml, or withdraw {receipt.id}",
            ) from None
        return file

    def _beside_dropped(self, plan: Plan, files: Files) -> tuple[str, ...]:
        """The headers of the good files that have a dropped column, and are not among `files`."""
        ids = {each.id for each in files}
        headers = dict.fromkeys(
            (*each.contents.columns, *each.contents.ignored_columns)
            for each in plan.lake[self._name].receipts
            if each.state in GOOD and each.id not in ids and each.contents and each.contents.columns
        )
        having = (header for header in headers if any(among(self._feed.drop, header)))
        return tuple(dict.fromkeys(name for header in having for name in header))

    def _check_history(self, plan: Plan, files: Files) -> None:
        """Refuse where the lake does not know enough to make the table again."""
        receipts = plan.lake[self._name].receipts
        unplaced = [each for each in receipts if each.batch is None and each.state in GOOD]
        if (
            self._feed.mode == "replace"
            and len(unplaced) > 1
            and any(each.batch is None for each in files)
        ):
            raise RebuildError(
                self._name,
                "An earlier release loaded its files, and did not record which came together. "
                f"Send the current ones again with `hr-platform load --feed {self._name} FILE...`",
            )

    def _check_mode(self, plan: Plan, files: Files) -> None:
        """Refuse to apply files under another mode or key than they were loaded with."""
        committed = plan.warehouse.feed_files[self._name]
        for file in (each for each in files if each.id in committed or not committed):
            if file.contents and file.contents.applied_as not in ("", self.applied_as):
                raise RebuildError(
                    self._name,
                    f"{file.name} was loaded under another mode or key. Put those back in hr.toml, "
                    "or run `hr-platform backfill` to apply all its files under the new ones",
                )

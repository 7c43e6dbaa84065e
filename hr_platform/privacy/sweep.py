"""One pass over all that is stored: it clears the erased people, and then searches for them."""

import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property

import polars as pl

from hr_platform.errors import PlatformError, explain
from hr_platform.installation import Installation
from hr_platform.lake.lake import is_clutter
from hr_platform.lake.receipts import checksum_of
from hr_platform.lake.store import UNFINISHED, LakeError
from hr_platform.privacy import warehouse_rows
from hr_platform.privacy.erased import Erased
from hr_platform.privacy.inventory import PLACES, Inventory, Places, StoredFile
from hr_platform.privacy.lake_files import Scrubbed, erasures_for, read, rewrite, scrubbed
from hr_platform.privacy.people import record_erasure
from hr_platform.privacy.search import Search, lines_of
from hr_platform.progress import tracked
from hr_platform.readers.limits import UnreadableFile
from hr_platform.warehouse import staging
from hr_platform.warehouse.derived import drop_open_marts, drop_restricted_marts, mark_marts_stale
from hr_platform.warehouse.own_tables import OwnTables
from hr_platform.warehouse.warehouse import Warehouse, open_warehouse

_DECLARE = "If it is a feed's, give that feed a `person_column` in hr.toml"


@dataclass
class SweepResult:
    """What a pass cleared or, if it did not write, what it would clear."""

    fact_rows: int = 0
    feed_rows: int = 0
    files: list[str] = field(default_factory=list)
    # The number of rows in each schema.
    schemas: dict[str, int] = field(default_factory=dict)
    # Each place that may still hold their details, with the reason and the next step.
    uncleared: list[str] = field(default_factory=list)
    # The paths that the lake failed to read or write, which may work another time.
    to_retry: list[str] = field(default_factory=list)


class Sweep:
    """Clears every schema and file, and goes on where one fails. Without `write`, it only looks."""

    def __init__(self, installation: Installation, places: Places, *, write: bool) -> None:
        self.installation = installation
        self.places = places
        self._write = write
        self._gold = installation.settings.restricted_twin("gold")

    @cached_property
    def inventory(self) -> Inventory:
        return Inventory(self.installation, self.places)

    @cached_property
    def distinct_people(self) -> pl.DataFrame:
        """Everybody in today's schema."""
        return warehouse_rows.distinct_people(self.installation.warehouse)

    @cached_property
    def _search(self) -> Search:
        return Search(self.distinct_people)

    def other_schemas(self) -> Iterator[tuple[str, str]]:
        """HR_WAREHOUSE and HR_SCHEMA of the other schemas that this installation has loaded."""
        settings, warehouse = self.installation.settings, self.installation.warehouse
        logged = warehouse_rows.schemas_loaded_from(warehouse, self.inventory.receipt_ids)
        seen = {(settings.warehouse, warehouse.dialect.spell(settings.schema_name))}
        prefix = f"{warehouse.dialect.database}." if warehouse.dialect.database else ""
        found = [(settings.warehouse, prefix + each) for each in logged]
        for kind, schema in (*self.places.schemas, *found):
            if (key := (kind, warehouse.dialect.spell(schema))) not in seen:
                seen.add(key)
                yield kind, schema

    def open_schema(self, kind: str, schema: str) -> Warehouse:
        installation = self.installation
        # DuckDB admits one connection at a time.
        installation.warehouse.database.close()
        settings = installation.settings.model_copy(
            update={"warehouse": kind, "schema_name": schema}
        )
        return open_warehouse(settings, installation.schema, installation.lake.store)

    def warehouses(self, people: Sequence[Erased], swept: SweepResult) -> None:
        """Clear every schema. Only a failure in today's is raised."""
        installation, search = self.installation, self._search
        for kind, schema in list(self.other_schemas()):
            try:
                with self.open_schema(kind, schema) as other:
                    theirs = Search(warehouse_rows.distinct_people(other))
                    self._schema(other, people, theirs, swept)
                    if self._write and kind != installation.settings.warehouse:
                        other.database.purge()
            except PlatformError as error:
                note = installation.lake.record_path(PLACES)
                swept.uncleared.append(
                    f"the schema {schema} in {kind}: {error} If it is gone, take it out of {note}."
                )
        self._schema(installation.warehouse, people, search, swept)
        if self._write:
            installation.warehouse.database.purge()

    def lake(
        self,
        people: Sequence[Erased],
        swept: SweepResult,
        only: Collection[str] | None = None,
        *,
        before_intake: bool = False,
    ) -> None:
        """Clear every file, or `only` those at some paths.

        With `before_intake`, new files are skipped, since intake clears them as it loads them. They
        are not skipped in a restored lake, which intake will refuse.
        """
        installation, inventory = self.installation, self.inventory
        if self._write and only is None:
            shutil.rmtree(installation.feed_scratch, ignore_errors=True)
            # A user's macro may have written values into the SQL that dbt keeps there.
            for compiled in installation.own_projects.glob("*/target"):
                shutil.rmtree(compiled, ignore_errors=True)
            with suppress(LakeError):
                installation.lake.remove_leftovers(installation.config, before=datetime.now(UTC))
        if self._write and (only is None or self._gold in only):
            self._delete_restricted_gold(swept)
        swept.uncleared += inventory.unreadable
        leaves_new = before_intake and not inventory.is_lake_older
        files = [
            each
            for each in inventory.files()
            if (only is None or each.entry.path in only) and not (leaves_new and each.is_new)
        ]
        for file in tracked(files, "Searching files"):
            try:
                self._file(file, people, swept)
            # A library may fail in any way on a damaged file.
            except Exception as error:
                why = explain(error).removesuffix(".")
                swept.uncleared.append(f"{file.entry.path}: {why}. {_next_step(file)}.")
                swept.to_retry += [file.entry.path] if isinstance(error, LakeError) else []

    def _delete_restricted_gold(self, swept: SweepResult) -> None:
        """Delete it all, since the next refresh publishes it again without them."""
        lake, folder = self.installation.lake, self._gold
        try:
            if entries := lake.store.walk(folder):
                mark_marts_stale(self.installation.warehouse.database)
            for entry in entries:
                lake.store.delete(entry.path)
        except LakeError as error:
            swept.uncleared.append(f"{folder}: {error} Or delete that folder.")
            swept.to_retry.append(folder)

    def _schema(
        self, warehouse: Warehouse, people: Sequence[Erased], search: Search, swept: SweepResult
    ) -> None:
        found = warehouse_rows.survey(warehouse, self.places, people, search)
        schema = warehouse.dialect.schema
        swept.fact_rows += found.fact_rows
        swept.feed_rows += found.feed_rows
        if found.changes:
            swept.schemas[schema] = sum(
                (found.fact_rows, found.manager_rows, found.feed_rows, found.attribute_rows)
            )
        if self._write:
            found = self._clear_schema(warehouse, people, search, found, swept)
        swept.uncleared += [
            f"{schema}.{table}: a search finds them in {count:,} rows. {_DECLARE}, or else "
            "correct the rows."
            for table, count in found.traces.items()
            if count
        ]

    def _clear_schema(
        self,
        warehouse: Warehouse,
        people: Sequence[Erased],
        search: Search,
        found: warehouse_rows.Survey,
        swept: SweepResult,
    ) -> warehouse_rows.Survey:
        """Make the changes that were `found`, drop the derived tables, and survey what is left."""
        database = warehouse.database
        with warehouse.inspected() as layout:
            staging.clear_abandoned(database, layout.others, timedelta(0))
        if found.changes:
            if found.vacated and warehouse is self.installation.warehouse:
                # First, since the keys can no longer be read once their rows are deleted.
                last = max(people, key=lambda each: each.at)
                vacated = tuple(dict.fromkeys((*last.vacated, *found.vacated)))
                record_erasure(self.installation.lake, last.changed(vacated=vacated))
            if found.were_open:
                drop_open_marts(database)
            warehouse_rows.apply(warehouse, found.changes)
            found = warehouse_rows.survey(warehouse, self.places, people, search)
            schema = warehouse.dialect.schema
            swept.uncleared += [
                f"{schema}.{each.table.name}: {each.rows.height:,} rows did not change."
                for each in found.changes
            ]
        try:
            OwnTables(database).drop()
        except PlatformError as error:
            swept.uncleared.append(str(error))
        drop_restricted_marts(database)
        return found

    def _file(self, file: StoredFile, people: Sequence[Erased], swept: SweepResult) -> None:
        installation, store, entry = self.installation, file.area.store, file.entry
        if entry.name.startswith(UNFINISHED):
            if self._write:
                store.delete(entry.path)
            return
        if is_clutter(entry.name) and not _may_be_a_table(entry.name):
            return
        data = read(file)
        checksum = checksum_of(data)
        file = self.inventory.matched_by_checksum(file, checksum)
        if self._write:
            file = self.inventory.update_restored_receipt(file, checksum)
        is_unknown = bool(file.area.feed) and file.area.feed.lower() not in self.places.feeds
        try:
            result = scrubbed(installation, self.places, file, data, people)
        except UnreadableFile:
            if file.described_by or file.is_silver or not file.is_stray:
                raise
            gone = [each for each in erasures_for(installation, file, people) if not each.back]
            result, is_unknown = Scrubbed(data, gone), True
        content = result.content
        if content is not data:
            if self._write:
                self.inventory.note_rewrite(file, checksum, checksum_of(content))
                content = store.read(rewrite(installation, file, data, content, people)[0])
            swept.files.append(entry.path)
        lines = lines_of(content) if result.people else pl.Series(dtype=pl.String)
        if count := self._search.count(lines, result.people, result.rows, by_id_alone=is_unknown):
            next_step = f"{_DECLARE}, or else delete it" if is_unknown else _next_step(file)
            swept.uncleared.append(
                f"{entry.path}: a search finds them on {count:,} lines. {next_step}."
            )


def _may_be_a_table(name: str) -> bool:
    """Whether a hidden file is somebody's copy of a table, and not a system's own note."""
    has_suffix = any(each in name.lower() for each in (".csv", ".txt", ".xls", ".json", ".parquet"))
    return has_suffix and not name.startswith(("~", "._", ".~")) and not name.endswith(".crc")


def _next_step(file: StoredFile) -> str:
    if file.is_silver:
        return "Delete it, and run `hr-platform backfill`"
    if file.receipt:
        return (
            "If a header is unknown, give it an alias and run `hr-platform backfill --reread`. "
            "Otherwise remove the file with `hr-platform withdraw NAME --delete --reason TEXT`"
        )
    return "Correct it or delete it"

"""The rows of a feed's files as one table, with only the newest row of each key."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path

import polars as pl

from hr_platform.readers.feed_file import SOURCE_COLUMNS, FeedFile, FeedOptions
from hr_platform.readers.feed_header import spelled_like
from hr_platform.readers.grid import column_key
from hr_platform.readers.values import recency
from hr_platform.schema.tables import Column, dtype_of

ROW_NUMBER = "n"
_BATCH = "batch"
# The columns that tell each row's file, under the names that the frames give them.
SOURCE_FIELDS = dict(zip(("file", "file_date"), SOURCE_COLUMNS, strict=True))


class FeedRows:
    """The rows of the files that are added. With a `folder` they wait there, to spare memory.

    Its frames call their columns c0, c1 and so on, because Polars would read some of users' headers
    as patterns.
    """

    def __init__(self, options: FeedOptions, folder: Path | None) -> None:
        self.options = options
        self.columns: dict[str, Column] = {}
        self.rows = 0
        # The files' headers that the feed leaves out.
        self.ignored: set[str] = set()
        self._folder = folder
        self._fields: dict[str, str] = {}
        self._parts: list[Path | pl.DataFrame] = []
        self._sources: list[tuple[str, date]] = []
        self._key_hashes: list[pl.Series] = []

    def field(self, header: str) -> str:
        """The name that the frames give a header."""
        return self._fields[column_key(spelled_like([header], self._fields)[0])]

    @property
    def key_fields(self) -> list[str]:
        return [self.field(header) for header in self.options.feed.key]

    def add(self, file: FeedFile, source: tuple[str, date], batch: int = 0) -> None:
        """Add the next file's rows, with its name and date.

        `batch` is the same for the files that came together.
        """
        self.ignored |= {*file.ignored, *file.withheld}
        if not file.rows:
            return
        for column in file.columns:
            field = self._fields.setdefault(column_key(column.name), f"c{len(self._fields)}")
            self.columns.setdefault(field, column)
        frame = pl.DataFrame(
            values.alias(self._fields[column_key(column.name)])
            for column, values in zip(file.columns, file.values, strict=True)
        )
        feed = self.options.feed
        self.options = replace(self.options, date_order=file.date_order)
        # In an append feed, a row never replaces one of an earlier batch.
        frame = frame.with_columns(pl.lit(batch if feed.mode == "append" else 0).alias(_BATCH))
        if feed.newest_by or (feed.key and feed.mode != "append"):
            self._key_hashes.append(frame.select(self.key_fields).hash_rows())
        if path := self._folder and self._folder / f"{len(self._parts)}.arrow":
            frame.write_ipc(path)
        self._parts.append(path or frame)
        self._sources.append(source)
        self.rows += file.rows

    def frames(self) -> Iterator[pl.DataFrame]:
        """Each file's numbered rows with all columns, less those that a newer row replaces."""
        outdated = self._outdated()
        for frame, source in zip(self._numbered(), self._sources, strict=True):
            lacking = [
                pl.lit(None, dtype_of(column.kind)).alias(field)
                for field, column in self.columns.items()
                if field not in frame
            ]
            origin = dict(zip(SOURCE_FIELDS, map(pl.lit, source), strict=True))
            whole = frame.with_columns(lacking).select(*self.columns, ROW_NUMBER, **origin)
            yield whole.join(outdated, ROW_NUMBER, "anti") if outdated.height else whole

    def _numbered(self, fields: list[str] | None = None) -> Iterator[pl.DataFrame]:
        start = 0
        for part in self._parts:
            scan = pl.scan_ipc(part, glob=False) if isinstance(part, Path) else part.lazy()
            frame = scan.select(fields or pl.all()).collect()
            yield frame.with_columns(pl.int_range(start, start + frame.height).alias(ROW_NUMBER))
            start += frame.height

    def _outdated(self) -> pl.DataFrame:
        """The numbers of the rows that a newer row of their key replaces."""
        hashes = pl.concat(self._key_hashes) if self._key_hashes else pl.Series([], dtype=pl.UInt64)
        if hashes.n_unique() == hashes.len():
            return pl.DataFrame(schema={ROW_NUMBER: pl.Int64})
        is_shared = hashes.is_duplicated()
        newest_by = self.options.feed.newest_by
        times = [self.field(newest_by)] if newest_by else []
        fields = list(dict.fromkeys([_BATCH, *self.key_fields, *times]))
        rivals = pl.concat(
            frame.filter(is_shared.slice(frame[ROW_NUMBER][0], frame.height))
            for frame in self._numbered(fields)
        )
        newness = recency(rivals[times[0]], self.options.date_order) if times else 0
        ranked = rivals.with_columns(newness=newness).sort("newness", ROW_NUMBER)
        is_newest = pl.struct(_BATCH, *self.key_fields).is_last_distinct()
        return ranked.filter(~is_newest).select(ROW_NUMBER)

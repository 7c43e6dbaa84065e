"""The rows of many files as one table, kept on disk so that memory holds a file at a time."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from hr_platform.feeds.headers import column_key
from hr_platform.feeds.reader import FeedFile, FeedOptions
from hr_platform.feeds.values import recency
from hr_platform.star.schemas import DTYPES
from hr_platform.star.tables import Column

ROW_NUMBER = "n"


class Batch:
    """Frames name their columns c0, c1 and so on: users' headers never reach Polars as names."""

    def __init__(self, options: FeedOptions, folder: Path) -> None:
        self.options = options
        self.columns: dict[str, Column] = {}
        self.rows = 0
        self._folder = folder
        self._fields: dict[str, str] = {}
        self._parts: list[Path] = []
        self._key_hashes: list[pl.Series] = []

    def field(self, header: str) -> str:
        return self._fields[column_key(header)]

    @property
    def key_fields(self) -> list[str]:
        return [self.field(header) for header in self.options.feed.key]

    def add(self, file: FeedFile) -> None:
        """Files come oldest first."""
        if not file.rows:
            return
        for column in file.columns:
            field = self._fields.setdefault(column_key(column.name), f"c{len(self._fields)}")
            self.columns.setdefault(field, column)
        frame = pl.DataFrame(
            values.alias(self.field(column.name))
            for column, values in zip(file.columns, file.values, strict=True)
        )
        feed = self.options.feed
        self.options = replace(self.options, date_order=file.date_order)
        if feed.newest_by or (feed.key and feed.mode != "append"):
            self._key_hashes.append(frame.select(self.key_fields).hash_rows())
        self._parts.append(self._folder / f"{len(self._parts)}.arrow")
        frame.write_ipc(self._parts[-1])
        self.rows += file.rows

    def frames(self) -> Iterator[pl.DataFrame]:
        """Each file's rows with all columns and their numbers, the newest of each key only."""
        outdated = self._outdated()
        for frame in self._numbered():
            lacking = [
                pl.lit(None, DTYPES[column.kind]).alias(field)
                for field, column in self.columns.items()
                if field not in frame
            ]
            whole = frame.with_columns(lacking).select(*self.columns, ROW_NUMBER)
            yield whole.join(outdated, ROW_NUMBER, "anti") if outdated.height else whole

    def _numbered(self, fields: list[str] | None = None) -> Iterator[pl.DataFrame]:
        start = 0
        for part in self._parts:
            frame = pl.read_ipc(part, columns=fields)
            yield frame.with_columns(pl.int_range(start, start + frame.height).alias(ROW_NUMBER))
            start += frame.height

    def _outdated(self) -> pl.DataFrame:
        """The numbers of the rows that a newer row of their key replaces."""
        hashes = pl.concat(self._key_hashes) if self._key_hashes else pl.Series([], dtype=pl.UInt64)
        if hashes.n_unique() == hashes.len():
            return pl.DataFrame(schema={ROW_NUMBER: pl.Int64})
        is_shared = hashes.is_duplicated()
        newest_by = self.options.feed.newest_by
        fields = list(
            dict.fromkeys([*self.key_fields, *([self.field(newest_by)] if newest_by else [])])
        )

        rivals = pl.concat(
            frame.filter(is_shared.slice(frame[ROW_NUMBER][0], frame.height))
            for frame in self._numbered(fields)
        )
        age = recency(rivals[self.field(newest_by)], self.options.date_order) if newest_by else 0
        ranked = rivals.with_columns(age=age).sort("age", ROW_NUMBER)
        return ranked.filter(~pl.struct(self.key_fields).is_last_distinct()).select(ROW_NUMBER)

"""Answers questions from gold, in DuckDB's SQL whatever the warehouse."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import polars as pl

from hr_platform.environment import DUCKDB_OFFLINE
from hr_platform.errors import PlatformError
from hr_platform.lake.gold import Gold, GoldFile, Refresh
from hr_platform.lake.lake import Lake
from hr_platform.lake.local import LocalStore

T = TypeVar("T")
Parameters = Sequence[object] | Mapping[str, object]
# Without a folder to spill to, no row is written to this machine's disk.
SEALED: dict[str, Any] = {
    **DUCKDB_OFFLINE,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
}


class GoldError(PlatformError):
    """Gold is missing or damaged."""


class PublishedMarts:
    """The marts of one refresh, as views under their models' names. It belongs to one thread."""

    def __init__(
        self,
        refresh: Refresh,
        names: Collection[str],
        connection: duckdb.DuckDBPyConnection,
        add_view: Callable[[str], object],
    ) -> None:
        """`add_view` gives `connection` a mart's view, when a query first names that mart."""
        self.refresh = refresh
        self.names = sorted(names)
        self._connection = connection
        self._add_view = add_view
        self._without_view = set(names)

    def query(self, sql: str, parameters: Parameters = ()) -> pl.DataFrame:
        """Run one SELECT. Values go in `parameters`, for `?` or `$name`, and never in `sql`."""
        statements = self._connection.extract_statements(sql)
        if [each.type for each in statements] != [duckdb.StatementType.SELECT]:
            raise ValueError("Gold takes one SELECT at a time.")
        for name in self._without_view.intersection(re.findall(r"\w+", sql.lower())):
            self._add_view(name)
            self._without_view.remove(name)
        return pl.DataFrame(self._connection.sql(sql, params=parameters).to_arrow_table())

    def read(self, name: str) -> pl.DataFrame:
        """A whole mart."""
        if name not in self.names:
            raise GoldError(f"Gold has no {name}. Run `hr-platform load` to publish the marts.")
        return self.query(f'FROM "{name}"')

    def close(self) -> None:
        self._connection.close()


def sealed_connection(readable: Iterable[Path] = ()) -> duckdb.DuckDBPyConnection:
    """An in-memory DuckDB that can reach no file but the `readable` ones."""
    connection = duckdb.connect(config=SEALED)
    connection.execute("SET allowed_paths = ?", [list(map(str, readable))])
    connection.execute(
        "SET enable_progress_bar = false; SET enable_external_access = false; "
        "SET lock_configuration = true"
    )
    return connection


class GoldReader:
    """Reads a lake's gold. Threads may share one, and it takes no lock.

    From a lake that is not local, a mart is fetched when a query first names it. An open one then
    stays in memory until the next refresh, so a server should keep its reader.
    """

    def __init__(self, lake: Lake) -> None:
        self._gold = Gold(lake)
        self._fetched: dict[GoldFile, bytes] = {}

    def ask(self, question: Callable[[PublishedMarts], T], *, restricted: bool = False) -> T:
        """Answer `question` from one refresh, which has the restricted mart only on request.

        If a newer refresh deletes its files meanwhile, all of `question` runs again on that one.
        """
        while refresh := self._gold.current():
            kept = self._fetched.copy()
            self._fetched = {file: kept[file] for file in refresh.marts.values() if file in kept}
            marts = self.open(refresh, restricted=restricted)
            try:
                with closing(marts):
                    return question(marts)
            except Exception:
                damaged = self._gold.damaged(refresh, self._gold.files())
                if (newest := self._gold.current()) and newest.id != refresh.id:
                    continue
                if not set(damaged).intersection(marts.names):
                    raise
            raise GoldError(
                f"The published {damaged[0]} is missing or damaged. "
                "Run `hr-platform load` to publish the marts again."
            )
        raise GoldError("No marts are published. Run `hr-platform load`, without --no-marts.")

    def open(self, refresh: Refresh, *, restricted: bool) -> PublishedMarts:
        """The marts of a refresh, for the caller to close. A newer one may delete their files."""
        files = {name: f for name, f in refresh.marts.items() if restricted or not f.restricted}
        paths: dict[str, Path] = {}
        if isinstance(store := self._gold.store, LocalStore):
            paths = {name: store.root / self._gold.path_of(f) for name, f in files.items()}
        connection = sealed_connection(paths.values())

        def add_view(name: str) -> None:
            if path := paths.get(name):
                connection.read_parquet(str(path)).create_view(name)
            else:
                connection.register(name, _as_dataset(self._fetch(files[name])))

        return PublishedMarts(refresh, files, connection, add_view)

    def _fetch(self, file: GoldFile) -> bytes:
        content = self._fetched.get(file) or self._gold.store.read(self._gold.path_of(file))
        # An erasure deletes the restricted file, and must not leave a copy here.
        if not file.restricted:
            self._fetched[file] = content
        return content


def _as_dataset(content: bytes) -> object:
    """A Parquet file in memory, of which DuckDB then decodes only what a query needs."""
    # Imported here, since a local lake has no use for it.
    from pyarrow import dataset, py_buffer

    parquet = dataset.ParquetFileFormat()
    part = parquet.make_fragment(py_buffer(content))
    return dataset.FileSystemDataset([part], part.physical_schema, parquet)

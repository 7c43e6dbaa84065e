"""Runs the dbt project's own SQL in an in-memory DuckDB, on any rows that it is given.

dbt only compiles it, and sees no row. So nothing is stored, and a kill leaves nothing behind.
"""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import duckdb
import polars as pl
from filelock import FileLock

from hr_platform.config import Config
from hr_platform.errors import PlatformError
from hr_platform.lake.gold import Refresh
from hr_platform.lake.receipts import digest_of
from hr_platform.marts.manifest import Manifest
from hr_platform.marts.project import build_mark, open_models_project, profile_text
from hr_platform.marts.queries import SEALED, PublishedMarts, sealed_connection
from hr_platform.schema.tables import build_schema, dtypes_of
from hr_platform.settings import Settings

_CATALOG, _STAR = "in_memory", "hr"
_SCHEMA = f"{_CATALOG}.{_STAR}"
_WHOLE_NUMBERS = ("TINYINT", "SMALLINT", "INTEGER", "HUGEINT")


@dataclass(frozen=True)
class Model:
    sql: str
    parents: list[str]
    is_mart: bool


@dataclass(frozen=True)
class CompiledProject:
    models: Mapping[str, Model]
    # The columns of FactEmployee that the models read.
    fact_columns: list[str]


def compile_project(settings: Settings, config: Config) -> CompiledProject:
    """Our models that are not restricted, in DuckDB's SQL. dbt runs only after a change to them."""
    folder = settings.make_home() / "dbt" / "compiled"
    folder.parent.mkdir(exist_ok=True)
    file = folder / f"{digest_of(build_mark(config) + version('dbt-core'))}.json"
    with FileLock(folder.with_suffix(".lock")):
        if not file.exists():
            shutil.rmtree(folder, ignore_errors=True)
            (work := folder / "work").mkdir(parents=True)
            _compile(work, config).replace(file)
            shutil.rmtree(work)
        nodes = Manifest.read(file).nodes
    models = {
        each["name"]: Model(
            each["compiled_code"],
            [nodes[key]["name"] for key in each["depends_on"]["nodes"]],
            each["fqn"][1] == "marts" and each["name"] != "mart_refresh",
        )
        for each in nodes.values()
        if each["resource_type"] == "model"
    }
    return CompiledProject(models, list(nodes["source.dbt_hr.star.FactEmployee"]["columns"]))


def _compile(folder: Path, config: Config) -> Path:
    """Returns the manifest. The dimensions must exist, since dbt looks up their columns."""
    database = folder / f"{_CATALOG}.duckdb"
    with duckdb.connect(database, config=SEALED) as connection:
        connection.execute(f"CREATE SCHEMA {_STAR}")
        for table in (each.table for each in build_schema(config).dimensions):
            empty = pl.DataFrame(schema=dtypes_of(table.columns))
            connection.from_arrow(empty.to_arrow()).create(f"{_STAR}.{table.name}")
    output = {"type": "duckdb", "path": str(database), "schema": _STAR, "config_options": SEALED}
    (folder / "profiles.yml").write_text(profile_text(output), encoding="utf-8")
    project = open_models_project(folder, config, _STAR)
    result = project.run("compile", "--quiet", "--no-use-colors", "--select", "resource_type:model")
    if result.returncode:
        raise PlatformError(f"dbt could not compile its project: {result.stdout.strip()}")
    return project.target_path / "manifest.json"


class MemoryBuild:
    """Each model is built when it is first needed, unless its table has been given."""

    def __init__(self, project: CompiledProject) -> None:
        self._models = project.models
        self._present: set[str] = set()
        self._connection = sealed_connection()
        # Every table stays until the end, and compressed they take a sixth of the memory.
        self._connection.execute(
            f"ATTACH ':memory:' AS {_CATALOG} (COMPRESS); CREATE SCHEMA {_SCHEMA}; USE {_SCHEMA}"
        )

    def put(self, tables: Mapping[str, pl.DataFrame]) -> None:
        """Set the rows of some sources or models, by name."""
        for name, rows in tables.items():
            self._connection.register("given", rows.to_arrow())
            self._create(name, "FROM given")
            self._connection.unregister("given")

    def select(self, model: str) -> pl.DataFrame:
        """A model's rows from today's tables, without keeping them."""
        self._build_parents(model)
        return self._connection.sql(self._models[model].sql).pl()

    def open_marts(self) -> PublishedMarts:
        """The marts, to be queried as gold is. The queries read the build's own tables."""
        reader = self._connection.cursor()

        def add_view(mart: str) -> None:
            self._build(mart)
            table = self._connection.table(mart)
            # Gold has one type for all whole numbers.
            columns = ", ".join(
                f'"{name}"::BIGINT AS "{name}"' if str(kind) in _WHOLE_NUMBERS else f'"{name}"'
                for name, kind in zip(table.columns, table.types, strict=True)
            )
            reader.execute(f"CREATE VIEW {mart} AS SELECT {columns} FROM {_SCHEMA}.{mart}")

        unpublished = Refresh(id="", published_at=datetime.now(UTC), built_from=None, marts={})
        names = [name for name, model in self._models.items() if model.is_mart]
        return PublishedMarts(unpublished, names, reader, add_view)

    def close(self) -> None:
        self._connection.close()

    def _build(self, model: str) -> None:
        if model not in self._present:
            self._build_parents(model)
            self._create(model, self._models[model].sql)

    def _build_parents(self, model: str) -> None:
        for parent in self._models[model].parents:
            self._build(parent)

    def _create(self, name: str, sql: str) -> None:
        self._connection.execute(f"CREATE OR REPLACE TABLE {name} AS ({sql}\n)")
        self._present.add(name)

"""How the marts' build grows with the number of snapshots."""

from datetime import datetime
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.measuring import in_turn, measure, target
from hr_platform.config import Metrics
from hr_platform.lake.local import LocalStore
from hr_platform.marts.project import MartsProject, prepare_project
from hr_platform.sample.exports import write_exports
from hr_platform.settings import Settings
from hr_platform.star.tables import EMPLOYEE_SNAPSHOT, Column
from hr_platform.warehouse.load_log import Load
from hr_platform.warehouse.registry import open_warehouse

POSITIONS = 5_000
FEW, MANY = 12, 365


def run(folder: Path, repeats: int) -> None:
    """Times whole `dbt build` processes. Loading is not timed."""
    projects = {count: _install(folder / f"marts-{count}", count) for count in (FEW, MANY)}
    sides = {
        f"{count} snapshots": partial(
            measure, folder, each.dbt_executable, "build", "--quiet", **each.environment
        )
        for count, each in projects.items()
    }
    few, many = in_turn(
        "The marts, for daily snapshots of 5,000 positions", sides, repeats
    ).values()
    target("365 snapshots, times 12", many.seconds / few.seconds, 5)
    target("MB", many.megabytes, 2000)


def _install(home: Path, snapshots: int) -> MartsProject:
    settings = Settings(home=home, warehouse="duckdb", _env_file=None)
    files = write_exports(home / "files", people=POSITIONS, snapshots=snapshots, seed=1, daily=True)
    with open_warehouse(settings, LocalStore(home / "lake")) as warehouse:
        for file in files:
            day = datetime.strptime(file.name.split("_")[1], "%Y%m%d").date()
            export = pl.read_csv(file, infer_schema=False)
            rows = export.select(_typed(column, export) for column in EMPLOYEE_SNAPSHOT.columns)
            load = Load(day, "", file.name, "unchecked", rows.height, "benchmark")
            warehouse.replace_snapshot(load, rows.lazy(), lambda _: True)
            file.unlink()
        output, _ = warehouse.dbt_output()
    return prepare_project(settings, Metrics(), output)


def _typed(column: Column, export: pl.DataFrame) -> pl.Expr:
    text = pl.col(column.header) if column.header in export.columns else pl.lit("")
    if column.kind == "date":
        return text.str.to_date("%m/%d/%Y").alias(column.name)
    return (text == "Yes" if column.kind == "boolean" else text.fill_null("")).alias(column.name)

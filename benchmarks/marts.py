"""How the marts' build grows with the number of snapshots: `python -m benchmarks.marts`."""

import json
import os
import subprocess
import tempfile
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from statistics import median

import polars as pl
import psutil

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
MAX_RATIO = 5
MAX_PEAK_MB = 2_000


def run(folder: Path, repeats: int) -> dict[str, float | bool]:
    """Time whole `dbt build` processes, the two sizes in turn. Loading is not timed."""
    projects = {count: _install(folder / f"marts-{count}", count) for count in (FEW, MANY)}
    rounds = [{count: _build(each) for count, each in projects.items()} for _ in range(repeats)]
    seconds = {count: median(each[count][0] for each in rounds) for count in projects}
    peak_mb = {count: max(each[count][1] for each in rounds) for count in projects}
    ratio = seconds[MANY] / seconds[FEW]
    return {
        **{f"seconds_{count}": round(value, 2) for count, value in seconds.items()},
        **{f"peak_mb_{count}": round(value) for count, value in peak_mb.items()},
        "ratio": round(ratio, 2),
        "meets_target": ratio <= MAX_RATIO and peak_mb[MANY] <= MAX_PEAK_MB,
    }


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


def _build(project: MartsProject) -> tuple[float, float]:
    """The seconds that one build takes, and its peak memory in MB."""
    started, peak = time.perf_counter(), 0
    command = [project.dbt_executable, "build", "--quiet"]
    process = subprocess.Popen(command, env=os.environ | project.environment)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            # On Windows dbt.exe only launches the process that does the work.
            launcher = psutil.Process(process.pid)
            family = [launcher, *(launcher.children(recursive=True) if os.name == "nt" else ())]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - started, peak / 1e6


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(run(Path(scratch), repeats=3), indent=2))

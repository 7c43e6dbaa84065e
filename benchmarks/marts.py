"""How the marts' build grows with the number of snapshots."""

from functools import partial
from pathlib import Path

from benchmarks.measuring import in_turn, measure, platform, target
from hr_platform.config import Config
from hr_platform.lake.lake import open_lake
from hr_platform.marts.project import MartsProject, prepare_project
from hr_platform.sample.exports import write_exports
from hr_platform.schema.tables import build_schema
from hr_platform.settings import Settings
from hr_platform.warehouse.warehouse import open_warehouse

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


def _install(folder: Path, snapshots: int) -> MartsProject:
    files = write_exports(
        folder / "files", people=POSITIONS, snapshots=snapshots, seed=1, daily=True
    )
    platform(folder, "load", "--no-marts", *files)
    settings = Settings(home=folder / "hr_data", warehouse="duckdb", lake="local", _env_file=None)
    config = Config()
    warehouse = open_warehouse(settings, build_schema(config), open_lake(settings).store)
    return prepare_project(settings, config, *warehouse.dbt_output())

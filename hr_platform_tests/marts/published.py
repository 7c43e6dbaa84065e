"""Gold from marts that were built in memory, so that real queries run on real Parquet files."""

from datetime import UTC, datetime

from hr_platform.lake.gold import Gold, Refresh
from hr_platform.lake.lake import Lake
from hr_platform.lake.local import LocalStore
from hr_platform.marts.queries import GoldReader
from hr_platform.settings import Settings

FOR_CUTS = [
    *("fct_person_month", "bridge_reporting_line", "fct_workforce_event", "dim_month"),
    *("dim_department", "dim_location", "dim_payroll_company"),
    *("dim_cost_center", "dim_job_function"),
]


def published(folder, tables):
    """`tables` holds a frame for each mart's name."""
    lake = Lake(LocalStore(folder / "lake"), Settings(home=folder, _env_file=None))
    gold = Gold(lake)
    files = {}
    for name, table in tables.items():
        table.write_parquet(file := folder / "mart.parquet")
        files[name] = gold.add("0" * 32, name, file, restricted=name.startswith("restricted"))
    refresh = Refresh(id="0" * 32, published_at=datetime.now(UTC), built_from=None, marts=files)
    return GoldReader(lake).open(refresh, restricted=True)

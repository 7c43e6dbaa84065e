"""A million rows through pyodbc into PostgreSQL: hr-platform, and the old script's method."""

from pathlib import Path

from benchmarks.files import export, with_one_small_snapshot
from benchmarks.measuring import Measured, fresh, in_turn, platform, python, target
from hr_platform_tests.services.postgres import running_postgres
from hr_platform_tests.warehouse import stand_in

OURS, SCRIPT = "hr-platform load --no-marts", "the script's method"


def run(folder: Path, repeats: int) -> None:
    file, work = export(folder, 1_000_000), folder / "work"
    with running_postgres() as postgres:

        def installed() -> dict[str, str]:
            counting = {"HR_WAREHOUSE": "benchmarks.sides.counting:Counting"}
            variables = stand_in.variables(postgres) | counting
            with_one_small_snapshot(fresh(work), file, **variables)
            return variables

        def ours() -> Measured:
            return platform(work, "load", "--no-marts", file, **installed())

        def script() -> Measured:
            connection = installed()["HR_STAND_IN_ODBC"]
            return python(work, "-m", "benchmarks.sides.old_script", connection, file)

        results = in_turn("1,000,000 rows through pyodbc", {OURS: ours, SCRIPT: script}, repeats)
    target("times the script", results[OURS].seconds / results[SCRIPT].seconds, 0.5)
    sent, theirs = results[OURS].last_number, results[SCRIPT].last_number
    target(f"{sent:,.0f} statements, as % of its {theirs:,.0f} calls", 100 * sent / theirs, 1)

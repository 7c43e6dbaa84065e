"""The example, from a wheel that is installed read-only outside the checkout."""

import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

from hr_platform_tests.roster import roster
from hr_platform_tests.site import Site

ROOT = Path(__file__).parents[2]
# One process for all of it, since each would spend seconds on imports.
SCRIPT = """
import sys
import dagster as dg
import hr_platform
from hr_platform.cli.app import main

assert hr_platform.__file__.startswith(sys.argv[1])
sys.argv = ["hr-platform", "load"]
try:
    main()
except SystemExit as stop:
    assert not stop.code

from hr_platform.definitions import defs

assert defs.resolve_sensor_def("after_own_models").job_name == "list_over_budget"
model = defs.resolve_asset_graph().get(dg.AssetKey("headcount_against_budget"))
print(sorted(each.to_user_string() for each in model.parent_keys))
defs.resolve_job_def("list_over_budget").execute_in_process()
"""


def stored(folder):
    return {each: each.stat().st_mtime_ns for each in folder.rglob("*")}


def test_the_example_runs_from_a_read_only_wheel(tmp_path, blank_instance):
    target = tmp_path / "installed"
    install = ["pip", "install", "--quiet", "--no-deps", "--no-compile", "--target", target, ROOT]
    subprocess.run([sys.executable, "-m", *install], check=True)
    for each in target.rglob("*"):
        each.chmod(0o555)
    before = stored(target)

    site = Site(shutil.copytree(ROOT / "examples", tmp_path / "example"), blank_instance)
    departments = ["000600"] * 15 + ["000400"] * 5 + ["000100", "000200", "000300", "000500"]
    changes = {n: {"Home Department Code": code} for n, code in enumerate(departments, 1)}
    changes[24] |= {"Position Status": "Terminated", "Termination Date": "01/15/2025"}
    site.drop("1130", roster(24, changes))
    site.drop(
        "budget_2025-10-01.csv",
        (site.folder / "budget_2025-10-01.csv").read_bytes(),
        "unprocessed/budget",
    )
    # A correction as Excel saves it, without the code's leading zeros.
    correction = b"BudgetMonth,Department,Headcount\r\n11/30/2025,400,4\r\n"
    site.drop("budget_2025-11-15.csv", correction, "unprocessed/budget")
    site.configure((site.folder / "hr.toml").read_text("utf-8") + "[sensor]\nsettle_seconds = 0\n")
    result = subprocess.run(
        [sys.executable, "-c", SCRIPT, target],
        cwd=site.folder,
        # Root may write despite the modes, and would cache bytecode there.
        env=os.environ | {"PYTHONPATH": str(target), "PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        encoding="utf-8",
    )

    assert result.returncode == 0, result.stdout + result.stderr
    assert "['Budget', 'dim_department', 'dim_month', 'fct_workforce_group_month']" in result.stdout
    assert site.query(
        "SELECT department_code, budget, headcount FROM hr_marts.headcount_against_budget "
        "WHERE month_start = (SELECT max(month_start) FROM hr_marts.headcount_against_budget) "
        "AND month(month_start) = 11 AND department_code >= '000400' ORDER BY 1"
    ) == [("000400", 4, 5), ("000500", 38, 0), ("000600", 12, 15)]
    with (site.folder / "over_budget.csv").open(encoding="utf-8") as file:
        over = [(row["department_code"], row["over_budget"]) for row in csv.DictReader(file)]
    assert over == [("000400", "1"), ("000600", "3")]
    assert stored(target) == before

import openpyxl
import polars as pl
import pytest

from hr_platform.cli.overwriting import check_out
from hr_platform.errors import UsageError
from hr_platform.lists.spreadsheets import as_csv, as_workbook
from hr_platform.report.workbook import render_workbook
from hr_platform.settings import Settings


def test_no_path_leads_into_the_installations_own_files(tmp_path):
    settings = Settings(home=tmp_path, lake_path=tmp_path / "elsewhere")
    (tmp_path / "link.html").symlink_to(tmp_path / "elsewhere/reports/monthly/2025-03.html")

    for name in ("elsewhere/processed/a.csv", "mine/../dbt/a.csv", "link.html"):
        with pytest.raises(UsageError, match="its own files"):
            check_out(tmp_path / name, settings)
    check_out(tmp_path / "report.html", settings)


def test_only_our_own_spreadsheets_are_replaced(tmp_path, june):
    settings = Settings(home=tmp_path)
    rows = pl.DataFrame({"month_start": [1], "person_id": ["A"], "position_id": ["P"]})
    ours = {
        "a.csv": as_csv(rows),
        "a.xlsx": as_workbook(rows, "A"),
        "b.xlsx": render_workbook(june),
    }
    for name, content in ours.items():
        (tmp_path / name).write_bytes(content)
        check_out(tmp_path / name, settings)

    (tmp_path / "a.csv").write_text("Position ID,Associate ID\nP,A\n")
    openpyxl.Workbook().save(tmp_path / "a.xlsx")
    (tmp_path / "b.xlsx").write_text("no workbook")
    for name in ours:
        with pytest.raises(UsageError, match="Choose another name"):
            check_out(tmp_path / name, settings)

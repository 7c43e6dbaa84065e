from datetime import datetime
from io import BytesIO

import openpyxl
import pytest

from hr_platform.report.workbook import render_workbook
from hr_platform_tests.report.marts import HOSTILE, figures_of, make_marts, with_unknown_first_month


def workbook_of(**company):
    return openpyxl.load_workbook(BytesIO(render_workbook(figures_of(make_marts(**company)))))


def test_figures_are_real_numbers_and_dates():
    sheet = workbook_of()["Month by month"]
    newest = {header.value: cell for header, cell in zip(sheet[4], sheet[5], strict=True)}

    assert newest["Month"].value == datetime(2025, 12, 1)
    assert (newest["Opening"].value, newest["Closing"].value) == (1052, 1035)
    assert newest["Turnover"].value == pytest.approx(0.021)
    assert newest["Turnover"].number_format == "0.0%"


@pytest.mark.parametrize(
    "name",
    [HOSTILE, "{=1+1}", "@SUM(1)", "007", "https://x.example", "<r><t>x</t></r>", "<r>&</r>"],
)
def test_a_name_stays_text(name):
    book = workbook_of(departments=[name], reasons=[(name, "voluntary", 5)])

    for cell in book["Departments"]["A5"], book["Why people left"]["A6"]:
        assert (cell.value, cell.data_type, cell.hyperlink) == (name, "s", None)


def test_long_tables_are_whole():
    book = workbook_of(months=120, departments=[f"Unit {number}" for number in range(200)])

    assert book["Month by month"].max_row == 4 + 120
    assert book["Departments"].max_row == 4 + 200 + 1


def test_an_empty_table_says_so():
    assert workbook_of(reasons=[], vanished=0)["Why people left"]["A4"].value == "Nobody left."


def test_an_unknown_figure_is_a_dash_that_the_summary_explains():
    marts = with_unknown_first_month(make_marts(1, reasons=[], vanished=0))
    book = openpyxl.load_workbook(BytesIO(render_workbook(figures_of(marts))))

    month = dict(zip(*book["Month by month"].iter_rows(min_row=4, values_only=True), strict=True))
    assert [month[name] for name in ("Separations", "Turnover", "Retention")] == ["–"] * 3
    summary = dict(book["Summary"].iter_rows(max_col=2, values_only=True))
    assert summary["Exits"] == summary["Turnover, 1 month"] == "–"
    assert summary["A dash (–)"].startswith("Unknown")

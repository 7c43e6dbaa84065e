from datetime import datetime
from io import BytesIO

import openpyxl
import pytest

from hr_platform.report.workbook import render_workbook
from hr_platform_tests.report.companies import HOSTILE, with_departments


def workbook_of(figures):
    return openpyxl.load_workbook(BytesIO(render_workbook(figures)))


def test_figures_are_real_numbers_and_dates(june):
    sheet = workbook_of(june)["Month by month"]
    newest = {header.value: cell for header, cell in zip(sheet[4], sheet[5], strict=True)}

    assert newest["Month"].value == datetime(2025, 6, 1)
    assert [newest[name].value for name in ("Opening", "Closing", "FTE")] == [81, 75, 36.5]
    assert newest["Turnover"].value == pytest.approx(6 * 30 / (9 * 81 + 10 * 76 + 11 * 75))
    assert newest["Turnover"].number_format == "0.0%"
    assert "Promotions" not in newest


@pytest.mark.parametrize(
    "name",
    [HOSTILE, "{=1+1}", "@SUM(1)", "007", "https://x.example", "<r><t>x</t></r>", "<r>&</r>"],
)
def test_a_name_stays_text(june, name):
    book = workbook_of(with_departments(june, [name, "Other"]))

    cell, sentence = book["Departments"]["A5"], book["Summary"]["A6"]
    assert (cell.value, cell.data_type, cell.hyperlink) == (name, "s", None)
    assert (sentence.value[: len(name)], sentence.data_type) == (name, "s")


def test_long_tables_are_whole(june):
    book = workbook_of(with_departments(june, [f"Unit {number}" for number in range(200)]))

    assert book["Departments"].max_row == 4 + 200 + 1


def test_an_unknown_figure_is_a_dash_and_an_empty_table_says_why(first_month):
    book = workbook_of(first_month)

    month = dict(zip(*book["Month by month"].iter_rows(min_row=4, values_only=True), strict=True))
    assert [month[name] for name in ("Separations", "Turnover", "Retention")] == ["–"] * 3
    summary = dict(book["Summary"].iter_rows(max_col=2, values_only=True))
    assert summary["Exits"] == summary["Turnover, 1 month"] == "–"
    assert summary["A dash (–)"].startswith("Unknown")
    assert book["Departments"]["A4"].value.startswith("Too few people")

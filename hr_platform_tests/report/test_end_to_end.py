"""From exports, through the real warehouse and dbt, to both formats."""

import re
from datetime import date
from io import BytesIO
from zipfile import ZipFile

import dagster as dg
import openpyxl
import polars as pl

from hr_platform.defs.instance import open_instance
from hr_platform.installation import Installation
from hr_platform.marts.project import PROJECT_DIR
from hr_platform.operations.reporting import ask_marts, month_figures
from hr_platform.report.page import render_page
from hr_platform.report.workbook import render_workbook
from hr_platform.sample.company import INVOLUNTARY_REASONS, VOLUNTARY_REASONS
from hr_platform.sample.exports import write_exports
from hr_platform_tests.report.companies import HOSTILE

PRIVATE = (
    *("Associate ID", "Position ID", "Last Name", "Reports To Name"),
    *("Work Contact: Work Email", "Work Contact: Work Phone", "Personal Contact: Personal Email"),
)


def employed_at_year_end(export):
    start = pl.coalesce("Rehire Date", "Hire Date").str.to_date("%m/%d/%Y")
    employed = export.filter(
        pl.col("Position Status").is_in(["Active", "Leave"]),
        start <= date(2025, 12, 31),
        ~pl.col("Worker Category Code").is_in(["CONT", "1099"]).fill_null(False),
    )
    return employed["Associate ID"].n_unique()


def assert_dagster_and_gold_have_every_mart(installation):
    marts = {each.stem for each in (PROJECT_DIR / "models" / "marts").rglob("*.sql")}
    assert set(ask_marts(installation, lambda published: published.names)) == marts
    with open_instance(installation.settings) as instance:
        for name in (*marts, "published_marts", "workforce_report"):
            assert instance.get_latest_materialization_event(dg.AssetKey(name)), name
        (run,) = instance.get_runs(dg.RunsFilter(job_name="refresh_marts"))
        events = instance.all_logs(run.run_id, of_type=dg.DagsterEventType.ASSET_CHECK_EVALUATION)
    checks = [each.dagster_event.event_specific_data for each in events]
    assert {each.check_name for each in checks if each.passed} >= {"bridge_closes", "groups_add_up"}


def test_both_formats_show_the_exports_figures_and_none_of_their_people(browser, site, tmp_path):
    paths = list(write_exports(tmp_path / "exports", people=300, snapshots=4, seed=5))
    for path in paths:
        path.write_bytes(path.read_bytes().replace(b",Sales,", f",{HOSTILE},".encode()))
    newest = pl.read_csv(paths[-1], infer_schema=False)
    headcount = employed_at_year_end(newest)

    site.configure(
        f"[metrics]\nvoluntary_reasons = {list(VOLUNTARY_REASONS)}\n"
        f"involuntary_reasons = {list(INVOLUNTARY_REASONS)}\nfiscal_year_start_month = 3"
    )
    # Not in this process, whose event loop belongs to the browser.
    site.spawn("load", *paths).communicate()
    installation = Installation.from_settings()
    figures = month_figures(installation)
    assert_dagster_and_gold_have_every_mart(installation)
    source, workbook = render_page(figures), render_workbook(figures)

    (tmp_path / "report.html").write_text(source, encoding="utf-8")
    page = browser.page
    page.goto((tmp_path / "report.html").as_uri())
    assert page.inner_text("h1").startswith(f"{headcount} people at the end of December")
    assert "Invented company" in page.inner_text("header")
    assert "Fiscal year 2026 is Mar 2025 to Feb 2026" in page.inner_text("header")
    assert paths[-1].name in page.inner_text("header")
    assert figures.company.reasons is None
    november = month_figures(Installation.from_settings(), date(2025, 11, 1))
    assert "Fiscal quarter 3, Sep 2025 to Nov 2025" in render_page(november)
    assert (browser.errors, browser.blocked) == ([], [])

    sheet = openpyxl.load_workbook(BytesIO(workbook))["Departments"]
    header, *rows = sheet.iter_rows(min_row=4, values_only=True)
    in_workbook = {row[0]: row[header.index("Closing")] for row in rows}
    on_page = zip(
        page.locator("#department th[scope=row]").evaluate_all(
            "cells => cells.map(cell => cell.firstChild.textContent.trim())"
        ),
        page.locator("#department td:nth-child(4)").all_text_contents(),
        strict=True,
    )
    assert {name: int(closing) for name, closing in on_page} == in_workbook
    assert HOSTILE in in_workbook
    assert in_workbook.pop("Total") == sum(in_workbook.values()) == headcount

    with ZipFile(BytesIO(workbook)) as archive:
        unpacked = "".join(archive.read(name).decode() for name in archive.namelist())
    details = newest.select(PRIVATE).unpivot()["value"].drop_nulls().unique()
    assert not re.findall("|".join(map(re.escape, details)), source + unpacked)

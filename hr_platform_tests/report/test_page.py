import re
import subprocess
import sys

import pytest

from hr_platform.report.figures import BRIDGE
from hr_platform.report.page import render_page
from hr_platform_tests.report.marts import (
    DECEMBER,
    HOSTILE,
    change_month,
    figures_of,
    make_marts,
    with_unknown_first_month,
)

COMPANIES = {
    "usual": {},
    "one snapshot, no leavers": {"months": 1, "reasons": [], "vanished": 0},
    "large": {"months": 120, "departments": ["W" * 255, *(f"Unit {n}" for n in range(199))]},
}
CHART_LABELS_OVERLAP = """() => [...document.querySelectorAll("svg")].some(svg => {
  const boxes = [...svg.querySelectorAll("text")].map(text => text.getBoundingClientRect());
  return boxes.some((a, i) => boxes.slice(0, i).some(b =>
    a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom));
})"""
ANYTHING_SCROLLS_SIDEWAYS = """() => [...document.querySelectorAll("html, .scrolls")]
  .some(element => element.scrollWidth > element.clientWidth)"""


def open_report(browser, tmp_path, **company):
    path = tmp_path / "report.html"
    path.write_text(render_page(figures_of(make_marts(**company))), encoding="utf-8")
    browser.page.context.set_offline(True)
    browser.page.goto(path.as_uri())
    return browser.page


@pytest.mark.parametrize("company", COMPANIES.values(), ids=COMPANIES)
def test_the_page_opens_offline_and_fits_any_screen(browser, tmp_path, company):
    page = open_report(browser, tmp_path, **company)

    assert page.get_by_role("img", name="chart").locator("svg").count() == 3
    for width in (1440, 800, 375):
        page.set_viewport_size({"width": width, "height": 800})
        assert not page.evaluate(ANYTHING_SCROLLS_SIDEWAYS), width
        assert not page.evaluate(CHART_LABELS_OVERLAP), width
    assert not {"None", "NaN", "null", "undefined"} & set(page.inner_text("main").split())
    assert (browser.errors, browser.blocked) == ([], [])


def test_the_waterfall_walks_from_opening_to_closing(browser, tmp_path):
    page = open_report(browser, tmp_path)

    labels = page.locator("#bridge-chart .mark-text.role-mark text").all_text_contents()
    assert labels == ["1,052", "+4", "−20", "−1", "1,035"]
    bars = page.locator("#bridge-chart .mark-rect path").evaluate_all(
        "bars => bars.map(bar => bar.getBBox().height)"
    )
    opening, hires, separations, _, closing = (bar / bars[3] for bar in bars[:5])
    assert (hires, separations, opening - closing) == pytest.approx((4, 20, 17), rel=0.01)


def test_names_stay_text(browser, tmp_path):
    names = [HOSTILE, '"><img src=x onerror=alert(1)>', "{{ 7 * 7 }}"]
    page = open_report(browser, tmp_path, departments=names, reasons=[(HOSTILE, "voluntary", 5)])

    assert sorted(page.locator("#department tbody th").all_inner_texts()) == sorted(names)
    assert page.locator("#reasons .indented th").inner_text() == HOSTILE
    assert page.locator("script, img").count() == 0
    assert browser.errors == []


def test_a_long_table_opens_to_show_every_row(browser, tmp_path):
    page = open_report(browser, tmp_path, departments=[f"Unit {n}" for n in range(200)])
    rows = page.locator("#department tbody tr:visible")

    assert rows.count() == 15
    page.get_by_text("185 more, included in the total").click()
    assert rows.count() == 200


def test_neither_file_names_nor_folded_reasons_are_in_the_source():
    source = render_page(figures_of(make_marts()))

    assert "Another job" in source
    assert not [text for text in ("Larkfold", "Moved away", "Study") if text in source]


def test_importing_the_page_leaves_altair_alone():
    check = "import sys, hr_platform.report.page; sys.exit('altair' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


def test_a_month_with_nobody_employed_has_a_report():
    marts = make_marts(1, reasons=[], vanished=0)
    change_month(marts, DECEMBER, turnover_rate=None, **dict.fromkeys(BRIDGE, 0))
    marts["fct_turnover"] = marts["fct_turnover"].with_columns(turnover_rate=None)
    for name in ("fct_workforce_group_month", "fct_tenure_month", "fct_span_of_control_month"):
        marts[name] = marts[name].clear()

    source = render_page(figures_of(marts))

    assert "No people at the end of December, unchanged on the month" in source
    assert "NaN" not in source


def test_unknown_exits_are_not_drawn_as_none():
    marts = with_unknown_first_month(make_marts(1, reasons=[], vanished=0))

    source = render_page(figures_of(marts))

    assert [text for text in (">unknown<", "Not known yet") if text not in source] == []
    assert not re.findall(r"None|NaN|>0\.0%|No exits|Nobody left|no separation", source)

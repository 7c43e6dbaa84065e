import re
import subprocess
import sys
from dataclasses import replace

import pytest

from hr_platform.report.page import render_page
from hr_platform_tests.marts.snapshots import row
from hr_platform_tests.report.companies import HOSTILE, figures_of, with_departments

CHART_LABELS_OVERLAP = """() => [...document.querySelectorAll("svg")].some(svg => {
  const boxes = [...svg.querySelectorAll("text")].map(text => text.getBoundingClientRect());
  return boxes.some((a, i) => boxes.slice(0, i).some(b =>
    a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom));
})"""
ANYTHING_SCROLLS_SIDEWAYS = """() => [...document.querySelectorAll("html, .scrolls")]
  .some(element => element.scrollWidth > element.clientWidth)"""
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll("main *")]
  .filter(each => each.checkVisibility() && !each.children.length && each.textContent.trim())
  .map(each => parseFloat(getComputedStyle(each).fontSize) * (each.getScreenCTM?.().a ?? 1)))"""
# An A4 page less its margins.
PRINTED_WIDTH = 688


def open_report(browser, tmp_path, figures):
    path = tmp_path / "report.html"
    path.write_text(render_page(figures), encoding="utf-8")
    browser.page.context.set_offline(True)
    browser.page.goto(path.as_uri())
    return browser.page


@pytest.fixture
def large(june):
    return with_departments(june, ["W" * 255, *(f"Unit {n}" for n in range(199))])


@pytest.mark.parametrize("name", ["large", "first_month"])
def test_the_page_opens_offline_and_loses_nothing_on_any_screen(browser, tmp_path, request, name):
    page = open_report(browser, tmp_path, request.getfixturevalue(name))

    assert page.get_by_role("img", name="chart").locator("svg").count() == 3
    words = page.inner_text("main").split()
    for width in (1440, 800, 375):
        page.set_viewport_size({"width": width, "height": 800})
        assert not page.evaluate(ANYTHING_SCROLLS_SIDEWAYS), width
        assert not page.evaluate(CHART_LABELS_OVERLAP), width
        assert page.inner_text("main").split() == words
    assert not {"None", "NaN", "null", "undefined"} & set(words)
    for link in page.locator("nav a").all():
        assert page.locator(link.get_attribute("href")).count() == 1
    assert (browser.errors, browser.blocked) == ([], [])


def test_a_long_table_opens_to_show_every_row_and_is_printed_whole(browser, tmp_path, large):
    page = open_report(browser, tmp_path, large)
    rows = page.locator("#department tbody tr:visible")
    assert rows.count() == 12

    page.set_viewport_size({"width": PRINTED_WIDTH, "height": 800})
    page.emulate_media(media="print")
    assert rows.count() == 200
    assert page.evaluate(SMALLEST_TEXT) * 0.75 >= 9
    assert not page.evaluate(ANYTHING_SCROLLS_SIDEWAYS)

    page.emulate_media(media="screen")
    page.get_by_text("188 more, included in the total").click()
    assert rows.count() == 200


def test_the_waterfall_walks_from_opening_to_closing(browser, tmp_path, june):
    page = open_report(browser, tmp_path, replace(june, months=june.months.head(-1)))

    labels = page.locator("#bridge-chart .mark-text.role-mark text").all_text_contents()
    assert labels == ["83", "+4", "−6", "81"]
    opening, hires, separations, closing = page.locator(
        "#bridge-chart .mark-rect path"
    ).evaluate_all("bars => bars.map(bar => bar.getBBox().height)")[:4]
    assert (separations / hires, (opening - closing) / hires) == pytest.approx((1.5, 0.5), rel=0.01)


def test_names_stay_text(browser, tmp_path, june):
    names = [HOSTILE, '"><img src=x onerror=alert(1)>', "{{ 7 * 7 }}"]
    page = open_report(browser, tmp_path, with_departments(june, names))

    assert page.locator("#department tbody th").all_inner_texts() == names
    assert names[1] in page.inner_text(".changes")
    assert page.locator("script, img").count() == 0
    assert browser.errors == []


def test_no_folded_group_is_in_the_source(june):
    source = render_page(june)

    assert "Works" in source
    assert not [text for text in ("Legal", "Stores", "Sales-") if text in source]


def test_importing_the_page_leaves_altair_alone():
    check = "import sys, hr_platform.report.page; sys.exit('altair' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


def test_a_month_with_nobody_employed_has_a_report(gold_of):
    marts = gold_of({"03-31": [row(term="01-20")]})

    source = render_page(figures_of(marts))

    assert "No people at the end of March, unchanged on the month" in source
    assert "NaN" not in source


def test_unknown_exits_are_not_drawn_as_none(first_month):
    source = render_page(first_month)

    assert [text for text in (">unknown<", "Not known yet") if text not in source] == []
    assert not re.findall(r"None|NaN|>0\.0%|No exits|Nobody left|no separation", source)

"""Each page and each action in a real browser, at laptop and phone width."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urljoin

import dagster as dg
import pytest
from playwright.sync_api import expect

from hr_platform.defs.instance import open_instance
from hr_platform.settings import Settings
from hr_platform_tests.console.company import FORMULA, MARKUP, console_in, sheets, staff
from hr_platform_tests.roster import as_csv
from hr_platform_tests.services.browser import open_browser
from hr_platform_tests.services.postgres import free_port
from hr_platform_tests.services.programs import missing

pytestmark = pytest.mark.xdist_group("console")

AXE = Path(__file__).parent / "axe" / "node_modules" / "axe-core" / "axe.min.js"
LAPTOP, PHONE = 1280, 390
PATIENCE_MS = 240_000
SERIOUS = """async () => (await axe.run({resultTypes: ["violations"]})).violations
    .filter(each => ["serious", "critical"].includes(each.impact))
    .map(each => `${each.id}: ${each.nodes[0].html}`)"""
DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    const drop = new DragEvent("drop", {dataTransfer, bubbles: true});
    document.querySelector(".drop").dispatchEvent(drop);
}"""


class Analyst:
    """Works by keyboard."""

    def __init__(self, page):
        self.page, self.checked = page, 0
        page.set_default_timeout(30_000)

    def open(self, address):
        self.page.goto(urljoin(self.page.url, address))

    def tab_to(self, target):
        is_focused = "each => each === document.activeElement"
        handle = target.first.element_handle()
        for _ in range(60):
            if handle.evaluate(is_focused):
                return
            self.page.keyboard.press("Tab")
        pytest.fail(f"Tab does not reach {target}")

    def press(self, name, role="button"):
        self.tab_to(self.page.get_by_role(role, name=name, exact=True))
        with self.page.expect_navigation():
            self.page.keyboard.press("Enter")

    def follow(self, name):
        self.press(name, "link")

    def type(self, label, text):
        self.tab_to(self.page.get_by_label(label))
        self.page.keyboard.type(text)

    def download(self, role, name):
        with self.page.expect_download() as download:
            self.page.get_by_role(role, name=name).press("Enter")
        return sheets(download.value.path().read_bytes())

    def sees(self, *texts):
        for text in texts:
            expect(self.page.locator("main")).to_contain_text(text, timeout=30_000)

    def waits(self):
        self.page.wait_for_selector("#outcome:not([data-running])", timeout=PATIENCE_MS)

    def checks(self, *texts):
        """The page says these, fits both widths, and passes axe-core at each width in turn."""
        self.sees(*texts)
        assert self.page.locator("main img").count() == 0
        self.checked += 1
        for width in (LAPTOP, PHONE)[:: 1 if self.checked % 2 else -1]:
            self.page.set_viewport_size({"width": width, "height": 800})
            assert self.page.evaluate("document.documentElement.scrollWidth") <= width
        self.page.evaluate(AXE.read_text("utf-8"))
        assert self.page.evaluate(SERIOUS) == []


@pytest.fixture(scope="module")
def chromium():
    if not AXE.exists():
        missing("axe-core", "npm, then .ci/run")
    with open_browser() as opened:
        yield opened


@pytest.fixture
def user(chromium, address):
    chromium.errors.clear()
    chromium.page.goto(address)
    yield Analyst(chromium.page)
    # Chromium logs the status of a page that refuses.
    assert [each for each in chromium.errors if not re.search("status of 40[013]", each)] == []
    assert chromium.blocked == []


@contextmanager
def twenty_browsing(client, path):
    """Yields the pages that they are given, from before the block until after it."""
    pages, is_over = [], threading.Event()

    def browse(number):
        is_over.wait(number / 5)
        while True:
            pages.append(client.get(path).raise_for_status().text)
            if is_over.wait(4):
                return pages.append(client.get(path).raise_for_status().text)

    with ThreadPoolExecutor(20) as threads:
        done = threads.map(browse, range(20))
        try:
            yield pages
        finally:
            is_over.set()
        list(done)


def test_with_no_data_it_says_how_to_begin(user, tmp_path):
    with console_in(tmp_path, free_port()) as address:
        user.open(address.partition("?")[0])
        user.checks("Open the console with its key")
        user.open(address)
        user.checks("No figures yet", "In ADP")
        for name in ("Explore", "People", "To fix"):
            user.follow(name)
            user.sees("No figures yet")
        user.follow("Upload an export")
        user.sees("No file has come yet")
        user.page.evaluate(DROP, ["~$open.xlsx", "x"])
        user.checks("temporary file")


def test_from_home_to_who_left(user):
    user.checks("Headcount", "31 Mar 2025", "may be out of date", "is held", "Dagster")
    user.follow("Open the report")
    user.sees("Workforce report")
    user.open("/explore?to=2025-03")
    user.type("Measure", "Exits")
    user.type("By", "Department")
    user.type("And by", "Month")
    user.type("Filter by", "Department")
    user.press("Show")
    user.type("Keep only", "Unit 0")
    user.press("Add the filter")
    user.checks("Exits by department and month", "Department: Unit 0")
    assert ("Unit 0", "Feb 2025", 1) in [
        row[:3] for row in user.download("link", "Download as Excel")["Figures"]
    ]
    user.follow("1")
    user.checks("Exits: 1", "A30", "10 Feb 2025")
    assert [row[1] for row in user.download("link", "Excel")["People"][1:]] == ["A30"]

    user.open("/explore?by=team_leader_id&to=2025-01")
    user.follow("First1 Last1's organisation ›")
    user.checks("Organisation of First1 Last1", "First2 Last2")
    user.open("/explore?from=1999-01")
    user.checks("The figures run from January 2025")


def test_people_fixes_pay_and_the_log(user):
    user.follow("People")
    user.type("Name", "nobody%")
    user.press("Search")
    user.sees("Nobody matches")
    user.open("/people")
    user.type("Name", "last2 first2")
    user.press("Search")
    user.checks("11 found")
    assert "first2" not in user.page.url.lower()
    user.follow("First2 Last2")
    user.checks("Department: Unit 2 → Unit 0", "Employees_20250228_060000.csv")
    assert "Snapshots" in user.download("button", "Download their records")

    user.follow("To fix")
    user.checks("Reports to itself", "Set Reports To", "First9 Last9")
    assert user.download("link", "Excel")["To fix"][1][:2] == ("First9 Last9", "A9")
    user.open("/pay?month=2025-01")
    user.checks("Median gap", "71,016", "50.0%")
    user.follow("Activity log")
    user.checks("Download records", "person: A2")


def test_markup_and_formulas_stay_text(user):
    user.open("/explore?by=job_title&to=2025-01")
    user.sees(MARKUP)
    assert {MARKUP, FORMULA} < {row[0] for row in user.download("link", "Excel")["Figures"]}
    user.page.get_by_role("row", name="onerror").get_by_role("link").click()
    user.checks(f"Job title: {MARKUP}", f"First7 {MARKUP}")
    user.open("/explore/people?to=2025-01")
    assert "=1+1 Last8" in [row[0] for row in user.download("link", "Excel")["People"]]


def test_a_viewer_signs_in(user, team):
    user.open(team)
    user.checks("Sign in")
    user.page.context.request.post(
        user.page.context.request.get(f"{team}/sign-in").url, form={"sub": "viewer"}
    )
    user.open(team)
    user.follow("Explore")
    user.checks("Small groups are joined", "Unit 1")
    user.open("/people")
    user.checks("higher role")
    user.press("Sign out")
    user.sees("Sign in")


def test_files_are_uploaded_released_and_withdrawn(user, company, owner, team):
    april, name = staff(4), "<b>=April & 'co'_20250430.csv"
    april[3]["Rehire Date"] = "<i>soon"
    user.page.context.request.post(
        user.page.context.request.get(f"{team}/sign-in").url, form={"sub": "analyst"}
    )
    user.open(f"{team}/files")
    with user.page.expect_navigation():
        user.page.evaluate(DROP, [name, as_csv(april).decode()])
    user.page.reload()
    user.checks(f"Upload of {name}")
    user.waits()
    user.checks("Held", "Line 5, Rehire Date")
    user.follow("Review it")
    user.checks(name, "Rows at fault", "30 Apr 2025 would be added", "1 joined, 0 left")

    user.type("Why it is right", MARKUP)
    with twenty_browsing(owner, "/explore?by=department_code") as pages:
        user.press("Release")
        user.waits()
    user.sees("Loaded", "The figures are up to date")
    figures = {tuple(map(int, re.findall(r'people\?[^"]*">(\d+)<', each))) for each in pages}
    assert figures == {(11, 10, 9, 30), (11, 10, 10, 31)}

    user.open(f"/files/{company.held}")
    user.type("Why it is wrong", "A test run")
    user.press("Withdraw")
    first = user.page.url
    token = re.search('name="csrf" value="(.*?)"', user.page.content())[1]
    second = user.page.context.request.post(
        f"{team}/files/{company.held}/withdraw", form={"csrf": token, "reason": "A test run"}
    )
    assert second.url in (first, f"{team}/files/{company.held}")
    user.waits()
    user.sees("Withdrawn")
    user.follow("Back to Files")
    user.checks(f"Release of {name}")
    user.follow(name)
    user.sees(MARKUP, "Release by analyst@corp.example")
    settings = Settings(home=company.home, _env_file=None)
    with open_instance(settings) as instance:
        runs = instance.get_runs(dg.RunsFilter(tags={"by": "analyst@corp.example"}))
    assert {"release_file", "withdraw_file", "load_snapshots"} <= {each.job_name for each in runs}
    assert not list(company.home.glob("console/*/*/*"))
    assert re.search(r"upload-\w+-0000\.csv is held", company.log())
    assert "April &" not in company.log()


def test_a_leaver_is_erased_after_a_preview(user, company, owner):
    user.open("/person?id=A3")
    user.press("Preview their erasure")
    user.waits()
    user.checks("Not done", "still employed")
    assert owner.submit("/person/erase", preview=user.page.url[-16:], confirm="A3").is_client_error

    user.open(owner.submit("/files", {"files": ("note_20250501.pdf", b"%PDF-1.7")}).url.path)
    user.waits()
    user.follow("Review it")
    wrong = user.page.url
    user.open("/person?id=A30")
    user.sees("First30 Last30")
    user.press("Preview their erasure")
    user.waits()
    user.checks("Nothing has been changed", "Would erase their details in 2 rows")
    assert owner.submit("/person/erase", preview=user.page.url[-16:], confirm="A3").is_client_error
    user.type("cannot be undone", "A30")
    user.press("Erase for good")
    user.waits()
    user.checks("Partly done", "note_20250501.pdf", "Erased their details", "are up to date")
    user.follow("Back to the person")
    user.sees("No name held", "Erased")
    assert "Nobody matches" in owner.submit("/people", text="Last30").text
    assert company.query("SELECT count(*) FROM hr.FactEmployee WHERE LastName = 'Last30'") == [(0,)]

    user.open(wrong)
    user.type("Why it must go", "Not an export")
    user.type("cannot be brought back", " ")
    user.press("Delete for good")
    user.waits()
    assert not list(company.lake.rglob("*.pdf*"))

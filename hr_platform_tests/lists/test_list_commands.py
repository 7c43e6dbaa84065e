"""`list` and `report` on one installation as it grows, since each build of the marts is slow."""

import csv
import stat

import openpyxl
from polars.testing import assert_frame_equal

from hr_platform.installation import Installation
from hr_platform.operations.reporting import ask_marts
from hr_platform_tests.marts.snapshots import day
from hr_platform_tests.roster import person

SETTINGS = """
[attributes.gender]
[attributes.cost_pool]
header = "Cost Pool"
restricted = false
"""
FEBRUARY, MARCH, APRIL = "2025-02-28", "2025-03-14", "2025-04-30"
FIRST, LAST = "Legal First Name", "Last Name"
DESCRIPTION, EMAIL = "Home Department Description", "Work Contact: Work Email"


def left(when):
    return {"Position Status": "Terminated", "Termination Date": when}


def exports():
    """Each later file says something that would change the figures of an earlier day."""
    usual = {"Gender": "Female", "Cost Pool": "007", "FTE": "0.5"}
    staff = {number: person(number, usual) for number in range(1, 61)}

    def change(changes):
        for number, cells in changes.items():
            staff[number] = staff.get(number, person(number, usual)) | cells
        return [each for each in staff.values() if each["Position ID"]]

    def describe(unit, text):
        return {n: {DESCRIPTION: text} for n in staff if n % 3 == unit}

    change({n: {"Reports To Position ID": "AAA000001"} for n in range(2, 12)})
    change(describe(2, ""))
    yield "0131", change({1: {LAST: "=1+1"}, 12: left("01/10/2025"), 13: {EMAIL: "x@b.example"}})
    yield "0228", change({2: left("02/10/2025"), 3: left("02/11/2025"), 4: {"Position ID": ""}})
    change(describe(1, "Renamed") | describe(2, "Described at last"))
    newcomer = {"Associate ID": "N3", FIRST: "Next", LAST: "Holder", "Hire Date": "03/03/2025"}
    yield (
        "0314",
        change(
            {
                2: {"Position ID": ""},
                3: newcomer | {"Position Status": "Active", "Termination Date": ""},
                5: left("02/20/2025"),
                13: {EMAIL: "x@corp.example"},
                14: {"Hire Date": "01/13/2020", "Associate ID": "B14"},
                63: {"Payroll Company Code": "BBB", DESCRIPTION: "Another unit"},
            }
        ),
    )
    yield "0430", change({6: left("03/01/2025"), 14: {"Associate ID": ""}, 7: {"FTE": "1"}})


def every_mart(as_of=None):
    def read(marts):
        return {name: marts.read(name) for name in marts.names if name != "mart_refresh"}

    return ask_marts(Installation.from_settings(), read, as_of=day(as_of))


def assert_same_marts(as_of, expected):
    found = every_mart(as_of)
    assert found.keys() == expected.keys()
    for name, rows in expected.items():
        assert_frame_equal(found[name], rows, check_row_order=False, check_dtypes=False)


def stored(site):
    files = (each for each in site.home.rglob("*") if each.is_file())
    unpublished = ("logs", "dbt")
    return {
        each: each.read_bytes()
        for each in files
        if each.relative_to(site.home).parts[0] not in unpublished
    }


def listed(site, *arguments):
    site.run("list", *arguments, "--out", "list.csv")
    with (site.folder / "list.csv").open(encoding="utf-8-sig", newline="") as file:
        return {each["person_id"]: each for each in csv.DictReader(file)}


def february_leavers(site, *options):
    rows = listed(site, "leavers", "--month", "2025-02", "--names", *options)
    return {key: (each["last_name"], each["exit_type"]) for key, each in rows.items()}


def assert_roster_is_private_and_plain(site):
    roster = listed(site, "roster")
    assert len(roster) == 55
    assert "First" not in str(roster)
    assert "Female" not in str(roster)
    assert stat.S_IMODE((site.folder / "list.csv").stat().st_mode) == 0o600

    site.run("list", "roster", "--names", "--leader", "a1", "--out", "team/roster.xlsx")
    heading, *rows = openpyxl.load_workbook(site.folder / "team/roster.xlsx").active.values
    team = {each[1]: dict(zip(heading, each, strict=True)) for each in rows}
    assert team.keys() == {f"A{number}" for number in (1, *range(6, 12))}
    assert (team["A1"]["last_name"], team["A1"]["cost_pool"]) == ("=1+1", "007")
    assert [each.name for each in (site.folder / "team").iterdir()] == ["roster.xlsx"]


def test_lists_the_kept_report_and_figures_as_of_earlier_days(site):
    site.configure(SETTINGS)
    files = [site.export(name, rows) for name, rows in exports()]
    latest, kept = (site.lake / "reports" / each for each in ("workforce.html", "monthly"))

    # After each load, this is a fresh installation with only the files up to then.
    site.run("load", *files[:2])
    in_february, first_page = every_mart(), latest.read_bytes()
    site.run("load", files[2])
    in_march = every_mart()
    for name in ("dim_department", "fct_fix_list", "fct_workforce_month"):
        assert not in_march[name].sort("*").equals(in_february[name].sort("*"))
    assert "AAA/D0" in in_march["dim_department"]["department_code"]
    assert latest.read_bytes() != first_page
    assert {each.name: each.read_bytes() for each in kept.iterdir()} == {"2025-02.html": first_page}

    assert_roster_is_private_and_plain(site)
    # A2 is no longer listed, A3's position has a new holder, and A5's exit came late.
    leavers = {f"A{n}": (f"Last{n}", "vanished" if n == 4 else "separation") for n in (2, 3, 4, 5)}
    assert february_leavers(site) == leavers

    before = stored(site)
    assert_same_marts("2025-03-13", in_february)
    site.run("report", "--as-of", FEBRUARY, "--leader", "a1", "--out", "team.html")
    assert "8 people" in (site.folder / "team.html").read_text(encoding="utf-8")
    early = site.run("list", "roster", "--as-of", "2025-01-30", "--out", "no.csv", expect=1)
    assert "from 2025-01-31" in early.output
    assert stored(site) == before

    # Marts that are behind stay so.
    site.load(files[3])
    before = stored(site)
    assert_same_marts(MARCH, in_march)
    assert stored(site) == before

    # As for the dates that only the old script loaded, silver has no file.
    site.change("erase", "a2", "--yes")
    for file in (site.lake / "silver").rglob("2025-0[12]-*.parquet"):
        file.unlink()
    assert february_leavers(site, "--as-of", APRIL) == leavers | {"A2": ("", "separation")}


def test_an_unknown_kind_or_format_is_wrong_usage(site):
    assert ".csv or .xlsx" in site.run("list", "hires", "--out", "a.html", expect=2).output
    assert "leavers" in site.run("list", "exits", "--out", "a.csv", expect=2).output

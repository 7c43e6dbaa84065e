"""Files that would rewrite history, and what is said about those that only add to it."""

from datetime import date

from hr_platform_tests.company import FEBRUARY, JANUARY, MARCH, changed, export_of, workers
from hr_platform_tests.roster import person, roster
from hr_platform_tests.site import assert_each_is_held, file_name

EVERYONE = workers()
GOOD = export_of(EVERYONE, MARCH)


def load_two_months(site):
    site.load(
        *(site.export(f"{day:%m%d}", export_of(EVERYONE, day)) for day in (JANUARY, FEBRUARY))
    )


def test_each_file_that_rewrites_history_is_held_and_changes_no_table(site):
    load_two_months(site)
    ended = {"Position Status": "Terminated", "Termination Date": "03/14/2025"}
    cases = {
        "0331_01": (changed(GOOD, {"Termination Date": ""}), "Termination Date is empty for 16 of"),
        "0331_02": (changed(GOOD, {"Hire Date": ""}), "Hire Date is empty for 124 of"),
        "0331_03": (changed(GOOD, {"Home Department Code": ""}), "Code is empty for 106 of"),
        "0331_04": (changed(GOOD, {"Associate ID": "XXXXX1234"}), "masked"),
        "0331_05": (changed(GOOD, {"Associate ID": lambda row: row["Last Name"]}), "124 of 124"),
        "0331_06": (export_of(EVERYONE, JANUARY), "an older export"),
        "0331_07": (changed(GOOD, ended), "the employment ends for 108 of 108"),
        "0131_09": (export_of(EVERYONE, date(2026, 1, 31)), "the date in its name too early"),
    }

    assert_each_is_held(site, cases)


def test_after_a_release_the_new_state_is_the_baseline(site):
    load_two_months(site)
    renumbered = changed(GOOD, {"Associate ID": lambda row: "N" + row["Associate ID"]})
    site.load(site.export("0331", renumbered), expect=1)
    site.change("release", file_name("0331"), "--reason", "ADP gave everyone a new ID")

    site.load(
        site.export("0401", renumbered), site.export("0314", export_of(EVERYONE, date(2025, 3, 14)))
    )

    assert site.states() == ["loaded"] * 5


def test_the_order_of_day_and_month_that_one_file_proved_holds_for_the_others(site):
    site.load(site.export("0131", [person(1, {"Hire Date": "25/01/2020"})]))

    site.load(site.export("0228", [person(2, {"Hire Date": "12/01/2020"})]))
    site.load(site.export("0115", [person(3, {"Hire Date": "2020-01-12"})]))
    site.load(site.export("0110", [person(4, {"Hire Date": "12/01/2020"})]))
    site.warehouse.unlink()
    site.change("backfill")

    assert site.query("SELECT HireDate, count(*) FROM hr.FactEmployee GROUP BY 1 ORDER BY 1") == [
        (date(2020, 1, 12), 3),
        (date(2020, 1, 25), 1),
    ]


def part(site, company, first):
    rows = [person(first + n, {"Payroll Company Code": company}) for n in range(8)]
    return site.export(f"Employees_20250131_{company}.csv", rows)


def test_no_file_of_one_payroll_company_passes_for_the_whole_workforce(site):
    parts = [part(site, company, 100 * n) for n, company in enumerate(["K1A", "K2B", "K3C"])]

    site.load(*parts, expect=1)
    assert ["parts" in file["reason"] for file in site.status()] == [True] * 3
    for each in parts[1:]:
        site.change("withdraw", each.name, "--reason", "a part")

    assert (site.counts(), site.states().count("held")) == ({}, 1)


def test_a_part_that_follows_another_names_the_cause(site):
    site.load(part(site, "K1A", 100))
    assert "parts" in site.load(part(site, "K2B", 200), expect=1).output


def test_a_held_file_outlasts_its_baseline_unless_a_better_one_comes(site):
    site.load(site.export("0131", roster(40)))
    site.load(site.export("0228", roster(10)), expect=1)

    site.change("withdraw", file_name("0131"), "--reason", "wrong")
    assert site.counts() == {}
    assert "30 of the 40 positions" in site.status()[1]["reason"]

    site.load(site.export("0131", roster(11)))
    site.configure("[holds]\ncompany_min_people = 4")
    site.load()
    assert site.counts() == {"0131": 11, "0228": 10}


def test_the_dry_run_the_summary_and_the_alert_give_the_same_counts(site, mail):
    load_two_months(site)
    file = site.export("0331", changed(GOOD, {"Hire Date": "01/13/2010"}, lambda n, _: n < 2))
    counts = "since 2025-02-28: 3 joined, 2 left, 0 vanished; the start date differs for 2"

    assert counts in site.run("load", "--dry-run", file).output
    assert counts in site.load(file).output
    assert counts in mail.bodies[-1]


def test_columns_are_named_once_and_again_only_when_they_change(site):
    def files(extra, *days):
        return [site.export(day, changed(roster(5), dict.fromkeys(extra, "x"))) for day in days]

    first = site.load(*files(["Salary"], "0101", "0102", "0103")).output
    second = site.load(*files(["Salary"], "0104"), *files(["Salary", "SSN"], "0105", "0106")).output

    assert (first.count("ignored columns: Salary"), first.count("missing columns")) == (1, 1)
    assert (second.count("ignored columns"), second.count("missing columns")) == (1, 0)
    assert "ignored columns: Salary, SSN" in second


def test_an_old_export_of_active_workers_is_held_and_last_months_is_pointed_out(site):
    def listing(first):
        return [{"Position ID": f"P{number}"} for number in range(first, first + 60)]

    site.load(*(site.export(f"0{month}28", listing(3 * month)) for month in (1, 2, 3, 4)))

    assert "older export" in site.load(site.export("0528", listing(3)), expect=1).output
    assert "the same bytes as" in site.load(site.export("0529", listing(12))).output

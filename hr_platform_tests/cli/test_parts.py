"""A snapshot that is made of one file for each payroll company, and names without a date."""

import os
import random
from datetime import date, datetime

import pytest

from hr_platform_tests.leaks import files_holding
from hr_platform_tests.roster import person
from hr_platform_tests.site import Site

COMPANIES = ("K1A", "K2B", "K3C")
PARTS = '[reading]\nparts = ["K1A", "k2b", "K3C"]'


def staff(company, title="Analyst", size=8):
    first = 100 * (COMPANIES.index(company) + 1)
    cells = {"Payroll Company Code": company, "Job Title Description": title}
    return [person(first + number, cells) for number in range(size)]


def part(site, company, stamp="0131_06", rows=None, **options):
    name = f"Staff_{company}_2025{stamp}0000.csv"
    return site.export(name, rows or staff(company, **options))


def whole(site, name, **options):
    return site.export(name, [row for each in COMPANIES for row in staff(each, **options)])


def titles(site):
    sql = (
        "SELECT PayrollCompanyCode, JobTitleDescription, count(*) FROM hr.FactEmployee GROUP BY ALL"
    )
    return sorted(site.query(sql))


@pytest.fixture(autouse=True)
def with_parts(site):
    site.configure(PARTS)


def test_a_date_loads_whole_once_its_last_part_has_come(site, mail):
    output = site.load(part(site, "K1A"), part(site, "K3C")).output
    site.load()

    assert "waiting, 8 rows of K1A for 2025-01-31, its date awaits K2B" in output
    assert "its date awaits K2B" in site.run("status").output
    assert site.counts() == {}
    assert mail.subjects == ["hr-platform: a part of 2025-01-31 is late"]

    site.load(part(site, "K2B"))
    assert (site.counts(), site.states()) == ({"0131": 24}, ["loaded"] * 3)
    assert site.query("SELECT count(*), max(RowsLoaded) FROM hr.LoadLog") == [(1, 24)]
    assert site.query("SELECT count(DISTINCT Checksum) FROM hr.LoadPart") == [(3,)]
    site.run("verify")


def test_a_part_of_today_is_not_late_yet(site, mail):
    site.load(site.export(f"Staff_{datetime.now():%Y%m%d_%H%M%S}.csv", staff("K1A")))
    assert mail.subjects == []


@pytest.mark.parametrize("seed", range(2))
def test_any_order_with_repeats_and_corrections_gives_the_facts_of_one_file(site, tmp_path, seed):
    dice = random.Random(seed)
    final = {company: staff(company, "Final", dice.choice([7, 8, 9])) for company in COMPANIES}
    files = [part(site, company, "0131_09", rows) for company, rows in final.items()]
    files += [part(site, company, "0131_06", title="Old") for company in dice.sample(COMPANIES, 2)]
    files += [whole(site, "0131_07", title="Whole")] * (seed % 2) + dice.sample(files, 2)
    dice.shuffle(files)
    for batch in (files[:2], files[2:3], files[3:5], files[5:]):
        site.load(*batch)

    assert titles(site) == [(company, "Final", len(rows)) for company, rows in final.items()]
    single = Site(tmp_path / "single", in_memory=True)
    single.load(single.export("0131", [row for rows in final.values() for row in rows]))
    assert site.facts() == single.facts()
    site.warehouse.unlink()
    site.change("backfill")
    assert site.facts() == single.facts()
    site.run("verify")


def test_a_corrected_part_replaces_only_itself_and_a_withdrawal_undoes_that(site):
    site.load(whole(site, "0131"))
    fixed = part(site, "K2B", "0131_09", title="Fixed", size=7)

    site.load(fixed)
    assert titles(site) == [("K1A", "Analyst", 8), ("K2B", "Fixed", 7), ("K3C", "Analyst", 8)]
    site.run("verify")

    site.change("withdraw", fixed.name, "--reason", "wrong")
    assert titles(site) == [(company, "Analyst", 8) for company in COMPANIES]
    site.run("verify")


def test_withdrawing_a_part_takes_its_date_out_until_a_release_lets_it_go_without(site):
    files = [part(site, company) for company in COMPANIES]
    site.load(*files)

    site.change("withdraw", files[1].name, "--reason", "wrong", "--delete")
    assert (site.counts(), site.names("silver/employee_snapshot")) == ({}, [])
    assert files_holding(site.home, "Last200") == []

    site.change("release", files[0].name, "--reason", "K2B is closed")
    assert site.counts() == {"0131": 16}
    site.load(part(site, "K2B", "0131_09", size=9))
    assert site.counts() == {"0131": 25}
    site.run("verify")


def test_a_faulty_part_is_held_by_itself_and_the_others_wait(site):
    site.load(whole(site, "0131"))
    partial = part(site, "K2B", "0228_06", size=2)

    site.load(part(site, "K1A", "0228_06"), partial, part(site, "K3C", "0228_06"), expect=1)
    assert sorted(site.states()) == ["held", "loaded", "waiting", "waiting"]
    assert "6 of the 8 positions" in site.run("status", "--held").output

    site.change("release", partial.name, "--reason", "a closure")
    assert site.counts() == {"0131": 24, "0228": 18}


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ([person(1, {"Payroll Company Code": "NEW"})], "not among its date's parts"),
        ([{"Position ID": "P1"}], "says which of the `parts` it is"),
        ([person(100, {"Payroll Company Code": "K2B"})], "also in Staff_K1A"),
    ],
)
def test_a_file_that_is_no_clear_part_is_held(site, rows, reason):
    site.load(part(site, "K1A"))
    assert reason in site.load(site.export("0131_07", rows), expect=1).output


def test_a_company_that_parts_leaves_out_does_not_vanish(site):
    site.load(whole(site, "0131"))
    site.configure('[reading]\nparts = ["K1A", "K2B"]')

    output = site.load(*(part(site, each, "0228_06") for each in COMPANIES[:2]), expect=1).output

    assert "payroll company K3C, 8 people, is missing" in output
    assert site.counts() == {"0131": 24}


def test_a_date_keeps_the_parts_that_it_was_accepted_under(site):
    site.configure('[reading]\nparts = ["K1A", "K2B"]')
    site.load(part(site, "K1A"), part(site, "K2B"))

    for settings, hour in ((PARTS, "08"), ("", "09")):
        site.configure(settings)
        site.load(part(site, "K1A", f"0131_{hour}", title=hour))
        site.warehouse.unlink()
        site.change("backfill")
        assert titles(site) == [("K1A", hour, 8), ("K2B", "Analyst", 8)]


def test_an_erasure_reaches_every_part_and_a_lost_part_is_served_from_silver(site):
    left = {"Position Status": "Terminated", "Termination Date": "01/15/2025"}
    first, second = staff("K1A"), staff("K2B")
    first[0] |= left | {"Last Name": "Quillfeather"}
    second[0] |= {
        "Reports To Name": "Quillfeather, First100",
        "Reports To Position ID": "AAA000100",
    }
    site.load(part(site, "K1A", rows=first), part(site, "K2B", rows=second), part(site, "K3C"))

    site.change("erase", "A100", "--yes")
    assert files_holding(site.home, "Quillfeather") == []
    site.run("verify")

    facts = site.facts()
    (site.lake / "processed" / part(site, "K3C").name).unlink()
    site.warehouse.unlink()
    site.change("backfill")
    assert site.facts() == facts


def test_a_name_without_a_date_can_take_the_files_modified_time_for_good(site):
    def written(file, day):
        moment = datetime(2025, 1, day, 6).timestamp()
        os.utime(file, (moment, moment))
        return file

    site.configure("")
    written(site.drop("ADP.csv", staff("K1A")), 29)
    site.load(expect=1)
    site.configure('[reading]\nundated = "arrival"')
    written(site.drop("ADP.csv", staff("K1A")), 30)
    site.load(written(site.export("ADP.csv", staff("K1A")), 31))

    for archived in (site.lake / "processed").iterdir():
        archived.touch()
    site.configure("")
    site.warehouse.unlink()
    site.change("backfill")
    assert site.query("SELECT TransactionDate FROM hr.DimDate ORDER BY 1") == [
        (date(2025, 1, day),) for day in (29, 30, 31)
    ]


def without_company(rows):
    return [{k: v for k, v in row.items() if k != "Payroll Company Code"} for row in rows]


def test_a_name_alone_makes_no_part(site):
    nameless = part(site, "K1A", rows=without_company(staff("K1A")))
    assert "no Payroll Company Code says" in site.load(nameless, expect=1).output


@pytest.mark.parametrize("is_first", [True, False])
def test_a_stray_row_does_not_replace_a_company(site, is_first):
    if not is_first:
        site.load(part(site, "K2B", size=4))
    stray = person(150, {"Payroll Company Code": "K2B"})
    name = "Staff_K1A_20250131_070000.csv" if is_first else "0131_07"

    output = site.load(site.export(name, [*staff("K1A"), stray]), expect=1).output

    assert "only 1 of K2B's positions" in output
    assert "superseded" not in site.states()


def test_a_part_is_compared_with_a_date_that_still_waits(site):
    site.load(part(site, "K1A", "0129_06"), part(site, "K1A", "0130_06"))

    assert "6 of the 8 positions" in site.load(part(site, "K1A", size=2), expect=1).output


def test_a_date_without_a_part_says_so_and_is_no_proof_that_its_people_have_left(site):
    site.load(whole(site, "0130"))
    files = [part(site, "K1A"), part(site, "K3C")]
    site.load(*files)

    output = site.change("release", files[0].name, "--reason", "K2B is late").output

    assert "goes without K2B, whose people count as vanished" in output
    assert "still employed" in site.change("erase", "A200", "--yes", expect=1).output


def test_parts_are_never_read_in_two_date_orders(site):
    hired = {"K1A": "03/04/2020", "K2B": "25/04/2020", "K3C": "03/04/2020"}
    first, *others = (
        part(site, each, rows=[row | {"Hire Date": day} for row in staff(each)])
        for each, day in hired.items()
    )
    site.load(first)
    assert "withdraw that file and release it" in site.load(others[0], expect=1).output

    site.change("withdraw", first.name, "--reason", "read month-first")
    site.change("release", first.name, "--reason", "read again")
    site.load(others[1])

    months = site.query("SELECT month(HireDate), count(*) FROM hr.FactEmployee GROUP BY ALL")
    assert months == [(4, 24)]


def test_a_date_takes_a_part_that_is_listed_later(site):
    site.configure('[reading]\nparts = ["K1A", "K2B"]')
    site.load(*(part(site, each) for each in COMPANIES), expect=1)

    site.configure(PARTS)
    site.load()

    assert site.counts() == {"0131": 24}


def test_an_erasure_leaves_a_waiting_file_the_time_of_its_arrival(site):
    site.configure('[reading]\nundated = "arrival"')
    rows = staff("K1A")
    rows[0] |= {"Position Status": "Terminated", "Termination Date": "01/15/2025"}
    site.load(site.export("0130", rows))
    os.utime(site.drop("ADP.csv", rows), (datetime(2025, 1, 31, 6).timestamp(),) * 2)

    site.change("erase", "A100", "--yes")
    site.load()

    assert site.counts() == {"0130": 8, "0131": 8}

"""A lake and a warehouse as the old script left them."""

from datetime import date

import pytest

from hr_platform_tests.roster import SCHEMA, roster
from hr_platform_tests.site import file_name

TYPES = {"text": "VARCHAR", "integer": "INT", "date": "DATE", "boolean": "BOOLEAN"}


@pytest.fixture
def script(site):
    """Call it with a key, a day and a number of people to load them as the script would."""

    columns = ", ".join(f"{each.name} {TYPES[each.kind]}" for each in SCHEMA.facts.columns)
    site.execute(
        f"""CREATE SCHEMA hr; CREATE TABLE hr.FactEmployee ({columns});
        CREATE TABLE hr.DimDate (DateAutoID INT, TransactionDate DATE);
        CREATE TABLE hr.DimCostCenter (Id INT, Number INT, Label VARCHAR, Owner VARCHAR);
        INSERT INTO hr.DimCostCenter VALUES (70, 4001, 'Theirs', 'Finance')"""
    )

    def load(key, day, people):
        site.execute(
            f"""INSERT INTO hr.DimDate VALUES ({key}, '2025-{day[:2]}-{day[2:]}');
            INSERT INTO hr.FactEmployee (DateAutoID, CostCenterAutoID, PositionID, AssociateID,
                PositionStatus, HireDate, LastName)
            SELECT {key}, 70, format('AAA{{:06}}', n), 'A' || n, 'Active', '2020-01-13', 'Script'
            FROM range(1, {people + 1}) t(n)"""
        )

    return load


def test_new_files_are_compared_with_the_scripts_data_and_use_its_keys(site, script):
    script(5, "0131", 40)
    site.drop("0131", roster(40), "processed")
    files = [
        site.export("0201", roster(20)),
        site.export("0202", roster(40, {3: {"Home Cost Number Code": "X1"}})),
        site.export("0228", roster(41)),
    ]

    site.load(*files, expect=1)

    assert site.states() == ["held", "held", "loaded"]
    assert "line 4, Home Cost Number Code: not a number" in site.status()[1]["reason"]
    assert site.counts() == {"0131": 40, "0228": 41}
    assert site.query("SELECT DISTINCT CostCenterAutoID FROM hr.FactEmployee") == [(70,)]
    assert (6, date(2025, 2, 28)) in site.query("FROM hr.DimDate")


def test_a_backfill_mends_an_emptied_day_and_keeps_a_partial_file_off_good_data(site, script):
    for key, day, people in ((1, "0101", 39), (2, "0131", 40), (3, "0228", 0), (4, "0331", 40)):
        script(key, day, people)
    for day, people in (("0131", 40), ("0228", 41), ("0331", 10)):
        site.drop(day, roster(people), "processed")
    site.configure('[archive]\npattern = "done_{filename}{extension}"')

    site.change("backfill", expect=1)

    assert site.counts() == {"0101": 39, "0131": 40, "0228": 41, "0331": 40}
    assert site.states() == ["loaded", "loaded", "held"]
    assert site.names("processed") == [file_name(day) for day in ("0131", "0228", "0331")]

    site.change("withdraw", file_name("0331"), "--reason", "partial")
    assert site.counts()["0331"] == 40


def test_a_partial_file_that_the_script_loaded_blocks_nothing_and_can_be_withdrawn(site, script):
    script(1, "0131", 40)
    script(2, "0228", 10)
    site.drop("0228", roster(10), "processed")

    site.load(site.export("0331", roster(41)))
    findings = site.run("doctor").output
    assert "2025-02-28" in findings
    assert "ok      dbt model" in findings
    site.change("withdraw", file_name("0228"), "--reason", "partial")

    assert site.counts() == {"0131": 40, "0331": 41}


def test_an_older_file_does_not_replace_a_newer_one_that_the_script_archived(site, script):
    script(1, "0131", 11)
    site.drop("0131_09", roster(11), "processed")

    site.load(site.export("0131_06", roster(10)))

    assert site.counts() == {"0131": 11}
    assert site.states() == ["superseded", "loaded"]


def test_with_an_empty_warehouse_the_scripts_newest_file_is_the_baseline(site):
    site.drop("0131", roster(40), "processed")

    site.load(site.export("0228", roster(10)), expect=1)

    assert site.states() == ["held"]


def test_withdrawing_the_scripts_last_file_restores_the_one_before_and_frees_nothing(site, script):
    script(1, "0228", 60)
    site.drop("0228_06", roster(20), "processed")
    site.drop("0228_09", roster(60), "processed")
    site.load(site.export("0331", roster(20)), site.export("0228_12", roster(5)), expect=1)
    assert site.query("SELECT count(*) FROM hr.LoadLog") == [(0,)]

    site.change("withdraw", file_name("0228_09"), "--reason", "wrong")

    assert site.counts() == {"0228": 20}


def test_the_scripts_dates_alone_are_enough_for_a_report(site, script):
    script(1, "0131", 40)

    site.run("load")

    assert site.query("SELECT closing_headcount FROM hr_marts.fct_workforce_month") == [(40,)]
    site.run("report", "--out", "pack.xlsx")
    assert (site.folder / "pack.xlsx").read_bytes().startswith(b"PK")


def test_the_scripts_untidy_rows_serve_as_a_baseline(site, script):
    script(1, "0131", 0)
    site.execute(
        """INSERT INTO hr.FactEmployee (DateAutoID, PositionID, PositionStatus, LocationAutoID,
                MiddleInitial)
            VALUES (1, 'AAA000001 ', 'A - Active', 5, 'Q'), (1, 'P2', NULL, 5, ''),
                (1, 'P2', NULL, 5, ''), (1, 'P3', 'T - Terminated', 5, ''),
                (1, '', 'Active', 5, ''), (1, NULL, 'Active', 5, '')"""
    )

    output = site.load(site.export("0228", roster(1)), expect=1).output

    assert "held, column Location Code is gone" in output
    assert "0 joined, 0 left, 1 vanished" in output

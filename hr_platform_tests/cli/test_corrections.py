import getpass
from datetime import date, timedelta
from pathlib import Path

import dagster as dg
import pytest

from hr_platform_tests.leaks import files_holding
from hr_platform_tests.roster import as_csv, person, renamed, roster
from hr_platform_tests.site import assert_each_is_held, file_name

BAD_DATE = {8: {"Termination Date": "02/30/2025"}}
OTHER_COMPANY = {number: {"Payroll Company Code": "BBB"} for number in (37, 38, 39, 40)}


def release(site, name, *options, expect=0):
    return site.change("release", file_name(name), "--reason", "checked", *options, expect=expect)


def withdraw(site, name, *options, expect=0):
    return site.change("withdraw", file_name(name), "--reason", "wrong", *options, expect=expect)


@pytest.mark.stored_instance
def test_each_kind_of_bad_file_is_held_with_its_reason_and_changes_no_table(site):
    everyone = roster(40, OTHER_COMPANY)
    site.load(site.export("0131", everyone))
    future = f"Employees_{date.today() + timedelta(days=3):%Y%m%d}.csv"
    cases = {
        "0201": (everyone[10:], "10 of the 40 positions"),
        "0202": (everyone[:36], "payroll company BBB, 4 people, is missing"),
        "0203": (renamed(everyone, "Termination Date", "Exit On"), "Termination Date is gone"),
        "0204": (as_csv(everyone)[:-40], "middle of a row"),
        "0205": (as_csv(everyone) + b"Report Totals:,Count Of Employees In Report:41\n", "41"),
        "0206": (as_csv(everyone).splitlines()[0], "no rows"),
        "0207": (roster(40, OTHER_COMPANY | BAD_DATE), "line 9, Termination Date: not a date"),
        "0208": (roster(40, OTHER_COMPANY | {8: {"Position ID": ""}}), "line 9, Position ID"),
        "0209": ([*everyone, person(8, {"Last Name": "Other"})], "the rows differ"),
        "0210": (roster(40, OTHER_COMPANY | {8: {"Last Name": "x" * 256}}), "longer than 255"),
        future: (everyone, "in the future"),
        "Employees.csv": (everyone, "no date in its name"),
    }

    assert_each_is_held(site, cases)

    for name in cases:
        errors = (site.lake / "held" / f"{file_name(name)}.errors.csv").read_text("utf-8-sig")
        assert len(errors.splitlines()) > 1
    with dg.DagsterInstance.from_config(str(site.home / "dagster")) as instance:
        key = dg.AssetCheckKey(dg.AssetKey("export_intake"), "no_file_held")
        assert instance.get_latest_asset_check_evaluation_record(key).status.value == "FAILED"
        assert instance.get_dynamic_partitions("snapshot_date") == ["2025-01-31"]


def test_a_release_loads_the_files_behind_it_and_survives_a_rebuild(site):
    site.load(site.export("0131", roster(40)))
    site.load(site.export("0228", roster(20)), site.export("0331", roster(21)), expect=1)

    release(site, "0228")

    assert site.counts() == {"0131": 40, "0228": 20, "0331": 21}
    assert site.names("held") == []
    (decision,) = site.status()[1]["decisions"]
    assert (decision["by"], decision["reason"]) == (getpass.getuser(), "checked")
    assert f"release by {getpass.getuser()}" in site.run("status").output
    before = site.facts()
    site.warehouse.unlink()
    site.change("backfill")
    assert site.facts() == before


def test_a_released_fault_is_accepted_in_later_files_but_a_new_one_is_not(site):
    site.load(site.export("0131", roster(10, BAD_DATE)), expect=1)
    release(site, "0131")

    output = site.load(site.export("0228", roster(11, BAD_DATE))).output
    site.load(site.export("0331", roster(11, {8: {"Termination Date": "02/31/2025"}})), expect=1)

    assert "faults accepted by a release: line 9, Termination Date" in output
    assert site.counts() == {"0131": 10, "0228": 11}
    assert site.query("SELECT count(TerminationDate) FROM hr.FactEmployee") == [(0,)]


def test_a_lost_vital_column_needs_an_alias_or_to_be_named(site):
    site.load(site.export("0131", roster(10)))
    site.load(site.export("0228", renamed(roster(10), "Hire Date", "Started")), expect=1)
    assert '--without "Hire Date"' in release(site, "0228", expect=1).output

    site.configure('[columns]\n"Hire Date" = "Started"')
    site.load()
    assert site.query("SELECT count(HireDate) FROM hr.FactEmployee") == [(20,)]

    site.load(site.export("0331", renamed(roster(10), "Hire Date", "Other")), expect=1)
    release(site, "0331", "--without", "hire date")
    assert site.query("SELECT count(HireDate), count(*) FROM hr.FactEmployee") == [(20, 30)]


def test_an_undated_file_is_released_with_a_date(site):
    site.load(site.export("Employees.csv", roster(5)), expect=1)
    assert "--date" in release(site, "Employees.csv", expect=1).output

    release(site, "Employees.csv", "--date", "2025-01-31")

    assert site.counts() == {"0131": 5}


def test_giving_a_date_does_not_wave_a_partial_file_through(site):
    site.load(site.export("0131", roster(20)), site.export("Employees.csv", roster(3)), expect=1)

    output = release(site, "Employees.csv", "--date", "2025-02-28", expect=1).output
    assert "17 of the 20 positions" in output
    assert "17 of the 20" in (site.lake / "held/Employees.csv.errors.csv").read_text("utf-8-sig")

    release(site, "Employees.csv")
    assert site.counts() == {"0131": 20, "0228": 3}


def test_a_held_file_that_is_moved_back_by_hand_is_a_new_arrival(site):
    site.load(site.export("0131", renamed(roster(5), "Position ID", "Post")), expect=1)
    site.configure('[columns]\n"Position ID" = "Post"')
    (site.lake / "held" / file_name("0131")).rename(site.lake / "unprocessed" / file_name("0131"))

    site.load()

    assert site.states() == ["loaded"]


def test_a_file_that_may_not_be_read_delays_nothing_and_can_be_withdrawn(site, monkeypatch):
    site.load(site.export("0131", roster(20)), site.export("0228", roster(3)), expect=1)
    locked, read = site.drop("0331", roster(3)), Path.read_bytes

    def refuse_one(path):
        if path.name == locked.name:
            raise PermissionError(13, "Permission denied")
        return read(path)

    monkeypatch.setattr(Path, "read_bytes", refuse_one)
    assert "Permission denied" in release(site, "0228", expect=1).output
    withdraw(site, "0331")

    assert site.states() == ["loaded", "loaded", "withdrawn"]


def test_a_withdrawn_date_falls_back_then_goes_and_stays_gone(site):
    files = [site.export(name, roster(n)) for name, n in (("0131", 9), ("0228_06", 10))]
    site.load(*files, site.export("0228_09", roster(11)))

    withdraw(site, "0228_09")
    assert site.counts() == {"0131": 9, "0228": 10}
    assert site.states() == ["loaded", "loaded", "withdrawn"]

    withdraw(site, "0228_06")
    site.load(files[1])
    assert site.counts() == {"0131": 9}
    assert site.names("silver/employee_snapshot") == ["2025-01-31.parquet"]

    site.warehouse.unlink()
    site.change("backfill")
    assert site.counts() == {"0131": 9}

    release(site, "0228_09")
    assert site.counts() == {"0131": 9, "0228": 11}


def test_only_delete_removes_the_bytes_and_it_takes_the_repeats_along(site):
    file = site.export("0131", roster(5))
    site.load(file, file, site.export("0228", b"\x00\x01"), expect=1)
    withdraw(site, "0131")
    assert len(site.names("processed")) == 2

    site.change("withdraw", site.status()[0]["id"], "--reason", "wrong", "--delete")
    withdraw(site, "0228", "--delete")

    assert site.names("processed") == site.names("held") == []
    assert file.exists()


def test_withdrawing_a_held_file_leaves_its_date_alone(site):
    site.load(site.export("0131_06", roster(40)), site.export("0131_09", roster(5)), expect=1)
    before = site.tables()

    withdraw(site, "0131_09")

    assert site.tables() == before
    assert site.states() == ["loaded", "withdrawn"]


def test_withdrawing_by_a_shared_name_never_takes_the_corrected_file_for_the_held_one(site):
    site.load(site.export("0131", roster(10, BAD_DATE)), expect=1)
    site.load(site.export("0131", roster(10)))

    assert "Several files" in withdraw(site, "0131", expect=2).output
    output = withdraw(site, f"held/{file_name('0131')}").output

    assert f"2025-01-31 now comes from processed/{file_name('0131')}" in output
    assert site.states() == ["withdrawn", "loaded"]


def test_a_report_is_refused_while_the_warehouse_lacks_what_the_lake_has(site):
    assert "Nothing is loaded" in site.run("report", "--out", "r.html", expect=1).output
    site.load(site.export("0131", roster(10)))
    site.warehouse.unlink()
    assert "backfill" in site.run("report", "--out", "r.html", expect=1).output


def test_a_name_that_means_no_file_or_several_is_refused(site):
    for day in ("2025-01-31", "2025-02-28"):
        site.load(site.export("ADP.csv", roster(5)), "--date", day)

    assert "no file named" in withdraw(site, "Other.csv", expect=2).output
    assert "Several files" in withdraw(site, "ADP.csv", expect=2).output
    assert "nothing to release" in release(site, "ADP.csv", expect=2).output
    assert site.counts() == {"0131": 5, "0228": 5}


def test_deleting_by_a_name_that_a_good_file_shares_asks_for_the_id(site):
    site.load(site.export("0131", roster(9)))
    withdraw(site, "0131")
    site.load(site.export("0131", roster(10)))

    assert "Give one's ID" in withdraw(site, "0131", "--delete", expect=2).output

    assert (site.counts(), len(site.names("processed"))) == ({"0131": 10}, 2)


def test_a_withdrawn_file_whose_bytes_are_lost_can_be_sent_again_and_released(site):
    file = site.export("0131", roster(9))
    site.load(file)
    withdraw(site, "0131")
    site.drop("0131", roster(3), "processed")
    assert "or send it again" in release(site, "0131", expect=1).output
    (site.lake / "processed" / file.name).unlink()

    site.load(file)
    release(site, "0131")

    assert site.counts() == {"0131": 9}
    site.run("verify")


def test_the_last_copy_of_a_files_rows_goes_only_with_delete(site):
    site.load(site.export("0131", roster(9, {1: {"Last Name": "Quillfeather"}})))
    (site.lake / "processed" / file_name("0131")).unlink()

    site.load(site.export("0131_09", roster(10)))
    withdraw(site, "0131_09")
    assert site.counts() == {"0131": 9}

    withdraw(site, "0131")
    assert [each.suffix for each in files_holding(site.lake, "Quillfeather")] == [".parquet"]
    withdraw(site, "0131", "--delete")
    assert files_holding(site.home, "Quillfeather") == []


def test_delete_leaves_no_name_in_the_bytes_of_the_warehouse(site):
    rows = roster(9, {1: {"Last Name": "Quillfeather"}})
    site.load(site.export("0131", roster(9)), site.export("0228", rows))
    assert b"Quillfeather" in site.warehouse.read_bytes()

    withdraw(site, "0228", "--delete")

    assert files_holding(site.home, "Quillfeather") == []
    assert site.counts() == {"0131": 9}


def test_a_file_that_is_given_a_date_wins_its_day_until_it_is_withdrawn(site):
    site.load(site.export("0131_06", roster(10)))
    fixed = site.export("fixed.csv", roster(11))

    site.load(fixed, "--date", "2025-01-31")
    assert site.counts() == {"0131": 11}
    site.load(site.export("fixed_20250131.csv", roster(12)), "--date", "2025-01-31")
    assert site.counts() == {"0131": 12}

    for name in ("fixed.csv", "fixed_20250131.csv"):
        withdraw(site, name)
    site.load(fixed, "--date", "2025-01-31")
    assert site.counts() == {"0131": 10}

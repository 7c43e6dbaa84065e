import hashlib
import json
import os
import re
import sys
import time
from datetime import date

import polars as pl
import pytest

from hr_platform.lake import uploads
from hr_platform_tests.roster import as_csv, person, roster
from hr_platform_tests.site import Site, file_name

EVERY_COLUMN = {
    "Home Department Code": "000200",
    "Home Cost Number Code": "4007",
    "Job Function Code": "F1",
    "Location Code": "L2",
    "Regular Pay Rate Code": "S",
    "Termination Reason Code": "",
    "File Number": "000007",
    "Position ID": "AAA000007",
    "Legal First Name": " Zoë ",
    "Preferred First Name": "Zo",
    "Last Name": "Null",
    "Hire Date": "01/13/2020",
    "Rehire Date": "03/10/2025",
    "Job Title Description": "Analyst, grade 1",
    "This is a Management position": "YES",
    "Work Contact: Work Email": "zn@corp.example",
    "Personal Contact: Personal Email": "zn@home.example",
    "Reports To Name": "Boss, The",
    "Reports To Position ID": "AAA000001",
    "Payroll Company Code": "AAA",
    "Job Class Description": "Professional",
    "Position Status": "A - Active",
    "Personal Contact: Personal Mobile": "(303) 555-0101",
    "Work Contact: Work Phone": "(202) 555-0101",
    "Termination Date": "11/15/2024",
    "Worker Category Code": "F",
    "Associate ID": "1E2",
    "Assigned Shift Description": "Day",
    "FLSA Description": "Exempt",
    "Annual Salary": "98765",
}


def test_a_row_reaches_all_31_columns_and_the_silver_layer(site):
    file = site.export("0331", [EVERY_COLUMN])

    output = site.load(file).output

    assert site.query("SELECT * FROM hr.FactEmployee") == [
        (
            *(1, 1, 1, 1, 1, 1, 0, "000007", "AAA000007", "Zoë", "Zo", "", "Null"),
            *(date(2020, 1, 13), date(2025, 3, 10), "Analyst, grade 1", True, "zn@corp.example"),
            *("zn@home.example", "Boss, The", "AAA000001", "AAA", "Professional", "Active"),
            *("(303) 555-0101", "(202) 555-0101", date(2024, 11, 15), "F", "1E2", "Day", "Exempt"),
        )
    ]
    assert site.facts()[0][:7] == (date(2025, 3, 31), "000200", "4007", "F1", "L2", "S", "UNDF")
    assert site.query("SELECT FileName, Checksum, RowsLoaded FROM hr.LoadLog") == [
        (file.name, hashlib.sha256(file.read_bytes()).hexdigest(), 1)
    ]
    silver = pl.read_parquet(site.lake / "silver/employee_snapshot/2025-03-31.parquet")
    assert silver.select("WorkEmailUserName", "WorkEmailDomain").row(0) == ("zn", "corp.example")
    assert "98765" not in silver.write_csv()
    assert "loaded, 1 row for 2025-03-31" in output
    assert "ignored columns: Annual Salary" in output
    assert (site.lake / "processed" / file.name).read_bytes() == file.read_bytes()
    assert site.names("unprocessed") == []


def test_the_later_timestamp_wins_and_a_repeat_changes_nothing(site):
    late, early = site.export("0131_09", roster(11)), site.export("0131_06", roster(10))
    site.load(late)
    before = site.tables()

    site.load(early, late)

    assert site.tables() == before
    assert site.states() == ["superseded", "loaded", "duplicate"]
    assert site.names("processed") == [early.name, late.name, f"{late.stem}~2.csv"]


def test_at_equal_timestamps_the_later_arrival_wins(site):
    site.run("upload", site.export("0131", roster(10)))
    site.run("upload", site.export("0131", roster(12)))
    site.load()
    assert site.counts() == {"0131": 12}

    site.load(site.export("0131", roster(11)))

    assert site.counts() == {"0131": 11}
    assert site.states() == ["superseded", "superseded", "loaded"]
    assert len(site.names("processed")) == 3


def test_a_given_date_stands_for_the_name(site):
    for day, people in (("2025-02-28", 11), ("2025-01-31", 10)):
        site.run("upload", site.export("ADPtoCX.csv", roster(people)), "--date", day)
    assert [file["snapshot_date"] for file in site.status()] == ["2025-01-31", "2025-02-28"]

    site.load(site.export("0101", roster(12)), "--date", "2025-03-31")

    assert site.counts() == {"0131": 10, "0228": 11, "0331": 12}


def test_the_archive_pattern_names_the_file_and_a_rebuild_still_dates_it(site):
    site.configure('[archive]\npattern = "done_{timestamp}_{filename}{extension}"')
    site.load(site.export("0131", roster(5)))
    site.warehouse.unlink()

    site.change("backfill")

    (name,) = site.names("processed")
    assert re.fullmatch(r"done_\d{4}(_\d\d){5}_\d{6}_" + file_name("0131"), name)
    assert site.counts() == {"0131": 5}


def test_a_file_with_an_old_modified_time_loads_and_scratch_files_are_left(site):
    site.load(site.export("0131", roster(5)))
    yesterday = time.time() - 86400
    os.utime(site.drop("0228", roster(6)), (yesterday, yesterday))
    site.drop(file_name("0331") + ".part", roster(7))

    site.load()

    assert site.counts() == {"0131": 5, "0228": 6}
    assert site.names("unprocessed") == [file_name("0331") + ".part"]


def test_a_bad_file_among_three_delays_neither_of_the_others(site):
    site.drop("0131", roster(10))
    site.drop("0215", b"Dear team,\nthe export follows.\n")
    site.drop("0228", [*roster(10), person(11, {"Payroll Company Code": "NEW"})])

    site.load(expect=1)

    assert site.states() == ["loaded", "held", "loaded"]
    assert site.counts() == {"0131": 10, "0228": 11}
    assert "No file was waiting" in site.load().output


def test_a_backfill_loads_only_its_range_and_a_load_then_fills_the_rest(site):
    site.load(*(site.export(day, roster(5)) for day in ("0331", "0131")))
    site.load(site.export("0228", roster(6)), site.export("0430", roster(7)))
    before = site.facts()
    site.warehouse.unlink()

    site.change("backfill", "--from", "2025-02-01", "--to", "2025-03-31")
    assert site.counts() == {"0228": 6, "0331": 5}

    site.load()
    assert site.facts() == before


def test_a_rebuild_reads_each_file_as_it_was_read(site):
    site.configure('[columns]\n"Position ID" = "Post"\n[reading]\ndate_order = "day-first"')
    site.load(site.export("0131", [{"Post": "P1", "Hire Date": "03/04/2020"}]))
    site.configure("")
    site.warehouse.unlink()
    (site.lake / "silver/employee_snapshot/2025-01-31.parquet").unlink()

    site.change("backfill")

    assert site.query("SELECT PositionID, HireDate FROM hr.FactEmployee") == [
        ("P1", date(2020, 4, 3))
    ]


def test_a_changed_archive_is_not_loaded_and_stops_no_other_date(site):
    site.load(
        *(site.export(day, roster(n)) for day, n in (("0131", 10), ("0228", 9), ("0331", 10)))
    )
    for day in ("0131", "0228"):
        site.drop(day, roster(3), "processed")
    (site.lake / "silver/employee_snapshot/2025-02-28.parquet").unlink()
    site.warehouse.unlink()

    output = site.change("backfill", expect=1).output

    assert f"{file_name('0228')} is not the file that was accepted" in output
    assert site.counts() == {"0131": 10, "0331": 10}


def test_a_given_date_lasts_as_long_as_its_file_and_no_longer(site, monkeypatch):
    file = site.export("0131_09", roster(10))
    site.run("upload", file, "--date", "2025-03-31")
    (site.lake / "unprocessed" / file.name).unlink()
    site.load(site.export("0131_06", roster(9)), file, "--date", "2025-01-31")
    assert site.counts() == {"0131": 10}

    with monkeypatch.context() as patched:
        patched.setattr("hr_platform.warehouse.warehouse.replace_date", lambda *_: 1 / 0)
        site.load(site.export("0131_12", roster(11)), "--date", "2025-02-28", expect=1)
    (site.lake / "unprocessed" / file_name("0131_12")).touch()
    site.load()

    assert site.counts() == {"0131": 10, "0228": 11}
    assert site.names("receipts/dates") == []


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_odd_names_delay_nothing_and_a_home_made_by_hand_is_closed(tmp_path):
    site = Site(tmp_path)
    site.drop(os.fsdecode(b"Employ\xe9s_20250131.csv"), roster(5))
    site.drop("x" * 250 + ".csv", roster(5))

    site.load(expect=1)
    site.load()

    assert site.states() == ["loaded", "held"]
    assert site.home.stat().st_mode & 0o777 == 0o700


def test_a_dry_run_counts_people_and_writes_nothing(site):
    site.load(site.export("0131", roster(20)))
    left = {"Position Status": "Terminated", "Termination Date": "02/14/2025"}
    february = roster(23, {1: left, 2: left})[:19] + roster(23)[20:]
    files = site.export("0228", february), site.export("0331", roster(4))

    before = site.contents()
    dry_run = site.spawn("load", "--dry-run", *files)
    output = dry_run.communicate()[0]

    assert dry_run.returncode == 1
    assert "would be loaded, 22 rows" in output
    assert "3 joined, 2 left, 1 vanished" in output
    assert f"{files[1].name}: would be held" in output
    assert site.contents() == before


@pytest.mark.parametrize(
    ("arguments", "config", "message"),
    [
        (["load", "nowhere.csv"], "", "does not exist"),
        (["load", "--date", "2025-01-31"], "", "--date needs a file"),
        (["backfill", "--from", "2025-02-01", "--to", "2025-01-01"], "", "later than"),
        (["status"], "[holds]\nlimit = 3", "holds.limit: unknown key"),
        (["status"], "[holds", "not valid TOML"),
        (["status"], '[archive]\npattern = "../{filename}"', "must be a file name"),
        (["status"], '[columns]\n"Positon ID" = "Post"', 'nearest is "Position ID"'),
        (["report", "--out", "x.pdf"], "", ".html or .xlsx"),
        (["report", "--out", "x.html", "--month", "March"], "", "YYYY-MM, such as 2025-03"),
        (["status", "--since", "2025-02-30"], "", "YYYY-MM-DD, such as 2025-03-31"),
        (["init"], "", "exists"),
    ],
)
def test_wrong_usage_or_settings_exit_with_2(site, arguments, config, message):
    site.configure(config)
    assert message in site.run(*arguments, expect=2).output


def test_a_load_waits_for_a_copy_into_the_lake_that_has_paused(site, monkeypatch):
    whole = as_csv(roster(100)).splitlines(keepends=True)
    file, pieces, waits = site.drop("0131", b"".join(whole[:92])), [whole[92:96], whole[96:]], []

    def the_copy_goes_on(seconds):
        waits.append(seconds)
        if pieces:
            file.write_bytes(file.read_bytes() + b"".join(pieces.pop(0)))

    monkeypatch.setattr(uploads, "sleep", the_copy_goes_on)
    site.load()
    site.load(site.export("0228", roster(100)))

    assert site.counts() == {"0131": 100, "0228": 100}
    assert len(waits) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="it needs links and long names")
def test_a_looping_link_or_a_long_name_blocks_only_itself(site):
    site.drop("0131", roster(5))
    site.drop("a." + "x" * 249, roster(5))
    site.drop("y" * 238 + "_20250115.csv", b"no table", "processed")
    loop = site.lake / "unprocessed" / file_name("0201")
    loop.symlink_to(loop)

    output = site.change("backfill", expect=1).output + site.load(expect=1).output

    assert loop.name in output
    assert (site.counts(), site.states()) == ({"0131": 5}, ["held", "loaded", "waiting", "held"])
    site.change("withdraw", loop.name, "--reason", "a broken link", "--delete")
    site.load()


def test_only_reread_applies_a_new_alias_to_the_archive(site):
    site.configure('[columns]\n"Hire Date" = "Start"')
    site.load(site.export("0131", [{"Position ID": "P1", "Start": "01/02/2020", "Site": "N"}]))
    site.configure(
        '[columns]\n"Hire Date" = "Began"\n"Location Code" = "Site"\n'
        '[reading]\ndate_order = "day-first"'
    )

    assert "--reread" in site.change("backfill").output
    assert [(row[4], row[14]) for row in site.facts()] == [("UNDF", date(2020, 1, 2))]

    assert "--reread" not in site.change("backfill", "--reread").output
    site.warehouse.unlink()
    site.change("backfill")
    assert [(row[4], row[14]) for row in site.facts()] == [("N", date(2020, 2, 1))]


def test_reread_leaves_a_date_alone_that_todays_rules_would_spoil(site):
    site.load(site.export("0131", roster(3)))
    before = site.facts()
    site.configure('[reading]\ndate_order = "day-first"')

    assert "does not fit date_order" in site.change("backfill", "--reread", expect=1).output

    assert site.facts() == before


def test_status_shows_the_held_the_recent_and_each_files_feed(site):
    site.configure('[feeds.Training]\nfolder = "t"\nmode = "append"')
    site.load(site.export("0131", roster(20)), site.export("0228", roster(3)), expect=1)
    site.load(site.export("0331", roster(20)))
    site.load("--feed", "Training", site.export("t.csv", b"Id\n1\n"))

    def listed(*options):
        files = json.loads(site.run("status", "--json", *options).output)["files"]
        return [(each["snapshot_date"], each["feed"]) for each in files]

    assert listed("--held") == [("2025-02-28", None)]
    assert listed("--since", "2025-03-31") == [("2025-03-31", None), (None, "Training")]
    assert "None of the 4 files" in site.run("status", "--held", "--since", "2025-03-01").output
    assert "t.csv (feed Training)" in site.run("status").output

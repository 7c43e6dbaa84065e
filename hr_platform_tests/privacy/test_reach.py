"""An erasure goes by what is stored, checks its work, and names what it cannot reach."""

import hashlib
import shutil

import pytest

from hr_platform.privacy import people
from hr_platform.privacy.search import Search, lines_of
from hr_platform_tests.cli.test_faults import needs_posix
from hr_platform_tests.leaks import files_holding
from hr_platform_tests.privacy.planted import (
    A7,
    CONTACTS,
    FEED,
    LEFT,
    as_xls,
    as_xlsx,
    erased,
    leaks,
    staff,
    unfinished,
)
from hr_platform_tests.privacy.test_exports import blanked, opened
from hr_platform_tests.roster import as_csv
from hr_platform_tests.site import file_name

ARCHIVED = f"processed/{file_name('0228')}"
SILVER = "silver/employee_snapshot/2025-02-28.parquet"
WITHOUT_COLUMN = FEED.rpartition("\n")[0]


def load(site, rules=FEED):
    site.configure(rules)
    site.drop("c.csv", CONTACTS, "unprocessed/contact")
    site.load(site.export("0228", staff(LEFT)))


def test_an_edited_file_is_cleared_but_never_trusted(site):
    load(site)
    file = site.lake / ARCHIVED
    file.write_bytes(file.read_bytes().replace(b"Last3", b"Edited"))

    erased()
    site.change("backfill")

    assert leaks(site) == set()
    assert [path.name for path in files_holding(site.home, "Edited")] == [file.name]
    assert (
        files_holding(site.lake / "receipts", hashlib.sha256(file.read_bytes()).hexdigest()) == []
    )
    assert "has been edited" in site.run("verify", expect=1).output


@pytest.mark.parametrize("rules", ["", WITHOUT_COLUMN])
def test_a_feed_is_cleared_though_the_rules_have_forgotten_it(site, rules):
    load(site)
    site.configure(rules)
    site.load()

    assert erased().uncleared == []
    assert leaks(site) == set()

    if rules:
        site.load("--feed", "Contact", site.export("d.csv", CONTACTS + b"A2,new\n"))
        assert leaks(site) == set()
    assert site.query("SELECT min(Who), min(Phone) FROM hr.Contact") == [("A1", "kept")]


def test_a_feed_that_never_had_a_person_column_is_named_until_it_gets_one(site):
    load(site, WITHOUT_COLUMN)

    output = site.change("erase", "A7", "--yes", expect=1).output
    assert "Not cleared: hr.Contact" in output
    assert "Not cleared: processed/contact/c.csv" in output

    site.configure(FEED)
    site.load()
    assert leaks(site) == set()


def test_every_subfolder_is_cleared_and_a_moved_file_is_still_known(site):
    load(site)
    for source, folder in (
        (ARCHIVED, "held/old"),
        (ARCHIVED, "unprocessed/later/.hidden"),
        (SILVER, "silver/last_copies"),
        (SILVER, "staging/parsed/old"),
    ):
        (site.lake / folder).mkdir(parents=True)
        shutil.copy(site.lake / source, site.lake / folder)
    site.drop("readme.txt", b"Nothing about anybody", "processed/notes")
    (site.lake / "processed").rename(site.lake / "2025")
    (site.lake / "processed").mkdir()
    (site.lake / "2025").rename(site.lake / "processed/2025")

    assert erased().uncleared == []

    assert leaks(site) == set()
    (site.lake / "processed/2025" / file_name("0228")).rename(site.lake / ARCHIVED)
    (site.lake / "processed/2025/contact").rename(site.lake / "processed/contact")
    site.run("verify")


@pytest.mark.parametrize("is_noted", [True, False])
def test_a_schema_that_was_loaded_before_is_cleared(site, monkeypatch, is_noted):
    load(site)
    monkeypatch.setenv("HR_SCHEMA", "people")
    if not is_noted:
        (site.lake / "receipts/places-with-people").unlink()

    report = erased()

    assert (report.fact_rows, report.feed_rows, report.uncleared) == (1, 1, [])
    assert leaks(site) == set()


@needs_posix
def test_damaged_and_looping_files_are_named_and_stop_nothing_else(site):
    load(site)
    (site.lake / "silver/employee_snapshot/2025-01-31.parquet").write_bytes(b"")
    (site.lake / "processed/a_loop.csv").symlink_to("a_loop.csv")
    (site.lake / "processed/again").symlink_to(".")
    site.drop("notes.txt", b"Call Ysolde Quillfeather", "processed/old")

    report = erased()

    assert [each.partition(":")[0] for each in report.uncleared] == [
        "processed/a_loop.csv",
        "processed/old/notes.txt",
        "silver/employee_snapshot/2025-01-31.parquet",
    ]
    assert unfinished() == report.uncleared
    assert "Ysolde" not in str(report)
    assert leaks(site) == {"notes.txt"}


def test_the_check_finds_what_the_rules_for_blanking_miss(site, monkeypatch):
    load(site)
    monkeypatch.setattr(people, "own_rows", lambda rows, person: rows.clear())

    places = [each.partition(":")[0] for each in erased().uncleared]

    assert places == ["hr.FactEmployee", ARCHIVED, SILVER]


@pytest.mark.parametrize("saved", [as_csv, as_xls, as_xlsx])
def test_the_search_counts_their_lines_and_not_a_namesakes(saved):
    def count(data):
        rows = opened(data).rows
        return Search(rows.clear()).count(lines_of(data), [A7], rows)

    namesake = {1: {"Legal First Name": "Ysolde", "Last Name": "Quillfeather"}}
    with_namesake = blanked(saved(staff(LEFT, namesake)))

    # Their own row, and that of the one who reported to them.
    assert count(saved(staff(LEFT))) == 2
    assert (count(blanked(saved(staff(LEFT)))), count(with_namesake)) == (0, 0)
    assert lines_of(with_namesake).str.contains("Quillfeather").sum() == 1

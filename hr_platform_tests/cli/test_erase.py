import getpass
import io
import json

import dagster as dg
import polars as pl
import pytest

from hr_platform_tests.cli.test_faults import killed_at_each_step, needs_posix
from hr_platform_tests.leaks import files_holding
from hr_platform_tests.privacy.planted import (
    DETAILS,
    FEED,
    LEFT,
    as_xls,
    as_xlsx,
    leaks,
    staff,
    with_a_fault,
)
from hr_platform_tests.roster import as_csv, roster
from hr_platform_tests.site import Site, file_name

IMPERSONAL = """SELECT * EXCLUDE (FirstName, PreferredFirstName, LastName, WorkEmail, PersonalEmail,
    PersonalMobile, WorkMobile, ManagerName) FROM hr.FactEmployee ORDER BY ALL"""


@pytest.mark.stored_instance
def test_the_details_are_in_no_byte_afterwards_and_no_figure_moves(site):
    site.configure(FEED)
    contacts = [{"Who": "A7", "Phone": DETAILS[5]}, {"Who": "A1", "Phone": "kept"}]
    pl.DataFrame(contacts).write_parquet(parquet := io.BytesIO())
    for name, rows in (("c.csv", contacts), ("c.json", json.dumps(contacts).encode())):
        site.drop(name, rows, "unprocessed/contact")
    site.drop("c.parquet", parquet.getvalue(), "unprocessed/contact")
    site.drop("Old_20241130.xls", as_xls(staff()), "processed")
    files = [
        site.export("0131", staff()),
        site.export("Staff_20250215.xls", as_xls(staff(LEFT))),
        site.export("Staff_20250228.xlsx", as_xlsx(staff(LEFT))),
        site.export("0301", with_a_fault()),
    ]
    site.run("load", *files, expect=1)
    site.run("upload", site.export("Waiting.csv", staff(LEFT)), "--date", "2025-02-20")
    site.execute("CREATE VIEW main.theirs AS SELECT count(*) FROM hr.DimDate")
    facts, figures = (
        site.query(IMPERSONAL),
        site.query("FROM hr_marts.fct_workforce_month ORDER BY 1"),
    )
    before = leaks(site)

    preview = site.run("erase", "A7").output
    assert "3 rows of FactEmployee" in preview
    assert f"held/{file_name('0301')}.errors.csv" in preview
    assert leaks(site) == before >= {"warehouse.duckdb", "2025-01-31.parquet", "c.parquet"}

    site.run("erase", "A7", "--yes")
    assert leaks(site) == set()
    assert site.query(IMPERSONAL) == facts
    assert site.query("FROM main.theirs") == [(3,)]
    assert site.query("SELECT DISTINCT Who, Phone FROM hr.Contact") == [("A1", "kept")]
    assert b"987-65-0008" in (site.lake / "processed" / file_name("0131")).read_bytes()
    assert {"Staff_20250215.xlsx", "Old_20241130.xlsx"} < set(site.names("processed"))
    (decision,) = site.status()[0]["decisions"]
    assert (decision["action"], decision["by"]) == ("erase", getpass.getuser())

    site.drop("d.csv", contacts[::-1], "unprocessed/contact")
    site.load(*files, site.export("0227", staff(LEFT)), expect=1)
    assert leaks(site) == set()
    assert site.counts() == dict.fromkeys(("0131", "0215", "0220", "0227", "0228"), 10)
    assert site.query("SELECT count(*) FROM hr.Contact") == [(4,)]

    site.warehouse.unlink()
    site.run("backfill", "--from", "2025-01-01")
    assert leaks(site) == set()
    assert site.query("FROM hr_marts.fct_workforce_month ORDER BY 1") == figures
    assert site.query("SELECT count(*) FROM hr.FactEmployee WHERE LastName = ''") == [(5,)]


def test_nobody_and_somebody_who_is_employed_are_refused(site):
    leaving = {"Termination Date": "03/31/2025"}
    site.load(site.export("0228", staff(LEFT, {1: leaving, 2: {"Hire Date": "04/01/2025"}})))
    before = site.tables()

    for other, reason in (("A99", "Nobody has"), *((f"A{n}", "still employed") for n in (1, 2, 3))):
        assert reason in site.change("erase", "A7", other, "--yes", expect=1).output

    assert site.tables() == before


def test_only_a_rehire_ends_it_and_only_from_then_on(site):
    january = site.export("0131", staff())
    site.load(january, site.export("0228", roster(6) + staff()[7:]))
    site.change("erase", "A7", "--yes")

    site.load(site.export("0430", staff({"Rehire Date": "04/07/2025"})), january)
    site.change("backfill")

    assert [row[10] for row in site.facts() if row[9] == "AAA000007"] == ["", "Ysolde"]
    assert [path.name for path in files_holding(site.lake / "processed", "Ysolde")] == [
        file_name("0430")
    ]


def test_a_corrected_typing_error_in_the_termination_does_not_hide_a_rehire(site):
    mistyped = staff(LEFT | {"Termination Date": "02/14/2052"})
    site.load(site.export("0220", mistyped), site.export("0228", staff(LEFT)))
    site.change("erase", "A7", "--yes")

    site.load(site.export("0430", staff({"Rehire Date": "02/25/2025"})))

    assert [row[10] for row in site.facts() if row[9] == "AAA000007"] == ["", "", "Ysolde"]


def test_a_file_that_cannot_be_read_is_named_and_the_rest_is_done(site):
    damaged = site.export("Staff_20250301.xlsx", b"PK\x03\x04 Ysolde")
    site.load(site.export("0228", staff(LEFT)), damaged, expect=1)

    output = site.change("erase", "A7", "--yes", expect=1).output

    assert f"held/{damaged.name}" in output
    assert "withdraw NAME --delete" in output
    assert leaks(site) == {damaged.name}
    site.change("withdraw", damaged.name, "--delete", "--reason", "unreadable")
    site.change("erase", "A7", "--yes")
    assert leaks(site) == set()


@needs_posix
def test_it_can_be_killed_at_any_step_and_the_next_run_finishes_it(tmp_path, blank_instance):
    site = Site(tmp_path / "site", blank_instance)
    site.load(site.export("Staff_20250228.xls", as_xls(staff(LEFT))))
    facts = site.query(IMPERSONAL)

    for killed in killed_at_each_step(site, "erase", "A7", "--yes", "--no-marts"):
        killed.instance = dg.DagsterInstance.ephemeral()
        if not killed.names("receipts/erasures"):
            assert killed.names("processed") == ["Staff_20250228.xls"]
            continue
        killed.load()
        assert leaks(killed) == set()
        assert killed.names("processed") == ["Staff_20250228.xlsx"]
        # The archive still gives exactly the facts, and they are the old ones.
        killed.run("verify")
        assert killed.query(IMPERSONAL) == facts


def test_a_name_that_is_garbled_in_a_held_file_is_erased_too(site):
    leaver = {"Legal First Name": "Zoë", "Last Name": "Müllerhof", "Termination Date": "01/15/2025"}
    rows = roster(3, {1: leaver, 2: {"Reports To Name": "Müllerhof, Zoë"}})
    site.load(site.export("0131", rows))
    header, own, *others = as_csv(rows).decode().splitlines(keepends=True)
    site.load(
        site.export("0228", (header + own).encode("cp1252") + "".join(others).encode()), expect=1
    )

    site.change("erase", "A1", "--yes")

    assert files_holding(site.home, "llerhof") == []

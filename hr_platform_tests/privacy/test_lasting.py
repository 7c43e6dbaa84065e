"""An erasure outlives restores, and ends only where the person is employed again."""

import json
import shutil

import pytest

from hr_platform.lake.receipts import digest_of
from hr_platform.privacy.inventory import Inventory
from hr_platform.privacy.sweep import Sweep
from hr_platform_tests.cli.test_restores import restore
from hr_platform_tests.defs.daemon import Daemon
from hr_platform_tests.leaks import files_holding
from hr_platform_tests.privacy.planted import (
    CONTACTS,
    FEED,
    LEFT,
    as_xls,
    erased,
    leaks,
    staff,
    unfinished,
)
from hr_platform_tests.privacy.test_who import LAST_NAMES
from hr_platform_tests.site import file_name

NAME = ("Quillfeather",)
NONE = ("",)
# It differs from January's file, as a real later export does.
REINSTATED = staff(others={1: {"Job Title Description": "Lead"}})


@pytest.fixture
def site(site):
    site.configure(FEED)
    site.drop("c.csv", CONTACTS, "unprocessed/contact")
    site.load(site.export("0131", staff()), site.export("Staff_20250228.xls", as_xls(staff(LEFT))))
    shutil.copytree(site.home, site.folder / "backup")
    return site


def stored(site):
    return {
        path: path.read_bytes()
        for path in (site.warehouse, *site.lake.rglob("*.*"))
        if path.is_file()
    }


def test_a_restored_warehouse_is_found_and_then_cleared_by_the_next_load(site):
    erased()
    facts = site.facts()
    shutil.copy(site.folder / "backup/warehouse.duckdb", site.warehouse)
    before = stored(site)

    site.run("load", "--dry-run")
    assert unfinished() == [
        "one is not finished in the warehouse. Run `hr-platform load`.",
        "5 rows in the schema hr have an erased person's details. Run `hr-platform backfill`.",
    ]
    assert stored(site) == before

    site.load()
    assert (leaks(site), unfinished(), site.facts()) == (set(), [], facts)


def test_a_restored_lake_is_cleared_while_it_is_refused_and_can_be_recovered(site):
    site.drop("0331", staff(LEFT))
    shutil.copytree(site.lake, site.folder / "older")
    site.load()
    site.change("withdraw", file_name("0131"), "--reason", "wrong")
    erased()
    restore(site, site.folder / "older")

    assert "hr-platform recover" in site.load(expect=1).output
    assert leaks(site) == set()

    site.change("recover")
    site.run("verify")
    assert site.counts() == {"0228": 10, "0331": 10}
    assert unfinished() == []


def test_it_outlives_the_loss_of_the_receipts(site):
    site.change("erase", "A7", "--yes")
    shutil.rmtree(site.lake / "receipts")

    site.change("recover")
    site.load(site.export("0331", staff(LEFT)))

    assert leaks(site) == set()
    site.run("verify")


def test_receipts_that_are_restored_alone_still_know_the_rewritten_files(site):
    site.change("erase", "A7", "--yes")
    shutil.rmtree(site.lake / "receipts")
    shutil.copytree(site.folder / "backup/lake/receipts", site.lake / "receipts")

    site.load()

    site.run("verify")


def test_files_that_are_restored_alone_are_found_and_cured_by_the_command_named(site):
    erased()
    for folder in ("processed", "silver"):
        shutil.copytree(
            site.folder / "backup/lake" / folder, site.lake / folder, dirs_exist_ok=True
        )

    found = unfinished()
    assert len(found) == 5
    assert all(each.endswith("Run `hr-platform backfill`.") for each in found)

    site.change("backfill")
    assert (leaks(site), unfinished()) == (set(), [])


def test_the_sensor_finishes_it_and_then_nothing_is_searched_again(site, monkeypatch):
    with monkeypatch.context() as broken, pytest.raises(KeyboardInterrupt):
        broken.setattr(Sweep, "lake", interrupt)
        erased()
    daemon = Daemon(site.instance, monkeypatch)

    assert daemon.work() == ["intake_files", "refresh_marts"]
    assert leaks(site) == set()

    monkeypatch.setattr(Inventory, "files", interrupt)
    monkeypatch.setattr(Sweep, "warehouses", interrupt)
    site.load()


def interrupt(*arguments, **options):
    raise KeyboardInterrupt


def test_a_reinstated_leaver_is_treated_as_a_rehire_with_an_alert(site, mail):
    erased()

    site.drop("d.csv", b"Who,Phone\nA7,new\n", "unprocessed/contact")
    left_again = staff(LEFT | {"Termination Date": "04/15/2025"})
    site.load(site.export("0331", REINSTATED), site.export("0430", left_again))

    assert site.query(LAST_NAMES) == [NONE, NONE, NAME, NAME]
    assert site.query("SELECT Phone FROM hr.Contact WHERE Who = 'A7'") == [("new",)]
    assert mail.subjects.count("hr-platform: an erased person is employed again") == 1
    assert [body for body in mail.bodies if "Ysolde" in body or "Quillfeather" in body] == []
    assert unfinished() == []
    site.run("verify")
    facts = site.facts()
    shutil.copy(site.folder / "backup/warehouse.duckdb", site.warehouse)
    site.change("backfill")
    assert site.facts() == facts
    assert site.query("SELECT Phone FROM hr.Contact WHERE Who = 'A7'") == [("new",)]


def test_a_file_sent_again_or_late_is_no_reinstatement(site):
    erased()

    site.load(site.export("0331", staff()), site.export("0531", staff(LEFT)))
    site.load(site.export("0215", REINSTATED), site.export("0430", REINSTATED))

    assert len(site.counts()) == 6
    assert leaks(site) == set()


@pytest.mark.parametrize("how", ["withdrawn", "corrected"])
def test_a_wrong_reinstatement_is_erased_again(site, how):
    erased()
    site.load(site.export("0331", REINSTATED), site.export("0430", staff(LEFT)))
    assert site.query(LAST_NAMES)[2:] == [NAME, NAME]

    if how == "withdrawn":
        site.change("withdraw", file_name("0331"), "--reason", "stale")
    else:
        site.load(site.export("0331_09", staff(LEFT)))
        site.load()

    assert leaks(site) == set()


@pytest.mark.parametrize("kind", ["text", "float"])
def test_a_rebuild_does_not_revive_the_row_that_an_erased_one_replaced(site, kind):
    site.configure(
        f'{FEED}\n[feeds.Desks]\nfolder = "d"\nmode = "upsert"\nkey = ["Desk"]\n'
        f'person_column = "Who"\ntypes = {{ Desk = "{kind}" }}'
    )
    desks = "SELECT CAST(Desk AS INTEGER), Who FROM hr.Desks ORDER BY 1"

    def send(name, rows):
        site.load("--feed", "Desks", site.export(name, b"Desk,Who\n" + rows))

    send("a.csv", b"1,A1\n2,A7\n3,A3\n4,A4\n")
    send("b.csv", b"1,A7\n2,A2\n4,A7\n")
    erased()
    send("c.csv", b"4,A5\n")
    assert site.query(desks) == [(2, "A2"), (3, "A3"), (4, "A5")]
    site.run("verify")

    site.warehouse.unlink()
    site.change("backfill")

    assert site.query(desks) == [(2, "A2"), (3, "A3"), (4, "A5")]


def test_an_older_record_spares_a_rehire_and_an_employee_whose_id_was_mistyped(site):
    erased()
    (path,) = site.lake.glob("receipts/erasures/*")
    at = json.loads(path.read_bytes())["at"]
    site.load(site.export("0331", staff({"Rehire Date": "02/25/2025"})))
    site.load("--feed", "Contact", site.export("d.csv", b"Who,Phone\nA7,new\n"))
    facts = site.facts()
    site.warehouse.unlink()
    path.unlink()
    common = {"positions": [], "marks": [], "until": "2025-02-14", "by": "someone", "at": at}
    rehired = {"positions": ["AAA000007"], "marks": [digest_of("quillfeather ysolde")]}
    for name, fields in (("a1", {}), ("A7", rehired)):
        path.with_stem(name).write_text(json.dumps(common | fields | {"associate_id": name}))

    site.load()

    assert site.facts() == facts
    assert site.query("SELECT Phone FROM hr.Contact ORDER BY 1") == [("kept",), ("new",)]
    assert files_holding(site.home, *rehired["marks"]) == []

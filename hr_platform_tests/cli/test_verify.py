"""`verify` names each difference and its cure, and the cure works."""

import hashlib
import re
import shutil

import polars as pl
import pytest

from hr_platform_tests.roster import as_csv, roster
from hr_platform_tests.site import Site, file_name

pytestmark = pytest.mark.xdist_group("verify")

LEFT = {2: {"Position Status": "Terminated", "Termination Date": "01/15/2025"}}
SILVER = "silver/employee_snapshot/2025-01-31.parquet"
ARCHIVED = f"processed/{file_name('0131')}"


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("verify"), in_memory=True)
    site.run("load", site.export("0131", roster(10, LEFT)), site.export("0228", roster(11, LEFT)))
    return site


@pytest.fixture
def site(loaded, tmp_path):
    shutil.copytree(loaded.folder, tmp_path, dirs_exist_ok=True)
    return Site(tmp_path, in_memory=True)


def sql(statement):
    return lambda site: site.execute(statement)


def edit_silver(site):
    path = site.lake / SILVER
    metadata = {k: v for k, v in pl.read_parquet_metadata(path).items() if k.startswith("hr_")}
    pl.read_parquet(path).with_columns(LastName=pl.lit("x")).write_parquet(path, metadata=metadata)


FIRST = "PositionID = 'AAA000001' AND DateAutoID = 1"
DAMAGE = {
    "an edited fact": (
        sql(f"UPDATE hr.FactEmployee SET HireDate = NULL WHERE {FIRST}"),
        "facts: 1 ",
    ),
    "another key": (sql(f"UPDATE hr.FactEmployee SET DepartmentAutoID = 0 WHERE {FIRST}"), "facts"),
    "a deleted fact": (sql(f"DELETE FROM hr.FactEmployee WHERE {FIRST}"), "facts: 1 "),
    "a doubled fact": (
        sql(f"INSERT INTO hr.FactEmployee FROM hr.FactEmployee WHERE {FIRST}"),
        "facts",
    ),
    "a renamed department": (
        sql("UPDATE hr.DimDepartment SET DepartmentDescription = 'x' WHERE DepartmentCode = 'D1'"),
        "DimDepartment",
    ),
    "an edited mart": (sql("UPDATE hr_marts.fct_workforce_month SET hires = hires + 1"), "marts"),
    "a deleted warehouse": (lambda site: site.warehouse.unlink(), "warehouse: it lacks"),
    "an empty silver file": (lambda site: (site.lake / SILVER).write_bytes(b""), SILVER),
    "an edited silver file": (edit_silver, SILVER),
}


@pytest.mark.parametrize("case", DAMAGE)
def test_a_difference_is_named_and_its_command_cures_it(site, case):
    damage, named = DAMAGE[case]
    damage(site)

    output = site.run("verify", expect=1).output

    assert named in output
    site.change(*re.search("Run `hr-platform ([^`]*)`", output)[1].split())
    assert "No difference" in site.run("verify").output


def test_it_changes_nothing_and_stale_marts_are_no_difference(site):
    assert site.run("verify").output == "No difference, in 2 files and 2 dates.\n"
    site.load(site.export("0331", roster(3)), site.export("0430", roster(11, LEFT)), expect=1)
    site.drop("0531", roster(11, LEFT))

    before = site.contents()
    output = site.run("verify").output

    assert all(words in output for words in ("await a refresh", "is held", "waits to be loaded"))
    assert site.contents() == before


def test_with_an_edited_or_lost_archive_the_good_copy_serves_and_other_dates_load(site):
    facts = site.facts()
    (site.lake / ARCHIVED).write_bytes(as_csv(roster(3)))
    (site.lake / "silver/employee_snapshot/2025-02-28.parquet").write_bytes(b"")
    assert f"{ARCHIVED} has been edited" in site.run("verify", expect=1).output

    site.load(site.export("0331", roster(11, LEFT)))
    site.warehouse.unlink()
    site.change("backfill")
    assert site.facts()[: len(facts)] == facts

    (site.lake / ARCHIVED).unlink()
    assert f"{ARCHIVED} is gone" in site.run("verify", expect=1).output
    site.load(site.folder / "exports" / file_name("0131"))
    site.run("verify")


def test_a_rewritten_file_has_its_checksums_as_received_and_as_stored(site):
    received = hashlib.sha256((site.lake / ARCHIVED).read_bytes()).hexdigest()
    site.change("erase", "A2", "--yes")
    stored = hashlib.sha256((site.lake / ARCHIVED).read_bytes()).hexdigest()

    assert f"as received {received}, as stored {stored}" in site.run("verify").output
    assert received != stored

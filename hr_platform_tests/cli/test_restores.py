"""A lake and a warehouse that disagree, and marts that were only partly built."""

import shutil

import dagster as dg
import pytest

from hr_platform.defs.assets.dbt import marts_definitions
from hr_platform.defs.instance import open_instance
from hr_platform.defs.jobs import core_definitions
from hr_platform.ingest import corrections
from hr_platform.installation import Installation
from hr_platform.lake.receipts import decide
from hr_platform_tests.roster import roster
from hr_platform_tests.site import file_name


def test_an_older_warehouse_is_not_reported_on_until_a_load_has_caught_up(site):
    site.load(site.export("0131", roster(10)), site.export("0228", roster(11)))
    backup = shutil.copy(site.warehouse, site.folder / "backup")
    site.load(site.export("0131_09", roster(12)), site.export("0331", roster(13)))
    site.change("withdraw", file_name("0228"), "--reason", "wrong")
    shutil.copy(backup, site.warehouse)

    assert "does not have 2025-01-31" in site.run("report", "--out", "r.html", expect=1).output
    site.load()

    assert site.counts() == {"0131": 12, "0331": 13}


def restore(site, backup):
    shutil.rmtree(site.lake)
    shutil.copytree(backup, site.lake)


def test_an_older_lake_changes_nothing_until_its_receipts_are_recovered(site):
    first = {"0131": 20, "0228": 21, "0228_09": 22, "0331": 23, "0430": 24, "0430_09": 9}
    site.load(*(site.export(name, roster(rows)) for name, rows in first.items()), expect=1)
    site.drop("0531", roster(10))
    backup = shutil.copytree(site.lake, site.folder / "backup")
    newer = site.export("0331_09", roster(25))
    site.load(newer, expect=1)
    site.change("release", file_name("0430_09"), "--reason", "checked")
    site.change("withdraw", file_name("0228_09"), "--reason", "checked")
    site.change("withdraw", file_name("0531"), "--reason", "checked")
    site.change("withdraw", file_name("0131"), "--reason", "checked", "--delete")
    expected = {"0228": 21, "0331": 25, "0430": 9}
    restore(site, backup)

    for command in (
        "load",
        "backfill",
        "backfill --from 2025-01-01",
        "verify",
        "report --out=r.html",
    ):
        output = site.run(*command.split(), expect=1).output
        assert file_name("0331_09") in output
        assert "hr-platform recover" in output
        assert site.counts() == expected

    site.change("recover")
    assert site.counts() == expected
    assert file_name("0131") not in site.names("processed")
    assert f"{file_name('0331_09')} is gone" in site.run("verify", expect=1).output

    site.load(newer)
    site.warehouse.unlink()
    site.change("backfill")
    assert site.counts() == expected
    site.run("verify")


def test_lost_receipts_come_back_whole(site):
    site.configure('[columns]\n"Position ID" = "Post"\n[feeds.T]\nfolder = "t"\nmode = "append"')
    site.load(site.export("ADP.csv", [{"Post": "P1"}]), "--date", "2025-01-31")
    site.load(site.export("0228", [{"Post": "P2"}]))
    site.load("--feed", "T", site.export("a.csv", b"Id\n1\n"), site.export("b.csv", b"Id\n2\n"))
    for name in (file_name("0228"), "a.csv"):
        site.change("withdraw", name, "--reason", "wrong")
    before = site.status()
    shutil.rmtree(site.lake / "receipts")

    assert "hr-platform recover" in site.change("backfill", expect=1).output
    site.change("recover")

    assert site.status() == before
    site.change("backfill")
    assert (site.counts(), site.query("SELECT Id FROM hr.T")) == ({"0131": 1}, [("2",)])


def test_deleting_the_warehouse_goes_back_to_an_older_lake(site):
    site.load(site.export("0131", roster(10)))
    backup = shutil.copytree(site.lake, site.folder / "backup")
    site.load(site.export("0131_09", roster(11)))
    restore(site, backup)

    site.warehouse.unlink()
    site.change("backfill")

    assert site.counts() == {"0131": 10}


def test_without_hr_toml_the_rules_last_used_apply_and_that_is_said(site):
    site.configure('[metrics]\nvoluntary_reasons = ["QUIT"]')
    assert "hr.toml" not in site.load(site.export("0131", roster(5))).output
    (site.folder / "hr.toml").unlink()

    assert "no hr.toml here, so the rules last used apply" in site.load().output
    assert Installation.from_settings().config.metrics.voluntary_reasons == ("QUIT",)

    site.run("init")
    site.load()
    (site.folder / "hr.toml").unlink()
    assert Installation.from_settings().config.metrics.voluntary_reasons == ()


@pytest.mark.parametrize("fallback", [{}, {"0228": 19}])
def test_an_older_warehouse_loses_the_date_that_a_file_no_longer_has(site, fallback):
    site.load(
        *(site.export("0228", roster(19)) for _ in fallback), site.export("0228_09", roster(20))
    )
    backup = shutil.copy(site.warehouse, site.folder / "backup")
    site.change("withdraw", file_name("0228_09"), "--reason", "misnamed")
    site.change("release", file_name("0228_09"), "--reason", "dated", "--date", "2025-03-31")
    shutil.copy(backup, site.warehouse)

    site.load()

    assert site.counts() == {"0331": 20} | fallback
    assert site.steps() == ["marts"]


def test_report_refuses_while_a_withdrawal_waits(site):
    site.load(site.export("0131", roster(10)), site.export("0228", roster(11)))
    installation = Installation.from_settings()
    corrections.withdraw(installation, file_name("0228"), decide("withdraw", "wrong"))

    assert "does not have 2025-02-28" in site.run("report", "--out", "r.html", expect=1).output


@pytest.mark.stored_instance
def test_load_mends_the_marts_after_one_model_was_materialised_alone(site):
    site.run("load", site.export("0131", roster(10)))
    installation = Installation.from_settings()
    everything = dg.Definitions.merge(
        core_definitions(installation.schema), marts_definitions(installation)
    )
    with open_instance(installation.settings) as instance:
        everything.resolve_job_def("refresh_marts").execute_in_process(
            instance=instance, asset_selection=[dg.AssetKey("dim_snapshot")]
        )
    assert site.steps() == ["marts"]

    assert "The marts are up to date" in site.run("load").output
    assert site.steps() == []


LAST_DAY = '[columns]\n"Termination Date" = "Last Day"'


def with_a_leaver():
    rows = roster(10)
    for row in rows:
        row.pop("Termination Date", None)
        row["Last Day"] = "01/15/2025" if row is rows[0] else ""
    return rows


def termination_dates(site):
    return site.query("SELECT count(TerminationDate) FROM hr.FactEmployee")[0][0]


def test_a_reread_outlives_a_restore_of_either_side(site):
    site.load(site.export("0131", with_a_leaver()))
    warehouse = shutil.copy(site.warehouse, site.folder / "warehouse")
    lake = shutil.copytree(site.lake, site.folder / "lake")
    site.configure(LAST_DAY)
    assert "change Termination Date in 1 of 10 rows" in site.change("backfill", "--reread").output

    shutil.copy(warehouse, site.warehouse)
    site.load()
    assert termination_dates(site) == 1

    restore(site, lake)
    assert "hr-platform recover" in site.change("backfill", expect=1).output
    site.change("recover")
    site.run("verify")
    site.change("backfill")
    assert termination_dates(site) == 1


def test_a_column_dropped_from_a_feed_does_not_return_with_an_older_warehouse(site):
    feed = '[feeds.T]\nfolder = "t"\nmode = "append"\n'
    site.configure(feed)
    site.load("--feed", "T", site.export("a.csv", b"Id,Badge\n1,77\n"))
    backup = shutil.copy(site.warehouse, site.folder / "backup")
    site.configure(feed + 'drop = ["Badge"]')
    site.change("backfill")
    shutil.copy(backup, site.warehouse)

    site.load()

    assert site.query("SELECT Id, Badge FROM hr.T") == [("1", None)]
    assert site.steps() == []


def test_a_lost_feed_file_is_put_back_and_not_sent_again(site):
    site.configure('[feeds.T]\nfolder = "t"\nmode = "replace"')
    for version in (b"Id\n1\n", b"Id\n2\n"):
        site.load("--feed", "T", site.export("a.csv", version))
    (site.lake / "processed/t/a.csv").unlink()

    assert "back as processed/t/a.csv" in site.run("verify", expect=1).output
    site.drop("a.csv", b"Id\n1\n", "processed/t")

    site.run("verify")
    assert site.query("SELECT Id FROM hr.T") == [("2",)]


def test_a_lost_file_with_a_given_date_is_not_to_be_sent_again(site):
    site.load(site.export("0131", roster(10)), "--date", "2025-02-28")
    (site.lake / "processed" / file_name("0131")).unlink()

    assert f"back as processed/{file_name('0131')}" in site.run("verify", expect=1).output


def test_the_archive_alone_gives_the_last_correction_and_names_what_it_cannot_place(site):
    for rows in range(11, 15):
        site.load(site.export("0228", roster(rows)))
    site.load(site.export("ADP.csv", roster(15)), "--date", "2025-03-31")
    site.drop("0131", roster(10), "processed/2025")
    shutil.rmtree(site.lake / "receipts")
    site.warehouse.unlink()

    said = site.change("backfill").output, site.run("verify", expect=1).output

    assert site.counts() == {"0228": 14}
    for output in said:
        assert f"processed/2025/{file_name('0131')}, processed/ADP.csv: not loaded" in output
    assert "--date 2025-03-31" in said[1]


def test_a_feed_is_rebuilt_after_its_person_column_was_renamed(site):
    feed = '[feeds.T]\nfolder = "t"\nmode = "append"\nperson_column = "{}"'
    for number, column in enumerate(("Emp", "Worker")):
        site.configure(feed.format(column))
        site.load("--feed", "T", site.export("a.csv", f"Id,{column}\n{number},A1\n".encode()))
    site.warehouse.unlink()

    site.change("backfill")

    rows = site.query("SELECT Id, Emp, Worker FROM hr.T ORDER BY Id")
    assert rows == [("0", "A1", None), ("1", None, "A1")]
    site.run("verify")


def test_a_file_that_is_given_its_date_again_wins_it_back(site):
    for rows in (10, 11, 10, 10):
        site.load(site.export("ADP.csv", roster(rows)), "--date", "2025-01-31")

    assert site.counts() == {"0131": 10}
    assert site.states() == ["superseded", "superseded", "loaded", "duplicate"]

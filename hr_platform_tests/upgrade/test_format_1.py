"""What release 0.1.0 stored opens whole. `make_installation.py` tells its history."""

import json
import lzma
import shutil
import subprocess
from pathlib import Path

import dagster as dg
import pytest

from hr_platform.defs.instance import open_instance
from hr_platform.installation import Installation
from hr_platform.privacy.finishing import unfinished_erasures
from hr_platform.settings import Settings
from hr_platform_tests.defs.daemon import Daemon
from hr_platform_tests.leaks import files_holding
from hr_platform_tests.roster import roster
from hr_platform_tests.site import Site, file_name

ALL_LOADED = {"0131": 20, "0228": 21, "0331": 14, "0531": 15, "0630": 16}
FEEDS = {
    "SELECT Id, Desk FROM hr.Contact": [("A1", "south"), ("A2", "east")],
    "SELECT Code FROM hr.Units": [("NEW1",), ("NEW2",)],
    "SELECT Id, Hours FROM hr.Training": [("A1", 1), ("A4", 100)],
}
HEADCOUNTS = "SELECT closing_headcount FROM hr_marts.fct_workforce_month ORDER BY month_start"


@pytest.fixture
def site(tmp_path):
    archive = lzma.decompress(Path(__file__).with_name("format_1.tar.xz").read_bytes())
    # Not with tarfile, whose safe extraction Debian 12's Python lacks.
    subprocess.run(["tar", "-xof", "-"], input=archive, cwd=tmp_path, check=True)
    return Site(tmp_path)


def feeds(site):
    return {sql: sorted(site.query(sql)) for sql in FEEDS}


def test_status_says_what_it_said_before(site):
    def told(files):
        # A waiting file's ID and place in the list go by its inode, which unpacking changes.
        kept = ("name", "snapshot_date", "reason", "rows", "path", "checksum", "state")
        return sorted(
            str([each["id"] * bool(each["checksum"]), *map(each.get, kept)])
            + str([(one["action"], one["by"], one["at"]) for one in each["decisions"]])
            for each in files
        )

    before = json.loads((site.folder / "status.json").read_text("utf-8"))["files"]

    assert told(site.status()) == told(before)
    assert {each["state"] for each in before} == {
        "loaded", "duplicate", "withdrawn", "held", "waiting",
    }  # fmt: skip


def test_the_first_load_takes_what_waited_and_changes_nothing_else(site):
    before = site.tables()

    site.run("load")

    assert site.counts() == ALL_LOADED
    assert feeds(site) == FEEDS
    after = site.tables()
    assert site.query("SELECT LoadedFile FROM hr.Contact WHERE Desk = 'south'") == [("c2.csv",)]
    for feed in ("Contact", "Units", "Training"):
        after[feed] = site.query(f"SELECT * EXCLUDE (LoadedFile, LoadedFileDate) FROM hr.{feed}")
    assert [name for name in before if not set(before[name]) <= set(after[name])] == []
    assert len(after["LoadLog"]) == len(before["LoadLog"]) + 2
    # One of each file's people has left. Two who miss March's file come back with the same start.
    assert site.query(HEADCOUNTS) == [(19,), (20,), (15,), (15,), (15,), (15,)]
    assert site.query("SELECT FormatVersion FROM hr.PlatformLock") == [(2,)]
    assert site.steps() == []


def test_it_rebuilds_from_the_archive_without_the_erased(site):
    site.load()
    facts = site.facts()
    site.warehouse.unlink()
    shutil.rmtree(site.lake / "silver")

    site.change("backfill")

    assert site.facts() == facts
    assert feeds(site) == FEEDS
    assert files_holding(site.home, "Last4")
    assert files_holding(site.home, "Last5") + files_holding(site.home, "desk-of-five") == []


def test_its_erasure_holds_and_loses_its_clear_text_and_plain_digests(site):
    (old,) = (json.loads(each.read_bytes()) for each in site.lake.glob("receipts/erasures/*"))
    # Only the record's digest of the name can tell that this manager is the erased A5.
    rows = roster(16, {2: {"Reports To Name": "Last5, First5"}})

    site.load(site.export("0731", rows[:4] + rows[5:]))

    assert site.counts()["0731"] == 15
    assert files_holding(site.home, "Last5", *old["marks"]) == []
    assert files_holding(site.lake / "receipts/erasures", "Analyst", "2025-01-15", "2020-") == []
    assert unfinished_erasures(Installation.from_settings()) == []


def test_without_the_old_warehouse_only_a_replace_feed_has_to_be_sent_again(site):
    site.warehouse.unlink()

    assert "Send the current ones again" in site.change("backfill", expect=1).output
    site.load("--feed", "Units", *(site.lake / f"processed/units/u{n}.csv" for n in (3, 4)))

    assert site.counts() == ALL_LOADED
    assert feeds(site) == FEEDS


def test_a_feed_keeps_its_order_when_it_is_first_loaded_into_a_new_warehouse(site):
    site.warehouse.unlink()
    site.load("--feed", "Contact", site.export("c3.csv", b"Id,Desk\nA1,west\n"), expect=1)

    site.change("backfill", expect=1)

    assert site.query("SELECT Desk FROM hr.Contact ORDER BY Id") == [("west",), ("east",)]


def test_its_files_can_be_released_and_withdrawn(site):
    site.change("release", file_name("0228_09"), "--reason", "right after all")
    site.change("release", file_name("0430"), "--reason", "sold")
    site.change("withdraw", file_name("0131"), "--reason", "a test")
    site.change("release", "t3.csv", "--reason", "hours unknown")
    site.change("withdraw", "c2.csv", "--reason", "moved back")

    assert site.counts() == {"0228": 25, "0331": 14, "0430": 6, "0531": 15, "0630": 16}
    assert site.query("SELECT count(*), sum(Hours) FROM hr.Training") == [(4, 111)]
    assert site.query("SELECT Desk FROM hr.Contact ORDER BY Id") == [("north",), ("east",)]


def test_dagster_keeps_its_history_and_the_sensor_goes_on_from_its_cursor(site, monkeypatch):
    with open_instance(Settings.load()) as instance:
        runs = {run.run_id for run in instance.get_runs()}
        cursors = {
            each.instigator_name: each.instigator_data.cursor
            for each in instance.all_instigator_state()
        }
        daemon = Daemon(instance, monkeypatch)
        daemon.cursor = cursors["data_lake_sensor"]
        assert daemon.cursor
        daemon.work()
        daemon.work()

        assert (site.counts(), feeds(site)) == (ALL_LOADED, FEEDS)
        assert daemon.work() == []
        assert runs < {run.run_id for run in instance.get_runs()}
        loads = instance.fetch_materializations(dg.AssetKey("FactEmployee"), 100).records
        assert {each.partition_key for each in loads if each.run_id in runs} == {
            "2025-01-31", "2025-02-28", "2025-03-31",
        }  # fmt: skip
        assert len(instance.get_dynamic_partitions("snapshot_date")) == len(ALL_LOADED)

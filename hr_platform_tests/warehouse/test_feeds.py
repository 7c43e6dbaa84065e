"""Feeds, as part of the contract of every warehouse."""

from datetime import UTC, datetime, timedelta

import pytest

from hr_platform.lake.lake import Lake
from hr_platform.loading.feeds import load_feed
from hr_platform.warehouse import catalog
from hr_platform.warehouse.errors import WarehouseError
from hr_platform_tests.loading.without_dagster import install


class Contacts:
    def __init__(self, **declared):
        self.installation = install(feeds={"Contact": {"folder": "contact", **declared}})
        self.warehouse = self.installation.warehouse
        self.lake = self.installation.feed_lake("Contact")

    def load(self, *files):
        for number, text in enumerate(files):
            self.lake.store.write(f"{self.lake.unprocessed}/{number}.csv", text.encode())
        with self.warehouse:
            return [each.verdict for each in load_feed(self.installation, "Contact", "run")]

    def rows(self, *names):
        with self.warehouse:
            table = catalog.read_tables(self.warehouse.database)["contact"]
            sql = f"SELECT {table.listed(list(names))} FROM {table}"
            return sorted(self.warehouse.database.query(sql).rows(), key=repr)


def test_upsert_keeps_the_newest_row_of_each_key_and_gains_columns(backend):
    feed = Contacts(mode="upsert", key=["Id"], newest_by="Changed", split_email="Email")
    feed.load(
        "Id,Changed,Email\n#1,10/1/2025,new@a.example\nb,1/1/2025,b@a.example\nB,1/1/2025,\n",
        "Id,Changed,Email\n#1,9/1/2025,old@a.example\n",
    )

    feed.load(
        "id,changed,email,Valid? 100%\n#1,9/30/2025,stale@a.example,x\nb,1/1/2025,b@b.example,y\n"
    )

    assert feed.rows("Id", "Changed", "EmailDomain", "Valid? 100%") == [
        ("#1", "10/1/2025", "a.example", None),
        ("B", "1/1/2025", None, None),
        ("b", "1/1/2025", "b.example", "y"),
    ]
    (loaded_at,) = feed.rows("LoadedAt")[0]
    assert abs(datetime.now(UTC).replace(tzinfo=None) - loaded_at) < timedelta(minutes=10)


def test_newest_by_reads_stored_and_new_dates_the_same_way(backend):
    feed = Contacts(mode="upsert", key=["Id"], newest_by="At")
    feed.load("Id,At\n1,10/02/2025\n2,25/02/2025\n")

    assert feed.load("Id,At\n1,01/03/2025\n") == ["accepted"]
    assert feed.load("Id,At\n2,01/20/2025\n") == feed.load("Id,At\n2,45800\n") == ["held"]
    assert feed.load("Id,At\n2,20250401\n") == ["accepted"]

    assert feed.rows("Id", "At") == [("1", "01/03/2025"), ("2", "20250401")]


def test_replace_takes_the_whole_batch_and_an_empty_or_bad_one_changes_nothing(backend):
    types = {"Id": "integer", "Score": "float", "Done": "boolean"}
    feed = Contacts(mode="replace", types=types)
    feed.load("Id,Score,Done\n1,0.5,no\n")
    feed.load("Id,Score,Done\n2,1.25,yes\n", "Id\n3\n")

    assert feed.load("Id,Score\n", "") == ["accepted", "accepted"]
    assert feed.load("Hello,team\nsee,attached\n") == ["held"]
    assert feed.load("Id,Other\n4,x\n", "Id\nfive\n") == ["held", "held"]

    assert feed.rows("Id", "Score", "Done") == [(2, 1.25, True), (3, None, None)]
    with pytest.raises(WarehouseError, match="no column Other"):
        feed.rows("Other")


@pytest.mark.parametrize("mode", ["append", "replace"])
def test_a_crash_while_archiving_loads_nothing_twice(backend, monkeypatch, mode):
    feed = Contacts(mode=mode)
    move, moved = Lake.move, []

    def move_only_one(lake, *arguments):
        if moved:
            raise OSError
        moved.append(move(lake, *arguments))
        return moved[0]

    with monkeypatch.context() as patched, pytest.raises(OSError):
        patched.setattr(Lake, "move", move_only_one)
        feed.load("Id\n1\n", "Id\n2\n")
    (left,) = feed.lake.waiting_files()
    feed.lake.store.write(left.path, b"Id\n2\n", replace=True)

    feed.load()

    assert feed.rows("Id") == [("1",), ("2",)]
    assert len(feed.lake.store.files(feed.lake.processed)) == 2


def test_a_failure_after_emptying_leaves_the_table_and_the_files(backend, monkeypatch):
    feed = Contacts(mode="replace")
    feed.load("Id\n1\n")

    def refuse():
        raise WarehouseError("refused")

    with monkeypatch.context() as patched, pytest.raises(WarehouseError):
        patched.setattr(feed.warehouse.dialect, "commit", refuse)
        feed.load("Id\n2\n")

    assert feed.rows("Id") == [("1",)]
    feed.load()
    assert feed.rows("Id") == [("2",)]

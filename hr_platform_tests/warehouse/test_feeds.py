"""Feeds, as part of the contract of every warehouse."""

from datetime import UTC, datetime, timedelta

import pytest

from hr_platform.errors import WarehouseError
from hr_platform.lake.lake import Area
from hr_platform.warehouse import catalog
from hr_platform_tests.warehouse.snapshots import column_of, name_of, run

UPSERT = 'mode = "upsert"\nkey = ["Id"]\n'


class Contacts:
    """A feed on the backend's warehouse, loaded through the command line."""

    def __init__(self, site, warehouse, declaration):
        self.site, self.warehouse = site, warehouse
        site.configure(f'[feeds.Contact]\nfolder = "contact"\n{declaration}')

    def load(self, *files, expect=None):
        """The states that the files end in."""
        before = {file["id"] for file in self.site.status()}
        for number, text in enumerate(files):
            self.site.drop(f"{number}.csv", text.encode(), "unprocessed/contact")
        self.site.load(expect=expect)
        return [file["state"] for file in self.site.status() if file["id"] not in before]

    def rows(self, *names):
        with self.warehouse:
            table = catalog.read_tables(self.warehouse.database)["contact"]
            sql = f"SELECT {table.listed(list(names))} FROM {table}"
            return sorted(self.warehouse.database.query(sql).rows(), key=repr)


def test_upsert_keeps_the_newest_row_of_each_key_and_gains_columns(site, warehouse):
    feed = Contacts(site, warehouse, f'{UPSERT}newest_by = "Changed"\nsplit_email = "Email"')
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


def test_newest_by_reads_stored_and_new_dates_the_same_way(site, warehouse):
    feed = Contacts(site, warehouse, f'{UPSERT}newest_by = "At"')
    feed.load("Id,At\n1,10/02/2025\n2,25/02/2025\n")

    assert feed.load("Id,At\n1,01/03/2025\n") == ["loaded"]
    assert feed.load("Id,At\n2,01/20/2025\n") == feed.load("Id,At\n2,45800\n") == ["held"]
    assert feed.load("Id,At\n2,20250401\n") == ["loaded"]

    assert feed.rows("Id", "At") == [("1", "01/03/2025"), ("2", "20250401")]


def test_replace_takes_the_whole_batch_and_an_empty_or_bad_one_changes_nothing(site, warehouse):
    types = 'types = { Id = "integer", Score = "float", Done = "boolean" }'
    feed = Contacts(site, warehouse, f'mode = "replace"\n{types}')
    feed.load("Id,Score,Done\n1,0.5,no\n")
    feed.load("Id,Score,Done\n2,1.25,yes\n", "Id\n3\n")

    assert feed.load("Id,Score\n", "") == ["loaded", "loaded"]
    assert feed.load("Hello,team\nsee,attached\n") == ["held"]
    assert feed.load("Id,Other\n4,x\n", "Id\nfive\n") == ["held", "held"]

    assert feed.rows("Id", "Score", "Done") == [(2, 1.25, True), (3, None, None)]
    with pytest.raises(WarehouseError, match="no column Other"):
        feed.rows("Other")


@pytest.mark.parametrize("mode", ["append", "replace"])
def test_a_crash_while_archiving_loads_nothing_twice(site, warehouse, monkeypatch, mode):
    feed = Contacts(site, warehouse, f'mode = "{mode}"')
    move, moved = Area.move, []

    def move_only_one(area, *arguments):
        if moved:
            raise OSError
        moved.append(move(area, *arguments))
        return moved[0]

    with monkeypatch.context() as patched:
        patched.setattr(Area, "move", move_only_one)
        feed.load("Id\n1\n", "Id\n2\n", expect=1)
    (left,) = site.names("unprocessed/contact")
    site.drop(left, b"Id\n2\n", "unprocessed/contact")

    feed.load()

    assert feed.rows("Id") == [("1",), ("2",)]
    assert len(site.names("processed/contact")) == 2


def test_a_failure_after_emptying_leaves_the_table_and_the_files(site, warehouse, monkeypatch):
    feed = Contacts(site, warehouse, 'mode = "replace"')
    feed.load("Id\n1\n")

    def refuse(_):
        raise WarehouseError("refused")

    with monkeypatch.context() as patched:
        patched.setattr(type(warehouse.dialect), "commit", refuse)
        feed.load("Id\n2\n", expect=1)

    assert feed.rows("Id") == [("1",)]
    feed.load()
    assert feed.rows("Id") == [("2",)]


def test_a_withdrawal_rebuilds_the_table_and_spares_rows_that_came_from_elsewhere(site, warehouse):
    feed = Contacts(site, warehouse, UPSERT)
    feed.load("Id,Phone\n1,old\n2,old\n")
    feed.load("Id,Phone\n2,wrong\n3,wrong\n")
    table, key = name_of(warehouse, "Contact"), column_of(warehouse, "Id")
    run(warehouse, f"INSERT INTO {table} ({key}) VALUES ('theirs')")

    site.change("withdraw", site.status()[1]["id"], "--reason", "wrong")

    assert feed.rows("Id", "Phone") == [("1", "old"), ("2", "old"), ("theirs", None)]
    assert site.states() == ["loaded", "withdrawn"]


def test_existing_columns_of_numbers_take_exact_values_and_never_round(site, warehouse):
    feed = Contacts(site, warehouse, f'{UPSERT}types = {{ Days = "float" }}')
    float_type = warehouse.dialect.types["float"]
    kinds = {"Id": "DECIMAL(4,1)", "Pay": "DECIMAL(18,2)", "Rate": float_type, "Days": "INTEGER"}
    columns = ", ".join(f"{column_of(warehouse, name)} {kind}" for name, kind in kinds.items())
    columns += f", {column_of(warehouse, 'Theirs')} INTEGER NOT NULL"
    warehouse.prepare()
    table = name_of(warehouse, "Contact")
    run(warehouse, f"CREATE TABLE {table} ({columns})")

    feed.load("Id,Pay,Rate,Days\n1.5,12.50,0.5,1\n2,1,1,1\n")
    feed.load('Id,Pay,Rate,Days\n2.0,"$1,234,567,890,123,456.78",1.25,2.0\n')

    assert feed.load("Id,Pay\n3,12.505\n4,0.5\n") == feed.load("Id,Days\n3,1.5\n") == ["held"]
    for row in ((1.5, "12.50", 0.5, 1), (2, "1234567890123456.78", 1.25, 2)):
        equal = (f"{column_of(warehouse, n)} = {v}" for n, v in zip(kinds, row, strict=True))
        with warehouse:
            found = f"SELECT COUNT(*) FROM {table} WHERE {' AND '.join(equal)}"
            assert warehouse.database.number(found) == 1
    assert len(feed.rows("Days")) == 2
    site.run("verify")

"""Feeds share the exports' lifecycle: release, withdraw and backfill."""

import shutil

import pytest

from hr_platform_tests.cli.small_feed import declare, rows, send
from hr_platform_tests.cli.test_faults import killed_at_each_step, needs_posix
from hr_platform_tests.leaks import files_holding
from hr_platform_tests.roster import roster
from hr_platform_tests.site import Site


@pytest.mark.parametrize(
    ("mode", "with_all", "without_b", "with_a_alone"),
    [
        ("append", "x,1 x,2 y,1 z,3", "x,1 y,1 z,3", "x,1 y,1"),
        ("upsert", "x,2 y,1 z,3", "x,1 y,1 z,3", "x,1 y,1"),
        ("replace", "z,3", "z,3", "x,1 y,1"),
    ],
)
def test_a_withdrawal_leaves_the_table_as_if_the_file_had_never_come(
    site, mode, with_all, without_b, with_a_alone
):
    declare(site, mode)
    send(site, a="x,1 y,1")
    send(site, b="x,2")
    send(site, c="z,3")

    for action, name, expected in (
        ("withdraw", "b.csv", without_b),
        ("withdraw", "c.csv", with_a_alone),
        ("withdraw", "a.csv", ""),
        ("release", "c.csv", "z,3"),
        ("release", "a.csv", without_b),
        ("release", "b.csv", with_all),
    ):
        site.change(action, name, "--reason", "checked")
        assert rows(site) == expected
    assert site.steps() == []


def test_a_release_loads_the_whole_batch_with_bad_cells_blank(site):
    declare(site, "upsert")
    send(site, a="x,1", b="y,many ,5", expect=1)

    output = site.change("release", "b.csv", "--reason", "unknown").output

    assert "faults accepted by a release: line 2, N: not a whole number" in output
    assert rows(site) == "x,1 y,None"
    assert (site.states(), site.names("held/t")) == (["loaded", "loaded"], [])


def test_a_batch_that_was_corrected_in_part_is_never_loaded_twice(site):
    declare(site, "append")
    send(site, a="x,1", b="y,many z,3", expect=1)
    send(site, b="y,2 z,3")
    faulty = site.status()[1]["id"]

    assert faulty in site.change("release", "a.csv", "--reason", "fine", expect=1).output
    assert "Give one's ID" in site.change("release", "b.csv", "--reason", "fine", expect=2).output
    site.change("withdraw", faulty, "--reason", "corrected")
    site.change("release", "a.csv", "--reason", "fine")

    assert rows(site) == "x,1 y,2 z,3"


def test_only_a_backfill_applies_old_files_under_a_new_mode(site):
    declare(site, "replace")
    send(site, a="x,1")
    send(site, b="x,2")
    declare(site, "append")
    send(site, c="y,3")

    assert "another mode" in site.change("withdraw", "c.csv", "--reason", "wrong", expect=1).output
    assert rows(site) == "x,2 y,3"
    site.change("backfill")
    site.change("withdraw", "c.csv", "--reason", "wrong")
    assert rows(site) == "x,1 x,2"


def test_after_a_backfill_under_a_new_mode_a_replace_feed_falls_back(site):
    declare(site, "upsert")
    send(site, a="x,1")
    send(site, b="y,2")
    declare(site, "replace")

    site.change("backfill")
    site.change("withdraw", "b.csv", "--reason", "wrong")

    assert rows(site) == "x,1"


def test_a_dropped_table_is_filled_again(site):
    declare(site, "append")
    send(site, a="x,1")
    site.execute("DROP TABLE hr.T")

    send(site, b="y,2")

    assert rows(site) == "x,1 y,2"


def test_a_new_warehouse_gets_no_file_while_an_earlier_one_is_lost(site):
    declare(site, "append")
    send(site, a="x,1")
    send(site, b="y,2")
    (site.lake / "processed/t/a.csv").unlink()
    site.warehouse.unlink()

    assert "a.csv is gone" in send(site, c="z,3", expect=1).output
    assert "T" not in site.tables()
    site.change("withdraw", "a.csv", "--reason", "lost")

    assert rows(site) == "y,2 z,3"


def test_a_warehouse_from_before_a_release_gets_the_file_in_its_place(site):
    declare(site, "upsert")
    for name, content in (("a", "x,1"), ("b", "x,2 y,2"), ("c", "y,3")):
        send(site, **{name: content})
    site.change("withdraw", "b.csv", "--reason", "wrong")
    backup = shutil.copy(site.warehouse, site.folder / "backup")
    site.change("release", "b.csv", "--reason", "right")
    shutil.copy(backup, site.warehouse)

    assert "Feeds loaded: T" in site.load().output
    assert rows(site) == "x,2 y,3"


def test_files_that_no_longer_fit_can_be_withdrawn_one_by_one(site):
    declare(site, "upsert")
    send(site, a="x,1")
    send(site, b="y,2")
    site.configure('[feeds.T]\nfolder = "t"\nmode = "upsert"\nkey = ["Id", "Year"]')
    site.load("--feed", "T", site.export("c.csv", b"Id,Year,N\nz,2025,3"))

    output = site.change("withdraw", "a.csv", "--reason", "old", expect=1).output
    assert "b.csv no longer fits" in output
    site.change("withdraw", "b.csv", "--reason", "old")

    assert rows(site) == "z,3"


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("upsert", "x,11"), ("replace", "x,11"), ("append", " ".join(f"x,{n}" for n in range(12)))],
    ids=["upsert", "replace", "append"],
)
def test_a_new_warehouse_gets_the_files_in_the_order_of_arrival(site, mode, expected):
    declare(site, mode)
    for number in range(12):
        send(site, same=f"x,{number}")

    for command in ("load", "backfill"):
        site.warehouse.unlink()
        site.change(command)
        assert rows(site) == expected


def test_an_older_warehouse_catches_up_without_doubling(site):
    declare(site, "append")
    send(site, a="x,1")
    send(site, b="y,2")
    backup = shutil.copy(site.warehouse, site.folder / "backup")
    send(site, c="z,3")
    site.change("withdraw", "a.csv", "--reason", "wrong")
    shutil.copy(backup, site.warehouse)

    site.load()

    assert rows(site) == "y,2 z,3"


def test_a_rebuild_keeps_the_rows_that_the_table_had_from_elsewhere(site):
    declare(site, "append")
    send(site, a="x,1")
    site.execute("INSERT INTO hr.T (Id, N) VALUES ('own', 9)")

    site.change("backfill")
    site.change("withdraw", "a.csv", "--reason", "wrong")

    assert rows(site) == "own,9"


def test_a_table_that_cannot_be_rebuilt_is_left_as_it_is(site):
    declare(site, "append")
    send(site, a="x,1")
    send(site, b="y,2")
    (site.lake / "processed/t/a.csv").unlink()

    for command in (["backfill"], ["withdraw", "b.csv", "--reason", "wrong"]):
        assert "T cannot be rebuilt" in site.change(*command, expect=1).output
        assert rows(site) == "x,1 y,2"


@pytest.mark.stored_instance
def test_a_rebuild_after_an_erasure_has_every_file_but_not_the_person(site):
    declare(site, "append", 'person_column = "Id"')
    left = {2: {"Position Status": "Terminated", "Termination Date": "01/15/2025"}}
    site.load(site.export("0131", roster(3, left)))
    send(site, a="A1,1 A2,987654321")
    send(site, b="A2,987654321 A3,3")
    site.change("erase", "A2", "--yes")

    site.change("backfill")

    assert rows(site) == "A1,1 A3,3"
    assert files_holding(site.home, "987654321") == []


@pytest.mark.parametrize("name", ["class", "release", "context"])
def test_a_feed_can_have_a_name_that_python_or_a_job_uses(site, name):
    site.configure(f'[feeds.{name}]\nfolder = "t"\nmode = "append"')
    site.load("--feed", name, site.export("a.csv", b"Id\n1\n"))

    assert site.query(f'SELECT Id FROM hr."{name}"') == [("1",)]


@needs_posix
def test_a_kill_at_any_step_of_a_withdrawal_leaves_the_table_old_or_new(tmp_path, blank_instance):
    site = Site(tmp_path / "site", blank_instance)
    declare(site, "append")
    send(site, a="x,1")
    send(site, b="y,2")
    site.drop("c.csv", b"Id,N\nz,3", "unprocessed/t")
    withdraw = ("withdraw", "a.csv", "--reason", "wrong", "--no-marts")

    for killed in killed_at_each_step(site, *withdraw):
        assert rows(killed) in ("x,1 y,2", "y,2 z,3")
        killed.load()
        assert rows(killed) == ("y,2 z,3" if killed.states()[0] == "withdrawn" else "x,1 y,2 z,3")

"""What every lake must do. `HR_TEST_LIVE=azure` also runs it on the lake in your settings."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote

import pytest

from hr_platform.lake.store import ChangedError, DryRunStore, LakeError, MissingError, TakenError

AWKWARD_NAMES = ["a b.csv", "a%20b.csv", "50%.csv", "no #1 & +2.csv", "Zoë's 従業員.csv"]


def contents(store, folder):
    return {entry.name: store.read(entry.path) for entry in store.files(folder)}


def outcomes(action, count):
    """What `action(n)` raised in each of `count` threads: an error's class, or None."""
    with ThreadPoolExecutor(count) as pool:
        errors = [each.exception() for each in [pool.submit(action, n) for n in range(count)]]
    return [error and type(error) for error in errors]


@pytest.mark.parametrize("content", [b"", b"one\r\n", bytes(range(256)) * 999], ids=len)
def test_bytes_come_back_as_written(store, content):
    store.write("in/new/a.csv", content)

    assert store.read("in/new/a.csv") == content
    assert store.stat("in/new/a.csv").size == len(content)


def test_a_local_file_is_copied_and_left_in_place(store, tmp_path):
    original = tmp_path / "original.csv"
    original.write_bytes(b"rows")

    store.write("in/a.csv", original)

    assert store.read("in/a.csv") == original.read_bytes() == b"rows"


def test_missing_things_are_no_error_until_read_or_moved(store):
    assert store.files("in") == []
    assert store.stat("in/a.csv") is None
    store.delete("in/a.csv")
    store.delete("in/a.csv", version="0x1")
    store.remove_unfinished("in", datetime.now(UTC))
    with pytest.raises(MissingError):
        store.read("in/a.csv")
    with pytest.raises(MissingError):
        store.move("in/a.csv", "out/a.csv")


def test_a_listing_holds_the_folders_own_files_by_name(store):
    names = [f"{number}.csv" for number in range(8)]
    for name in [*reversed(names), ".hidden", "deeper/x.csv"]:
        store.write(f"in/{name}", b"x")
    store.write("in_too/y.csv", b"x")

    assert [entry.path for entry in store.files("in")] == [f"in/{name}" for name in names]


def test_a_walk_holds_every_file_below_the_folder(store):
    paths = ["in/.hidden", "in/a.csv", "in/deep/er/b c.csv", "in/deep/z.csv"]
    for path in [*paths, "in_too/y.csv"]:
        store.write(path, b"x")
    trial = DryRunStore(store)
    trial.delete("in/deep/z.csv")
    trial.write("in/new/n.csv", b"x")

    assert store.walk("in") == [store.stat(path) for path in paths]
    assert [entry.path for entry in trial.walk("in")] == [*paths[:3], "in/new/n.csv"]
    assert store.walk("nowhere") == []


def test_a_folder_is_not_a_file(store):
    store.write("in/deeper/a.csv", b"x")

    assert store.stat("in/deeper") is None


def test_a_listing_and_a_look_agree(store):
    store.write("in/a.csv", b"rows")

    [entry] = store.files("in")

    assert entry == store.stat("in/a.csv")
    assert entry.modified.utcoffset() == timedelta(0)
    assert abs(entry.modified - datetime.now(UTC)) < timedelta(minutes=5)
    assert store.read(entry.path, entry.version) == b"rows"


def test_nothing_is_overwritten_unless_asked(store):
    store.write("in/a.csv", b"first")
    store.write("in/b.csv", b"other")

    with pytest.raises(TakenError):
        store.write("in/a.csv", b"again")
    with pytest.raises(TakenError):
        store.move("in/b.csv", "in/a.csv")

    assert contents(store, "in") == {"a.csv": b"first", "b.csv": b"other"}


def test_a_move_replaces_when_asked(store):
    store.write("in/a.csv", b"first")
    store.write("in/b.csv", b"other")

    store.move("in/b.csv", "in/a.csv", replace=True)

    assert contents(store, "in") == {"a.csv": b"other"}


def test_an_old_version_is_neither_read_moved_nor_deleted(store):
    store.write("in/a.csv", b"first")
    old = store.stat("in/a.csv").version
    store.write("in/a.csv", b"later", replace=True)

    with pytest.raises(ChangedError):
        store.read("in/a.csv", old)
    with pytest.raises(ChangedError):
        store.move("in/a.csv", "out/a.csv", version=old)
    with pytest.raises(ChangedError):
        store.delete("in/a.csv", old)

    assert contents(store, "in") == {"a.csv": b"later"}
    assert store.files("out") == []


def test_a_write_replaces_only_the_version_that_it_names(store):
    store.write("in/a.json", b"first")
    first = store.stat("in/a.json").version
    store.write("in/a.json", b"later", version=first)

    for path in ("in/a.json", "in/gone.json"):
        with pytest.raises(ChangedError):
            store.write(path, b"stale", version=first)

    assert contents(store, "in") == {"a.json": b"later"}


def test_one_of_several_writers_replaces_a_version(store):
    store.write("in/a.json", b"first")
    first = store.stat("in/a.json").version

    errors = outcomes(lambda n: store.write("in/a.json", b"writer %d" % n, version=first), 6)

    assert errors.count(ChangedError) == 5
    assert contents(store, "in") == {"a.json": b"writer %d" % errors.index(None)}


def test_a_missing_local_file_is_a_clear_error(store, tmp_path):
    with pytest.raises(LakeError):
        store.write("in/a.csv", tmp_path / "absent.csv")

    assert store.files("in") == []


def test_the_current_version_is_deleted(store):
    store.write("in/a.csv", b"rows")

    store.delete("in/a.csv", store.stat("in/a.csv").version)

    assert store.files("in") == []


def test_the_first_file_ever_is_archived_with_no_folder_waiting(store):
    store.write("in/a.csv", b"rows")

    store.move("in/a.csv", "out/2025/b.csv", version=store.files("in")[0].version)

    assert contents(store, "out/2025") == {"b.csv": b"rows"}
    assert store.files("in") == []


def test_awkward_names_stay_apart_and_intact(store):
    for name in AWKWARD_NAMES:
        store.write(f"in 100%25/{name}", name.encode())
    for name in reversed(AWKWARD_NAMES):
        store.move(f"in 100%25/{name}", f"out/{name}")

    assert contents(store, "out") == {name: name.encode() for name in AWKWARD_NAMES}


def test_clearing_unfinished_writes_spares_other_files(store):
    for name in ("a.csv", "b.part", ".keep"):
        store.write(f"in/{name}", b"x")

    store.remove_unfinished("in", datetime.now(UTC) + timedelta(hours=1))

    assert all(store.stat(f"in/{name}") for name in ("a.csv", "b.part", ".keep"))


def test_the_address_ends_with_the_path(store):
    assert unquote(store.url("in/a b.csv")).replace("\\", "/").endswith("/in/a b.csv")


def test_one_of_several_writers_gets_a_name(store):
    errors = outcomes(lambda n: store.write("in/a.csv", b"writer %d" % n), 6)

    assert errors.count(TakenError) == 5
    assert contents(store, "in") == {"a.csv": b"writer %d" % errors.index(None)}


def test_one_of_several_movers_gets_a_file(store):
    store.write("in/a.csv", b"rows")

    errors = outcomes(lambda n: store.move("in/a.csv", f"out/{n}.csv"), 6)

    assert errors.count(MissingError) == 5
    assert contents(store, "out") == {f"{errors.index(None)}.csv": b"rows"}


def test_a_reader_sees_only_whole_files_while_they_are_replaced(store):
    versions = [bytes([number]) * 50_000 for number in range(6)]
    store.write("in/a.csv", versions[0])

    with ThreadPoolExecutor(1) as pool:
        writes = [pool.submit(store.write, "in/a.csv", each, replace=True) for each in versions]
        while not writes[-1].done():
            assert [(each.name, each.size) for each in store.files("in")] == [("a.csv", 50_000)]
            assert store.read("in/a.csv") in versions

    assert [write.exception() for write in writes] == [None] * 6
    assert store.read("in/a.csv") == versions[-1]

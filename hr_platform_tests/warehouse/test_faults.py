"""The contract under racing loaders, lost connections and crashes."""

import itertools
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest

from hr_platform.errors import TransientError, WarehouseError
from hr_platform.schema.tables import Column
from hr_platform.warehouse import staging
from hr_platform.warehouse.layout import declared_tables
from hr_platform_tests.roster import SCHEMA
from hr_platform_tests.warehouse.conftest import connect
from hr_platform_tests.warehouse.snapshots import (
    JANUARY,
    MARCH,
    load,
    members,
    rows_by_day,
    snapshot,
    table,
)


class Killed(BaseException):
    pass


def race(*jobs):
    start = threading.Barrier(len(jobs))

    def run(job):
        with connect() as warehouse:
            start.wait()
            return job(warehouse)

    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(run, jobs))


def leftovers(warehouse):
    dialect = warehouse.dialect
    with warehouse.inspected() as layout:
        tables = [each.name for each in layout.others]
    files = dialect.staging.files(dialect.settings.staging_folder)
    return [*tables, *files, *dialect.settings.home.glob("scratch/*")]


def test_four_loaders_start_on_an_empty_warehouse(warehouse):
    def job(day, code):
        return lambda each: load(each, day, snapshot(DepartmentCode=["OPS", code]))

    assert all(race(job(MARCH, "A"), job(MARCH, "B"), job(JANUARY, "C"), job(JANUARY, "D")))

    with warehouse:
        assert rows_by_day(warehouse) == {JANUARY: 2, MARCH: 2}
        assert table(warehouse, "DimDate")["dateautoid"].to_list() == [1, 2]
        assert table(warehouse, "DimDepartment")["departmentautoid"].to_list() == list(range(6))
        assert table(warehouse, "LoadLog")["loadid"].to_list() == [1, 2, 3, 4]
        assert table(warehouse, "PlatformLock").height == 1
        assert leftovers(warehouse) == []


def test_of_two_writers_racing_for_a_new_date_the_second_sees_the_first(warehouse):
    warehouse.prepare()
    both_asked = threading.Barrier(2)

    def if_first(in_force):
        # Without the lock, both would get here, see no load and write.
        with suppress(threading.BrokenBarrierError):
            both_asked.wait(timeout=0.5)
        return in_force is None

    written = race(*[lambda each: load(each, MARCH, snapshot(3), should_write=if_first)] * 2)

    assert sorted(written) == [False, True]
    assert rows_by_day(warehouse) == {MARCH: 3}


@pytest.mark.parametrize("committed", [True, False])
def test_a_connection_lost_at_commit_loads_the_date_once(warehouse, committed):
    dialect = warehouse.dialect
    load(warehouse, MARCH, snapshot(2))

    def lose_connection():
        del dialect.commit
        if committed:
            dialect.commit()
        dialect.close()
        raise TransientError("The connection was lost.")

    dialect.commit = lose_connection

    assert load(warehouse, MARCH, snapshot(3), "second", lambda now: now.receipt_id == "first")

    assert "commit" not in vars(dialect)
    assert rows_by_day(warehouse) == {MARCH: 3}
    assert table(warehouse, "LoadLog")["receiptid"].to_list() == ["first", "second"]


@pytest.mark.parametrize("backend", ["odbc", "odbc-copy"], indirect=True)
def test_a_session_that_the_server_ends_before_commit_is_tried_again(warehouse):
    dialect, ended = warehouse.dialect, []
    commit = dialect.commit
    warehouse.prepare()

    def end_session_first():
        if not ended:
            ended.append(dialect.query("SELECT pg_backend_pid()").item())
            with connect() as other:
                other.database.query(f"SELECT pg_terminate_backend({ended[0]}, 5000)")
        commit()

    dialect.commit = end_session_first

    assert load(warehouse, MARCH, snapshot(3))
    assert (len(ended), rows_by_day(warehouse)) == (1, {MARCH: 3})


def test_a_conflict_that_never_ends_is_given_up(backend, monkeypatch):
    monkeypatch.setenv("HR_RETRY_SECONDS", "0.01")
    attempts = []

    def conflict():
        attempts.append(None)
        raise TransientError("Another writer won.")

    with pytest.raises(WarehouseError, match="Another writer won"):
        connect().transact(conflict)
    assert len(attempts) == 4


@pytest.mark.parametrize("backend", ["duckdb", "odbc"], indirect=True)
def test_preparing_can_be_killed_after_any_statement(warehouse):
    dialect = warehouse.dialect
    execute = dialect.execute
    # Each start gets one statement further, on what the last one left.
    for survived in itertools.count(1):
        remaining = iter(range(survived))

        def execute_until_killed(*statement, remaining=remaining):
            if next(remaining, None) is None:
                raise Killed
            execute(*statement)

        dialect.execute = execute_until_killed
        with suppress(Killed), warehouse:
            warehouse.prepare()
            break
        assert survived < 30

    with connect() as restarted:
        load(restarted, JANUARY, snapshot(1, DepartmentCode="OPS", DepartmentDescription="Old"))
        load(restarted, MARCH, snapshot(1, DepartmentCode="OPS", DepartmentDescription="New"))
        assert survived > 3
        assert members(restarted) == {"OPS": "New"}
        with restarted.inspected() as layout:
            assert layout.ours == {each.name for each in declared_tables(SCHEMA)}


def test_a_stream_of_frames_is_staged_and_cleared_away(warehouse):
    def frames():
        return (snapshot(size) for size in (2, 3))

    with warehouse.prepared():
        with staging.staged(warehouse.database, [Column("PositionID")], frames) as stage:
            count = f"SELECT COUNT(*) FROM {stage}"
            assert warehouse.transact(lambda: warehouse.database.number(count)) == 5
        assert leftovers(warehouse) == []


def test_a_bulk_load_that_drops_rows_without_an_error_fails(warehouse, monkeypatch):
    load(warehouse, MARCH, snapshot(2))
    monkeypatch.setattr(warehouse.dialect, "stages_first", True)
    monkeypatch.setattr(warehouse.dialect, "bulk_load", lambda table, frames, _: list(frames))

    with pytest.raises(WarehouseError, match="took 0 of the 3 rows"):
        load(warehouse, MARCH, snapshot(3))

    assert (rows_by_day(warehouse), leftovers(warehouse)) == ({MARCH: 2}, [])


@pytest.mark.parametrize("backend", ["odbc-copy"], indirect=True)
@pytest.mark.parametrize("same_machine", [True, False])
def test_staging_that_a_crash_left_is_cleared_by_a_later_load(warehouse, monkeypatch, same_machine):
    discard = staging._discard

    def killed(*_):
        raise Killed

    def die(_):
        monkeypatch.setattr(staging, "_discard", killed)
        killed()

    with pytest.raises(Killed):
        load(warehouse, MARCH, snapshot(2), should_write=die)
    monkeypatch.setattr(staging, "_discard", discard)
    if not same_machine:
        shutil.rmtree(warehouse.dialect.settings.home / "scratch")
        with warehouse.prepared() as layout:
            # Its loader may be alive, so the table and the lake's file stay until they are old.
            assert len(leftovers(warehouse)) == 2
            staging.clear_abandoned(warehouse.database, layout.others, timedelta(0))
    else:
        assert len(leftovers(warehouse)) > 2
        warehouse.prepare()

    assert leftovers(warehouse) == []


@pytest.mark.parametrize("backend", ["odbc-copy"], indirect=True)
def test_the_staging_of_a_live_loader_is_left_alone(warehouse):
    assert load(warehouse, MARCH, snapshot(2), should_write=lambda _: connect().prepare())
    assert rows_by_day(warehouse) == {MARCH: 2}

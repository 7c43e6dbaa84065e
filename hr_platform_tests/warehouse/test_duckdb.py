"""What is particular to a warehouse that is one file."""

import subprocess
import sys
import threading
from contextlib import contextmanager

import duckdb
import pytest

from hr_platform.errors import WarehouseError
from hr_platform_tests.warehouse.conftest import connect
from hr_platform_tests.warehouse.snapshots import (
    MARCH,
    load,
    positions,
    rows_by_day,
    snapshot,
)

pytestmark = pytest.mark.parametrize("backend", ["duckdb"], indirect=True)
CLIENT = "import duckdb, sys; c = duckdb.connect(sys.argv[1], True); print(flush=True); input()"
FULL_DISK = """
import resource, signal, sys
from hr_platform.errors import WarehouseError
from hr_platform_tests.warehouse.conftest import connect
from hr_platform_tests.warehouse.snapshots import MARCH, load, snapshot
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
try:
    load(connect(), MARCH, snapshot(5000))
except WarehouseError as error:
    print(error)
"""


@contextmanager
def sql_client(path):
    command = [sys.executable, "-c", CLIENT, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        client.stdout.readline()
        try:
            yield client
        finally:
            client.kill()


def test_reading_writes_no_byte(warehouse):
    home = warehouse.dialect.settings.home
    warehouse.snapshot_dates()
    assert not home.exists()

    load(warehouse, MARCH, snapshot(2))
    before = {path: path.read_bytes() for path in home.iterdir()}
    with warehouse:
        assert positions(warehouse, MARCH).height == 2
        assert list(warehouse.current_loads()) == warehouse.snapshot_dates()
    assert {path: path.read_bytes() for path in home.iterdir()} == before


def test_a_load_waits_for_a_sql_client_and_then_names_it(warehouse, monkeypatch):
    warehouse.prepare()
    with sql_client(warehouse.dialect.path) as client:
        monkeypatch.setenv("HR_LOCK_WAIT_SECONDS", "0.2")
        with pytest.raises(WarehouseError, match=rf"held by .*PID {client.pid}.*HR_LOCK_WAIT"):
            load(connect(), MARCH, snapshot(2))

        threading.Timer(0.3, client.kill).start()
        assert load(warehouse, MARCH, snapshot(2))


def test_the_file_is_free_after_the_outermost_block(warehouse):
    with warehouse:
        with warehouse:
            load(warehouse, MARCH, snapshot(2))
        connection = warehouse.dialect.connection
        load(warehouse, MARCH, snapshot(3))
        assert warehouse.dialect.connection is connection

    with sql_client(warehouse.dialect.path) as client:
        assert client.poll() is None


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on file size to set.")
@pytest.mark.parametrize("loaded_before", [True, False])
def test_a_full_disk_is_named_and_the_next_load_works(warehouse, request, loaded_before):
    if loaded_before:
        load(warehouse, MARCH, snapshot(2))

    said = subprocess.check_output(
        [sys.executable, "-B", "-c", FULL_DISK], text=True, cwd=request.config.rootpath
    )

    assert "is full" in said
    assert warehouse.snapshot_dates() == ([MARCH] if loaded_before else [])
    load(warehouse, MARCH, snapshot(3))
    assert rows_by_day(warehouse) == {MARCH: 3}


def test_rows_that_a_killed_process_spilled_are_removed(warehouse):
    warehouse.prepare()
    spilled = warehouse.dialect.path.with_suffix(".duckdb.tmp")
    spilled.mkdir()
    (spilled / "duckdb_temp_storage-0.tmp").write_bytes(b"names")

    warehouse.prepare()

    assert not spilled.exists()


def test_a_value_too_long_in_a_later_batch_undoes_the_earlier_ones(warehouse, monkeypatch):
    monkeypatch.setattr("hr_platform.warehouse.facts.ROW_GROUP", 2)
    load(warehouse, MARCH, snapshot(4))

    with pytest.raises(WarehouseError, match="LastName holds 255"):
        load(warehouse, MARCH, snapshot(LastName=[*"abcd", "x" * 256]))

    assert rows_by_day(warehouse) == {MARCH: 4}


def test_a_file_that_is_no_database_is_left_alone(warehouse):
    warehouse.dialect.settings.make_home()
    warehouse.dialect.path.write_bytes(b"something else" * 1000)

    with pytest.raises(WarehouseError, match="move it away"):
        warehouse.prepare()

    assert warehouse.dialect.path.read_bytes() == b"something else" * 1000


def test_neither_we_nor_dbt_download_extensions(warehouse):
    setting = "SELECT current_setting('autoinstall_known_extensions')"
    output, secrets = warehouse.dbt_output()
    with warehouse.prepared():
        assert warehouse.database.query(setting).item() is False

    with duckdb.connect(output["path"], config=output["config_options"]) as dbt:
        assert dbt.execute(setting).fetchall() == [(False,)]
        assert dbt.execute(f"SELECT count(*) FROM {output['schema']}.DimDate").fetchall() == [(0,)]
    assert secrets == {}

"""A key that the old script gave to two dates, while the loader replaces the later one."""

import pytest

from hr_platform_tests.marts.snapshots import day, row

# The old script's one row is under the key 99, which 20 and 31 March share.
SHARED_KEY = "insert into hr.DimDate values (99, '2025-03-20');"
OWN_KEY = "insert into hr.DimDate values (100, '2025-03-31');"
OWN_FACTS = """
insert into hr.FactEmployee
select * replace (100 as DateAutoID, 'P-new' as PositionID) from hr.FactEmployee;
"""


def logged(when, checksum):
    columns = "LoadID, SnapshotDate, Checksum"
    return f"insert into hr.LoadLog ({columns}) values (1, '{day(when)}', {checksum});"


@pytest.mark.parametrize(
    ("changes", "positions"),
    [
        pytest.param("", ["P-old"], id="as the old script left it"),
        pytest.param(OWN_KEY, ["P-old"], id="own key, before its facts"),
        pytest.param(OWN_KEY + OWN_FACTS, ["P-new"], id="own key with facts, not logged"),
        pytest.param(OWN_KEY + OWN_FACTS + logged("03-31", "'sum'"), ["P-new"], id="loaded"),
        pytest.param(OWN_KEY + logged("03-31", "null"), [], id="loaded, then withdrawn"),
        pytest.param(logged("03-31", "null"), [], id="logged, with no key of its own"),
        pytest.param(logged("03-20", "'sum'"), ["P-old"], id="only the earlier date is logged"),
    ],
)
def test_shared_key_counts_until_its_date_is_replaced(compiled, marts_of, changes, positions):
    marts = marts_of({"03-31": [row("old")]})
    marts.connection.execute(SHARED_KEY + changes)
    marts.read("dim_position_history")
    built = {name for (name,) in marts.connection.sql("show tables from hr_marts").fetchall()}
    for node in (each for each in compiled if each["name"] in built):
        table, query = node["relation_name"], node["compiled_code"]
        marts.connection.execute(f"create or replace table {table} as {query}")

    found = marts.rows("dim_position_history", "position_id", "snapshot_date")
    assert found == [(position, day("03-31")) for position in positions]

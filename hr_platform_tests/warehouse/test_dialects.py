import sys

import pytest

from hr_platform.errors import UsageError
from hr_platform_tests.warehouse.conftest import connect


@pytest.mark.parametrize("name", ["oracle", "pathlib:Path", "pathlib:Nothing", "a b:"])
def test_an_unknown_warehouse_lists_the_known_ones(monkeypatch, name):
    monkeypatch.setenv("HR_WAREHOUSE", name)

    with pytest.raises(UsageError, match="duckdb, fabric, snowflake, exasol"):
        connect()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setenv("HR_WAREHOUSE", "Exasol")
    monkeypatch.delitem(sys.modules, "hr_platform.warehouse.dialects.exasol", raising=False)
    monkeypatch.setitem(sys.modules, "pyexasol", None)

    with pytest.raises(UsageError, match=r'pip install "\.\[exasol\]"'):
        connect()


def test_a_schema_of_three_parts_is_refused(monkeypatch):
    monkeypatch.setenv("HR_SCHEMA", "server.database.schema")

    with pytest.raises(UsageError, match="HR_SCHEMA"):
        connect()

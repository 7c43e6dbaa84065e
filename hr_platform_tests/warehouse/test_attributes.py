"""The two tables of attributes, as part of the contract of every warehouse."""

from datetime import date
from decimal import Decimal

import polars as pl
import pytest

from hr_platform.config import parse_config
from hr_platform.errors import WarehouseError
from hr_platform.operations.doctor import check_warehouse
from hr_platform.schema.tables import build_schema
from hr_platform.warehouse import catalog, facts
from hr_platform.warehouse.warehouse import Warehouse
from hr_platform_tests.warehouse.conftest import connect
from hr_platform_tests.warehouse.snapshots import FEBRUARY, JANUARY, load, remove, snapshot

RULES = """
[attributes.annual_pay]
[attributes.birth_year]
[attributes.union]
header = "Union"
type = "{}"
restricted = {}
"""
# More digits than a float holds.
PAY = Decimal("123456789012345.678901")
ROWS = snapshot(2).with_columns(
    fte=pl.Series([Decimal("0.5"), None], dtype=pl.Decimal(24, 6)),
    voluntary=pl.Series([None, False]),
    business_unit=pl.Series([None, "Zoë"]),
    union=pl.Series([date(2020, 1, 13), None]),
    annual_pay=pl.Series([PAY, None], dtype=pl.Decimal(24, 6)),
    birth_year=pl.Series([None, 1980]),
)


def under(warehouse, rules):
    return Warehouse(warehouse.dialect, build_schema(parse_config(rules.encode(), "hr.toml")))


def stored(warehouse, suffix=""):
    """A table as plain SQL gives it, without its keys."""
    with warehouse:
        tables = catalog.read_tables(warehouse.database, warehouse.dialect.schema + suffix)
        assert [name for name in tables if name.startswith("stage_")] == []
        rows = warehouse.database.query(f"SELECT * FROM {tables['positionattribute']}")
    return rows.rename(str.lower).sort("positionid").drop("dateautoid", "positionid")


def test_attributes_come_and_go_with_their_dates_facts(warehouse, monkeypatch):
    listing, written = under(warehouse, RULES.format("date", "false")), []
    store = warehouse.dialect.staging
    write = store.write
    monkeypatch.setattr(
        store, "write", lambda path, *a, **k: (written.append(path), write(path, *a, **k))
    )

    load(listing, JANUARY, ROWS)

    assert stored(listing).rows() == [
        (None, Decimal("0.5"), None, None, None, date(2020, 1, 13)),
        ("Zoë", None, None, False, None, None),
    ]
    assert stored(listing, "_restricted").rows() == [(PAY, None, None), (None, None, 1980)]
    assert all(("_restricted" in path) == path.startswith("restricted/") for path in written)
    assert store.walk("restricted") == []

    def refuse(*_):
        raise WarehouseError("The log is full.")

    with monkeypatch.context() as patch, pytest.raises(WarehouseError, match="log is full"):
        patch.setattr(facts, "_append_to_log", refuse)
        load(listing, JANUARY, ROWS.head(1), "second")
    assert (stored(listing).height, stored(listing, "_restricted").height) == (2, 2)

    # Under settings that no longer list any.
    remove(warehouse, JANUARY)
    assert (stored(listing).height, stored(listing, "_restricted").height) == (0, 0)


def test_doctor_tries_the_restricted_schema_once_it_is_needed(monkeypatch):
    listing = under(connect(), RULES.format("date", "true"))

    def outcome(warehouse):
        return [e.outcome for e in check_warehouse(warehouse) if e.subject == "Restricted schema"]

    assert (outcome(connect()), outcome(listing)) == ([], ["ok"])
    with listing:
        schemas = listing.database.query("SELECT schema_name FROM duckdb_schemas()")
    assert not schemas.to_series().str.starts_with("hr").any()

    create = listing.dialect.create_schema_sql
    monkeypatch.setattr(
        listing.dialect, "create_schema_sql", lambda e: "DENIED" if "restricted" in e else create(e)
    )
    assert outcome(listing) == ["failed"]


def test_the_tables_follow_the_settings(warehouse):
    with warehouse.prepared():
        assert not catalog.has_schema(warehouse.database, f"{warehouse.dialect.schema}_restricted")
    load(under(warehouse, RULES.format("date", "false")), FEBRUARY, ROWS)

    under(warehouse, RULES.format("date", "true")).prepare()
    changed = under(warehouse, RULES.format("number", "true"))
    changed.prepare()

    assert "union" not in stored(changed)
    assert stored(changed)["fte"].to_list() == [Decimal("0.5"), None]
    load(changed, FEBRUARY, ROWS.with_columns(union="fte"), "second")
    assert stored(changed, "_restricted")["union"].to_list() == [Decimal("0.5"), None]

"""Publishing, reading and the lease, on tables that are made by hand in place of dbt's."""

from datetime import date
from decimal import Decimal
from itertools import count

import duckdb
import polars as pl
import pytest

from hr_platform.errors import PlatformError
from hr_platform.installation import Installation
from hr_platform.lake.gold import Gold
from hr_platform.lake.lake import Lake
from hr_platform.marts import lease as leasing
from hr_platform.marts.lease import Lease, LeaseLostError, hold_lease
from hr_platform.marts.manifest import Manifest, Mart
from hr_platform.marts.publishing import publish
from hr_platform.marts.queries import GoldError, GoldReader
from hr_platform.warehouse.mart_tables import MartTables

MARTS = [
    Mart("people", "hr_marts", "people"),
    Mart("mart_refresh", "hr_marts", "mart_refresh"),
    Mart("restricted_person_month", "hr_restricted", "people", restricted=True),
]
GENDER = "planted-gender"


class Built(MartTables):
    """Marts in which each figure is the LoadID. `meanwhile` runs after each one is exported."""

    def __init__(self, load_id, meanwhile=lambda: None):
        super().__init__(warehouse := Installation.from_settings().warehouse)
        self.warehouse, self.meanwhile = warehouse, meanwhile
        with warehouse:
            warehouse.database.execute(f"""
                USE warehouse; CREATE SCHEMA IF NOT EXISTS hr_marts;
                CREATE SCHEMA IF NOT EXISTS hr_restricted;
                CREATE OR REPLACE TABLE hr_marts.mart_refresh AS
                    SELECT {load_id} AS last_load_id, 'mark' AS built_with;
                CREATE OR REPLACE TABLE hr_marts.people AS SELECT {load_id}::SMALLINT AS HEADS,
                    7::DECIMAL(9, 0) AS Hires, 0.1::DECIMAL(9, 4) AS fte, 0.5::REAL AS rate,
                    true AS is_new, DATE '2025-01-31' AS day, NULL::VARCHAR AS code;
                CREATE OR REPLACE TABLE hr_restricted.people AS SELECT '{GENDER}' AS gender""")

    def write_parquet(self, *arguments):
        super().write_parquet(*arguments)
        self.meanwhile()


def refresh(lake, load_id, marts=MARTS, meanwhile=lambda: None):
    built = Built(load_id, meanwhile)
    with hold_lease(lake) as lease, built.warehouse:
        return publish(lake, lease, built, marts, "mark")


def heads(marts):
    return marts.query("SELECT heads FROM people WHERE day = ?", [date(2025, 1, 31)]).item()


def elsewhere(lake, tmp_path):
    """The same lake, from another machine."""
    return Lake(lake.store, lake.settings.model_copy(update={"home": tmp_path / "other"}))


@pytest.fixture
def lake():
    return Installation.from_settings().lake


@pytest.fixture
def any_lake(store, lake):
    return Lake(store, lake.settings)


def test_gold_has_plain_types_and_the_restricted_mart_only_on_request(any_lake):
    refresh(any_lake, 1)
    reader = GoldReader(any_lake)

    people = reader.ask(lambda marts: marts.read("people"))
    assert people.rows() == [(1, 7, Decimal("0.1"), 0.5, True, date(2025, 1, 31), None)]
    assert people.schema == {
        **{"heads": pl.Int64, "hires": pl.Int64, "fte": pl.Decimal(36, 4), "rate": pl.Float64},
        **{"is_new": pl.Boolean, "day": pl.Date, "code": pl.String},
    }

    def gender(marts):
        return marts.query("SELECT gender FROM restricted_person_month, people a, people b").item()

    assert reader.ask(gender, restricted=True) == GENDER
    with pytest.raises(duckdb.CatalogException):
        reader.ask(gender)
    store = any_lake.store
    files = store.walk("gold") + store.walk("restricted")
    (holder,) = (each.path for each in files if GENDER.encode() in store.read(each.path))
    assert holder.startswith("restricted/gold/")


def test_a_reader_that_a_refresh_overtakes_starts_again_and_nothing_old_stays(any_lake):
    refresh(any_lake, 1)
    seen = []

    def question(marts):
        seen.append(heads(marts))
        if len(seen) == 1:
            refresh(any_lake, 2, MARTS[:2], lambda: seen.append(GoldReader(any_lake).ask(heads)))
        return seen[-1], marts.read("mart_refresh")["last_load_id"].item()

    assert GoldReader(any_lake).ask(question) == (2, 2)
    assert seen == [1, 1, 1, 2]
    assert len(any_lake.store.walk("gold")) == 3
    assert any_lake.store.walk("restricted") == []


def test_a_query_reaches_no_other_file_and_changes_none(lake):
    published = refresh(lake, 1)
    paths = {name: lake.address(Gold(lake).path_of(file)) for name, file in published.marts.items()}
    ask = GoldReader(lake).ask

    with pytest.raises(duckdb.PermissionException):
        ask(lambda marts: marts.query("FROM read_parquet(?)", [paths["restricted_person_month"]]))
    with pytest.raises(ValueError, match="one SELECT"):
        ask(lambda marts: marts.query(f"COPY (SELECT 1) TO '{paths['people']}'"))


def test_gold_that_is_damaged_or_cluttered_or_overtaken_by_dbt_is_stale(lake):
    gold, store = Gold(lake), lake.store
    path = gold.path_of(refresh(lake, 1).marts["people"])
    content = store.read(path)

    for damage in (lambda: store.delete(path), lambda: store.write(path, bytes(len(content)))):
        store.delete(path)
        damage()
        assert gold.built_from() is None
        with pytest.raises(GoldError, match="people is missing or damaged"):
            GoldReader(lake).ask(heads)
    store.write(path, content, replace=True)
    assert gold.built_from() == (1, "mark")

    store.write(f"restricted/gold/people.{'0' * 32}.parquet", b"left by a kill")
    assert gold.built_from() is None
    store.write("gold/notes.txt", b"a user's own")
    refresh(lake, 1)
    assert gold.built_from() == (1, "mark")
    assert store.stat("gold/notes.txt")

    gold.mark_outdated()
    assert gold.built_from() is None
    assert GoldReader(lake).ask(heads) == 1


def test_marts_that_change_on_the_way_or_have_other_settings_are_not_published(lake):
    refresh(lake, 1)
    built = Built(
        2, lambda: built.warehouse.database.execute("DELETE FROM warehouse.hr_marts.mart_refresh")
    )

    with hold_lease(lake) as lease, built.warehouse:
        with pytest.raises(PlatformError, match="not one whole build"):
            publish(lake, lease, built, MARTS, "another mark")
        with pytest.raises(PlatformError, match="changed while"):
            publish(lake, lease, built, MARTS, "mark")

    assert Gold(lake).built_from() == (1, "mark")


def test_of_the_restricted_models_only_one_is_published():
    nodes = [
        {"resource_type": kind, "fqn": ["dbt_hr", folder, name], "name": name, "alias": "table"}
        | {"schema": folder, "config": {"materialized": "table"}}
        for kind, folder, name in [
            ("model", "marts", "dim_month"),
            ("test", "marts", "unique_month"),
            ("model", "intermediate", "int_months"),
            ("model", "restricted", "restricted_states"),
            ("model", "restricted", "restricted_person_month"),
        ]
    ]

    assert Manifest({each["name"]: each for each in nodes}).marts == [
        Mart("dim_month", "marts", "table"),
        Mart("restricted_person_month", "restricted", "table", restricted=True),
    ]


@pytest.fixture
def waits(monkeypatch):
    """The seconds that a lease was waited for, on a clock that only waiting moves."""
    waits = []
    monkeypatch.setattr(leasing, "POLL_SECONDS", 50)
    monkeypatch.setattr(leasing, "sleep", waits.append)
    monkeypatch.setattr(leasing, "monotonic", lambda: sum(waits))
    return waits


def test_a_dead_holders_lease_is_taken_at_once_here_and_on_expiry_elsewhere(
    any_lake, tmp_path, waits
):
    Lease(any_lake).acquire()
    Lease(any_lake).acquire()
    assert waits == []

    with hold_lease(elsewhere(any_lake, tmp_path)):
        assert sum(waits) == 150
    Lease(any_lake).acquire()
    assert sum(waits) == 150


def test_a_lease_that_is_renewed_never_expires(lake, tmp_path, waits, monkeypatch):
    holder, beats = Lease(lake), count()
    holder.acquire()

    class Done:
        def wait(self, seconds):
            return next(beats) % 2

    def sleep(seconds):
        waits.append(seconds)
        holder.renew_until(Done()) if len(waits) < 10 else holder.release()

    monkeypatch.setattr(leasing, "sleep", sleep)
    Lease(elsewhere(lake, tmp_path)).acquire()

    assert sum(waits) == 500
    assert not holder.is_lost


def test_a_holder_that_lost_its_lease_publishes_nothing_and_leaves_the_marts_stale(
    lake, tmp_path, waits
):
    refresh(lake, 1)
    other = Lease(elsewhere(lake, tmp_path))

    with pytest.raises(LeaseLostError):
        refresh(lake, 2, meanwhile=other.acquire)

    other.confirm()
    assert GoldReader(lake).ask(heads) == 1
    assert Gold(lake).rebuild_request()


def test_a_holder_that_cannot_renew_gives_up_before_others_take_over(lake, monkeypatch):
    lease = Lease(lake)
    lease.acquire()
    nearly_expired = leasing.time() + leasing.EXPIRY_SECONDS - 30
    monkeypatch.setattr(leasing, "time", lambda: nearly_expired)

    with pytest.raises(LeaseLostError):
        lease.check()

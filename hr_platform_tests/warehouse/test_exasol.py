"""Exasol's traps, with the real pyexasol against our loopback server."""

import os

import pytest

from hr_platform.errors import UsageError, WarehouseError
from hr_platform_tests.services.exasol import PASSWORD, HangUpError
from hr_platform_tests.services.exasol_import import SqlError, read_csv
from hr_platform_tests.services.other_warehouses import fail_once
from hr_platform_tests.warehouse.conftest import connect
from hr_platform_tests.warehouse.snapshots import (
    JANUARY,
    facts,
    load,
    positions,
    snapshot,
    table,
)

on_exasol = pytest.mark.parametrize("backend", ["exasol"], indirect=True)


def pin(exasol, monkeypatch, fingerprint):
    monkeypatch.delenv("HR_EXASOL_CA_FILE")
    dsn = exasol.environment["HR_EXASOL_DSN"]
    monkeypatch.setenv(
        "HR_EXASOL_DSN", dsn.replace(":", f"/{fingerprint}:") if fingerprint else dsn
    )


def test_the_stand_in_sets_the_traps_that_exasol_does():
    assert read_csv(b'#1,lost\n"#2",\r\n,""\n') == [["#2", "\r"], [None, None]]


@on_exasol
def test_every_transaction_takes_its_write_lock_before_it_reads(exasol, warehouse):
    warehouse.prepare()
    exasol.statements.clear()

    warehouse.transact(lambda: warehouse.snapshot_dates())

    verbs = [sql.split()[0] for sql in exasol.statements]
    assert verbs[verbs.index("UPDATE") :] == ["UPDATE", "SELECT", "SELECT", "COMMIT"]
    assert all(login["snapshotTransactionsEnabled"] for login in exasol.logins)
    assert os.environ["EXASOL_TELEMETRY_DISABLE"] == "1"


@on_exasol
@pytest.mark.parametrize("statement", ["IMPORT INTO", '"LOADLOG" ('])
def test_a_failure_keeps_the_old_date_and_quotes_no_cell(exasol, warehouse, statement):
    load(warehouse, JANUARY, snapshot(LastName=["Old"]))
    refusal = SqlError("42636", "ETL-3051: [Column=5] [Value 'Quillfeather' is too long]")
    exasol.before = fail_once(statement, refusal)

    with pytest.raises(WarehouseError, match="ETL-3051") as failure:
        load(warehouse, JANUARY, snapshot(LastName=["Quillfeather"]), "second")

    assert "Quillfeather" not in str(failure.value) + "".join(exasol.statements)
    assert failure.value.__context__ is None
    assert facts(warehouse)["LastName"].to_list() == ["Old"]


@on_exasol
@pytest.mark.parametrize(
    ("statement", "error"),
    [
        ("IMPORT INTO", HangUpError()),
        ("COMMIT", HangUpError()),
        ('"LOADLOG" (', SqlError("40001", "Transaction collision")),
        ('"LOADLOG" (', SqlError("00000", "GlobalTransactionRollback msg: Transaction collision")),
    ],
)
def test_a_lost_answer_or_a_collision_loads_the_date_once(exasol, warehouse, statement, error):
    with warehouse:
        warehouse.prepare()
        exasol.after = fail_once(statement, error)

        assert load(warehouse, JANUARY, snapshot(3))

        assert len(exasol.logins) == 2
        assert table(warehouse, "FactEmployee").height == 3
        assert table(warehouse, "LoadLog").height == 1


@on_exasol
def test_blank_text_is_stored_as_null_and_read_as_blank(warehouse):
    load(warehouse, JANUARY, snapshot(AssociateID=["", "A1"]))

    stored, filled = positions(warehouse, JANUARY), warehouse.filled_columns(JANUARY)

    assert stored["AssociateID"].to_list() == ["", "A1"]
    assert set(filled) == {"PositionID", "AssociateID"}


@on_exasol
@pytest.mark.parametrize("fingerprint", ["", "AB" * 32])
def test_an_unknown_certificate_is_refused(exasol, backend, monkeypatch, fingerprint):
    pin(exasol, monkeypatch, fingerprint)

    with pytest.raises(WarehouseError, match="certificate is not trusted"):
        connect().capacity()
    assert exasol.logins == []


@on_exasol
def test_a_pinned_certificate_is_enough(exasol, backend, monkeypatch, recwarn):
    assert connect().dbt_output()[0]["validate_server_certificate"]
    pin(exasol, monkeypatch, exasol.fingerprint)

    assert connect().snapshot_dates() == []

    output, variables = connect().dbt_output()
    assert exasol.fingerprint in output["dsn"]
    assert PASSWORD in variables.values()
    assert PASSWORD not in str(output)
    assert not [each for each in recwarn if "exasol" in each.filename]


@on_exasol
def test_the_certificate_check_cannot_be_switched_off(exasol, backend, monkeypatch):
    pin(exasol, monkeypatch, "NoCertCheck")

    with pytest.raises(UsageError, match="HR_EXASOL_DSN: certificates are always checked"):
        connect()


@on_exasol
def test_a_wrong_password_is_one_line(backend, monkeypatch):
    monkeypatch.setenv("HR_EXASOL_PASSWORD", "mistyped")

    with pytest.raises(WarehouseError, match=r"^Exasol refused the sign-in[^\n]*PASSWORD\.$"):
        connect().capacity()

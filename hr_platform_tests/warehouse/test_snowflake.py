"""Snowflake's traps. What fakesnow does not imitate is asserted on what was sent."""

import io
import logging
import os
import re

import polars as pl
import pytest
import sqlglot

from hr_platform.errors import UsageError, WarehouseError
from hr_platform_tests.services.environment import set_variables
from hr_platform_tests.services.loopback import write_private_key
from hr_platform_tests.services.other_warehouses import fail_once
from hr_platform_tests.services.proxy import PASSWORD
from hr_platform_tests.services.snowflake import PASSPHRASE, RefusedError, new_key
from hr_platform_tests.warehouse.conftest import connect
from hr_platform_tests.warehouse.snapshots import JANUARY, facts, load, snapshot, table

pytestmark = pytest.mark.parametrize("backend", ["snowflake"], indirect=True)


def test_what_a_load_sends(snowflake, warehouse, caplog):
    caplog.set_level(logging.DEBUG)
    rows = snapshot(LastName=["Quillfeather", ""], DepartmentCode="X", DepartmentDescription="Ink")

    load(warehouse, JANUARY, rows)

    [copy] = [sql for sql in snowflake.statements if sql.startswith("COPY")]
    for option in ("USE_LOGICAL_TYPE = TRUE", "NULL_IF = ()", "FORCE = TRUE", "ABORT_STATEMENT"):
        assert option in copy
    sent = pl.read_parquet(io.BytesIO(*snowflake.uploads))
    assert sent["LASTNAME"].to_list() == ["Quillfeather", None]
    verbs = " ".join(sql.split()[0] for sql in snowflake.statements)
    transactions = " ".join(re.findall("BEGIN (UPDATE .*?)COMMIT", verbs))
    assert set(transactions.split()) == {"UPDATE", "SELECT", "INSERT", "DELETE"}
    assert verbs.count("BEGIN UPDATE") == verbs.count("BEGIN") == verbs.count("COMMIT")
    script = "\n".join(snowflake.statements)
    assert re.search(r'CREATE TRANSIENT TABLE \S+"STAGE_', script)
    assert re.search(r"TEMPORARY STAGE (\S+)\n(.*\n)+DROP STAGE \1", script)
    assert not re.search("Quillfeather|Ink", script)
    for sql in snowflake.statements:
        assert not isinstance(sqlglot.parse_one(sql, "snowflake"), sqlglot.exp.Command), sql
    assert not [each for each in caplog.records if each.name.startswith("snowflake.")]


def test_signing_in_uses_the_key_pair_and_probes_nothing(snowflake, warehouse):
    warehouse.capacity()

    [login] = snowflake.logins
    assert login["AUTHENTICATOR"] == "SNOWFLAKE_JWT"
    assert login["CLIENT_ENVIRONMENT"]["PLATFORM"] == ["disabled"]
    assert login["SESSION_PARAMETERS"]["TRANSACTION_ABORT_ON_ERROR"] is True
    assert os.environ["AWS_EC2_METADATA_DISABLED"] == "true"


def test_a_copy_that_loads_nothing_fails_and_the_old_date_survives(snowflake, warehouse):
    with warehouse:
        load(warehouse, JANUARY, snapshot(LastName=["Old"]))
        silent = "SELECT 'Copy executed with 0 files processed.' AS status"
        snowflake.before = lambda sql: silent if sql.startswith("COPY") else None

        with pytest.raises(WarehouseError, match="took 0 of the 2 rows"):
            load(warehouse, JANUARY, snapshot(LastName=["New", "Newer"]), "second")

        assert facts(warehouse)["LastName"].to_list() == ["Old"]


def test_a_failed_statement_undoes_the_delete_and_quotes_no_cell(snowflake, warehouse):
    with warehouse:
        load(warehouse, JANUARY, snapshot(LastName=["Old"]))
        insert = f'INSERT INTO "{warehouse.dialect.schema.upper()}"."FACTEMPLOYEE"'
        snowflake.before = fail_once(
            insert, RefusedError(100078, "String 'Quillfeather' is too long")
        )

        with pytest.raises(WarehouseError, match="error 100078") as failure:
            load(warehouse, JANUARY, snapshot(LastName=["Quillfeather"]), "second")

        assert "Quillfeather" not in str(failure.value)
        assert failure.value.__context__ is None
        assert "ROLLBACK" in snowflake.statements
        assert facts(warehouse)["LastName"].to_list() == ["Old"]


@pytest.mark.parametrize(
    ("statement", "number"), [("COPY", 390111), ("COMMIT", 390111), ("UPDATE", 625)]
)
def test_a_lost_answer_or_a_lock_timeout_loads_the_date_once(
    snowflake, warehouse, statement, number
):
    with warehouse:
        warehouse.prepare()
        snowflake.after = fail_once(statement, RefusedError(number))

        assert load(warehouse, JANUARY, snapshot(3))

        assert len(snowflake.logins) == 2
        assert table(warehouse, "FactEmployee").height == 3
        assert table(warehouse, "LoadLog").height == 1


def test_another_key_is_refused_in_one_line(backend, tmp_path, monkeypatch):
    other = write_private_key(new_key(), tmp_path / "other.p8", PASSPHRASE)
    monkeypatch.setenv("HR_SNOWFLAKE_PRIVATE_KEY_FILE", str(other))

    with pytest.raises(WarehouseError, match=r"^Snowflake refused the sign-in[^\n]*public key\.$"):
        connect().capacity()


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("HR_SNOWFLAKE_PRIVATE_KEY_PASSPHRASE", "mistyped"),
        ("HR_SNOWFLAKE_PRIVATE_KEY_PASSPHRASE", ""),
        ("HR_SNOWFLAKE_PRIVATE_KEY_FILE", "absent.p8"),
        ("HR_SNOWFLAKE_DATABASE", ""),
        ("HR_SNOWFLAKE_USER", ""),
    ],
)
def test_a_wrong_setting_is_named(backend, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)

    with pytest.raises(UsageError, match=variable):
        connect().capacity()


def test_only_loopback_may_be_unencrypted(backend, monkeypatch):
    monkeypatch.setenv("HR_SNOWFLAKE_URL", "http://snowflake.invalid")

    with pytest.raises(UsageError, match="HR_SNOWFLAKE_URL: use https"):
        connect()


def test_the_dbt_profile_follows_the_settings_and_holds_no_secret(backend, monkeypatch):
    given = {
        "HR_SCHEMA": "people.hr",
        "HR_SNOWFLAKE_ACCOUNT": "https://org-account.snowflakecomputing.com/",
        "HR_PROXY": f"http://loader:{PASSWORD}@127.0.0.1:3128",
    }
    set_variables(monkeypatch, given)

    output, variables = connect().dbt_output()

    wanted = {"account": "org-account", "database": "people", "schema": "hr", "proxy_port": 3128}
    assert wanted.items() <= output.items()
    assert not re.search(f"{PASSWORD}|{PASSPHRASE}", str(output))
    assert variables["DBT_ENV_SECRET_PROXY_HOST"] == f"loader:{PASSWORD}@127.0.0.1"
    assert variables["SNOWFLAKE_DISABLE_PLATFORM_DETECTION"] == "true"

"""`warehouse` runs a test once on each backend. That makes the contract suite."""

import uuid

import pytest

from hr_platform.lake.azure import AzureStore
from hr_platform.lake.azure_settings import AzureLakeSettings
from hr_platform.lake.local import LocalStore
from hr_platform.settings import Settings
from hr_platform.warehouse import catalog
from hr_platform.warehouse.warehouse import open_warehouse
from hr_platform_tests.roster import SCHEMA
from hr_platform_tests.services.environment import USERS_OWN, live, set_variables
from hr_platform_tests.warehouse import stand_in

# Each backend names a fixture that gives its variables.
BACKENDS = {
    "duckdb": "duckdb_variables",
    "odbc": "odbc_variables",
    "odbc-copy": "odbc_copy_variables",
    "snowflake": "snowflake_variables",
    "exasol": "exasol_variables",
}
LIVE = [*live("fabric"), *live("snowflake"), *live("exasol")]


@pytest.fixture
def duckdb_variables():
    return {"HR_WAREHOUSE": "duckdb"}


@pytest.fixture
def odbc_variables(postgres):
    return stand_in.variables(postgres, "StandIn", "postgres")


@pytest.fixture
def odbc_copy_variables(postgres):
    return stand_in.variables(postgres, "CopyingStandIn", "postgres")


@pytest.fixture(params=[*BACKENDS, *LIVE])
def backend(request, monkeypatch, tmp_path):
    """Sets the variables of an empty scratch schema, and gives the backend's name."""
    name = request.param
    scratch = f"hr_test_{uuid.uuid4().hex[:12]}"
    if name in LIVE:
        variables = USERS_OWN | {
            "HR_WAREHOUSE": name.removesuffix("-live"),
            "HR_STAGING_FOLDER": "hr_test_staging",
        }
    else:
        variables = request.getfixturevalue(BACKENDS[name])
    set_variables(
        monkeypatch, variables | {"HR_SCHEMA": scratch, "HR_HOME": str(tmp_path / "hr_data")}
    )
    yield name
    if name in LIVE:
        _drop_schemas(scratch, f"{scratch}_marts", f"{scratch}_restricted")


def connect():
    """One more loader, on the warehouse that the variables name."""
    settings = Settings.load()
    local = settings.lake == "local"
    lake = LocalStore(settings.home / "lake") if local else AzureStore(AzureLakeSettings.load())
    return open_warehouse(settings, SCHEMA, lake)


@pytest.fixture
def warehouse(backend):
    return connect()


def _drop_schemas(*schemas):
    with connect() as warehouse:
        database, dialect = warehouse.database, warehouse.dialect
        for schema in schemas:
            for table in catalog.read_tables(database, schema).values():
                database.define(f"DROP TABLE {table}")
            database.define(f"DROP SCHEMA IF EXISTS {dialect.quote(dialect.spell(schema))}")

"""The real dbt, with the real adapters and our profiles, on the stand-ins."""

from datetime import date

import polars as pl
import pytest
import sqlglot

from hr_platform.config import Config
from hr_platform.marts.project import prepare_project
from hr_platform.warehouse import catalog
from hr_platform.warehouse.warehouse import Warehouse
from hr_platform_tests.leaks import files_holding
from hr_platform_tests.marts.fixtures import METRICS
from hr_platform_tests.marts.organisation import Organisation
from hr_platform_tests.marts.snapshots import (
    LISTED,
    WITH_ATTRIBUTES,
    as_frame,
    compiled_nodes,
    row,
)
from hr_platform_tests.marts.test_cuts import assert_true_to_organisation, true_rows
from hr_platform_tests.services.exasol import PASSWORD
from hr_platform_tests.services.snowflake import PASSPHRASE
from hr_platform_tests.warehouse.snapshots import load, read_mart


def reader_of(warehouse):
    def read(name):
        if name != "restricted_person_month":
            return read_mart(warehouse, name)
        tables = catalog.read_tables(warehouse.database, f"{warehouse.dialect.schema}_restricted")
        return warehouse.database.query(f"SELECT * FROM {tables['fct_person_month']}")

    return lambda name: read(name).rename(str.lower)


@pytest.mark.parametrize("backend", ["snowflake", "exasol"], indirect=True)
def test_the_marts_give_the_figures_of_a_known_history(backend, warehouse):
    organisation = Organisation(5, size=40, exports=6)
    warehouse = Warehouse(warehouse.dialect, WITH_ATTRIBUTES)
    output, variables = warehouse.dbt_output()
    config = Config(metrics=METRICS, attributes=LISTED)
    project = prepare_project(warehouse.dialect.settings, config, output, variables)
    days = list(organisation.files)
    late = days.pop(4)
    # A mistyped year, whose anniversaries lie past the last date that a warehouse has.
    organisation.files[days[-1]].append(row("TYPO", hire="9998-01-06"))

    # The first leaves changes behind, which the second must partly replace.
    for batch, command in [
        (days, "run --select +stg_position_changes +restricted_changes"),
        ([late], "build"),
    ]:
        with warehouse:
            for when in batch:
                load(warehouse, when, as_frame(organisation.files[when], WITH_ATTRIBUTES))
        result = project.run(*command.split())
        assert result.returncode == 0, result.stdout

    with warehouse:
        assert_true_to_organisation(reader_of(warehouse), organisation)
        year = read_mart(warehouse, "fct_turnover").filter(
            month_start=date(2025, 12, 1), period_type="year_to_date"
        )
    truth = true_rows(organisation).filter(pl.col("month_start").dt.year() == 2025)
    rate = float(truth["separations"].sum() * 365 / truth["person_days"].sum())
    assert year["turnover_rate"].item() == pytest.approx(rate) != 0
    secret = {"snowflake": PASSPHRASE, "exasol": PASSWORD}[backend]
    assert secret in variables.values()
    assert files_holding(project.profiles_dir, secret) == []
    nodes = compiled_nodes(project)
    assert nodes
    for node in nodes:
        assert isinstance(sqlglot.parse_one(node["compiled_code"], backend), sqlglot.exp.Query)

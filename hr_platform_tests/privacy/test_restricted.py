"""Where restricted attributes are, as files come, settings change and people are erased."""

import shutil
from datetime import date
from decimal import Decimal

import dagster as dg
import duckdb
import pytest

from hr_platform.defs.jobs import core_definitions
from hr_platform.defs.partitions import BY_DATE
from hr_platform.errors import PlatformError
from hr_platform.ingest.completeness import awaits_reload
from hr_platform.installation import Installation
from hr_platform.operations.runner import writing
from hr_platform_tests.leaks import files_holding
from hr_platform_tests.privacy.planted import LEFT
from hr_platform_tests.roster import renamed, roster

SALARY, BIRTH_DATE, POOL = "918273.64", "11/23/1957", "Quokka"
LISTED = "[attributes.annual_pay]\n[attributes.birth_year]\n"
OWN = '[attributes.pool]\nheader = "Pool"\n'
OPEN = OWN + "restricted = false\n"


def staff(seventh=None):
    """Ten people, of whom the seventh has the planted values."""
    usual = {"Annual Salary": "100.50", "Birth Date": "01/01/1990", "FTE": "1", "Pool": "1"}
    planted = {"Annual Salary": SALARY, "Birth Date": BIRTH_DATE, "FTE": "0.5", "Pool": POOL}
    return roster(10, dict.fromkeys(range(1, 11), usual) | {7: planted | (seventh or {})})


def places(site, *details):
    """The lake's folders, and the other files, that have one of the details."""
    found = files_holding(site.home, *details)
    return {
        each.relative_to(site.lake if site.lake in each.parents else site.home).parts[0]
        for each in found
    }


def values(site, column, schema="hr_restricted"):
    """The seventh person's value on each date."""
    rows = site.query(
        f"SELECT {column} FROM hr.DimDate d LEFT JOIN {schema}.PositionAttribute a "
        "ON a.DateAutoID = d.DateAutoID AND PositionID = 'AAA000007' ORDER BY TransactionDate"
    )
    return [value for (value,) in rows]


def run_sql(site, sql):
    with duckdb.connect(site.warehouse) as connection:
        connection.execute(sql)


def with_marts(site, sql):
    """Stands in for a refresh of the marts."""
    run_sql(
        site,
        "CREATE SCHEMA hr_marts; CREATE TABLE hr_marts.mart_refresh AS "
        f"SELECT 1 AS last_load_id, '' AS built_with; {sql}",
    )


def with_open_pool(site):
    """Stands in for marts and gold that have the open attribute, under a name of their own."""
    with_marts(
        site, "CREATE TABLE hr_marts.stg_pools AS SELECT pool AS own FROM hr.PositionAttribute"
    )
    site.export(f"mart.{'0' * 32}.parquet", POOL.encode(), site.lake / "gold")


def open_marts(site):
    return site.query("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'hr_marts'")


def test_a_salary_and_a_birth_date_are_only_in_the_file_and_once_listed_the_restricted_places(site):
    said = site.load(site.export("0131", staff())).output
    assert "[attributes.annual_pay], [attributes.birth_year]" in said
    assert places(site, SALARY, BIRTH_DATE, "1957-11-23") == {"processed"}
    assert not (site.lake / "restricted").exists()

    site.configure(LISTED)
    said += site.load(site.export("0228", staff({"Birth Date": f"{BIRTH_DATE}?"})), expect=1).output
    assert "line 8, Birth Date: not a date of birth" in said
    assert [each.name for each in files_holding(site.lake / "held", SALARY, BIRTH_DATE)] == [
        "Employees_20250228_060000.csv"
    ]
    said += site.change("release", "Employees_20250228_060000.csv", "--reason", "typo").output
    assert values(site, "annual_pay") == [None, Decimal(SALARY)]
    assert "under other rules" in site.run("verify").output
    said += site.change("backfill", "--reread").output

    assert values(site, "annual_pay") == [Decimal(SALARY)] * 2
    assert values(site, "birth_year") == [1957, None]
    assert places(site, SALARY) == {"processed", "restricted", "warehouse.duckdb"}
    assert places(site, BIRTH_DATE, "1957-11-23") == {"processed"}
    for name in site.query("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'hr'"):
        said += repr(site.query(f"FROM hr.{name[0]}"))
    said += "".join(repr(site.instance.all_logs(run.run_id)) for run in site.instance.get_runs())
    assert [each for each in (SALARY, BIRTH_DATE) if each in said] == []
    assert "under other rules" not in site.run("verify").output

    run_sql(site, "UPDATE hr_restricted.PositionAttribute SET annual_pay = annual_pay + 0.01")
    run_sql(site, "DELETE FROM hr.PositionAttribute WHERE fte < 1")
    shutil.rmtree(site.lake / "restricted")
    found = site.run("verify", expect=1).output
    assert "10 restricted rows of 2025-01-31 differ" in found
    assert "1 open rows of 2025-02-28 differ" in found
    assert found.count("restricted/silver/") == 2


def test_the_marts_keep_them_to_the_restricted_places_and_follow_an_erasure(site):
    site.configure(LISTED + OWN)
    said = site.run("load", site.export("0131", staff()), site.export("0228", staff(LEFT))).output
    seventh = (
        "SELECT closing_annual_pay, age_band, pool FROM hr_restricted.fct_person_month "
        "WHERE person_id = 'A7' AND month_start = '2025-01-01' AND closing_headcount = 1"
    )

    assert site.query(seventh) == [(Decimal(SALARY), "65 or over", POOL)]
    assert files_holding(site.lake / "restricted" / "gold", SALARY)
    assert places(site, SALARY, POOL) == {"processed", "restricted", "warehouse.duckdb"}
    assert places(site, BIRTH_DATE, "1957-11-23") == {"processed"}
    for name in site.query("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'hr_marts'"):
        said += repr(site.query(f"FROM hr_marts.{name[0]}"))
    said += "".join(repr(site.instance.all_logs(run.run_id)) for run in site.instance.get_runs())
    assert [each for each in (SALARY, POOL, "65 or over") if each in said] == []
    figures = site.query("FROM hr_marts.fct_person_month ORDER BY ALL")

    site.run("erase", "A7", "--yes")

    assert places(site, SALARY, BIRTH_DATE, POOL) == set()
    assert site.query(seventh) == [(None, None, None)]
    assert site.query("FROM hr_marts.fct_person_month ORDER BY ALL") == figures

    site.configure(LISTED + OPEN)
    refusal = pytest.raises(PlatformError, match="still to be loaded")
    with writing(Installation.from_settings()) as runner, refusal:
        runner.refresh_marts()


def test_a_users_asset_gets_only_the_open_attributes(site):
    site.configure(LISTED)
    site.load(site.export("0131", staff()))
    seen = []

    @dg.asset(**BY_DATE)
    def own(employee_snapshot, FactEmployee):
        seen.extend([*employee_snapshot[date(2025, 1, 31)].collect_schema(), *FactEmployee.columns])

    ours = core_definitions(Installation.from_settings().schema)
    merged = dg.Definitions.merge(
        ours, dg.Definitions([own], jobs=[dg.define_asset_job("j", "own")])
    )
    merged.resolve_job_def("j").execute_in_process(
        instance=site.instance, partition_key="2025-01-31"
    )
    assert {"fte", "annual_pay", "currency", "birth_year"}.intersection(seen) == {"fte"}


def test_an_attribute_that_becomes_restricted_leaves_the_open_places_and_loses_no_value(site):
    site.configure(OPEN)
    site.load(site.export("0131", staff()), site.export("0228", staff()))
    with_open_pool(site)
    (site.lake / "processed" / "Employees_20250131_060000.csv").unlink()

    site.configure(OWN)
    assert site.steps()[0] == "intake"
    site.load()

    assert values(site, "pool") == [POOL] * 2
    assert places(site, POOL) == {"processed", "restricted", "warehouse.duckdb"}
    assert site.query("SELECT schema_name FROM duckdb_columns() WHERE column_name = 'pool'") == [
        ("hr_restricted",)
    ]
    assert (open_marts(site), site.steps()) == ([], ["marts"])


@pytest.mark.parametrize("rules", [OWN, ""], ids=["restricted", "unlisted"])
def test_an_erasure_takes_what_was_open_until_now_and_blanks_nobody_else(site, rules):
    site.configure(OPEN)
    site.load(site.export("0228", staff(LEFT)))
    with_open_pool(site)
    site.configure(rules)
    if rules:
        assert awaits_reload(Installation.from_settings())
        assert "does not have 2025-02-28" in site.run("report", "--out", "r.html", expect=1).output

    site.change("erase", "A7", "--yes")

    assert (places(site, POOL), open_marts(site)) == (set(), [])
    schema = "hr_restricted" if rules else "hr"
    assert site.query(f"SELECT count(pool) FROM {schema}.PositionAttribute") == [(9,)]
    assert not awaits_reload(Installation.from_settings())


def test_cells_that_slid_stay_in_the_released_file_until_an_erasure(site):
    slid = {"Annual Salary": "", "Birth Date": "", "Hire Date": SALARY, "Rehire Date": BIRTH_DATE}
    site.load(site.export("0228", staff(LEFT | slid)), expect=1)
    site.change("release", "Employees_20250228_060000.csv", "--reason", "the rest is right")
    assert (places(site, SALARY, BIRTH_DATE, "1957-11-23"), site.counts()) == (
        {"processed"},
        {"0228": 9},
    )

    site.change("erase", "A7", "--yes")

    assert places(site, SALARY, BIRTH_DATE) == set()


def test_a_reread_undoes_a_mistaken_header_and_a_mistaken_alias(site):
    site.configure(
        '[attributes.annual_pay]\nheader = "Rate"\n[columns]\n"Job Title Description" = "Pool"'
    )
    site.load(site.export("0131", staff({"Rate": "25.5", "Job Title Description": "Cook"})))
    title = "SELECT JobTitleDescription FROM hr.FactEmployee WHERE PositionID = 'AAA000007'"
    assert (values(site, "annual_pay"), site.query(title)) == ([Decimal("25.5")], [(POOL,)])

    site.configure("[attributes.annual_pay]")
    site.change("backfill", "--reread")

    assert (values(site, "annual_pay"), site.query(title)) == ([Decimal(SALARY)], [("Cook",)])


def test_history_outlasts_another_header_and_follows_another_type(site):
    site.configure(OWN)
    site.load(site.export("0131", staff({"Pool": "1,5"})))
    site.configure(OPEN.replace('"Pool"', '"Pot"') + 'type = "number"')

    site.load(site.export("0228", renamed(staff({"Pool": "2,5"}), "Pool", "Pot")))
    assert values(site, "pool", "hr") == [Decimal("1.5"), Decimal("2.5")]
    site.change("backfill", "--reread")

    assert values(site, "pool", "hr") == [Decimal("1.5"), Decimal("2.5")]
    assert site.names("restricted/silver") == []
    site.run("verify")


def test_each_part_of_a_date_brings_its_own_attributes_and_takes_them_away(site):
    site.configure(LISTED + '[reading]\nparts = ["AAA", "BBB"]')
    other = [{"Position ID": "BBB1", "Payroll Company Code": "BBB", "Hire Date": "01/13/2020"}]
    site.load(site.export("0131_06", staff()), site.export("0131_07", other))
    assert (values(site, "annual_pay"), site.counts()) == ([Decimal(SALARY)], {"0131": 11})
    site.run("verify")

    site.change("withdraw", "Employees_20250131_060000.csv", "--delete", "--reason", "wrong")

    assert places(site, SALARY) == set()


def test_an_erasure_takes_the_restricted_values_for_good_and_leaves_the_open_ones(site):
    site.configure(LISTED + OWN)
    site.load(site.export("0131", staff()), site.export("0228", staff(LEFT)))
    with_marts(site, "CREATE TABLE hr_restricted.pay AS FROM hr_restricted.PositionAttribute")
    gold = site.export("pay.csv", SALARY.encode(), site.lake / "restricted" / "gold" / "1")
    backup = shutil.copytree(site.home, site.folder / "backup")
    site.configure("")

    site.change("erase", "A7", "--yes")

    assert places(site, SALARY, BIRTH_DATE, POOL) == set()
    assert site.query("FROM hr_marts.mart_refresh") == []

    shutil.copy(backup / "warehouse.duckdb", site.warehouse)
    site.configure(LISTED + OWN)
    site.load(site.export("0331", staff(LEFT)))
    site.change("backfill", "--reread")

    assert (places(site, SALARY, BIRTH_DATE, POOL), gold.exists()) == (set(), False)
    assert values(site, "birth_year") == [None] * 3
    assert values(site, "fte", "hr") == [Decimal("0.5")] * 3
    assert site.query("SELECT sum(annual_pay) FROM hr_restricted.PositionAttribute") == [
        (Decimal("100.50") * 27,)
    ]
    site.run("verify")

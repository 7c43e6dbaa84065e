"""The star as of an earlier day, from each kind of warehouse."""

from decimal import Decimal

from hr_platform.warehouse.history import dimensions_until, model_rows_until, snapshot_tables
from hr_platform_tests.warehouse.snapshots import FEBRUARY, JANUARY, MARCH, load, snapshot


def test_an_earlier_day_has_its_own_wording_facts_and_kept_rows(warehouse):
    dialect, database = warehouse.dialect, warehouse.database
    wordings = {JANUARY: ["Old", ""], FEBRUARY: ["New", ""], MARCH: ["Old", "Late"]}
    with warehouse:
        for day, wording in wordings.items():
            rows = snapshot(
                DepartmentCode=["A", "B"],
                DepartmentDescription=wording,
                HireDate=day,
                PayrollCompanyCode="AAA",
            )
            load(warehouse, day, rows)

        for day, wording in wordings.items():
            tables = dimensions_until(warehouse, day)
            described = dict(tables["DimDepartment"].drop("DepartmentAutoID").rows())
            assert [described["A"], described["B"]] == wording
            assert tables["PlatformDepartment"]["SnapshotDate"].max() == day
        facts = snapshot_tables(warehouse, FEBRUARY, ["DateAutoID", "HireDate"])["FactEmployee"]
        assert facts["HireDate"].to_list() == [FEBRUARY] * 2

        marts = f"{dialect.schema}_marts"
        table = dialect.qualify(marts, dialect.spell("kept"))
        database.execute(dialect.create_schema_sql(marts))
        database.execute(f"CREATE TABLE {table} (snapshot_date date, fte decimal(24, 6))")
        for day in wordings:
            database.execute(f"INSERT INTO {table} VALUES (CAST('{day}' AS date), 0.25)")
        kept = model_rows_until(
            warehouse, "kept", {"snapshot_date": "date", "fte": "decimal"}, FEBRUARY
        )
    assert sorted(kept.rows()) == [(JANUARY, Decimal("0.25")), (FEBRUARY, Decimal("0.25"))]

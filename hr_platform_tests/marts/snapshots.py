"""Invented rows, and two ways to turn them into marts."""

import json
from datetime import date
from functools import cache
from graphlib import TopologicalSorter

import duckdb
import polars as pl

from hr_platform.config import Config, Metrics
from hr_platform.lake.local import LocalStore
from hr_platform.marts.project import prepare_project
from hr_platform.schema.attributes import ATTRIBUTE_TABLE
from hr_platform.schema.members import join_keys
from hr_platform.schema.tables import (
    COMPANY_DEPARTMENTS,
    DIM_DATE,
    LOAD_LOG,
    build_schema,
    dtypes_of,
)
from hr_platform.settings import Settings
from hr_platform.warehouse.facts import Load
from hr_platform.warehouse.warehouse import open_warehouse
from hr_platform_tests.roster import SCHEMA
from hr_platform_tests.warehouse.snapshots import always, keyed, read_mart

SHORT_NAMES = {
    "hire": "HireDate",
    "rehire": "RehireDate",
    "term": "TerminationDate",
    "status": "PositionStatus",
    "reason": "TerminationReasonCode",
    "department": "DepartmentCode",
    "described": "DepartmentDescription",
    "location": "LocationCode",
    "company": "PayrollCompanyCode",
    "title": "JobTitleDescription",
    "manager": "ManagerPositionID",
    "email": "WorkEmail",
    "category": "WorkerCategoryCode",
}
# Every kind of attribute, one of them named by an SQL word.
LISTED = {
    "annual_pay": {},
    "gender": {},
    "birth_year": {},
    "cost_pool": {"header": "Cost Pool", "restricted": False},
    "union": {"header": "Union Member", "type": "boolean", "restricted": False},
    "reviewed": {"header": "Reviewed", "type": "date", "restricted": False},
    "rating": {"header": "Rating", "type": "number"},
}
WITH_ATTRIBUTES = build_schema(Config(attributes=LISTED))
RATES = ("turnover_rate", "retention_rate")
BLANK_ROW = {c.name: "" if c.kind == "text" else None for c in SCHEMA.snapshot.columns}


def day(text):
    """A date from `2020-01-06`, or from `03-31` for one in 2025."""
    if not isinstance(text, str):
        return text
    return date.fromisoformat(text if len(text) > 5 else f"2025-{text}")


def row(person="A1", position=None, **values):
    """An active position, held since 2020 unless `values` say otherwise."""
    status = "Terminated" if values.get("term") and not values.get("rehire") else "Active"
    named = {"hire": "2020-01-06", "status": status, "company": "AAA"} | values
    filled = {SHORT_NAMES.get(name, name): value for name, value in named.items()}
    dates = {name: day(value) for name, value in filled.items() if name.endswith("Date")}
    ids = {"AssociateID": person, "PositionID": f"P-{person}" if position is None else position}
    return BLANK_ROW | ids | filled | dates


def people(size, **values):
    return [row(f"A{number}", **values) for number in range(size)]


def as_frame(rows, schema=SCHEMA):
    return pl.DataFrame(rows, dtypes_of([*schema.snapshot.columns, *schema.attributes]))


class Installation:
    """The real warehouse and the real dbt, in a folder."""

    def __init__(self, home, metrics=None, schema="hr", attributes=None):
        self.settings = Settings(home=home, warehouse="duckdb", HR_SCHEMA=schema, _env_file=None)
        config = Config(metrics=metrics or Metrics(), attributes=attributes or {})
        self.warehouse = open_warehouse(
            self.settings, build_schema(config), LocalStore(home / "lake")
        )
        output, _ = self.warehouse.dbt_output()
        self.project = prepare_project(self.settings, config, output)

    def load(self, snapshots):
        with self.warehouse:
            for when, rows in snapshots.items():
                entry = Load(day(when), "run", "r", f"export_{when}.csv", f"sum-{when}", len(rows))
                facts = keyed(self.warehouse, day(when), as_frame(rows, self.warehouse.schema))
                self.warehouse.replace_date(entry, facts, always)

    def execute(self, sql):
        with duckdb.connect(self.settings.make_home() / "warehouse.duckdb") as connection:
            connection.execute(sql)

    def read(self, mart):
        return read_mart(self.warehouse, mart)

    def build(self):
        self.warehouse.prepare()
        result = self.project.run("build")
        assert result.returncode == 0, result.stdout
        assert "WARNING" not in result.stdout
        return Marts(self.read)


def compiled_nodes(project):
    """Each model and test as dbt last compiled it, in the order of building."""
    manifest = (project.target_path / "manifest.json").read_text(encoding="utf-8")
    nodes = json.loads(manifest)["nodes"]
    parents = {name: node["depends_on"]["nodes"] for name, node in nodes.items()}
    ordered = TopologicalSorter(parents).static_order()
    return [nodes[name] for name in ordered if name.startswith(("model.", "test."))]


class Marts:
    def __init__(self, read, connection=None):
        self.read = read
        self.connection = connection

    def rows(self, mart, *columns, **wanted):
        table = self.read(mart)
        return (table.filter(**wanted) if wanted else table).select(columns).sort(columns).rows()

    def month(self, number, *columns):
        (found,) = self.rows("fct_workforce_month", *columns, month_start=date(2025, number, 1))
        return found

    def months(self, *columns):
        return [found[1:] for found in self.rows("fct_workforce_month", "month_start", *columns)]

    def period(self, month, kind, *columns):
        (found,) = self.rows("fct_turnover", *columns, month_start=day(month), period_type=kind)
        return found

    def employments(self, person="A1"):
        columns = ("start_date", "start_type", "end_date", "end_type")
        return [
            " ".join(str(value).removeprefix("2025-") for value in found if value)
            for found in self.rows("fct_employment", *columns, person_id=person)
        ]

    def problems(self):
        return self.rows("fct_fix_list", "problem", "position_id")


def star_tables(snapshots, undescribed):
    """The star schema of `snapshots`, with date keys that run against the dates.

    The `undescribed` dates have no rows in PlatformDepartment, as if 0.1.0 had loaded them.
    """
    facts = pl.concat(
        as_frame(rows).with_columns(DateAutoID=pl.lit(99 - key, pl.Int64))
        for key, rows in enumerate(snapshots.values())
    )
    keys = [(99 - key, day(when)) for key, when in enumerate(snapshots)]
    tables = {
        DIM_DATE.name: pl.DataFrame(keys, dtypes_of(DIM_DATE.columns), orient="row"),
        LOAD_LOG.name: pl.DataFrame(schema=dtypes_of(LOAD_LOG.columns)),
    }
    for dimension in SCHEMA.dimensions:
        code = pl.col(dimension.code.name).replace("", "UNDF")
        key = pl.when(code == "UNDF").then(0).otherwise(code.rank("dense")).cast(pl.Int64)
        facts = facts.with_columns(code, key.alias(dimension.key.name), LocationName=pl.lit(""))
        tables[dimension.table.name] = facts.select(dimension.table.column_names).unique()
    codes = pl.concat(
        tables[each.table.name].select(
            Dimension=pl.lit(each.subject), Key=pl.nth(0), Code=pl.nth(1)
        )
        for each in SCHEMA.dimensions
    ).unique()
    departments = pl.concat(
        join_keys(SCHEMA, facts.lazy().filter(DateAutoID=key), key, codes).departments.with_columns(
            SnapshotDate=when
        )
        for key, when in keys
    )
    return tables | {
        SCHEMA.facts.name: facts.select(SCHEMA.facts.column_names),
        COMPANY_DEPARTMENTS.name: departments.remove(
            pl.col("SnapshotDate").is_in([day(when) for when in undescribed])
        ),
    }


def attribute_table(snapshots, restricted):
    rows = [
        each | {"DateAutoID": 99 - key}
        for key, snapshot in enumerate(snapshots.values())
        for each in snapshot
    ]
    return pl.DataFrame(rows, dtypes_of(WITH_ATTRIBUTES.attribute_table(restricted).columns))


def run_compiled(nodes, snapshots, undescribed=()):
    """Run dbt's compiled models and tests in memory, which is far quicker than dbt itself.

    The models behind the monthly figures run at once, and any other when it is first read.
    """
    connection = duckdb.connect(config={"threads": 1})
    connection.execute("attach ':memory:' as warehouse; use warehouse")
    connection.execute("create schema hr; create schema hr_marts; create schema hr_restricted")
    tables = {f"hr.{name}": each for name, each in star_tables(snapshots, undescribed).items()}
    tables[f"hr.{ATTRIBUTE_TABLE}"] = attribute_table(snapshots, restricted=False)
    tables[f"hr_restricted.{ATTRIBUTE_TABLE}"] = attribute_table(snapshots, restricted=True)
    for name, table in tables.items():
        connection.from_arrow(table.to_arrow()).create(name)
    models = {node["unique_id"]: node for node in nodes if node["resource_type"] == "model"}
    tests = [node for node in nodes if node["resource_type"] == "test"]

    @cache
    def build(model):
        node = models[model]
        for parent in models.keys() & node["depends_on"]["nodes"]:
            build(parent)
        connection.execute(f"create table {node['relation_name']} as {node['compiled_code']}")
        for test in (each for each in tests if each["attached_node"] == model):
            for parent in set(test["depends_on"]["nodes"]) - {model}:
                build(parent)
            assert not connection.sql(test["compiled_code"]).fetchall(), test["name"]

    def read(mart):
        build(model := f"model.dbt_hr.{mart}")
        return connection.sql(f"from {models[model]['relation_name']}").pl()

    for mart in ("fct_workforce_month", "fct_restatement_month"):
        read(mart)
    return Marts(read, connection)

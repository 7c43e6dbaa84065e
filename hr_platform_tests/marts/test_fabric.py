"""The SQL that dbt-fabric compiles, against what Fabric refuses."""

import re

import pytest
import sqlglot
from sqlglot import exp
from sqlglot.optimizer.qualify import qualify

from hr_platform.config import Metrics
from hr_platform_tests.marts.offline_compile import compile_offline, stored_tables
from hr_platform_tests.marts.snapshots import WITH_ATTRIBUTES

pytestmark = pytest.mark.xdist_group("marts")

OUTPUT = {
    "type": "fabric",
    "host": "127.0.0.1",
    "database": "Company",
    "schema": "hr",
    "authentication": "token_credential",
    "credential_class": "never.loaded",
}
FORBIDDEN_TEXT = re.compile(
    r"::|\|\||\b(true|false|limit|using|qualify|ilike|recursive|interval|nulls (first|last)"
    r"|filter|nvarchar|nchar|datetime|tinyint|text|boolean|getdate|current_date"
    r"|current_timestamp)\b|\b(varchar|datetime2)\b(?!\(\d)|group by \d",
    re.IGNORECASE,
)


def faults_in(sql, is_test=False):
    code = re.sub(r"--.*|'[^']*'", "", sql)
    faults = [found[0] for found in FORBIDDEN_TEXT.finditer(code)]
    tree = sqlglot.parse_one(sql, read="fabric")
    # dbt-fabric puts a test inside a WITH of its own.
    faults += [
        "nested WITH" for cte in tree.find_all(exp.With) if is_test or cte.parent is not tree
    ]
    for select in tree.find_all(exp.Select):
        if any(isinstance(each.unalias().unnest(), exp.Predicate) for each in select.expressions):
            faults.append("condition as a value")
        if select.args.get("order"):
            faults.append("ORDER BY")
    for test in tree.find_all(exp.Where, exp.If, exp.Not, exp.Connector):
        is_simple_case = isinstance(test.parent, exp.Case) and test.parent.this
        operands = [test.this, test.args.get("expression")]
        if not is_simple_case and any(isinstance(each, exp.Column) for each in operands):
            faults.append("value as a condition")
    return faults


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    metrics = Metrics(voluntary_reasons=("01", "o'q"), work_email_domains=("corp.example",))
    return compile_offline(tmp_path_factory.mktemp("fabric"), OUTPUT, metrics)


def test_every_name_is_spelt_as_the_warehouse_has_it(nodes):
    """Fabric's names are case-sensitive, and so are sqlglot's for it."""
    star = {table: dict.fromkeys(columns, "int") for table, columns in stored_tables().items()}
    # Only we create the attribute tables, so they are spelt as we declare them.
    schemas = {"hr": star, "hr_restricted": {}}
    for schema in schemas:
        table = WITH_ATTRIBUTES.attribute_table(restricted=schema != "hr")
        schemas[schema][table.name] = dict.fromkeys(table.column_names, "int")
    for node in nodes:
        tree = sqlglot.parse_one(node["compiled_code"], read="fabric")
        assert all(each.name in schemas[each.db] for each in tree.find_all(exp.Table) if each.db)
        # This raises for a column that no table has.
        qualify(tree, schema={"Company": schemas}, dialect="fabric")
        if node["resource_type"] == "model":
            columns = dict.fromkeys(tree.named_selects, "int")
            schemas.setdefault(node["schema"], {})[node["alias"]] = columns


def test_models_and_tests_hold_nothing_that_fabric_refuses(nodes, compiled):
    assert {node["name"] for node in nodes} == {node["name"] for node in compiled}
    for node in nodes:
        faults = faults_in(node["compiled_code"], node["resource_type"] == "test")
        assert faults == [], node["name"]


@pytest.mark.parametrize(
    "sql",
    [
        "select a > 1 as b from t",
        "select a from t where flag",
        "select a from t where a = 1 and flag",
        "select a from t order by a",
        "select cast(a as varchar) as a from t",
        "select a, count(*) as n from t group by 1",
        "select a from (with c as (select 1 as a) select a from c) as d",
    ],
)
def test_the_check_finds_faults(sql):
    assert faults_in(sql)

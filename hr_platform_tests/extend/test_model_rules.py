"""What is refused, on manifests that are written out here since dbt takes seconds to parse."""

import json
from pathlib import Path

import pytest

from hr_platform.errors import PlatformError
from hr_platform.extend.dbt_errors import parse_failure, run_failure
from hr_platform.extend.model_files import ModelFiles
from hr_platform.extend.model_rules import check_file_names, check_names, check_order, check_schemas
from hr_platform.extend.own_project import OwnProject
from hr_platform.marts.manifest import Manifest


def model(name, *parents, schema="hr_marts", alias=None, package="own", kind="table"):
    return {
        "unique_id": name,
        "name": name,
        "fqn": [package, "marts"],
        "alias": alias or name,
        "schema": schema,
        "relation_name": None if kind == "ephemeral" else name,
        "package_name": package,
        "resource_type": "model",
        "original_file_path": f"models/{name}.sql",
        "config": {"materialized": kind},
        "depends_on": {"nodes": parents},
    }


OURS = {
    "dim_month": model("dim_month", package="dbt_hr"),
    "pay": model("pay", schema="hr_restricted", package="dbt_hr"),
}


def check(*models, sql=""):
    files = ModelFiles(Path("sql"), {"mine.sql": sql.encode()})
    project = OwnProject(files, None, Manifest(OURS | {each["name"]: each for each in models}))
    check_order(project)
    check_names(project, Manifest(OURS), {"Budget"})
    check_schemas(project, "hr")


@pytest.mark.parametrize(
    ("models", "reason"),
    [
        ([model("mine", "pay")], "reads restricted"),
        ([model("mine", "via"), model("via", "pay", kind="ephemeral")], "reads restricted"),
        ([model("mine", "via"), model("via", "pay", schema="hr_restricted")], "reads restricted"),
        ([model("mine", schema="hr")], "would be stored in hr"),
        ([model("mine", alias="DIM_MONTH")], "is taken"),
        ([model("mine", alias="PositionAttribute", schema="hr_restricted")], "is taken"),
        ([model("mine", alias="own_models")], "is taken"),
        ([model("mine", "via"), model("via", "mine")], "cycle"),
    ],
)
def test_a_refusal_names_the_file(models, reason):
    with pytest.raises(PlatformError, match=rf"^sql.mine\.sql.*{reason}"):
        check(*models)


def test_other_refusals():
    check(model("budget", "dim_month"), model("mine", "pay", schema="hr_restricted"))
    with pytest.raises(PlatformError, match="Budget is taken"):
        check(model("Budget"))
    with pytest.raises(PlatformError, match="names the schema"):
        check(sql='select * from "HR_RESTRICTED".fct_person_month')
    with pytest.raises(PlatformError, match="dim_month is taken"):
        check_file_names(ModelFiles(Path("sql"), {"a/dim_month.sql": b""}), Manifest(OURS))


@pytest.mark.parametrize(
    ("detail", "kept"),
    [
        ("Binder Error: no column x\n\n  LINE 1: select x, 'Secret'", "no column x"),
        ('Binder Error: column "x" not found!\n  Candidate bindings: "De Secret"', 'column "x"'),
        ('Parser Error: syntax error at or near "Secret"', "syntax error"),
        ("000904 (42000): SQL compilation error:\n  invalid identifier 'X.Secret'", "invalid"),
        ("Invalid Input Error: Binder Error: Secret", "Invalid Input Error"),
        ("002003 (42S02): SQL compilation error:\n  Object 'X' does not exist", "Object 'X'"),
        ("100038 (22018): Numeric value 'Secret' is not recognized", "Database Error"),
        ("('22018', \"Conversion failed for the varchar value 'Secret'\")", "Database Error"),
    ],
)
def test_only_an_error_about_the_sql_is_quoted(detail, kept):
    files = ModelFiles(Path("sql"), {"m.sql": b"select x"})
    said = run_failure(f"Database Error in model m (models/m.sql)\n  {detail}", files, Path("run"))
    assert kept in said
    assert "Secret" not in said


def test_a_clash_with_a_marts_table_names_only_the_users_file():
    said = (
        "Encountered an error:\nCompilation Error\n  dbt found two resources with the database "
        "representation hr_marts.fct_turnover.\n  - model.own.mine (models/mine.sql)\n"
        "  - model.dbt_hr.fct_turnover (models/fct_turnover.sql)"
    )
    event = json.dumps({"data": {}, "info": {"level": "error", "msg": said}})

    reason = parse_failure(event, ModelFiles(Path("sql"), {}))

    assert reason.endswith(f"({Path('sql/mine.sql')}) - the platform's mart fct_turnover")

"""The command: what it writes for each source, and Microsoft's checks of that."""

import json
import re
import subprocess
from pathlib import Path

import playwright
import pytest

from hr_platform.installation import Installation
from hr_platform.lake.gold import Gold
from hr_platform_tests.marts.test_gold import refresh
from hr_platform_tests.powerbi.saved_model import Model, contents, edit, with_gold
from hr_platform_tests.services.environment import set_variables
from hr_platform_tests.services.programs import missing

VALIDATORS = Path(__file__).with_name("validators")
# Debian 12's Node.js is older than the validators ask for, and Playwright brings a new one.
NODE = Path(playwright.__file__).with_name("driver") / "node"
SECRET = "cGxhbnRlZHNlY3JldA=="
RULES = """
[attributes.annual_pay]
[attributes.gender]
[attributes.rating]
header = "Rating"
[attributes.turnover]
header = "Sales"
type = "number"
restricted = false
"""
# The variables of each source, and the parameters that it should give.
SOURCES = {
    "azure lake": (
        {
            "HR_LAKE": "azure",
            "HR_LAKE_URL": "https://127.0.0.1:1/account/lake",
            "HR_LAKE_AUTH": "account-key",
            "HR_LAKE_ACCOUNT_KEY": SECRET,
        },
        {
            "GoldFolder": "https://127.0.0.1:1/account/lake/gold",
            "RestrictedFolder": "https://127.0.0.1:1/account/lake/restricted/gold",
        },
    ),
    "fabric": (
        {
            "HR_WAREHOUSE": "fabric",
            "HR_FABRIC_SERVER": "127.0.0.1",
            "HR_SCHEMA": "People.staff",
            "AZURE_TENANT_ID": "11111111-1111-1111-1111-111111111111",
            "AZURE_CLIENT_ID": "22222222-2222-2222-2222-222222222222",
            "AZURE_CLIENT_SECRET": SECRET,
        },
        {
            "Server": "127.0.0.1",
            "Database": "People",
            "MartsSchema": "staff_marts",
            "RestrictedSchema": "staff_restricted",
        },
    ),
    "snowflake": (
        {
            "HR_WAREHOUSE": "snowflake",
            "HR_SNOWFLAKE_ACCOUNT": "invented",
            "HR_SNOWFLAKE_USER": "loader",
            "HR_SNOWFLAKE_PRIVATE_KEY_FILE": "loader.pem",
            "HR_SNOWFLAKE_PRIVATE_KEY_PASSPHRASE": SECRET,
            "HR_SNOWFLAKE_DATABASE": "people",
            "HR_SNOWFLAKE_WAREHOUSE": "small",
        },
        {
            "Server": "invented.snowflakecomputing.com",
            "Warehouse": "SMALL",
            "Database": "PEOPLE",
            "MartsSchema": "HR_MARTS",
            "RestrictedSchema": "HR_RESTRICTED",
        },
    ),
    "exasol": (
        {
            "HR_WAREHOUSE": "exasol",
            "HR_EXASOL_DSN": "127.0.0.1:1",
            "HR_EXASOL_USER": "loader",
            "HR_EXASOL_PASSWORD": SECRET,
        },
        {"Server": "127.0.0.1:1", "MartsSchema": "HR_MARTS", "RestrictedSchema": "HR_RESTRICTED"},
    ),
}


def node(script, *arguments, text=None):
    if not (VALIDATORS / "node_modules").is_dir():
        missing("Microsoft's validators for Power BI", "npm, then .ci/run")
    command = [NODE, VALIDATORS / script, *arguments]
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8")
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def assert_m_parses(model):
    broken = 'let Source = Table.First("a" in Source'
    queries = [*model.expressions.values(), *map(model.own_query, model.tables), broken]
    assert node("parse_m.js", text=json.dumps(queries)) == [broken]


def parameters(model):
    return {
        name: re.match('"(.*)" meta ', value)[1]
        for name, value in model.expressions.items()
        if " meta " in value
    }


@pytest.fixture
def lake(site):
    return with_gold(Installation.from_settings().lake)


@pytest.fixture
def project(site, lake):
    site.configure(RULES)
    site.run("powerbi", "project")
    return site.folder / "project"


def test_the_report_passes_microsofts_validator(project):
    def validate():
        script = "node_modules/@microsoft/powerbi-report-authoring-cli/dist/cli.js"
        # Without --no-schema it would download the schemas.
        return node(script, "validate", project / "HR.Report", "--no-schema")["data"]

    assert validate().items() >= {"errorCount": 0, "warningCount": 0}.items()
    edit(next(project.rglob("headcount/visual.json")), '"Category"', '"Axis"')
    assert validate()["errorCount"] > 0


def test_each_field_of_a_visual_is_in_the_model_and_fte_never_stands_alone(site, lake):
    site.run("powerbi", "project")
    model, visuals = Model(site.folder / "project"), list(site.folder.rglob("visual.json"))
    assert visuals
    for file in visuals:
        roles = json.loads(file.read_bytes())["visual"]["query"]["queryState"]
        names = set()
        for projection in (each for role in roles.values() for each in role["projections"]):
            ((kind, field),) = projection["field"].items()
            table = model.tables[field["Expression"]["SourceRef"]["Entity"]]
            assert table.all(kind.lower())[field["Property"]].get("isHidden") is None
            names.add(field["Property"])
        assert ("Closing FTE" in names) == ("People without FTE" in names)


def test_gold_is_found_through_its_pointer(site):
    site.configure(RULES)
    lake = Installation.from_settings().lake
    refresh(lake, 1)
    site.run("powerbi", "project", "--restricted")
    model = Model(site.folder / "project")
    folders, query = parameters(model), model.expressions["ReadMart"]

    (pointer,) = re.findall(r'Gold\{\[Name = "(.+?)"\]\}', query)
    current = json.loads((Path(folders["GoldFolder"]) / pointer).read_bytes())
    assert set(re.findall(r"Current\[(\w+)\]", query)) == {"id", "marts"} <= current.keys()
    assert current["id"] == Gold(lake).current().id
    for file in current["marts"].values():
        assert set(re.findall(r"File\[(\w+)\]", query)) == {"name", "restricted"} <= file.keys()
        folder = folders["RestrictedFolder" if file["restricted"] else "GoldFolder"]
        assert (Path(folder) / file["name"]).is_file()


def test_a_folders_name_stays_text_in_m(site, monkeypatch):
    monkeypatch.setenv("HR_LAKE_PATH", str(site.folder / 'Zoë\'s "lake" #(lf)\n1'))
    with_gold(Installation.from_settings().lake)
    site.run("powerbi", "project")
    model = Model(site.folder / "project")
    assert 'Zoë\'s ""lake"" #(#)(lf)#(0000000A)1' in parameters(model)["GoldFolder"]
    assert_m_parses(model)


@pytest.mark.parametrize("source", SOURCES)
def test_each_source_is_named_without_its_secret(site, project, monkeypatch, source):
    variables, expected = SOURCES[source]
    set_variables(monkeypatch, variables)
    site.run("powerbi", "project", "--restricted")
    model = Model(project)

    assert parameters(model) == expected
    assert all(re.search(rf"\b{name}\b", model.expressions["ReadMart"]) for name in expected)
    assert not re.search(f"{SECRET}|loader", str(contents(project)))
    assert_m_parses(model)


def test_snowflake_needs_a_warehouse(site, monkeypatch):
    set_variables(monkeypatch, SOURCES["snowflake"][0] | {"HR_SNOWFLAKE_WAREHOUSE": ""})
    assert "HR_SNOWFLAKE_WAREHOUSE" in site.run("powerbi", "project", expect=2).output
    assert not (site.folder / "project").exists()


def test_restricted_attributes_come_only_on_request_and_leave_again(site, project):
    restricted = re.compile(r"restricted|gender|annual.pay|\brating", re.IGNORECASE)
    before = contents(project)
    assert not restricted.search(str(before).replace(str(site.folder), ""))
    assert Model(project).types("Workforce")["turnover"] == "double"

    site.run("powerbi", "project", "--restricted")
    assert {"gender", "rating"} <= Model(project).types("Workforce").keys()
    cache = project / "HR.SemanticModel/.pbi/cache.abf"
    cache.write_text("imported rows")
    site.run("powerbi", "project", "--restricted")
    assert cache.exists()

    assert "no restricted attribute" in site.run("powerbi", "project").output
    assert contents(project) == before


def test_restricted_is_refused_where_none_is_listed(site):
    assert "[attributes." in site.run("powerbi", "project", "--restricted", expect=2).output


def test_it_points_no_model_at_a_lake_without_marts(site, project, monkeypatch):
    before = contents(project)
    monkeypatch.setenv("HR_HOME", str(site.folder / "elsewhere"))
    assert "no marts" in site.run("powerbi", "project", expect=1).output
    assert contents(project) == before


def test_it_writes_nothing_into_the_lake(site, lake):
    assert "its own files" in site.run("powerbi", site.lake / "unprocessed", expect=2).output
    assert not list(site.folder.rglob("*.pbip"))


def test_power_bi_is_told_to_guess_no_relationship(project):
    """Sign-in and Workforce both have a person_id, and the role filters Sign-in."""
    settings = json.loads((project / "HR.SemanticModel/.pbi/editorSettings.json").read_bytes())
    assert settings["autodetectRelationships"] is False

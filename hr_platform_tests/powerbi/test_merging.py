"""Running the command again over a project that was changed, as Power BI Desktop saves changes."""

import re
import shutil
from dataclasses import replace

import pytest

from hr_platform.config import AttributeRule, Config
from hr_platform.errors import UsageError
from hr_platform.installation import Installation
from hr_platform.lake.lake import open_lake
from hr_platform.powerbi.pbip import write_project
from hr_platform.settings import Settings
from hr_platform_tests.powerbi.saved_model import Model, contents, edit, with_gold

POOL = AttributeRule(header="Pool", restricted=False)
PAY = {"annual_pay": AttributeRule(), "gender": AttributeRule()}
TRANSLATION = (
    "cultureInfo fr-FR\n\ttranslations\n\t\tmodel Model\n\t\t\ttable Workforce\n"
    "\t\t\t\tcolumn pool\n\t\t\t\t\tcaption: Groupe\n"
)


class Project:
    def __init__(self, folder):
        self.home, self.folder = folder / "home", folder / "project"
        self.definition = self.folder / "HR.SemanticModel/definition"
        self.write(pool=POOL)

    def write(self, restricted=False, **attributes):
        lake = with_gold(open_lake(Settings(home=self.home, _env_file=None)))
        config = Config(attributes=attributes)
        installation = replace(Installation.from_settings(), config=config, lake=lake)
        write_project(installation, self.folder, restricted=restricted)
        return Model(self.folder)

    def edit(self, path, old, new):
        edit(self.definition / path, old, new)

    def add(self, path, text):
        file = self.definition / path
        file.parent.mkdir(exist_ok=True)
        saved = file.read_text("utf-8-sig") if file.exists() else ""
        file.write_text(saved + text, "utf-8", newline="\r\n")

    def remove(self, path, pattern):
        file = self.definition / path
        self.edit(path, re.search(pattern, file.read_text("utf-8"))[0], "")

    def add_step(self, table, step):
        self.edit(
            f"tables/{table}.tmdl",
            'mart"\n\t\t\t\tin\n\t\t\t\t    Source',
            f'mart",\n\t\t\t\t    Mine = {step}\n\t\t\t\tin\n\t\t\t\t    Mine',
        )

    def rename(self, table, old, new):
        self.add_step(table, f'Table.RenameColumns(Source, {{{{"{old}", "{new}"}}}})')
        self.edit(f"tables/{table}.tmdl", f"column {old}\n", f"column '{new}'\n")
        self.edit(f"tables/{table}.tmdl", f"sourceColumn: {old}\n", f"sourceColumn: {new}\n")

    def assert_refused(self, reason, **attributes):
        before = contents(self.folder)
        with pytest.raises(UsageError, match=reason):
            self.write(**attributes)
        assert contents(self.folder) == before


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_all_that_the_user_added_changed_or_deleted_stays_so(project):
    pages = project.folder / "HR.Report/definition/pages"
    (pages / "workforce").rename(pages / "mine")
    (project.folder / "HR.pbip").rename(project.folder / "People.pbip")
    (project.definition / "roles/Leader.tmdl").unlink()
    project.edit("tables/Sign-in.tmdl", "{})", '{{"lead@example.com", "A1"}})')
    project.add("tables/Budget.tmdl", "table Budget\n\tcolumn Month\n")
    project.add("expressions.tmdl", "/// Mine\nexpression Year = 2025\n")
    project.edit("expressions.tmdl", str(project.home), "H:")
    project.add("relationships.tmdl", "relationship 1f\n\tfromColumn: Budget.Month\n")
    project.add("relationships.tmdl", "\ttoColumn: Month.month_start\n")
    project.edit("relationships.tmdl", "'Workforce to Location'", "2e")
    project.add("tables/Figures.tmdl", "\tmeasure Net =\n\t\t\t[Hires]\n\n\t\t\t- [Exits]\n")
    project.edit("tables/Figures.tmdl", "0.0%\n", "0.00%\n\t\tdisplayFolder: Rates\n")
    project.add("tables/Workforce.tmdl", '\tcolumn Senior = [tenure_band] = "10 years or more"\n')
    project.edit("tables/Workforce.tmdl", "table Workforce\n", "table Workforce\n\tisHidden\n")
    project.edit("tables/Workforce.tmdl", "partition Workforce", "partition Workforce-3d")
    project.add_step("Workforce", 'Table.RemoveColumns(Source, {"person_id"})')
    project.remove("tables/Workforce.tmdl", r"\t///.*\n\tcolumn person_id\n(\t\t.*\n)+")
    project.rename("Department", "department_name", "Department name")
    project.edit("tables/Figures.tmdl", "\tmeasure Hires", "\t/// Mine\n\tmeasure Hires")
    project.remove("relationships.tmdl", r"relationship 'Workforce to Job function'\n(\t.*\n)+")
    project.remove("tables/Workforce.tmdl", r"\tcolumn job_function_code\n(\t\t.*\n)+")
    project.add("roles/Mine.tmdl", "role Mine\n\ttablePermission Budget = [pool] = 1\n")
    before = contents(project.folder)

    project.write(pool=POOL)
    assert contents(project.folder) == before

    model = project.write(sales=AttributeRule(header="Sales", type="number", restricted=False))
    assert model.types("Workforce").keys() & {"pool", "sales", "Senior", "person_id"} == {
        *("sales", "Senior")
    }
    assert '{"sales", type number}' in model.query("Workforce")
    assert "RemoveColumns" in model.own_query("Workforce")
    assert parameter(model, "GoldFolder").startswith("H:")
    # Power BI has by now listed it as `ref table Month`, which would not find a quoted name.
    assert "\ntable Month\n" in (project.definition / "tables/Month.tmdl").read_text("utf-8")


def parameter(model, name):
    return model.expressions[name].split('"')[1]


def test_a_parameter_follows_a_change_of_its_setting(project):
    project.edit("expressions.tmdl", str(project.home), "H:")
    project.edit("expressions.tmdl", "expression GoldFolder", "/// Mine\nexpression GoldFolder")
    project.home = project.home.with_name("moved")

    assert parameter(project.write(), "GoldFolder") == str(project.home / "lake/gold")
    assert "/// Mine" in (project.definition / "expressions.tmdl").read_text("utf-8")
    project.edit("expressions.tmdl", str(project.home), "J:")
    assert parameter(project.write(), "GoldFolder").startswith("J:")


def test_a_column_of_the_users_is_never_taken_for_the_generated_one_of_that_name(project):
    project.rename("Workforce", "closing_fte", "Raw FTE")
    project.remove("tables/Workforce.tmdl", r"\tcolumn pool\n(\t\t.*\n)+")
    for name in ("closing_fte", "pool"):
        project.add("tables/Workforce.tmdl", f"\tcolumn {name} = 1\n\t\tdataType: int64\n")

    model = project.write()
    assert "pool" in model.types("Workforce")
    assert "'Workforce'[Raw FTE]" in model.measures["Closing FTE"]
    assert "[closing_fte]" not in model.measures["Closing FTE"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("expressions.tmdl", "expression Mine = Folder.Contents(RestrictedFolder)\n"),
        (
            "perspectives/P.tmdl",
            "perspective P\n\tperspectiveTable Figures\n"
            "\t\tperspectiveMeasure 'Closing annual pay'\n",
        ),
    ],
)
def test_a_restricted_measure_or_parameter_that_is_in_use_is_not_taken_away(project, path, text):
    project.write(restricted=True, **PAY)
    project.add(path, text)
    project.assert_refused("would no longer have", **PAY)


def test_a_deleted_table_comes_back_with_its_relationship(project):
    before = project.write(pool=POOL).relationships
    (project.definition / "tables/Location.tmdl").unlink()
    project.remove("relationships.tmdl", r"relationship 'Workforce to Location'\n(\t.*\n)+")

    assert sorted(project.write(pool=POOL).relationships) == sorted(before)


def test_generated_formulas_are_restored_and_a_renamed_measure_is_the_users(project):
    before = project.write(pool=POOL)
    fenced = "Appeared = ```\n\t\t\t1\n\n\t\t\t+ 1\n\t\t\t```\n\t\tlineageTag: 4c"
    project.edit("tables/Figures.tmdl", f"Appeared = {before.measures['Appeared']}", fenced)
    project.edit("tables/Figures.tmdl", "measure Hires", "measure Joiners")
    project.edit("expressions.tmdl", 'ReadMart("dim_month")', 'ReadMart("other")')

    after = project.write(pool=POOL)
    assert after.measures == before.measures | {"Joiners": before.measures["Hires"]}
    assert after.tables["Figures"].all("measure")["Appeared"].get("lineageTag") == "4c"
    assert after.expressions == before.expressions


def test_measures_and_relationships_follow_a_renamed_column(project):
    project.rename("Month", "month_start", "The month")
    (project.definition / "relationships.tmdl").unlink()

    model = project.write(restricted=True, **PAY)
    assert "month_start" not in str([*model.types("Month"), *model.measures.values()])
    assert "LASTDATE('Month'[The month])" in model.measures["Closing annual pay"]
    assert (("Workforce", "month_start"), ("Month", "The month"), True) in model.relationships


def test_a_renamed_attribute_still_changes_its_type_and_leaves(project):
    project.rename("Workforce", "pool", "Cost pool")

    as_number = POOL.model_copy(update={"type": "number"})
    assert project.write(pool=as_number).types("Workforce")["Cost pool"] == "double"
    assert not {"pool", "Cost pool"} & project.write().types("Workforce").keys()


@pytest.mark.parametrize(
    ("path", "text", "reason"),
    [
        ("../model.bim", "{}", "did not write"),
        ("../.pbi/unappliedChanges.json", "{}", "Apply or discard"),
        ("tables/Mine.tmdl", "table Mine\n\tannotation GeneratedByHrPlatform = Month\n", "renamed"),
        ("tables/Mine.tmdl", "table Mine\n\tmeasure HIRES = 1\n", "(?i)measure Hires"),
        ("tables/Workforce.tmdl", "\tcolumn Team = 1\n", "column Team"),
        ("expressions.tmdl", "expression 'Month mart' = 1\n", "query Month mart"),
        ("tables/Workforce.tmdl", "\thierarchy H\n\t\tlevel L\n\t\t\tcolumn: pool\n", "uses"),
        ("relationships.tmdl", "relationship 1f\n\tfromColumn: Workforce.pool\n", "uses"),
        ("roles/Leader.tmdl", "\ttablePermission Workforce\n\t\tcolumnPermission pool\n", "uses"),
        ("tables/Workforce.tmdl", "\thierarchy H\n\t\tlevel L\n\t\t\tcolumn: 'pool'\n", "uses"),
        ("roles/Mine.tmdl", 'role Mine\n\ttablePermission Workforce = [pool] = "A"\n', "uses"),
        ("roles/Mine.tmdl", "role Mine\n\ttablePermission B = [x] IN Workforce[pool]\n", "uses"),
        ("cultures/fr-FR.tmdl", TRANSLATION, "uses pool"),
        (
            "expressions.tmdl",
            "expression A = 1\n\tannotation GeneratedByHrPlatform = B\n",
            "renamed",
        ),
    ],
)
def test_a_model_that_would_be_damaged_is_left_as_it_is(project, path, text, reason):
    project.add(path, text)
    project.assert_refused(reason, team=POOL)


def test_the_users_own_table_or_model_of_the_same_name_is_left_as_it_is(project):
    (project.definition / "tables/Month.tmdl").write_text("table Month\n")
    project.assert_refused("a table of your own")

    shutil.rmtree(project.definition)
    project.definition.mkdir()
    project.add("model.tmdl", "model Model\n")
    project.assert_refused("did not write")

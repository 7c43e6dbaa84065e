import sys

import dagster as dg
import pytest

from hr_platform.defs import own_definitions
from hr_platform.defs.jobs import core_definitions
from hr_platform.installation import Installation
from hr_platform.settings import Settings
from hr_platform_tests.roster import roster

pytestmark = pytest.mark.filterwarnings("ignore::dagster.PreviewWarning")

RULES = '[extend]\ndefinitions = "mine"\n[feeds.Budget]\nfolder = "budget"\nmode = "append"\n'
MODULE = """
import dagster as dg

@dg.asset
def heights(FactEmployee, Budget):
    return FactEmployee.height, Budget.height

@dg.asset_check(asset=heights)
def is_known():
    return dg.AssetCheckResult(passed=True)

measure = dg.define_asset_job("measure", [heights])
nightly = dg.ScheduleDefinition(job=measure, cron_schedule="0 0 * * *")
"""


@pytest.fixture
def define(site, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    site.configure(RULES)

    def define(text):
        (site.folder / "mine.py").write_text(text, encoding="utf-8")
        installation = Installation.from_settings()
        ours = core_definitions(installation.schema)
        return own_definitions.with_own_definitions(ours, installation)

    yield define
    sys.modules.pop("mine", None)


def test_a_mended_module_loads_and_its_asset_takes_the_facts_and_a_feed(site, define):
    define("import nonesuch")
    assert "nonesuch" in own_definitions.error_file(Settings.load()).read_text(encoding="utf-8")
    definitions = define(MODULE)
    assert not own_definitions.error_file(Settings.load()).exists()
    site.drop("budget.csv", b"Name,Heads\nSales,3\nCare,4\n", "unprocessed/budget")
    site.load(site.export("0131", roster(5)))

    result = definitions.resolve_job_def("measure").execute_in_process(instance=site.instance)

    assert result.output_for_node("heights") == (5, 2)
    assert [each.check_name for each in result.get_asset_check_evaluations()] == ["is_known"]
    assert definitions.resolve_schedule_def("measure_schedule")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("\ndef broken(:", "mine.py, line 2"),
        ("\n\nimport nonesuch", "mine.py, line 3"),
        ("", "defines no asset"),
        ("import dagster as dg\nclash = dg.asset(name='FactEmployee')(lambda: 1)", "FactEmployee"),
    ],
)
def test_an_error_is_shown_and_alerted_once_and_ours_stay(define, monkeypatch, text, said):
    alerts = []
    monkeypatch.setattr(own_definitions, "send_alert", lambda *told, **_: not alerts.append(told))

    definitions = define(text)

    assert definitions.resolve_job_def("load_snapshots")
    specs = {each.key.to_user_string(): each for each in definitions.resolve_all_asset_specs()}
    assert said in specs["own_definitions"].description
    sensor, context = definitions.sensors[0], dg.build_sensor_context()
    sensor(context)
    sensor(context)
    assert len(alerts) == 1


def test_the_command_line_does_not_import_the_module(site, define):
    define("raise SystemExit(3)")
    site.load(site.export("0131", roster(5)))
    assert site.counts() == {"0131": 5}

"""A lake and a warehouse that disagree, and marts that were only partly built."""

import shutil

import dagster as dg

from hr_platform.defs.assets.dbt import marts_definitions
from hr_platform.defs.instance import open_instance
from hr_platform.defs.jobs import core_definitions
from hr_platform.installation import Installation
from hr_platform_tests.roster import roster
from hr_platform_tests.site import file_name


def test_an_older_warehouse_is_not_reported_on_until_a_load_has_caught_up(site):
    site.load(site.export("0131", roster(10)), site.export("0228", roster(11)))
    backup = shutil.copy(site.warehouse, site.folder / "backup")
    site.load(site.export("0131_09", roster(12)), site.export("0331", roster(13)))
    site.change("withdraw", file_name("0228"), "--reason", "wrong")
    shutil.copy(backup, site.warehouse)

    assert "does not have 2025-01-31" in site.run("report", "--out", "r.html", expect=1).output
    site.load()

    assert site.counts() == {"0131": 12, "0331": 13}


def test_an_older_lake_reverts_no_correction(site):
    site.load(site.export("0131", roster(10)))
    backup = shutil.copytree(site.lake, site.folder / "backup")
    site.load(site.export("0131_09", roster(12)))
    shutil.rmtree(site.lake)
    shutil.copytree(backup, site.lake)

    output = site.load(site.export("0228", roster(12)), expect=1).output

    assert "a file that the lake has no receipt for" in output
    assert site.counts() == {"0131": 12, "0228": 12}


def test_load_mends_the_marts_after_one_model_was_materialised_alone(site):
    site.run("load", site.export("0131", roster(10)))
    installation = Installation.from_settings()
    everything = dg.Definitions.merge(
        core_definitions(installation.schema), marts_definitions(installation)
    )
    with open_instance(installation.settings) as instance:
        everything.resolve_job_def("refresh_marts").execute_in_process(
            instance=instance, asset_selection=[dg.AssetKey("dim_snapshot")]
        )
    assert site.steps() == ["marts"]

    assert "The marts are up to date" in site.run("load").output
    assert site.steps() == []

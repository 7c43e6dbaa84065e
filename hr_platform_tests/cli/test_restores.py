"""A lake and a warehouse that disagree, and marts that were only partly built."""

import shutil

import dagster as dg
import pytest

from hr_platform.defs.assets.dbt import marts_definitions
from hr_platform.defs.instance import open_instance
from hr_platform.defs.jobs import core_definitions
from hr_platform.ingest import corrections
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
    first = {"0131": 20, "0228": 21, "0228_09": 22, "0331": 23, "0430": 24, "0430_09": 9}
    site.load(*(site.export(name, roster(rows)) for name, rows in first.items()), expect=1)
    backup = shutil.copytree(site.lake, site.folder / "backup")
    site.load(site.export("0331_09", roster(25)))
    for action, name in (("release", "0430_09"), ("withdraw", "0131"), ("withdraw", "0228_09")):
        site.change(action, file_name(name), "--reason", "checked")
    shutil.rmtree(site.lake)
    shutil.copytree(backup, site.lake)

    for command in (["load", "--no-marts"], ["backfill", "--no-marts"], ["report", "--out=r.html"]):
        assert "Restore the newer lake" in site.run(*command, expect=1).output
        assert site.counts() == {"0228": 21, "0331": 25, "0430": 9}

    site.change("backfill", "--from", "2025-01-01")
    assert site.counts() == {"0131": 20, "0228": 22, "0331": 23, "0430": 24}


@pytest.mark.parametrize("fallback", [{}, {"0228": 19}])
def test_an_older_warehouse_loses_the_date_that_a_file_no_longer_has(site, fallback):
    site.load(
        *(site.export("0228", roster(19)) for _ in fallback), site.export("0228_09", roster(20))
    )
    backup = shutil.copy(site.warehouse, site.folder / "backup")
    site.change("withdraw", file_name("0228_09"), "--reason", "misnamed")
    site.change("release", file_name("0228_09"), "--reason", "dated", "--date", "2025-03-31")
    shutil.copy(backup, site.warehouse)

    site.load()

    assert site.counts() == {"0331": 20} | fallback
    assert site.steps() == ["marts"]


def test_report_refuses_while_a_withdrawal_waits(site):
    site.load(site.export("0131", roster(10)), site.export("0228", roster(11)))
    installation = Installation.from_settings()
    corrections.withdraw(installation, file_name("0228"), corrections.decide("withdraw", "wrong"))

    assert "does not have 2025-02-28" in site.run("report", "--out", "r.html", expect=1).output


@pytest.mark.stored_instance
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

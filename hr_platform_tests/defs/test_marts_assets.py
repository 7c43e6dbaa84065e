"""The definitions as Dagster loads them, with the real dbt project."""

import keyword
import re
import runpy
import shutil
from pathlib import Path

import dagster as dg

from hr_platform.config import Config
from hr_platform.defs.assets.reports import workforce_report
from hr_platform.defs.runs import failure_of
from hr_platform.errors import UsageError
from hr_platform.installation import Installation
from hr_platform.lake.gold import Gold
from hr_platform.marts.lease import Lease
from hr_platform.schema.tables import build_schema
from hr_platform_tests.roster import roster


def load_definitions():
    return runpy.run_module("hr_platform.definitions")["defs"]


def is_accepted(feed):
    try:
        build_schema(Config.model_validate({"feeds": {feed: {"folder": "f", "mode": "append"}}}))
    except (UsageError, ValueError):
        return False
    return True


def test_any_accepted_feed_name_works_and_a_failed_build_names_its_log(site, daemon, monkeypatch):
    """One test, since each would wait for dbt to parse the project."""
    site.load(site.export("0131", roster(5)))
    ours = load_definitions()
    jobs = ours.resolve_all_job_defs()
    names = {*keyword.kwlist, "context", "config", "input", "type", "table", *ours.resources}
    names |= {key.to_user_string() for key in ours.resolve_all_asset_keys()}
    names |= {job.name for job in jobs} | {node.name for job in jobs for node in job.nodes}
    feeds = sorted(filter(is_accepted, names))
    assert {"class", "release", "dbt_hr", "intake_files"} < set(feeds)
    site.configure(
        "".join(f'[feeds.{each}]\nfolder = "{each}"\nmode = "append"\n' for each in feeds)
    )
    definitions = load_definitions()
    dg.Definitions.validate_loadable(definitions)
    assert {job.name for job in definitions.jobs} >= {f"load_feed_{each}" for each in feeds}

    # Alone, this model has nothing to select from.
    result = ours.resolve_job_def("refresh_marts").execute_in_process(
        instance=daemon.instance,
        asset_selection=[dg.AssetKey("dim_snapshot")],
        raise_on_error=False,
    )
    log = re.search(r"log in (.+) says why", str(failure_of(daemon.instance, result.run_id)))[1]
    assert "Catalog Error" in Path(log).read_text(encoding="utf-8")

    @dg.asset
    def users_own(mart_refresh):
        return mart_refresh["last_load_id"].to_list()

    assert daemon.run("refresh_marts").success
    result = dg.materialize(
        [*ours.assets, users_own],
        selection=[users_own],
        resources=ours.resources,
        instance=daemon.instance,
    )
    assert result.output_for_node("users_own") == [1]

    # A run that has waited for another machine's refresh does not repeat it.
    acquire = Lease.acquire
    monkeypatch.setattr(Lease, "acquire", lambda it: acquire(it) or setattr(it, "has_waited", True))
    result = ours.resolve_job_def("refresh_marts").execute_in_process(instance=daemon.instance)
    assert result.get_asset_materialization_events() == []


def test_missing_or_damaged_gold_is_found_by_verify_and_published_again_by_the_sensor(site, daemon):
    site.load(site.export("0131", roster(5)))
    assert "refresh_marts" in daemon.work()
    (file,) = (site.lake / "gold").glob("*.parquet")

    file.write_bytes(bytes(file.stat().st_size))
    assert "mart_refresh is not as it was published" in site.run("verify", expect=1).output
    assert daemon.tick(after=600) == ["refresh_marts"]
    assert site.steps() == []

    shutil.rmtree(site.lake / "gold")
    assert "await a refresh" in site.run("verify").output
    assert daemon.tick(after=600) == ["refresh_marts"]
    assert site.steps() == []


def test_only_a_backfill_of_all_dates_has_the_marts_built_from_nothing(site):
    site.load(site.export("0131", roster(5)))
    gold = Gold(Installation.from_settings().lake)

    site.change("backfill", "--from", "2025-01-31")
    assert not gold.rebuild_request()
    site.change("backfill")
    assert gold.rebuild_request()


def test_no_report_is_made_from_a_part_of_the_dates_or_from_marts_that_are_behind(site, daemon):
    site.load(site.export("0131", roster(5)), site.export("0228", roster(6)))
    page = site.export("workforce.html", b"the last report", site.lake / "reports")

    def warning():
        result = dg.materialize(
            [workforce_report], resources=daemon.definitions.resources, instance=daemon.instance
        )
        assert result.get_asset_materialization_events() == []
        assert page.read_bytes() == b"the last report"
        (said,) = (e for e in daemon.instance.all_logs(result.run_id) if not e.dagster_event)
        return said.user_message

    site.warehouse.unlink()
    assert "does not have 2025-01-31" in warning()

    daemon.backfill("01-31", "01-31")
    assert daemon.run("refresh_marts").success
    assert "does not have 2025-02-28" in warning()

    site.load()
    assert "The marts are behind" in warning()

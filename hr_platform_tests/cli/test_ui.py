"""The real daemon and web server, and a real browser."""

import json
import os
import re
import signal
from contextlib import contextmanager, suppress
from urllib.request import Request, urlopen

import dagster as dg
import pytest

from hr_platform.ingest.views import plan_from_last_seen
from hr_platform.installation import load_lake_and_rules
from hr_platform_tests.cli.test_faults import needs_posix, sql_client
from hr_platform_tests.roster import roster
from hr_platform_tests.services.postgres import free_port
from hr_platform_tests.site import file_name, wait_until

pytestmark = needs_posix


@contextmanager
def ui(site):
    port = free_port()
    with site.spawn("ui", "--port", port, start_new_session=True) as server:
        try:
            assert f"127.0.0.1:{port}" in server.stdout.readline()
            assert "unprocessed" in server.stdout.readline()
            yield server, f"http://127.0.0.1:{port}"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


@pytest.fixture
def runs(site):
    """Gives the statuses of a job's runs, oldest first."""
    site.configure("[sensor]\ninterval_seconds = 1\nsettle_seconds = 1\nretry_seconds = 1")
    with dg.DagsterInstance.from_config(str(site.home / "dagster")) as instance:
        yield lambda job: [
            run.status.value for run in reversed(instance.get_runs(dg.RunsFilter(job_name=job)))
        ]


def test_a_dropped_file_is_loaded_and_the_browser_loads_dates_again(site, runs, browser, mail):
    # Not in this process, whose event loop belongs to the browser.
    site.spawn("load", "--no-marts", site.export("0131", roster(10))).communicate()
    page = browser.page
    page.set_default_timeout(90_000)

    def launch(choose):
        def successes():
            return (runs("load_snapshots") + runs("__ASSET_JOB")).count("SUCCESS")

        before = successes()
        page.goto(f"{address}/locations/hr_platform.definitions/jobs/load_snapshots")
        page.get_by_role("button", name="Materialize all").click()
        choose()
        page.get_by_role("button", name=re.compile("^Launch")).click()
        # The page sends its requests only while Playwright is waiting.
        wait_until(lambda: page.wait_for_timeout(500) or successes() > before)

    def choose_february():
        page.get_by_text("Select a partition or create one").click()
        page.get_by_text("2025-02-28").locator("visible=true").last.click()
        page.get_by_text("Launch runs to materialize").click()

    site.drop("0228", roster(11))
    with ui(site) as (server, address):
        site.drop("0331", roster(12))
        wait_until(lambda: len(site.names("processed")) == 3)
        wait_until(lambda: not plan_from_last_seen(*load_lake_and_rules()).steps)
        wait_until(lambda: runs("refresh_marts")[-1] == "SUCCESS")
        assert site.query(
            "SELECT closing_headcount FROM hr_marts.fct_workforce_month ORDER BY month_start"
        ) == [(10,), (11,), (12,)]
        assert f"{file_name('0331')}: loaded, 12 rows" in mail.bodies[-1]
        assert _column_names(address, "FactEmployee")[-1] == "FLSADescription"

        launch(choose_february)
        launch(page.get_by_role("button", name="All", exact=True).click)

        server.terminate()
        assert server.wait(60) == 0
        assert server.stdout.read() == ""

    assert site.query(
        "SELECT list(RowsLoaded ORDER BY LoadID) FROM hr.LoadLog "
        "GROUP BY RunID ORDER BY min(LoadID)"
    )[-2:] == [([11],), ([10, 11, 12],)]


def test_after_a_kill_of_all_of_dagster_a_restart_finishes_the_work(site, runs):
    site.load(site.export("0131", roster(10)))
    with sql_client(site), ui(site):
        site.drop("0228", roster(11))
        # The run has started, and waits for the client to let go.
        wait_until(lambda: any(not each.suffix for each in (site.home / "running").iterdir()))
    assert "STARTED" in runs("intake_files") + runs("refresh_marts")

    with ui(site):
        wait_until(lambda: site.states() == ["loaded", "loaded"])

    assert "FAILURE" in runs("intake_files") + runs("refresh_marts")
    assert "a run was killed" in site.log()


def _column_names(address, asset):
    query = """query ($key: AssetKeyInput!) { assetNodeOrError(assetKey: $key) { ... on AssetNode {
        metadataEntries { ... on TableSchemaMetadataEntry { schema { columns { name } } } } } } }"""
    body = json.dumps({"query": query, "variables": {"key": {"path": [asset]}}}).encode()
    request = Request(f"{address}/graphql", body, {"Content-Type": "application/json"})
    with urlopen(request) as response:
        entries = json.load(response)["data"]["assetNodeOrError"]["metadataEntries"]
    return [column["name"] for each in entries if each for column in each["schema"]["columns"]]

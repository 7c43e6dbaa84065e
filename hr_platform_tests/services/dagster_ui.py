"""A running `hr-platform ui`, and what an operator does with it in a browser."""

import json
import re
from urllib.request import Request, urlopen

import dagster as dg
import psutil
from playwright.sync_api import expect

from hr_platform_tests.services.postgres import free_port
from hr_platform_tests.site import kill_group, wait_until

LOCATION = "hr_platform.definitions"
PATIENCE_MS = 180_000
EDITOR = "document.querySelector('.CodeMirror').CodeMirror"


class DagsterUI:
    def __init__(self, site, page, instance):
        self.site, self.page, self.instance = site, page, instance
        self.port = free_port()
        self.address = f"http://127.0.0.1:{self.port}"
        self.server = None
        page.set_default_timeout(PATIENCE_MS)

    def start(self):
        self.server = self.site.spawn("ui", "--port", self.port, start_new_session=True)
        self.console = self.server.stdout.readline().removeprefix("The console is at ").strip()
        assert self.server.stdout.readline() == f"Dagster is at {self.address}\n"
        assert "unprocessed" in self.server.stdout.readline()

    def kill_all(self):
        if self.server:
            kill_group(self.server)
            self.server = None

    def processes(self):
        first = psutil.Process(self.server.pid)
        return [first, *first.children(recursive=True)]

    def graphql(self, query, headers=None):
        headers = {"Content-Type": "application/json"} | (headers or {})
        request = Request(f"{self.address}/graphql", json.dumps({"query": query}).encode(), headers)
        with urlopen(request) as response:
            return json.load(response)["data"]

    def open(self, path):
        self.page.goto(self.address + path)

    def sees(self, *texts):
        for text in texts:
            found = self.page.get_by_text(text).locator("visible=true").first
            expect(found).to_be_visible(timeout=PATIENCE_MS)

    def press(self, name):
        self.page.get_by_role("button", name=name).first.click()

    def runs(self, job=None):
        """Oldest first."""
        return self.instance.get_runs(dg.RunsFilter(job_name=job))[::-1]

    def wait(self, condition):
        """Wait on a blank page, since Dagster's pages keep the server busy."""
        self.page.goto("about:blank")
        return wait_until(condition)

    def launched(self, button):
        """Press a button that launches a run, and give that run's ID once there is one."""
        before = {run.run_id for run in self.runs()}

        def new_run():
            # The page sends its requests only while Playwright is waiting.
            self.page.wait_for_timeout(100)
            by_hand = (run for run in self.runs() if "dagster/sensor_name" not in run.tags)
            return next((run.run_id for run in by_hand if run.run_id not in before), None)

        self.press(button)
        return wait_until(new_run)

    def show_when_finished(self, run_id):
        """Open a run's page at its end, and give its status."""
        self.wait(lambda: self.instance.get_run_by_id(run_id).is_finished)
        self.open(f"/runs/{run_id}")
        return self.instance.get_run_by_id(run_id).status.value

    def launch(self, job, **values):
        """Scaffold a job's config in the Launchpad, fill in `values` as typed, and launch it."""
        self.open(f"/locations/{LOCATION}/jobs/{job}/playground")
        # The Launchpad remembers the last config, and a new tab starts afresh.
        self.page.get_by_text("+ Add...").click()
        self.press("Scaffold missing config")
        self.press("Confirm")
        self.sees("No missing config")
        text = self.page.evaluate(f"{EDITOR}.getValue()")
        for name, value in values.items():
            text, count = re.subn(rf"(?m)^( +{name}): .*", rf"\1: {value}", text)
            assert count == 1, f"the scaffold has no {name}"
        self.page.evaluate(f"text => {EDITOR}.setValue(text)", text)
        return self.show_when_finished(self.launched("Launch Run"))

    def materialise(self, path, *dates):
        """Launch a job or an asset from its page, for some dates or else for all."""
        self.open(path)
        self.press(re.compile("Materialize"))
        if dates:
            self.page.get_by_text("Select a partition or create one").click()
            for day in dates:
                self.page.get_by_role("menuitem").filter(has_text=day).click()
            self.page.get_by_text("Launch runs to materialize").click()
        else:
            self.page.get_by_role("button", name="All", exact=True).click()
        return self.launched(re.compile("^Launch"))

    def switch_sensor(self, *, on):
        self.open(f"/locations/{LOCATION}/sensors/data_lake_sensor")
        self.page.locator("label:has(input[type=checkbox])").first.click()

        def is_switched():
            self.page.wait_for_timeout(100)
            states = {e.instigator_name: e for e in self.instance.all_instigator_state()}
            return states["data_lake_sensor"].is_running == on

        wait_until(is_switched)

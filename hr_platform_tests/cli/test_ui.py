"""The real daemon and web server, and a real browser.

Starting them is slow, so these tests are one story: each goes on from the one before.
"""

import json
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit

import dagster as dg
import psutil
import pytest

from hr_platform_tests.cli.test_faults import needs_posix, sql_client
from hr_platform_tests.defs.daemon import colours
from hr_platform_tests.roster import roster
from hr_platform_tests.services.browser import open_browser
from hr_platform_tests.services.dagster_ui import LOCATION, DagsterUI
from hr_platform_tests.services.loopback import Handler, serving
from hr_platform_tests.services.mail import Mailbox
from hr_platform_tests.site import Site, file_name, has_ended, wait_until

pytestmark = [needs_posix, pytest.mark.xdist_group("ui")]

LEFT = {2: {"Position Status": "Terminated", "Termination Date": "01/15/2025"}}
MARKUP = "<img src=x onerror=alert(1)> **bold** [a](b).csv"
FACTS, HELD = "/assets/FactEmployee", "/assets/export_intake?view=checks"
LOAD = f"/locations/{LOCATION}/jobs/load_snapshots"
ALL_GREEN = {"01-31": "green", "02-28": "green", "03-31": "green"}


def rules(settle_seconds=3600):
    """The marts wait while a file is settling, which spares the story a build after each step."""
    return f"[sensor]\ninterval_seconds = 1\nsettle_seconds = {settle_seconds}\nretry_seconds = 1"


@pytest.fixture(scope="module")
def mailbox():
    mailbox = Mailbox()
    mailbox.start()
    yield mailbox
    mailbox.stop()


@pytest.fixture(scope="module")
def ui(tmp_path_factory, blank_instance, mailbox):
    """Three dates are loaded in one run, two undated files are held, and May's is settling."""
    site = Site(tmp_path_factory.mktemp("ui"), blank_instance)
    site.configure(f'{rules()}\n[extend]\ndefinitions = "mine"')
    (site.folder / "mine.py").write_text("\ndef broken(:", encoding="utf-8")
    address = f"mailto://127.0.0.1:{mailbox.port}?from=hr@corp.example&to=team@corp.example"
    (site.folder / ".env").write_text(
        f"HR_ALERT_URLS={address}\nHR_UI_HOSTS=hr.corp.example\n", encoding="utf-8"
    )
    rows = {"0228": 21, "0331": 22, "0131": 20, "Employees.csv": 23, MARKUP: 3}
    files = [site.export(name, roster(count, LEFT)) for name, count in rows.items()]
    with pytest.MonkeyPatch.context() as patch:
        for name in [each for each in os.environ if re.match("HR_(?!TEST_)|AZURE_", each)]:
            patch.delenv(name)
        site.spawn("load", "--no-marts", *files).communicate()
        site.drop("0531", roster(24, LEFT))
        with (
            open_browser() as browser,
            dg.DagsterInstance.from_config(str(site.home / "dagster")) as instance,
        ):
            ui = DagsterUI(site, browser.page, instance)
            try:
                ui.start()
                yield ui
            finally:
                ui.kill_all()
        assert browser.blocked == []


def held_ids(ui):
    return {file["name"]: file["id"] for file in ui.site.status() if file["state"] == "held"}


def withdrawal(name):
    config = json.dumps({"ops": {"withdraw": {"config": {"name": name, "reason": "asked"}}}})
    return f"""mutation {{ launchRun(executionParams: {{runConfigData: {json.dumps(config)},
        selector: {{repositoryLocationName: "{LOCATION}", repositoryName: "__repository__",
        jobName: "withdraw_file"}}}}) {{ __typename }} }}"""


def test_an_error_in_the_users_definitions_is_printed(ui):
    line = ThreadPoolExecutor().submit(ui.server.stdout.readline).result(timeout=120)

    assert re.match(r"Your module mine was not loaded: SyntaxError in .*mine\.py, line 2", line)


def test_the_printed_address_shows_the_dates_loaded_and_the_newest_with_its_rows(ui):
    ui.open("")
    ui.sees("3, from 2025-01-31 to 2025-03-31", "2025-03-31, with 22 rows")

    ui.open(FACTS)
    ui.sees("Latest materialization", "2025-03-31", "FLSADescription")
    # Saying which date is the newest must not hide the results of the checks.
    checks = ui.graphql("""{ assetNodeOrError(assetKey: {path: ["FactEmployee"]}) {
        ... on AssetNode { assetChecksOrError { ... on AssetChecks { checks {
        executionForLatestMaterialization { status } } } } } } }""")
    assert json.dumps(checks).count("SUCCEEDED") == 4


class OtherSite(Handler):
    def do_GET(self):
        self.answer(200, {"Content-Type": "text/html"}, self.service.encode())


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
def test_a_page_of_another_site_launches_nothing_and_can_still_link(ui, host):
    page, query = ui.page, withdrawal(file_name("0131"))
    target = f"{ui.address}/graphql?{urlencode({'query': query})}"
    html = f"""<a href="{target}">query</a> <a href="{ui.address}/runs">runs</a>
        <form method="post" action="{target}"><button>post</button></form>
        <img src="{target}"> <iframe src="{ui.address}/runs"></iframe>"""
    with serving(OtherSite, html) as port:
        other = f"http://{host}:{port}/"
        page.goto(other)
        assert page.frames[1].get_by_text("Runs").count() == 0
        is_socket_open = page.evaluate(
            """async ([target, query]) => {
                const bare = target.split("?")[0], type = {"Content-Type": "application/json"};
                await Promise.allSettled([
                    fetch(target),
                    fetch(target, {mode: "no-cors"}),
                    fetch(target, {mode: "no-cors", method: "POST"}),
                    fetch(bare, {method: "POST", headers: type, body: JSON.stringify({query})}),
                ]);
                const socket = new WebSocket(bare.replace("http", "ws"), "graphql-ws");
                return new Promise(done => {
                    socket.onopen = () => done(true);
                    socket.onerror = () => done(false);
                });
            }""",
            [target, query],
        )
        assert not is_socket_open
        for control in ("query", "post"):
            page.get_by_text(control).click()
            ui.sees("It comes from another site")
            page.goto(other)
        page.get_by_text("runs").click()
        ui.sees("load_snapshots")
    assert ui.runs("withdraw_file") == []


def test_only_the_guarded_port_listens_and_only_to_known_names(ui):
    listening = set()
    for process in ui.processes():
        with suppress(psutil.NoSuchProcess):
            listening |= {each.laddr for each in process.net_connections() if not each.raddr}
    assert listening == {("127.0.0.1", ui.port), ("127.0.0.1", urlsplit(ui.console).port)}

    with pytest.raises(HTTPError, match="403"):
        ui.graphql(withdrawal(file_name("0131")), {"Host": f"other.example:{ui.port}"})
    proxied = {"Host": "hr.corp.example", "Origin": "https://hr.corp.example"}
    assert ui.graphql("{ version }", proxied) == {"version": dg.__version__}


def test_held_files_are_a_table_in_which_their_names_stay_text(ui):
    ui.open(HELD)
    ui.sees("choose release_file")

    for name, key in held_ids(ui).items():
        cells = ui.page.get_by_role("cell", name=key, exact=True).locator("xpath=../td")
        assert cells.all_inner_texts() == [key, name, "no date", "no date in its name"]
    assert len(held_ids(ui)) == 2


def test_an_erasure_refuses_no_id_and_a_trial_says_that_nothing_was_erased(ui):
    names = "SELECT DISTINCT LastName FROM hr.FactEmployee WHERE AssociateID = 'A2'"

    assert ui.launch("erase_people", confirm="true") == "FAILURE"
    ui.sees("Nothing was erased. List one ID or more")

    ui.launch("erase_people", associate_ids="[A2]")
    ui.sees("This was a trial: nothing was erased")
    assert ui.site.query(names) == [("Last2",)]
    ui.open("/runs")
    ui.sees("outcome: trial, nothing erased", "outcome: not done")


def test_a_release_that_ends_in_another_hold_is_no_success(ui):
    key = held_ids(ui)[MARKUP]

    assert ui.launch("release_file", name=f"'{key}'", date="2025-04-15", reason="x") == "FAILURE"

    ui.sees(f"{MARKUP} (3 rows for 2025-04-15; ID {key}) is held again: 19 of the 21 positions")


def test_releasing_an_undated_file_clears_the_check_and_the_error_file(ui):
    # The request that the other site could not make does work from here.
    ui.graphql(withdrawal(held_ids(ui)[MARKUP]))
    ui.wait(lambda: not (ui.site.lake / "held" / f"{MARKUP}.errors.csv").exists())

    assert (
        ui.launch("release_file", name="Employees.csv", date="2025-04-30", reason="x") == "SUCCESS"
    )
    ui.sees(re.compile(r"Employees.csv \(23 rows for 2025-04-30; ID \w+\) is released"))

    ui.wait(lambda: "Employees.csv" in ui.site.names("processed"))
    assert [name for name in ui.site.names("held") if name.endswith(".errors.csv")] == []
    ui.open(HELD)
    ui.sees("Passed")


def test_withdrawing_the_newest_makes_the_date_before_it_the_latest(ui):
    assert ui.launch("withdraw_file", name="Employees.csv", reason="too early") == "SUCCESS"
    ui.sees("is withdrawn. No accepted file has 2025-04-30 now")

    ui.wait(lambda: colours(ui.instance) == ALL_GREEN and all(r.is_finished for r in ui.runs()))
    ui.open("")
    ui.sees("3, from 2025-01-31 to 2025-03-31", "2025-03-31, with 22 rows")


def test_a_typo_in_the_rules_fails_the_ticks_with_one_alert(ui, mailbox):
    def failed_ticks():
        ticks = ui.graphql(f"""{{ sensorOrError(sensorSelector: {{sensorName: "data_lake_sensor",
            repositoryLocationName: "{LOCATION}", repositoryName: "__repository__"}}) {{
            ... on Sensor {{ sensorState {{ ticks(statuses: FAILURE) {{ id }} }} }} }} }}""")
        return len(ticks["sensorOrError"]["sensorState"]["ticks"])

    ui.site.configure(rules().replace("retry", "rety"))
    ui.wait(lambda: failed_ticks() >= 2)

    ui.open(f"/locations/{LOCATION}/sensors/data_lake_sensor")
    ui.page.get_by_text("View", exact=True).first.click()
    ui.sees("sensor.rety_seconds: unknown key")
    assert mailbox.subjects.count("hr-platform: the sensor cannot work") == 1
    # It stays off until the kill, so that only the operator's own runs change the warehouse.
    ui.switch_sensor(on=False)
    ui.site.configure(rules())


def test_after_the_warehouse_is_lost_green_is_what_is_loaded_and_no_report_is_made(ui):
    ui.site.warehouse.unlink()

    assert ui.show_when_finished(ui.materialise(LOAD, "2025-02-28")) == "SUCCESS"
    ui.open(f"{FACTS}?view=partitions")
    ui.sees("Materialized (1)", "Missing (2)")
    assert ui.site.counts() == {"0228": 21}

    ui.open("/assets/workforce_report")
    ui.press("Materialize")
    ui.show_when_finished(ui.launched("Confirm"))
    ui.sees("No report was written, and the last one stays. The warehouse does not have 2025-01-31")
    assert ui.site.names("reports") == []


def test_a_partition_without_a_file_does_not_turn_green(ui):
    ui.instance.add_dynamic_partitions("snapshot_date", ["2025-04-01"])

    run_id = ui.materialise(FACTS, "2025-03-31", "2025-04-01")

    assert ui.show_when_finished(run_id) == "FAILURE"
    ui.sees("No accepted file has 2025-04-01")
    assert "04-01" not in colours(ui.instance)


def test_a_backfill_is_finished_after_a_kill_of_all_of_dagster(ui, mailbox):
    with sql_client(ui.site):
        run_id = ui.materialise(LOAD)
        # The run has started, and waits for the client to let go.
        ui.wait((ui.site.home / "running" / run_id).exists)
        ui.kill_all()
    assert ui.instance.get_run_by_id(run_id).status.value == "STARTED"
    (before,) = ui.site.query("SELECT max(LoadID) FROM hr.LoadLog")[0]

    # May's file may settle now, so that it and the marts follow without a wait of their own.
    ui.site.configure(rules(settle_seconds=1))
    ui.start()
    ui.switch_sensor(on=True)
    ui.wait(lambda: ui.runs("refresh_marts"))
    ui.wait(lambda: all(run.is_finished for run in ui.runs()))

    ui.open(f"{FACTS}?view=partitions")
    ui.sees("Materialized (4)", "Failed (0)")
    loaded = ui.site.query(f"SELECT RowsLoaded FROM hr.LoadLog WHERE LoadID > {before} ORDER BY 1")
    # February was in the warehouse, so only finishing the backfill loads it again.
    assert loaded == [(20,), (21,), (22,), (24,)]
    assert ui.instance.get_run_by_id(run_id).status.value == "FAILURE"
    assert mailbox.subjects.count("hr-platform: a run was killed") == 1


def test_the_file_that_was_dropped_is_in_the_marts_and_the_report_is_made(ui, mailbox):
    may = "FROM hr_marts.fct_workforce_month WHERE month_start = '2025-05-01'"
    assert ui.site.query(f"SELECT closing_headcount {may}") == [(23,)]
    assert ui.site.names("reports") == ["workforce.html"]
    assert f"{file_name('0531')}: loaded, 24 rows" in mailbox.bodies[-1]


@pytest.mark.parametrize(
    ("send", "stop", "status"),
    [(os.kill, "SIGTERM", 0), (os.killpg, "SIGINT", 0), (os.kill, "SIGKILL", -9)],
    ids=["SIGTERM", "Ctrl+C", "SIGKILL"],
)
def test_a_signal_leaves_no_process_behind(ui, send, stop, status):
    if ui.server.poll() is not None:
        ui.start()
    processes = ui.processes()

    send(ui.server.pid, getattr(signal, stop))

    assert ui.server.communicate(timeout=120)[0] == ""
    assert ui.server.returncode == status
    wait_until(lambda: all(map(has_ended, processes)))

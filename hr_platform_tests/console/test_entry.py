"""Who gets in, and what each role is given."""

import json
import socket
from datetime import date
from pathlib import Path
from urllib.parse import urlsplit

import polars as pl
import pytest

from hr_platform.console.access import ConsoleSettings
from hr_platform.console.pages import explore, home
from hr_platform.console.routes import ROUTES
from hr_platform.console.wording import BEHIND
from hr_platform.errors import UsageError
from hr_platform.lake.local import LocalStore
from hr_platform.operations.access_request import _theirs
from hr_platform_tests.console.company import FORMULA, Client, inside, sheets
from hr_platform_tests.services.environment import set_variables

pytestmark = pytest.mark.xdist_group("console")

RANKS = ["nobody", "outsider", "viewer", "analyst", "administrator"]
# Each route with the least role that it needs, and its answer to an empty request by that role.
LEAST = {
    "viewer": {"GET /": 200, "GET /report": 200, "GET /figures.xlsx": 200, "GET /explore": 200},
    "analyst": {
        **dict.fromkeys(["GET /files", "GET /files/{id}", "GET /people", "POST /people"], 200),
        **dict.fromkeys(["GET /explore.xlsx", "GET /fixes", "GET /fixes.xlsx"], 200),
        **dict.fromkeys(["GET /explore/people", "GET /explore/people.xlsx"], 200),
        **dict.fromkeys(["POST /files/{id}/release", "POST /files/{id}/withdraw"], 400),
        **dict.fromkeys(["GET /tasks/{id}", "GET /person", "POST /person/records"], 404),
        **dict.fromkeys(["POST /files", "POST /files/load", "POST /files/{id}/delete"], 400),
    },
    "administrator": {
        **{"GET /pay": 200, "GET /activity": 200},
        **{"POST /person/preview": 404, "POST /person/erase": 400},
    },
}
TEAM = {
    "HR_CONSOLE_URL": "https://hr.corp.example",
    "HR_CONSOLE_ISSUER": "https://id.corp.example",
    "HR_CONSOLE_CLIENT_ID": "console",
    "HR_CONSOLE_CLIENT_SECRET": "a secret",
    "HR_CONSOLE_SESSION_KEY": "k" * 32,
}


@pytest.mark.parametrize("who", RANKS)
def test_every_route_as_each_role(company, signed_in, who):
    client = signed_in[who]
    listed = {route for routes in LEAST.values() for route in routes}
    assert {f"{method} {path}" for method, path, *_ in ROUTES} == {*listed, "POST /sign-out"}

    for least, routes in LEAST.items():
        for route, allowed in routes.items():
            method, path = route.format(id=company.held).split()
            answer = client.submit(path) if method == "POST" else client.get(path)
            refused = 401 if who == "nobody" else 403
            is_allowed = RANKS.index(who) >= RANKS.index(least)
            assert answer.status_code == (allowed if is_allowed else refused), route
            assert answer.headers["cache-control"] == "no-store"
            assert is_allowed or "Last" not in answer.text
            if method == "POST":
                assert client.post(path, data={"csrf": "é"}).status_code == refused, route


def test_only_the_key_opens_it_and_leaves_the_address(address, owner, team):
    with Client(address + "x") as stranger:
        assert stranger.first.status_code == 401
        for method, path, *_ in ROUTES:
            assert stranger.request(method, path).status_code == 401
        assert stranger.get(f"{team}/?key=").status_code == 401

    assert (owner.first.status_code, owner.first.url.query) == (200, b"")
    cookie = owner.first.history[0].headers["set-cookie"]
    assert cookie.startswith(f"hr-console-{owner.base_url.port}=")
    assert "httponly; samesite=lax" in cookie
    assert owner.get(team).status_code == 401


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Origin": "http://127.0.0.1:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ],
)
def test_other_hosts_and_origins_are_refused(owner, headers):
    assert owner.get("/people", headers=headers).status_code == 403


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(address, owner):
    url = urlsplit(address)
    cookie = "; ".join(f"{name}={value}" for name, value in owner.cookies.items())
    with socket.create_connection((url.hostname, url.port), timeout=30) as connection:
        connection.sendall(
            f"POST /files HTTP/1.1\r\nHost: {url.netloc}\r\nCookie: {cookie}\r\n"
            "Content-Type: multipart/form-data; boundary=b\r\n"
            f"Content-Length: {3 * 2**30}\r\n\r\n".encode()
        )
        assert connection.recv(12) == b"HTTP/1.1 413"
    assert owner.post("/files", content=iter([b"of no stated length"])).status_code == 411


def test_signing_in_and_out(team):
    with Client(f"{team}/?") as client:
        assert client.get("/explore?measure=exits").status_code == 401
        form = client.get("/sign-in").url
        assert form.params["code_challenge_method"] == "S256"
        callback = client.post(form, data={"sub": "analyst"}, follow_redirects=False)
        with Client(team) as another_browser:
            assert another_browser.get(callback.headers["location"]).status_code == 401

        assert client.get(callback.headers["location"]).url.query == b"measure=exits"
        assert client.submit("/sign-out").status_code == 401
        assert client.post(client.get("/sign-in").url, data={"action": "deny"}).status_code == 401


def test_a_role_that_hr_toml_takes_away_ends_at_once(company, signed_in):
    rules = (company.folder / "hr.toml").read_text("utf-8")
    company.configure(rules.replace("group-of-analysts", "another"))
    status = signed_in["analyst"].get("/").status_code
    company.configure(rules)
    assert status == 403


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"HR_CONSOLE_HOST": "0.0.0.0"}, "beyond loopback the console needs sign-in"),
        (TEAM | {"HR_CONSOLE_ISSUER": ""}, "also needs HR_CONSOLE_ISSUER"),
        (TEAM | {"HR_CONSOLE_URL": "http://hr.corp.example"}, "URL must begin with https"),
        (TEAM | {"HR_CONSOLE_ISSUER": "http://id.corp.example"}, "ISSUER must begin with https"),
        (TEAM | {"HR_CONSOLE_URL": "http://localhost", "HR_CONSOLE_HOST": "0.0.0.0"}, "https"),
        (TEAM | {"HR_CONSOLE_SESSION_KEY": "short"}, "32 random characters"),
    ],
)
def test_unsafe_settings_are_refused(monkeypatch, variables, message):
    set_variables(monkeypatch, variables)
    with pytest.raises(UsageError, match=message):
        ConsoleSettings.load()


def test_a_viewer_cannot_choose_a_period_or_a_group(signed_in):
    viewer = signed_in["viewer"]
    plain = viewer.get("/explore").text
    assert "Unit 1" in plain
    sent = viewer.get("/explore?by=job_title&to=2025-01&where=gender:Male&leader=A1").text
    (warning,) = set(sent.splitlines()) ^ set(plain.splitlines())
    assert "not the view that the link asks for" in warning
    for page in (plain, viewer.get("/").text, viewer.get("/explore?table=snapshots").text):
        assert not [each for each in ("Employees_", "held", "/explore/people") if each in page]


def test_nobody_is_told_that_the_data_is_current_while_an_export_is_held(signed_in, monkeypatch):
    monkeypatch.setattr(home, "_OLD_AFTER_DAYS", 100_000)
    for who in ("viewer", "analyst"):
        assert "The newest export that counts" in signed_in[who].get("/").text


def test_a_page_reads_only_the_names_that_it_shows(company, owner, monkeypatch):
    read, real = [], LocalStore.read
    monkeypatch.setattr(LocalStore, "read", lambda *args: read.append(args[1]) or real(*args))

    assert "First12 Last12" in owner.get("/person?id=A12").text

    newest = max(company.lake.glob("silver/employee_snapshot/*")).name
    assert {Path(each).name for each in read if each.startswith("silver/")} == {newest}


def test_restricted_figures_are_worked_out_once(owner, monkeypatch):
    cuts, real = [], explore.measure
    monkeypatch.setattr(explore, "measure", lambda *args: cuts.append(repr(args[1])) or real(*args))

    assert "Female" in owner.get("/explore?by=gender&by=month_start").text

    assert 0 < len(cuts) == len(set(cuts))


def test_an_analyst_sees_no_restricted_value(company, signed_in):
    def seen_by(client):
        paths = ["/person?id=A2", "/explore?pick=gender"]
        records = sheets(client.submit("/person/records", id="A2").content)
        return [*(client.get(each).text for each in paths), *map(str, list(records.values())[1:])]

    secrets = ["71,002", "Female", "71002", "First aid"]
    for secret, page in zip(secrets, seen_by(signed_in["administrator"]), strict=True):
        assert secret in page
    for page in seen_by(signed_in["analyst"]):
        assert not [each for each in (*secrets, "Male", "Gender") if each in page]
    records = sheets(signed_in["analyst"].submit("/person/records", id="A2").content)
    assert "not complete" in str(records["About"])
    for path in ("/explore", "/explore.xlsx", "/explore/people", "/explore/people.xlsx"):
        for query in ("by=gender", "where=gender:Male", "where=age_band", "by=closing_annual_pay"):
            assert signed_in["analyst"].get(f"{path}?{query}").status_code == 400


@pytest.mark.parametrize("who", ["analyst", "administrator"])
def test_a_row_at_fault_says_whose_it_is_and_shows_no_cell(company, signed_in, who):
    page = signed_in[who].get(f"/files/{company.held}").text
    assert [each for each in ("AAA000004", ">A4<", "First4 Last4") if each not in page] == []
    assert "71004" not in page


def test_a_date_that_contradicts_the_name_is_refused(owner):
    answer = owner.submit("/files", {"files": ("Employees_20250630.csv", b"x")}, date="2025-03-31")
    assert (answer.status_code, "name says 2025-06-30" in answer.text) == (400, True)


def test_an_analyst_deletes_no_loaded_file(company, signed_in):
    with inside(company.folder):
        loaded = next(each["id"] for each in company.status() if each["state"] == "loaded")
    answer = signed_in["analyst"].submit(f"/files/{loaded}/delete", reason="No", confirm="on")
    assert (answer.status_code, "Only a held file" in answer.text) == (400, True)


def test_every_page_and_download_says_when_the_figures_are_behind(company, owner, signed_in):
    def warnings():
        pages = [owner.get(each) for each in ("/", "/explore", "/explore/people", "/pay", "/fixes")]
        pages += [signed_in["viewer"].get(each) for each in ("/explore", "/report")]
        books = [owner.get(each) for each in ("/explore.xlsx", "/fixes.xlsx", "/figures.xlsx")]
        return {
            *(BEHIND in each.text for each in pages),
            *(BEHIND in str(sheets(each.content)) for each in books[:2]),
            *("OUT-OF-DATE" in each.headers["content-disposition"] for each in books),
        }

    assert warnings() == {False}
    note = company.lake / "receipts" / "warehouse-as-last-seen"
    seen = json.loads(before := note.read_bytes())
    note.write_text(json.dumps(seen | {"last_load_id": seen["last_load_id"] + 1}))
    try:
        assert warnings() == {True}
    finally:
        note.write_bytes(before)


def test_open_figures_serve_while_an_erasure_has_deleted_the_restricted_ones(company, owner):
    (file,) = company.lake.glob("restricted/gold/*.parquet")
    aside = file.rename(company.folder / "aside")
    explore, pay = owner.get("/explore"), owner.get("/pay")
    aside.rename(file)
    assert "Unit 1" in explore.text
    assert "have to be worked out again" in pay.text


def test_an_access_request_has_all_their_rows_and_nobody_elses(owner):
    def records(person):
        found = sheets(owner.submit("/person/records", id=person).content)
        header, *rows = found["Snapshots"]
        return found, [dict(zip(header, row, strict=True)) for row in rows][:3]

    found, rows = records("A2")
    assert [(each["SnapshotDate"], each["Home Department Code"]) for each in rows] == [
        *(("2025-01-31", "D2"), ("2025-02-28", "D0"), ("2025-03-31", "D0"))
    ]
    assert [row[:2] for row in found["1 course"][1:]] == [("A2", "First aid")]
    assert "Last1" not in str(found)
    assert {each["Last Name"] for each in records("A31")[1]} == {"Last31"}
    assert len(records("A40")[1]) == 3
    assert records("A8")[1][0]["Job Title Description"] == FORMULA


@pytest.mark.parametrize(("person", "expected"), [("A30", [0, 1, 2]), ("A31", [3, 4])])
def test_a_namesake_in_their_position_is_not_them_but_a_corrected_id_is(person, expected):
    first, second = date(2020, 1, 13), date(2025, 3, 3)
    rows = pl.DataFrame(
        {"AssociateID": ["WRONG", "", "A30", "", "A31"], "HireDate": [first] * 3 + [second] * 2}
    ).with_columns(
        RehireDate=pl.lit(None, pl.Date),
        **{name: pl.lit("Same") for name in ("PositionID", "FirstName", "LastName")},
    )
    assert _theirs(rows.with_row_index(), person)["index"].to_list() == expected


def test_the_log_says_who_saw_whom_and_holds_no_name(company, address, signed_in):
    analyst = signed_in["analyst"]
    assert "id=A5" in analyst.submit("/people", text="oneill, ZOE").text
    analyst.get("/person?id=A5")
    analyst.get("/explore/people.xlsx?where=job_title:Last5&where=job_title:Analyst&leader=A5")

    files = sorted(company.lake.glob("receipts/activity/*/*.json"))
    search, view, download = (json.loads(each.read_bytes()) for each in files[-3:])
    assert (search["who"], search["about"]) == ("analyst", {"people": ["A5"]})
    assert (view["action"], view["about"]) == ("view person", {"person": "A5"})
    assert download["action"] == "download people"
    assert [download["about"][each] for each in ("filters", "leader", "people")] == [
        *(["job_title:Analyst"], ["A5"], ["A5"])
    ]
    logs = "".join(each.read_text("utf-8") for each in files) + company.log()
    unwanted = ("neill", "last5", "@corp", address.partition("=")[2].lower())
    assert not [each for each in unwanted if each in logs.lower()]

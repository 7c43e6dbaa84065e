"""Signing in to Fabric, its REST API and its errors. All on loopback."""

import re
import struct
from urllib.parse import parse_qsl

import pytest

from hr_platform import entra
from hr_platform.errors import TransientError, UsageError, WarehouseError
from hr_platform.operations.doctor import check_warehouse
from hr_platform.warehouse.dialects import fabric
from hr_platform.warehouse.dialects.odbc import load_pyodbc
from hr_platform_tests.services.entra import entra_server, token_for
from hr_platform_tests.services.environment import set_variables
from hr_platform_tests.services.loopback import Handler, make_certificate, serving
from hr_platform_tests.warehouse.conftest import connect
from hr_platform_tests.warehouse.snapshots import MARCH, load, rows_by_day, snapshot

WORKSPACE, LAKEHOUSE = (
    "a" * 8 + "-aaaa" * 3 + "-" + "a" * 12,
    "b" * 8 + "-bbbb" * 3 + "-" + "b" * 12,
)
ONELAKE = "https://onelake.dfs.fabric.microsoft.com"
SERVER = "[Microsoft][ODBC Driver 18 for SQL Server][SQL Server]"


@pytest.fixture
def fabric_variables(monkeypatch, tmp_path):
    own = {"HR_WAREHOUSE": "fabric", "HR_FABRIC_SERVER": "127.0.0.1", "HR_FABRIC_DATABASE": "H}R;"}
    with entra_server(make_certificate(tmp_path)) as server:
        set_variables(monkeypatch, server.environment | own | {"HR_HOME": str(tmp_path / "hr")})
        yield


class ApiHandler(Handler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        self.service["paths"].append(path)
        signed_in = self.headers["Authorization"] == f"Bearer {token_for(fabric.API_SCOPE)}"
        if path != "/workspaces":
            page = {"value": [{"displayName": "HR.2025", "id": LAKEHOUSE}]}
        elif dict(parse_qsl(query)).get("continuationToken") == "more=":
            page = {"value": [{"displayName": "People Data", "id": WORKSPACE}]}
        else:
            page = {"value": [{"displayName": "Sales", "id": "0"}], "continuationToken": "more="}
        self.answer(self.service["status"] if signed_in else 401, body=page)


@pytest.fixture
def api(fabric_variables, monkeypatch):
    service = {"status": 200, "paths": []}
    settings = entra.EntraSettings.load()
    with serving(ApiHandler, service) as port:
        monkeypatch.setattr(fabric, "API", f"http://127.0.0.1:{port}")
        yield fabric.FabricApi(entra.credential(settings), settings), service


@pytest.mark.parametrize(
    ("lake", "source"),
    [
        (f"{ONELAKE}/People%20Data/hr.2025.Lakehouse/Files/staging", None),
        (f"https://westus-{ONELAKE[8:]}/{WORKSPACE}/{LAKEHOUSE}/Files/staging", None),
        ("https://people.dfs.core.windows.net/hr/staging",) * 2,
    ],
)
def test_copy_gets_guids_and_always_a_first_call_to_the_api(api, lake, source):
    client, service = api

    assert client.copy_source(lake) == (
        source or f"{ONELAKE}/{WORKSPACE}/{LAKEHOUSE}/Files/staging"
    )
    assert service["paths"]


@pytest.mark.parametrize(
    ("status", "error", "message"),
    [
        (200, WarehouseError, "does not list 'Elsewhere'"),
        (403, WarehouseError, "Allow service principals"),
        (429, TransientError, "busy"),
    ],
)
def test_the_apis_refusals_are_explained(api, status, error, message):
    client, service = api
    service["status"] = status

    with pytest.raises(error, match=message):
        client.copy_source(f"{ONELAKE}/Elsewhere/HR.Lakehouse/Files")


@pytest.mark.usefixtures("pyodbc")
def test_the_token_goes_as_an_attribute_and_no_secret_in_the_string(fabric_variables, monkeypatch):
    calls = []
    monkeypatch.setattr(load_pyodbc(), "drivers", lambda: ["ODBC Driver 18 for SQL Server"])
    monkeypatch.setattr(
        load_pyodbc(), "connect", lambda *given, **more: calls.append((given, more))
    )

    connect().dialect.connect(write=True)

    (((string,), options),) = calls
    assert string == (
        "Driver={ODBC Driver 18 for SQL Server};Server=127.0.0.1,1433;Database={H}}R;};"
        "Encrypt=yes;TrustServerCertificate=no;LongAsMax=yes"
    )
    packed = options["attrs_before"][1256]
    assert struct.unpack("<I", packed[:4]) == (len(packed) - 4,)
    assert packed[4:].decode("utf-16-le") == token_for("https://database.windows.net/.default")


@pytest.mark.parametrize(
    ("variables", "subject", "detail"),
    [
        (
            {"HR_FABRIC_DRIVER": "Absent Driver"},
            "Warehouse driver",
            "Absent Driver is not installed",
        ),
        ({"AZURE_CLIENT_SECRET": "wrong~secret"}, "Warehouse sign-in", "CLIENT_SECRET is wrong"),
    ],
)
@pytest.mark.usefixtures("pyodbc")
def test_doctor_says_in_one_line_what_stops_it(
    fabric_variables, monkeypatch, variables, subject, detail
):
    monkeypatch.setattr(load_pyodbc(), "drivers", lambda: ["ODBC Driver 18 for SQL Server"])
    set_variables(monkeypatch, variables)

    (finding,) = check_warehouse(connect())

    assert (finding.subject, finding.outcome) == (subject, "failed")
    assert detail in finding.detail
    assert finding.fix
    assert "~secret" not in str(finding)


@pytest.mark.parametrize(
    ("state", "number", "retried"),
    [
        *(("42000", number, True) for number in (24556, 24706, 3961, 24804, 6005, 40613)),
        ("08S01", 10054, True),
        ("HYT00", 0, True),
        ("28000", 18456, True),
        ("42000", 229, False),
        ("22001", 2628, False),
    ],
)
@pytest.mark.usefixtures("pyodbc")
def test_errors_are_told_apart_by_number_and_never_quoted(fabric_variables, state, number, retried):
    text = f"[{state}] {SERVER}Value 'Secret (24556) 555'. ({number}) (SQLExecDirectW)"

    error = connect().dialect.explain(load_pyodbc().ProgrammingError(state, text))

    assert isinstance(error, TransientError) == retried
    assert state in str(error)
    assert "Secret" not in str(error)


@pytest.mark.parametrize(
    ("number", "text", "advice"),
    [
        (24801, "Your Fabric compute capacity has exceeded its limits.", "scale it up"),
        (24800, "", "Resume it"),
        (24802, "", "Resume it"),
        (18456, "Login failed because this Fabric capacity is currently not active.", "Resume it"),
        (18456, "Could not login because the authentication failed.", "few minutes.*Contributor"),
    ],
)
def test_a_refusal_that_may_pass_is_retried_with_its_own_advice(
    fabric_variables, number, text, advice
):
    message = f"[42000] {SERVER}{text} ({number}) (SQLDriverConnect)"

    error = connect().dialect.explain_state("42000", message)

    assert isinstance(error, TransientError)
    assert re.search(advice, str(error))


@pytest.mark.parametrize("backend", ["odbc"], indirect=True)
@pytest.mark.parametrize(("step", "number"), [("begin", 3961), ("commit", 24556)])
def test_a_conflict_is_retried_on_a_fresh_connection(warehouse, step, number):
    dialect, connections = warehouse.dialect, []
    warehouse.prepare()
    real = getattr(dialect, step)

    def conflict_once():
        connections.append(dialect.connection)
        if len(connections) == 1:
            text = f"[42000] {SERVER}Snapshot conflict. ({number}) (SQLEndTran)"
            raise load_pyodbc().ProgrammingError("42000", text)
        real()

    setattr(dialect, step, conflict_once)

    assert load(warehouse, MARCH, snapshot(2))
    assert connections[0] is not connections[1]
    assert rows_by_day(warehouse) == {MARCH: 2}


@pytest.mark.parametrize(
    ("name", "value"), [("HR_FABRIC_SERVER", "host;Encrypt=no"), ("HR_FABRIC_DATABASE", "")]
)
def test_a_wrong_setting_is_named(fabric_variables, monkeypatch, name, value):
    monkeypatch.setenv(name, value)

    with pytest.raises(UsageError, match=name):
        connect()

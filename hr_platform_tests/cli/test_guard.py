"""Which requests the guard passes on, as browsers, proxies and programs send them."""

import http.client
import socket
import threading

import pytest
import uvicorn
from starlette.responses import PlainTextResponse

from hr_platform.cli.guard import SameSiteGuard
from hr_platform.errors import UsageError
from hr_platform.settings import Settings

OWN = {"Host": "127.0.0.1:3000"}
LINK = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}


@pytest.fixture(scope="module")
def status():
    """Sends a request to a guarded server that answers all that it is passed with 200."""
    hosts = Settings(ui_hosts="HR.corp.example:443, people.corp.example:8443", _env_file=None)
    app = SameSiteGuard(PlainTextResponse("passed"), hosts.ui_hosts.split())
    server = uvicorn.Server(uvicorn.Config(app, lifespan="off", loop="asyncio", log_config=None))

    def send(request, headers):
        connection = http.client.HTTPConnection(*listener.getsockname())
        connection.request(*request.split(), headers=OWN | headers)
        response = connection.getresponse()
        connection.close()
        assert response.headers["X-Frame-Options"] == "SAMEORIGIN"
        return response.status

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield send
        server.should_exit = True
        thread.join()


PASSED = {
    "a program": ("POST /graphql", {}),
    "its own page": (
        "POST /graphql?op=Runs",
        {"Origin": "http://127.0.0.1:3000", "Sec-Fetch-Site": "same-origin"},
    ),
    "an SSH tunnel": ("POST /graphql", {"Host": "localhost:9", "Origin": "http://localhost:9"}),
    "IPv6": ("GET /runs", {"Host": "[::1]:3000"}),
    "a proxy": ("POST /graphql", {"Host": "hr.corp.example", "Origin": "https://hr.corp.example"}),
    "a proxy that sets Host": ("POST /graphql", {"Origin": "https://people.corp.example:8443"}),
    "a link": ("GET /runs", LINK),
    "a bookmark of GraphiQL": ("GET /graphql", LINK | {"Sec-Fetch-Site": "none"}),
}
REFUSED = {
    "another origin": ("POST /graphql", {"Origin": "https://other.example"}),
    "another port": ("POST /graphql", {"Origin": "http://127.0.0.1:3001"}),
    "another port of the proxy": ("POST /graphql", {"Origin": "https://hr.corp.example:8443"}),
    "a sandbox or a local file": ("POST /graphql", {"Origin": "null"}),
    "a name that points here": (
        "POST /graphql",
        {"Host": "other.example:3000", "Origin": "http://other.example:3000"},
    ),
    "a name that starts like ours": ("GET /runs", {"Host": "localhost.other.example"}),
    "an image": ("GET /server_info", LINK | {"Sec-Fetch-Dest": "image"}),
    "a frame": ("GET /runs", {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"}),
    "a form": ("POST /report_asset_materialization/FactEmployee", LINK),
    "a link to GraphQL": ("GET /graphql", LINK),
    "a link to a download": ("GET /download_debug/1", LINK),
    "GraphQL by GET, from an old browser": ("GET /graphql?query=mutation", {}),
    "the same, encoded": ("GET /%67raphql%0A?%71uery=mutation", {}),
}


@pytest.mark.parametrize("case", PASSED)
def test_passed(status, case):
    assert status(*PASSED[case]) == 200


@pytest.mark.parametrize("case", REFUSED)
def test_refused(status, case):
    assert status(*REFUSED[case]) == 403


@pytest.mark.parametrize("wrong", ["https://hr.corp.example", "*"])
def test_a_proxy_is_given_by_its_host_name_alone(monkeypatch, wrong):
    monkeypatch.setenv("HR_UI_HOSTS", wrong)

    with pytest.raises(UsageError, match="HR_UI_HOSTS: give host names as in"):
        Settings.load()

from importlib.metadata import version
from operator import attrgetter

import pytest
from authlib.integrations.flask_oauth2.requests import FlaskOAuth2Request
from oidc_provider_mock import User, run_server_in_thread

from hr_platform_tests.console.company import COURSES, RULES, Client, console_in, inside, staff
from hr_platform_tests.services.postgres import free_port
from hr_platform_tests.site import Site

CLAIMS = {
    "viewer": {"roles": ["HR.Viewer"]},
    "analyst": {"groups": [*(f"{each:036}" for each in range(150)), "group-of-analysts"]},
    "administrator": {"oid": "oid-administrator"},
    "outsider": dict.fromkeys(["email", "preferred_username", "name"], "boss@corp.example"),
}


@pytest.fixture(scope="package")
def company(tmp_path_factory, blank_instance):
    """January to March, a feed, and a held file whose one fault is a salary in the wrong cell."""
    site = Site(tmp_path_factory.mktemp("console"), blank_instance, in_memory=True)
    site.configure("[sensor]\nsettle_seconds = 0\n" + RULES)
    for month, day in enumerate(["0131", "0228", "0331"], 1):
        site.drop(day, staff(month))
    slid = staff(3)
    slid[3]["Rehire Date"] = "71004.50"
    site.drop("0401", slid)
    site.drop("courses.csv", COURSES, "unprocessed/course")
    with inside(site.folder):
        site.run("load", expect=1)
        site.held = next(each["id"] for each in site.status() if each["state"] == "held")
    return site


@pytest.fixture(scope="package")
def address(company):
    """Of the console that opens with a key."""
    with console_in(company.folder, free_port()) as printed:
        yield printed


@pytest.fixture(scope="package")
def owner(address):
    with Client(address) as client:
        yield client


def adapt_to_authlib(patch):
    """The provider's last release for Python 3.11 uses names that Authlib's server side dropped."""
    for name in ("redirect_uri", "data"):
        moved = property(attrgetter(f"payload.{name}"))
        patch.setattr(FlaskOAuth2Request, name, moved, raising=False)
    hooks = {
        "get_client_claims": lambda self, _: {"iss": self.get_jwt_config(None)["iss"]},
        "resolve_client_private_key": lambda self, _: self.get_jwt_config(None)["key"],
    }
    for name, hook in hooks.items():
        patch.setattr(f"oidc_provider_mock._app.OpenIDCode.{name}", hook)


@pytest.fixture(scope="package")
def provider():
    """The issuer of a real OpenID provider."""
    users = [
        User(sub=sub, claims={"preferred_username": f"{sub}@corp.example"} | claims)
        for sub, claims in CLAIMS.items()
    ]
    with pytest.MonkeyPatch.context() as patch:
        if version("oidc-provider-mock").startswith("0.3."):
            adapt_to_authlib(patch)
        with run_server_in_thread(user_claims=users, require_nonce=True) as server:
            yield f"http://localhost:{server.server_port}"


@pytest.fixture(scope="package")
def team(company, provider):
    """The address of a console with sign-in."""
    variables = {
        "HR_CONSOLE_URL": f"http://127.0.0.1:{(port := free_port())}",
        "HR_CONSOLE_ISSUER": provider,
        "HR_CONSOLE_CLIENT_ID": "console",
        "HR_CONSOLE_CLIENT_SECRET": "a secret",
        "HR_CONSOLE_SESSION_KEY": "k" * 32,
    }
    with console_in(company.folder, port, **variables) as printed:
        yield printed


@pytest.fixture(scope="package")
def signed_in(team):
    """A client for each of `CLAIMS`, and one for nobody."""
    clients = {sub: Client(team) for sub in [*CLAIMS, "nobody"]}
    for sub in CLAIMS:
        clients[sub].post(clients[sub].get("/sign-in").url, data={"sub": sub})
    yield clients
    for each in clients.values():
        each.close()

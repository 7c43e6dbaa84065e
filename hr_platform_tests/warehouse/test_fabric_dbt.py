"""The real dbt-fabric with our profile, against a token server and an SQL endpoint on loopback."""

import json
import os
import sys
from pathlib import Path

import pytest
from dbt.adapters.fabric.fabric_credentials import FabricCredentials
from dbt.adapters.fabric.fabric_token_provider import FabricTokenProvider
from jinja2 import Template

from hr_platform.config import Config
from hr_platform.marts.project import prepare_project
from hr_platform_tests.leaks import files_holding
from hr_platform_tests.services.entra import (
    CLIENT,
    FEDERATED_TOKEN,
    SECRET,
    TENANT,
    entra_server,
    managed_identity_server,
    token_for,
)
from hr_platform_tests.services.environment import set_variables
from hr_platform_tests.services.loopback import make_certificate
from hr_platform_tests.services.proxy import PASSWORD, web_proxy
from hr_platform_tests.services.sql_endpoint import REFUSAL, sql_endpoint
from hr_platform_tests.warehouse.conftest import connect

SCOPE = "https://database.windows.net/.default"
AZURE_CLI = f"""#!{sys.executable}
import json, sys
print(json.dumps({{"accessToken": " ".join(sys.argv[1:]), "expires_on": 4102444800}}))
"""


@pytest.fixture
def entra(tmp_path, monkeypatch):
    own = {"HR_WAREHOUSE": "fabric", "HR_FABRIC_SERVER": "127.0.0.1", "HR_FABRIC_DATABASE": "HR"}
    with entra_server(make_certificate(tmp_path)) as server:
        set_variables(monkeypatch, server.environment | own)
        yield server


def forget_settings(monkeypatch):
    """Settings from .env never reach dbt, so it must get by on its profile alone."""
    for name in [each for each in os.environ if each.startswith(("HR_", "AZURE_"))]:
        monkeypatch.delenv(name)


def token_that_dbt_gets(monkeypatch):
    output, secrets = connect().dbt_output()
    forget_settings(monkeypatch)
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    monkeypatch.setattr(FabricTokenProvider, "_tokens", {})
    profile = json.loads(Template(json.dumps(output)).render(env_var=secrets.__getitem__))
    del profile["type"]
    attributes = FabricTokenProvider(FabricCredentials.from_dict(profile)).get_sql_attrs_before()
    return attributes[1256][4:].decode("utf-16-le")


def test_dbt_brings_its_token_to_the_warehouse_and_writes_no_secret(entra, tmp_path, monkeypatch):
    with web_proxy() as proxy, sql_endpoint(tmp_path / "loopback.pem") as endpoint:
        given = {"HR_PROXY": proxy.url, "HR_CA_BUNDLE": "loopback.pem"}
        set_variables(monkeypatch, endpoint.environment | given)
        dialect = connect().dialect
        forget_settings(monkeypatch)
        project = prepare_project(dialect.settings, Config(), *dialect.dbt_output())

        build = project.run("build")

    token = token_for(SCOPE)
    assert REFUSAL in build.stdout, build.stdout
    assert endpoint.logins
    assert all(token.encode("utf-16-le") in login for login in endpoint.logins)
    assert proxy.tunnels == {entra.environment["AZURE_AUTHORITY_HOST"].removeprefix("https://")}
    written = {path.name for path in files_holding(project.profiles_dir, "dbt_hr")}
    assert written >= {"profiles.yml", "dbt.log", "manifest.json", "partial_parse.msgpack"}
    for secret in (SECRET, PASSWORD, token):
        assert secret not in build.stdout
        assert files_holding(tmp_path, secret) == []


def test_dbt_signs_in_with_a_workload_identity(entra, monkeypatch):
    Path("token").write_text(FEDERATED_TOKEN, encoding="utf-8")
    given = {"HR_AZURE_CREDENTIAL": "workload-identity", "AZURE_FEDERATED_TOKEN_FILE": "token"}
    set_variables(monkeypatch, given | {"AZURE_CLIENT_SECRET": ""})

    assert token_that_dbt_gets(monkeypatch) == token_for(SCOPE)


@pytest.mark.parametrize("client", [CLIENT, ""], ids=["user-assigned", "system-assigned"])
def test_dbt_signs_in_with_the_managed_identity_that_is_named(entra, monkeypatch, client):
    with managed_identity_server() as variables:
        given = {"HR_AZURE_CREDENTIAL": "managed-identity", "AZURE_CLIENT_ID": client}
        set_variables(monkeypatch, variables | given)

        token = token_that_dbt_gets(monkeypatch)

    assert token == token_for(f"https://database.windows.net as {client or 'the machine'}")


@pytest.mark.skipif(os.name == "nt", reason="its stand-in for az is a script")
def test_dbt_asks_the_azure_cli_for_our_tenant(entra, tmp_path, monkeypatch):
    (tmp_path / "az").write_text(AZURE_CLI, encoding="utf-8")
    (tmp_path / "az").chmod(0o700)
    set_variables(monkeypatch, {"HR_AZURE_CREDENTIAL": "azure-cli", "PATH": str(tmp_path)})

    arguments = token_that_dbt_gets(monkeypatch)

    assert "--resource https://database.windows.net" in arguments
    assert f"--tenant {TENANT}" in arguments


def test_a_warehouse_named_in_the_schema_is_dbts_too(entra, monkeypatch):
    monkeypatch.setenv("HR_SCHEMA", "[People].[dbo].")

    output, _ = connect().dbt_output()

    assert (output["database"], output["schema"]) == ("People", "dbo")

import logging

import pytest

from hr_platform.entra import EntraSettings, SignInError, credential
from hr_platform.errors import UsageError
from hr_platform_tests.services.entra import FEDERATED_TOKEN, SECRET, entra_server, token_for
from hr_platform_tests.services.environment import set_variables
from hr_platform_tests.services.loopback import make_certificate

SCOPE = "https://database.windows.net/.default"


@pytest.fixture
def entra(tmp_path, monkeypatch):
    with entra_server(make_certificate(tmp_path)) as server:
        set_variables(monkeypatch, server.environment)
        yield server


def test_a_service_principal_signs_in_once(entra):
    signed_in = credential(EntraSettings.load())

    assert [signed_in.get_token(SCOPE).token for _ in range(2)] == [token_for(SCOPE)] * 2
    assert entra.scopes == [SCOPE]


def test_a_workload_identity_is_used_when_named(entra, tmp_path, monkeypatch):
    (tmp_path / "token").write_text(FEDERATED_TOKEN, encoding="utf-8")
    monkeypatch.delenv("AZURE_CLIENT_SECRET")
    monkeypatch.setenv("AZURE_FEDERATED_TOKEN_FILE", str(tmp_path / "token"))
    with pytest.raises(UsageError, match="service-principal needs AZURE_CLIENT_SECRET"):
        EntraSettings.load()

    monkeypatch.setenv("HR_AZURE_CREDENTIAL", "workload-identity")

    assert credential(EntraSettings.load()).get_token(SCOPE).token == token_for(SCOPE)


def test_the_default_chain_cannot_be_chosen(monkeypatch):
    monkeypatch.setenv("HR_AZURE_CREDENTIAL", "default")

    with pytest.raises(UsageError, match=r"HR_AZURE_CREDENTIAL.*azure-cli"):
        EntraSettings.load()


def test_a_malformed_tenant_is_a_wrong_setting(entra, monkeypatch):
    monkeypatch.setenv("AZURE_TENANT_ID", "<your tenant>")

    with pytest.raises(UsageError, match="AZURE_TENANT_ID"):
        credential(EntraSettings.load())


@pytest.mark.parametrize(
    ("variable", "value", "advice"),
    [
        ("AZURE_CLIENT_SECRET", f"{SECRET}x", "AZURE_CLIENT_SECRET is wrong"),
        ("AZURE_CLIENT_ID", "another", "no app with this AZURE_CLIENT_ID"),
        ("AZURE_TENANT_ID", "another", "Check AZURE_TENANT_ID"),
        ("HR_CA_BUNDLE", "", "certificate is not trusted"),
    ],
)
def test_a_refusal_is_one_line_with_no_secret(entra, monkeypatch, caplog, variable, value, advice):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv(variable, value)

    with pytest.raises(SignInError, match=rf"^[^\n]*{advice}[^\n]*$") as failure:
        credential(EntraSettings.load()).get_token(SCOPE)

    assert SECRET not in str(failure.value)
    assert failure.value.__context__ is None
    assert caplog.records == []


def test_a_proxy_may_be_written_without_its_scheme(entra, monkeypatch):
    monkeypatch.setenv("HR_PROXY", "127.0.0.1:3128")

    assert EntraSettings.load().transport_options()["proxies"] == {"https": "http://127.0.0.1:3128"}

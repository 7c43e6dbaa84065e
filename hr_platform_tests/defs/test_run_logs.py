import dagster as dg
import pytest
import yaml
from azure.identity import ClientSecretCredential

from hr_platform.defs.instance import blob_run_logs
from hr_platform.errors import UsageError
from hr_platform_tests.services.environment import set_variables

URL = "https://acme.blob.core.windows.net/logs/hr/runs"
SECRET = "aHVzaA=="
PRINCIPAL = {"AZURE_TENANT_ID": "t", "AZURE_CLIENT_ID": "c", "AZURE_CLIENT_SECRET": SECRET}


def container_client(home):
    """The client that a real instance builds from our section. Building it sends nothing."""
    text = yaml.safe_dump({"compute_logs": blob_run_logs()})
    assert SECRET not in text
    (home / "dagster.yaml").write_text(text, encoding="utf-8")
    with dg.DagsterInstance.from_config(str(home)) as instance:
        manager = instance.compute_log_manager
    assert manager._blob_prefix == "hr/runs"
    return manager._container_client


def test_logs_stay_local_unless_asked():
    assert blob_run_logs() is None


def test_a_service_principal_is_the_default(monkeypatch, tmp_path):
    set_variables(monkeypatch, PRINCIPAL | {"HR_RUN_LOGS_URL": URL})

    client = container_client(tmp_path)

    assert client.url == "https://acme.blob.core.windows.net/logs"
    assert isinstance(client.credential, ClientSecretCredential)


def test_an_account_key_is_used_when_given(monkeypatch, tmp_path):
    set_variables(monkeypatch, {"HR_RUN_LOGS_URL": URL, "HR_RUN_LOGS_ACCOUNT_KEY": SECRET})

    assert container_client(tmp_path).credential.account_key == SECRET


@pytest.mark.parametrize(
    ("variables", "advice"),
    [
        ({}, "AZURE_CLIENT_SECRET"),
        ({"HR_AZURE_CREDENTIAL": "azure-cli"}, "service principal or HR_RUN_LOGS_ACCOUNT_KEY"),
        ({"HR_RUN_LOGS_URL": "https://onelake.dfs.fabric.microsoft.com/W/L.Lakehouse"}, "ACCOUNT"),
    ],
)
def test_there_is_no_falling_back_to_the_default_chain(monkeypatch, variables, advice):
    set_variables(monkeypatch, {"HR_RUN_LOGS_URL": URL} | variables)

    with pytest.raises(UsageError, match=advice):
        blob_run_logs()

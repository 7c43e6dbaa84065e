import pytest

from hr_platform.errors import UsageError
from hr_platform.lake.azure import AzureStore
from hr_platform.lake.azure_settings import AzureLakeSettings
from hr_platform_tests.services.environment import set_variables

ONELAKE = "https://onelake.dfs.fabric.microsoft.com"
ADLS = "https://acme.dfs.core.windows.net"
WORKSPACE = "aaaaaaaa-0000-1111-2222-bbbbbbbbbbbb"
ITEM = "cccccccc-3333-4444-5555-dddddddddddd"
BY_NAME = f"{ONELAKE}/People%20Data/HR.Lakehouse/Files"
BY_GUID = f"{ONELAKE}/{WORKSPACE}/{ITEM}/Files"
REGIONAL = BY_GUID.replace("onelake", "westus-onelake")


@pytest.fixture
def lake_at(monkeypatch):
    def build(url, **variables):
        # Building a store sends no request.
        signed_in = {"HR_LAKE_AUTH": "sas", "HR_LAKE_SAS_TOKEN": "sv=1&sig=2", "HR_LAKE_URL": url}
        set_variables(monkeypatch, signed_in | variables)
        return AzureStore(AzureLakeSettings.load())

    return build


@pytest.mark.parametrize(
    ("given", "root"),
    [
        (BY_NAME, BY_NAME),
        (f" {ONELAKE}/People Data/HR.Lakehouse/ ", BY_NAME),
        (f"{BY_GUID}/adp/", f"{BY_GUID}/adp"),
        (f"abfss://{WORKSPACE}@onelake.dfs.fabric.microsoft.com/{ITEM}/Files", BY_GUID),
        (REGIONAL, REGIONAL),
        (f"{ADLS}/people", f"{ADLS}/people"),
        ("https://acme.blob.core.windows.net/people/adp", f"{ADLS}/people/adp"),
        ("abfss://people@acme.dfs.core.windows.net/", f"{ADLS}/people"),
    ],
)
def test_addresses_are_taken_as_the_portals_give_them(lake_at, given, root):
    assert lake_at(given).url("in/a #1.csv") == f"{root}/in/a%20%231.csv"


@pytest.mark.parametrize(
    ("url", "variables", "advice"),
    [
        ("", {}, "HR_LAKE_URL"),
        ("acme/people", {}, "HR_LAKE_URL: expected https://"),
        (ADLS, {}, "CONTAINER"),
        ("https://app.fabric.microsoft.com/groups/x", {}, "expected https://onelake"),
        ("http://acme.dfs.core.windows.net/people", {}, "use https"),
        ("http://127.0.0.1.example.com/acme/people", {}, "use https"),
        ("http://127.0.0.1:1/acme/people", {"HR_LAKE_AUTH": "entra"}, "needs an https address"),
        (f"{ADLS}/people?sv=1&sig=hush", {}, "goes in HR_LAKE_SAS_TOKEN"),
        (f"{ONELAKE}/{WORKSPACE}/HR.Lakehouse/Files", {}, "GUID"),
        (f"{ONELAKE}/People/{ITEM}/Files", {}, "GUIDs for both"),
        (f"{ONELAKE}/People/HR.Lakehouse/Tables", {}, "Files folder"),
        (BY_NAME, {"HR_LAKE_AUTH": "account-key"}, "OneLake has no account keys"),
        (f"{ADLS}/people", {"HR_LAKE_AUTH": "account-key"}, "needs HR_LAKE_ACCOUNT_KEY"),
        (f"{ADLS}/people", {"HR_LAKE_ACCOUNT_KEY": "AccountKey=hush;"}, "the key alone"),
        (f"{ADLS}/people", {"HR_LAKE_SAS_TOKEN": "hush"}, "expected a SAS token"),
        (f"{ADLS}/people", {"HR_LAKE_SAS_TOKEN": ""}, "needs HR_LAKE_SAS_TOKEN"),
        # A key that is merely set is not used.
        (f"{ADLS}/people", {"HR_LAKE_AUTH": "", "HR_LAKE_ACCOUNT_KEY": "hush"}, "AZURE_TENANT_ID"),
    ],
)
def test_wrong_settings_are_named_without_their_values(lake_at, url, variables, advice):
    with pytest.raises(UsageError, match=advice) as failure:
        lake_at(url, **variables)

    assert "hush" not in str(failure.value)


def test_the_note_on_deleted_files_fits_the_service(lake_at):
    assert "7 days" in lake_at(BY_NAME).soft_delete_note
    assert "storage account" in lake_at(f"{ADLS}/people").soft_delete_note

"""Fixtures for lakes. `store` runs a test once on each kind."""

import uuid
from contextlib import suppress

import pytest
from azure.core.exceptions import ResourceNotFoundError
from azure.storage.filedatalake import FileSystemClient

from hr_platform.lake.azure import AzureStore
from hr_platform.lake.azure_settings import AzureLakeSettings
from hr_platform.lake.local import LocalStore
from hr_platform_tests.services.dfs import dfs_server
from hr_platform_tests.services.environment import USERS_OWN, live, set_variables


@pytest.fixture
def dfs(monkeypatch):
    """A Data Lake server that behaves until told otherwise, set as the lake."""
    with dfs_server() as lake:
        set_variables(monkeypatch, lake.environment)
        yield lake


@pytest.fixture(params=["local", "azure", *live("azure")])
def store(request, tmp_path, monkeypatch):
    if request.param == "local":
        monkeypatch.setenv("HR_LAKE_PATH", str(tmp_path / "lake"))
        yield LocalStore(tmp_path / "lake")
    elif request.param == "azure":
        monkeypatch.setattr("hr_platform.lake.azure.PAUSES", (0.0,) * 12)
        with dfs_server(fault_every=7) as lake:
            set_variables(monkeypatch, lake.environment)
            yield AzureStore(AzureLakeSettings.load())
    else:
        yield from _in_scratch_folder(monkeypatch)


def _in_scratch_folder(monkeypatch):
    set_variables(monkeypatch, USERS_OWN)
    url = AzureLakeSettings.load().address.url(f"hr-test-{uuid.uuid4().hex}")
    monkeypatch.setenv("HR_LAKE_URL", url)
    settings = AzureLakeSettings.load()
    yield AzureStore(settings)
    address = settings.address
    client = FileSystemClient(
        address.endpoint,
        address.file_system,
        settings.storage_credential(),
        **settings.transport_options(),
    )
    with suppress(ResourceNotFoundError):
        client.delete_directory(address.root)

import pytest

from hr_platform.ingest.sftp import fetch


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that a fetch would have slept."""
    asked = []
    monkeypatch.setattr(fetch, "sleep", asked.append)
    return asked

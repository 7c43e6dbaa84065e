import pytest

from hr_platform.settings import Settings
from hr_platform_tests.defs.daemon import Daemon


@pytest.fixture
def daemon(site, monkeypatch):
    with site.open_instance(Settings.load()) as instance:
        yield Daemon(instance, monkeypatch)

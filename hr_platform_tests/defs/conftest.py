import pytest

from hr_platform.defs.instance import open_instance
from hr_platform.settings import Settings
from hr_platform_tests.defs.daemon import Daemon


@pytest.fixture
def daemon(site, monkeypatch):
    with open_instance(Settings.load()) as instance:
        yield Daemon(instance, monkeypatch)

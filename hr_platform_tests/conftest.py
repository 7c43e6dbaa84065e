import os

import pytest

from hr_platform.defs.instance import open_instance
from hr_platform.lake import uploads
from hr_platform.settings import Settings
from hr_platform_tests.site import Site

pytest.register_assert_rewrite("hr_platform_tests.cli.lifecycle")
pytest_plugins = [
    "hr_platform_tests.marts.fixtures",
    "hr_platform_tests.services.programs",
    "hr_platform_tests.services.browser",
    "hr_platform_tests.services.postgres",
    "hr_platform_tests.services.mail",
    "hr_platform_tests.services.other_warehouses",
    "hr_platform_tests.services.sftp",
    "hr_platform_tests.services.shared_parse",
    "hr_platform_tests.services.stores",
]


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since a test of the daemon spends much of its time waiting."""
    return os.cpu_count() + 1


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a build of the marts go to one worker, so that it is built once."""
    for item in items:
        if "empty_installation" in item.fixturenames and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group("marts"))


@pytest.fixture(autouse=True)
def away_from_the_users_settings(monkeypatch, tmp_path):
    """No test sees the user's .env, hr.toml or variables, or leaves variables of its own."""
    before = dict(os.environ)
    for name in before:
        if name.startswith(("HR_", "AZURE_", "DAGSTER_HOME")) and not name.startswith("HR_TEST_"):
            del os.environ[name]
    monkeypatch.chdir(tmp_path)
    yield
    monkeypatch.undo()
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture(autouse=True)
def without_waiting_for_files_to_settle(monkeypatch):
    monkeypatch.setattr(uploads, "sleep", lambda seconds: None)


@pytest.fixture(scope="session")
def blank_instance(tmp_path_factory):
    """Creating a Dagster instance takes a second; copying one does not."""
    home = tmp_path_factory.mktemp("blank")
    open_instance(Settings(home=home, dagster_postgres_url=None, _env_file=None)).dispose()
    return home / "dagster"


@pytest.fixture
def site(request, tmp_path):
    """Storing Dagster's events takes half of a small load's time, so most stay in memory."""
    if request.node.get_closest_marker("stored_instance"):
        return Site(tmp_path, request.getfixturevalue("blank_instance"))
    return Site(tmp_path, in_memory=True)

"""Fixtures for the stand-ins of Snowflake and Exasol."""

import pytest

from hr_platform_tests.services.environment import set_variables


@pytest.fixture(scope="session")
def fakesnow_port():
    from hr_platform_tests.services.snowflake import fakesnow_server

    with fakesnow_server() as port:
        yield port


@pytest.fixture
def snowflake(fakesnow_port, tmp_path, monkeypatch):
    from hr_platform_tests.services.snowflake import snowflake_server

    with snowflake_server(fakesnow_port, tmp_path) as server:
        set_variables(monkeypatch, server.environment)
        yield server


@pytest.fixture
def exasol(tmp_path, monkeypatch):
    from hr_platform_tests.services.exasol import exasol_server

    with exasol_server(tmp_path) as server:
        set_variables(monkeypatch, server.environment)
        yield server


@pytest.fixture
def snowflake_variables(snowflake):
    return snowflake.environment


@pytest.fixture
def exasol_variables(exasol):
    return exasol.environment


def fail_once(text, error):
    """A stand-in's hook that raises `error` at the first statement that holds `text`."""
    left = [error]

    def hook(sql):
        if text in sql and left:
            raise left.pop()

    return hook

"""The settings that a test runs with: its own, or the user's for a real service."""

import os

from dotenv import dotenv_values

# Read at import, before any test clears the variables or leaves the folder that holds `.env`.
USERS_OWN = {
    name: value
    for name, value in (dotenv_values(".env", encoding="utf-8-sig") | dict(os.environ)).items()
    if name.startswith(("HR_", "AZURE_")) and value
}


def live(service):
    """`[service + "-live"]` if HR_TEST_LIVE, a list with commas, names the service."""
    asked = os.environ.get("HR_TEST_LIVE", "").replace(" ", "").split(",")
    return [f"{service}-live"] if service in asked else []


def set_variables(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)

"""Programs that some tests need and a machine may lack. In CI, a missing one is a failure."""

import os
import re
from collections import Counter

import pytest

_SKIPPED = re.compile(r"needs (.+) \(Debian: (.+)\)")


def missing(program, package):
    give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    give_up(f"needs {program} (Debian: {package})")


@pytest.fixture(scope="session")
def pyodbc():
    try:
        import pyodbc
    except ImportError:
        missing("an ODBC driver manager", "unixodbc")
    return pyodbc


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_sessionfinish(session):
    """Ends the run by saying what was skipped, and how to run that too."""
    result = yield
    terminal = session.config.pluginmanager.get_plugin("terminalreporter")
    skipped = terminal.stats.get("skipped", []) if terminal else []
    reasons = Counter(report.longrepr[2].removeprefix("Skipped: ") for report in skipped)
    for reason, count in reasons.most_common():
        terminal.write_line(f"Skipped {count} {'test' if count == 1 else 'tests'}: {reason}")
    if any(map(_SKIPPED.fullmatch, reasons)):
        terminal.write_line(
            "To run those too on Debian or Ubuntu, run .ci/run, which installs all that they need."
            "\nElsewhere, install PostgreSQL, unixODBC, psqlODBC, Chromium and OpenSSH first."
        )
    return result

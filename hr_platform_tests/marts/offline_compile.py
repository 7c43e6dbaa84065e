"""Compile the project for a warehouse that is not there.

dbt runs in a process of its own, in which the adapter's catalogue look-ups are answered from
`stored_tables` and opening a connection is an error.
"""

import os
import re
import subprocess
import sys
from importlib import import_module
from unittest.mock import patch

import agate
from dbt.adapters.contracts.connection import AdapterResponse

from hr_platform.config import Config, Metrics
from hr_platform.marts.project import prepare_project
from hr_platform.settings import Settings
from hr_platform.warehouse.layout import declared_tables
from hr_platform_tests.marts.snapshots import LISTED, compiled_nodes
from hr_platform_tests.roster import SCHEMA


def compile_offline(home, output, metrics=None):
    settings = Settings(home=home, _env_file=None)
    project = prepare_project(
        settings, Config(metrics=metrics or Metrics(), attributes=LISTED), output
    )
    result = subprocess.run(
        [sys.executable, "-m", __name__, output["type"]],
        env=os.environ | project.environment | {"PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return compiled_nodes(project)


def stored_tables():
    """The star as someone else might have spelt it: tables in lower case, columns in upper."""
    return {
        table.name.lower(): [name.upper() for name in table.column_names]
        for table in declared_tables(SCHEMA)
    }


def stored_columns(adapter, relation):
    return [adapter.Column(name, "varchar") for name in stored_tables()[relation.identifier]]


def catalogue_rows(adapter, sql, *_, **__):
    (table,) = re.findall(r"lower\(TABLE_NAME\) = '(\w+)'", sql)
    return AdapterResponse("OK"), agate.Table([(table, name) for name in stored_tables()[table]])


if __name__ == "__main__":
    from dbt.cli.main import cli

    adapter = import_module(f"dbt.adapters.{sys.argv[1]}").Plugin.adapter
    with (
        patch.object(adapter, "get_columns_in_relation", stored_columns),
        patch.object(adapter, "execute", catalogue_rows),
        patch.object(adapter.ConnectionManager, "open", side_effect=AssertionError("offline")),
    ):
        cli(["compile", "--no-populate-cache", "--quiet"])

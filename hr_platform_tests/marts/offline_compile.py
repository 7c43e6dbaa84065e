"""Compile the project for a warehouse that is not there.

dbt runs in a process of its own, in which the adapter's catalogue look-up is answered from the
declared star schema and opening a connection is an error.
"""

import os
import subprocess
import sys
from importlib import import_module
from unittest.mock import patch

from hr_platform.config import Metrics
from hr_platform.marts.project import prepare_project
from hr_platform.settings import Settings
from hr_platform_tests.marts.snapshots import compiled_nodes
from hr_platform_tests.roster import SCHEMA


def compile_offline(home, output, metrics=None):
    settings = Settings(home=home, _env_file=None)
    project = prepare_project(settings, metrics or Metrics(), output)
    result = subprocess.run(
        [sys.executable, "-m", __name__, output["type"]],
        env=os.environ | project.environment | {"PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return compiled_nodes(project)


def declared_columns(adapter, relation):
    (table,) = (each.table for each in SCHEMA.dimensions if each.table.name == relation.identifier)
    return [adapter.Column(column.name, "varchar") for column in table.columns]


if __name__ == "__main__":
    from dbt.cli.main import cli

    adapter = import_module(f"dbt.adapters.{sys.argv[1]}").Plugin.adapter
    with (
        patch.object(adapter, "get_columns_in_relation", declared_columns),
        patch.object(adapter.ConnectionManager, "open", side_effect=AssertionError("offline")),
    ):
        cli(["compile", "--no-populate-cache", "--quiet"])

"""An installation in a folder, used through its commands as a person would."""

import io
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import chdir, nullcontext, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from unittest.mock import patch

import dagster as dg
import duckdb
import psutil

from hr_platform.cli.app import main
from hr_platform.defs.instance import open_instance
from hr_platform.ingest.views import current_plan
from hr_platform.installation import Installation
from hr_platform.operations import runner
from hr_platform_tests.roster import as_csv

COMMAND = [sys.executable, "-m", "hr_platform"]
SUBJECTS = ("Department", "CostCenter", "JobFunction", "Location", "PayRate", "TerminationReason")
FACTS_WITH_CODES = f"""
    SELECT TransactionDate, {", ".join(f"{each}Code" for each in SUBJECTS)}, DepartmentDescription,
        f.* EXCLUDE (DateAutoID, {", ".join(f"{each}AutoID" for each in SUBJECTS)})
    FROM hr.FactEmployee f JOIN hr.DimDate USING (DateAutoID)
    {" ".join(f"LEFT JOIN hr.Dim{each} USING ({each}AutoID)" for each in SUBJECTS)}
    ORDER BY TransactionDate, PositionID"""


@dataclass
class Result:
    code: int
    output: str


class Site:
    """With `in_memory`, its commands use a Dagster instance that is stored nowhere."""

    def __init__(self, folder, blank_instance=None, *, in_memory=False):
        self.folder = folder
        self.home = folder / "hr_data"
        self.lake = self.home / "lake"
        self.warehouse = self.home / "warehouse.duckdb"
        if blank_instance:
            shutil.copytree(blank_instance, self.home / "dagster")
        if in_memory:
            self.home.mkdir(parents=True, exist_ok=True)
        self.instance = dg.DagsterInstance.ephemeral() if in_memory else None

    def run(self, *arguments, expect=0):
        """In this process, which saves the imports."""
        output, code = io.StringIO(), 0
        argv = ["hr-platform", *map(str, arguments)]
        with (
            chdir(self.folder),
            patch.object(sys, "argv", argv),
            redirect_stdout(output),
            redirect_stderr(output),
            patch.object(runner, "open_instance", self.open_instance),
        ):
            try:
                main()
            except SystemExit as stop:
                code = stop.code
        assert expect is None or code == expect, output.getvalue()
        assert "Traceback" not in output.getvalue()
        return Result(code, output.getvalue())

    def open_instance(self, settings):
        return nullcontext(self.instance) if self.instance else open_instance(settings)

    def change(self, *arguments, expect=0):
        return self.run(*arguments, "--no-marts", expect=expect)

    def load(self, *arguments, expect=0):
        return self.change("load", *arguments, expect=expect)

    def spawn(self, *arguments, variables=None, **options):
        return subprocess.Popen(
            [*COMMAND, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | (variables or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            **options,
        )

    def export(self, name, rows, folder="exports"):
        """`name` may be just a day, such as 0131, or a day and an hour, such as 0131_09."""
        path = self.folder / folder / file_name(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(rows if isinstance(rows, bytes) else as_csv(rows))
        return path

    def drop(self, name, rows, folder="unprocessed"):
        return self.export(name, rows, self.lake / folder)

    def configure(self, text):
        (self.folder / "hr.toml").write_text(text, encoding="utf-8")

    def status(self):
        return json.loads(self.run("status", "--json").output)["files"]

    def states(self):
        return [file["state"] for file in self.status()]

    def steps(self):
        """What the planner would do next."""
        with chdir(self.folder):
            return [step.kind for step in current_plan(Installation.from_settings()).steps]

    def names(self, folder):
        return sorted(path.name for path in (self.lake / folder).glob("[!.]*") if path.is_file())

    def query(self, sql):
        with duckdb.connect(self.warehouse, read_only=True) as connection:
            return connection.execute(sql).fetchall()

    def execute(self, sql):
        with duckdb.connect(self.warehouse) as connection:
            connection.execute(sql)

    def contents(self):
        """Every path in the folder but the locks, with its bytes."""
        paths = (each for each in self.folder.rglob("*") if each.suffix != ".lock")
        return {path: path.is_file() and path.read_bytes() for path in paths}

    def facts(self):
        return self.query(FACTS_WITH_CODES)

    def counts(self):
        """Rows by day, as in {"0131": 20}."""
        return dict(
            self.query(
                "SELECT strftime(TransactionDate, '%m%d'), count(*) "
                "FROM hr.FactEmployee JOIN hr.DimDate USING (DateAutoID) GROUP BY ALL"
            )
        )

    def tables(self):
        names = self.query("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'hr'")
        with duckdb.connect(self.warehouse, read_only=True) as connection:
            return {
                name: connection.execute(f"SELECT * FROM hr.{name} ORDER BY ALL").fetchall()
                for (name,) in names
                if name not in ("PlatformLock", "PlatformRecord")
            }

    def log(self):
        return (self.home / "logs" / "hr-platform.log").read_text(encoding="utf-8")


def file_name(name):
    day, _, hour = name.partition("_")
    return name if "." in name else f"Employees_2025{day}_{hour or '06'}0000.csv"


def assert_each_is_held(site, cases):
    """Load files, given by name as their rows and a part of the reason for holding them."""
    before = site.tables()

    site.load(*(site.export(name, rows) for name, (rows, _) in cases.items()), expect=1)

    assert site.tables() == before
    status = {file["name"]: file for file in site.status()}
    for name, (_, reason) in cases.items():
        assert status[file_name(name)]["state"] == "held"
        assert reason in status[file_name(name)]["reason"]


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.5)
    return result


def has_ended(process):
    """Whether its last thread is gone. Until then, a killed process keeps its files locked."""
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
    return True


def kill_group(leader):
    """Kill what was spawned in a session of its own, and wait until all its processes end."""

    def is_member(process):
        with suppress(ProcessLookupError):
            return os.getpgid(process.pid) == leader.pid

    with suppress(ProcessLookupError):
        os.killpg(leader.pid, signal.SIGKILL)
    leader.communicate()
    wait_until(lambda: all(map(has_ended, filter(is_member, psutil.process_iter()))))

"""A PostgreSQL server of the tests' own, on loopback, in a temporary folder.

with running_postgres() as server:
    pyodbc.connect(server.odbc(server.create_database()))
"""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg2
import pytest

from hr_platform_tests.services.programs import missing

USER = "hr"
ODBC_DRIVER = "PostgreSQL Unicode"


@dataclass(frozen=True)
class Postgres:
    port: int

    def url(self, database="postgres"):
        return f"postgresql://{USER}@127.0.0.1:{self.port}/{database}"

    def odbc(self, database="postgres"):
        # Protocol makes a failed statement undo its whole transaction, as in Fabric.
        return (
            f"Driver={{{ODBC_DRIVER}}};Server=127.0.0.1;Port={self.port};Database={database};"
            f"Uid={USER};BoolsAsChar=0;Protocol=7.4-0"
        )

    def create_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with closing(psycopg2.connect(self.url())) as connection:
            connection.autocommit = True
            connection.cursor().execute(f"CREATE DATABASE {name}")
        return name


@contextmanager
def running_postgres():
    programs = _programs()
    with tempfile.TemporaryDirectory(prefix="hr-postgres-") as folder:
        # PostgreSQL refuses to run as root.
        as_root = hasattr(os, "geteuid") and os.geteuid() == 0
        if as_root:
            shutil.chown(folder, "postgres")

        def run(program, *arguments):
            prefix = ["runuser", "-u", "postgres", "--"] if as_root else []
            command = [*prefix, programs / program, "-D", Path(folder, "data"), *arguments]
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-A", "trust", "-U", USER, "-E", "UTF8", "--no-locale", "--no-sync")
        port = free_port()
        options = f"-h 127.0.0.1 -p {port} -c unix_socket_directories= -c fsync=off"
        run("pg_ctl", "-l", Path(folder, "log"), "-w", "-o", options, "start")
        try:
            yield Postgres(port)
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(scope="session")
def postgres(pyodbc):
    if ODBC_DRIVER not in pyodbc.drivers():
        missing("PostgreSQL's ODBC driver", "odbc-postgresql")
    with running_postgres() as server:
        yield server


def _programs():
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"),
        key=lambda path: float(path.parts[-3]),
        default=None,
    )
    if found is None:
        missing("PostgreSQL", "postgresql")
    return Path(found).resolve().parent


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]

"""Runs a command again and again, each time in a fresh copy of a folder, killed one step later.

python -m hr_platform_tests.cli.killing FOLDER ARGUMENT...

The copies are FOLDER-0, FOLDER-1 and so on. The last one ran to its end.
"""

import gc
import importlib
import itertools
import os
import shutil
import signal
import sys

from hr_platform.cli.app import main
from hr_platform.lake import uploads
from hr_platform.lake.local import LocalStore
from hr_platform.warehouse.dialects.duckdb import DuckDB

# Every durable write. A kill before each of them is also a kill after the one before.
STEPS = [(LocalStore, "_rename"), (LocalStore, "delete"), (DuckDB, "commit")]
# What a command imports only once it runs, and each child would otherwise import for itself.
LATE_IMPORTS = [
    "hr_platform.operations.loading",
    "alembic.command",
    "sqlalchemy.dialects.sqlite",
    "rich.progress",
    "upath.core",
]


def _die_before_step(number):
    steps = itertools.count()

    def counted(method):
        def step(self, *arguments, **options):
            is_idle = method.__name__ == "delete" and not self.stat(arguments[0])
            if not is_idle and next(steps) == number:
                os.kill(os.getpid(), signal.SIGKILL)
            return method(self, *arguments, **options)

        return step

    for owner, name in STEPS:
        setattr(owner, name, counted(getattr(owner, name)))


if __name__ == "__main__":
    for name in LATE_IMPORTS:
        importlib.import_module(name)
    # A child's collector would touch every inherited object, and so copy the memory that it shares.
    gc.freeze()
    uploads.sleep = lambda seconds: None
    folder = sys.argv.pop(1)
    for number in itertools.count():
        copy = shutil.copytree(folder, f"{folder}-{number}")
        if not (child := os.fork()):
            os.chdir(copy)
            _die_before_step(number)
            main()
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status != -signal.SIGKILL:
            sys.exit(status)

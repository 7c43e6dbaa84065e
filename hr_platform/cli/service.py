"""Runs one of Dagster's programs for `ui`: python -m hr_platform.cli.service PROGRAM ARGUMENT...

The program stops when its standard input closes, so it never outlives `ui`, even a killed one.
"""

import os
import signal
import sys
import threading
from importlib.metadata import entry_points
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from hr_platform.cli.guard import SameSiteGuard
from hr_platform.settings import Settings

WEB_SERVER = "dagster-webserver"


def main() -> None:
    del sys.argv[0]
    threading.Thread(target=_stop_at_end_of_input, daemon=True).start()
    if sys.argv[0] == WEB_SERVER:
        _guard_web_server()
    entry_points(group="console_scripts")[sys.argv[0]].load()()


def _stop_at_end_of_input() -> None:
    os.read(sys.stdin.fileno(), 1)
    signal.raise_signal(signal.SIGTERM)


def _guard_web_server() -> None:
    """Wrap the app that Dagster hands to uvicorn, since its web server takes no middleware.

    Dagster is told a port that cannot be opened. So if a later release stops calling
    `uvicorn.run`, it fails to start, and never listens unguarded.
    """
    run, proxy_hosts = uvicorn.run, Settings.load().ui_hosts.split()
    place = sys.argv.index("--port") + 1
    port, sys.argv[place] = int(sys.argv[place]), "-1"

    def run_guarded(app: ASGIApp, **options: Any) -> None:
        run(SameSiteGuard(app, proxy_hosts), **options | {"port": port})

    uvicorn.run = run_guarded  # type: ignore[assignment]


if __name__ == "__main__":
    main()

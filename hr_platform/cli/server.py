"""The command `ui`, which starts Dagster's web server and daemon and stops them cleanly."""

import signal
import socket
import subprocess
import sys
import time
import webbrowser
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from hr_platform import environment
from hr_platform.cli.terminal import progress_bar, say
from hr_platform.errors import PlatformError, UsageError

HOST = "127.0.0.1"
DEFAULT_PORT = 3000
ASSET_GRAPH = "/asset-groups?expanded=" + ",".join(
    f"global@global:{group}" for group in ("lake", "star", "report")
)


def ui(
    port: Annotated[int, typer.Option(min=1, max=65535, help="On 127.0.0.1.")] = DEFAULT_PORT,
) -> None:
    """Start Dagster's web server and daemon on this machine, with the sensors running.

    Example: hr-platform ui --port 3000
    """
    serve(port)


def serve(port: int, also_open: Sequence[str] = ()) -> None:
    """Run Dagster until Ctrl+C. On a terminal, its page and `also_open` open in the browser."""
    from filelock import FileLock, Timeout

    from hr_platform.defs.assets.dbt import prepared_project
    from hr_platform.defs.instance import instance_folder, open_instance
    from hr_platform.installation import Installation, log_folder

    if is_listening(port):
        raise UsageError(f"Port {port} is in use. Choose another with --port.")
    installation = Installation.from_settings()
    settings = installation.settings
    log_path = log_folder(settings) / "dagster.log"
    with progress_bar("Starting Dagster"):
        # Done here, so that a wrong setting is a message and not a broken page.
        open_instance(settings).dispose()
        prepared_project(installation)
    lake = installation.lake
    if settings.lake == "local":
        for each in installation.areas.values():
            Path(lake.address(each.unprocessed)).mkdir(parents=True, exist_ok=True)
    watching = (
        f"It loads what arrives in {lake.address(lake.exports.unprocessed)}. Ctrl+C stops it."
    )
    command = [sys.executable, "-m", "dagster", "dev", "--host", HOST, "--port", str(port)]
    command += ["--module-name", "hr_platform.definitions", "--log-level", "warning"]
    variables = environment.with_shell_settings_saved()
    variables["DAGSTER_HOME"] = str(instance_folder(settings))
    # Started in the background, we would pass on an ignored SIGINT, and Dagster could not stop.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    try:
        only_one = FileLock(settings.home / "ui.lock").acquire(blocking=False)
    except Timeout:
        raise UsageError(f"A UI is already running for {settings.home}. Use that one.") from None
    with (
        only_one,
        log_path.open("wb") as log,
        subprocess.Popen(command, env=variables, stdout=log, stderr=log) as dagster,
    ):
        try:
            _announce(dagster, port, watching, also_open)
            dagster.wait()
        except KeyboardInterrupt:
            _stop(dagster)
            return
    raise PlatformError(f"Dagster stopped. {log_path} says why.")


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _announce(
    dagster: subprocess.Popen[bytes], port: int, watching: str, also_open: Sequence[str]
) -> None:
    with progress_bar("Starting Dagster"):
        while not is_listening(port):
            if dagster.poll() is not None:
                return
            time.sleep(0.2)
    address = f"http://{HOST}:{port}"
    say(f"Dagster is at {address}\n{watching}")
    if sys.stdout.isatty():
        for page in (address + ASSET_GRAPH, *also_open):
            webbrowser.open(page)


def _stop(dagster: subprocess.Popen[bytes]) -> None:
    # Ctrl+C reaches Dagster too, and a second signal would cut its shutdown short.
    with suppress(subprocess.TimeoutExpired):
        dagster.wait(timeout=10 if sys.stdout.isatty() else 0)
    dagster.terminate()

"""The commands that serve: `console`, and `ui`, which adds Dagster's three processes to it.

`dagster dev` starts those too, but its web server answers any site.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import webbrowser
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from hr_platform import environment
from hr_platform.cli.terminal import complain, progress_bar, say
from hr_platform.errors import PlatformError, UsageError

HOST = "127.0.0.1"
DEFAULT_PORT = 3000
# Also the code location's name, under which Dagster keeps the sensors' state.
DEFINITIONS = "hr_platform.definitions"


ConsolePort = Annotated[
    int | None,
    typer.Option(min=1, max=65535, help="The console's. By default 3100, if it is free."),
]


def console(port: ConsolePort = None) -> None:
    """Start the analyst's web pages, and print the address that opens them.

    Example: hr-platform console --port 3100
    """
    from hr_platform.console.hosting import serving

    _stop_on_signals()
    with suppress(KeyboardInterrupt), serving(port) as address:
        say(f"The console is at {address}")
        say("Ctrl+C stops it.")
        _open_on_a_terminal(address)
        while True:
            time.sleep(1)


def ui(
    port: Annotated[int, typer.Option(min=1, max=65535, help="On 127.0.0.1.")] = DEFAULT_PORT,
    console_port: ConsolePort = None,
) -> None:
    """Start the console, and Dagster's web server and daemon with the sensors running.

    Example: hr-platform ui --port 3000
    """
    serve(port, console_port)


def serve(port: int, console_port: int | None = None) -> None:
    """Run the console and Dagster until Ctrl+C. On a terminal, the console opens in the browser."""
    from filelock import FileLock, Timeout

    from hr_platform.console.hosting import serving
    from hr_platform.defs.assets.dbt import prepared_project
    from hr_platform.defs.instance import instance_folder, open_instance
    from hr_platform.defs.own_definitions import error_file
    from hr_platform.installation import Installation, log_folder

    if is_listening(port):
        raise UsageError(f"Port {port} is in use. Choose another with --port.")
    installation = Installation.from_settings()
    settings = installation.settings
    with progress_bar("Starting Dagster"):
        # Done here, so that a wrong setting is a message and not a broken page.
        open_instance(settings).dispose()
        prepared_project(installation)
    lake = installation.lake
    if settings.lake == "local":
        for each in installation.areas.values():
            Path(lake.address(each.unprocessed)).mkdir(parents=True, exist_ok=True)
    variables = environment.with_shell_settings_saved()
    variables["DAGSTER_HOME"] = str(instance_folder(settings))
    _stop_on_signals()
    try:
        only_one = FileLock(settings.home / "ui.lock").acquire(blocking=False)
    except Timeout:
        raise UsageError(f"A UI is already running for {settings.home}. Use that one.") from None
    with only_one, ExitStack() as stack, suppress(KeyboardInterrupt):
        address = f"http://{HOST}:{port}"
        first_page = stack.enter_context(serving(console_port, dagster=address))
        error_file(settings).unlink(missing_ok=True)
        services = Services(stack, variables, log_folder(settings) / "dagster.log")
        with progress_bar("Starting Dagster"):
            services.start(port)
        say(f"The console is at {first_page}")
        say(f"Dagster is at {address}")
        say(f"It loads what arrives in {lake.address(lake.exports.unprocessed)}. Ctrl+C stops it.")
        _open_on_a_terminal(first_page)
        _print_each_error(error_file(settings), services)


def _print_each_error(file: Path, services: "Services") -> None:
    """Until Dagster stops, print each new reason why the user's definitions were not loaded."""
    printed = ""
    while True:
        try:
            error = file.read_text(encoding="utf-8")
        except FileNotFoundError:
            error = ""
        if error and error != printed:
            complain(error)
        printed = error
        services.pause()


def _stop_on_signals() -> None:
    """Started in the background, we would pass on an ignored SIGINT, and Dagster could not stop."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)


def _open_on_a_terminal(address: str) -> None:
    if sys.stdout.isatty():
        webbrowser.open(address)


class Services:
    """Dagster's three processes. Closing `stack` stops them, the last started first."""

    def __init__(self, stack: ExitStack, variables: Mapping[str, str], log_path: Path) -> None:
        self._stack = stack
        self._variables = variables
        self._log_path = log_path
        self._log = stack.enter_context(log_path.open("wb"))
        self._folder = Path(stack.enter_context(TemporaryDirectory()))
        self._processes: list[subprocess.Popen[bytes]] = []

    def start(self, port: int) -> None:
        """Start them, and wait until the web server listens."""
        # The other two share one code server, so that reloading definitions reaches the sensors.
        address, is_up = self._code_server_address()
        options = [f"--{name}={value}" for name, value in address.items()]
        self._spawn("dagster", "code-server", "start", "--module-name", DEFINITIONS, *options)
        while not is_up():
            self.pause()
        workspace = self._folder / "workspace.yaml"
        location = {"grpc_server": {"location_name": DEFINITIONS, **address}}
        workspace.write_text(json.dumps({"load_from": [location]}), encoding="utf-8")
        self._spawn("dagster-daemon", "run", "--workspace", workspace)
        listen = ("--host", HOST, "--port", port, "--dagster-log-level", "warning")
        self._spawn("dagster-webserver", *listen, "--workspace", workspace)
        while not is_listening(port):
            self.pause()

    def pause(self) -> None:
        """Wait a moment, and raise if one of the processes has ended."""
        if any(each.poll() is not None for each in self._processes):
            raise PlatformError(f"Dagster stopped. {self._log_path} says why.")
        time.sleep(0.2)

    def _spawn(self, *arguments: object) -> None:
        command = [sys.executable, "-m", "hr_platform.cli.service", *map(str, arguments)]
        process = subprocess.Popen(
            [*command, "--log-level", "warning"],
            env=self._variables,
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
        )
        # On leaving, Popen closes the input, which stops the service, and waits for it.
        self._processes.append(self._stack.enter_context(process))

    def _code_server_address(self) -> tuple[Mapping[str, object], Callable[[], bool]]:
        """Where it is to listen, and how to tell that it does. Windows has no socket files."""
        if os.name == "nt":
            with socket.create_server((HOST, 0)) as probe:
                port = probe.getsockname()[1]
            return {"host": HOST, "port": port}, partial(is_listening, port)
        path = self._folder / "code"
        return {"socket": str(path)}, path.exists


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0

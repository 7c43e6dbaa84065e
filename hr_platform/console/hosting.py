"""Runs the console's web server beside whatever else the process does."""

import secrets
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from threading import Thread

import uvicorn

from hr_platform.console.access import ConsoleSettings
from hr_platform.console.routes import create_app, origins_of
from hr_platform.console.tasks import Tasks
from hr_platform.console.visit import Console
from hr_platform.errors import UsageError
from hr_platform.installation import load_lake_and_rules, start_log

USUAL_PORT = 3100


@contextmanager
def serving(port: int | None = None, dagster: str | None = None) -> Iterator[str]:
    """Serve the console for the length of the block, and give the address to open."""
    settings, (lake, _) = ConsoleSettings.load(), load_lake_and_rules()
    start_log(lake.settings)
    if settings.has_sign_in:
        # A team reaches Dagster only through a proxy.
        dagster = next((f"https://{each}" for each in lake.settings.ui_hosts.split()), None)
    with _listen(settings, port) as listener:
        port = listener.getsockname()[1]
        key = None if settings.has_sign_in else secrets.token_urlsafe()
        with closing(Tasks(lake.settings.home / "console" / str(port))) as tasks:
            app = create_app(Console(lake, tasks, key, dagster), settings, port)
            # An access log would hold the key.
            config = uvicorn.Config(
                app, access_log=False, log_config=None, ws="none", timeout_graceful_shutdown=2
            )
            server = uvicorn.Server(config)
            thread = Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()
            try:
                yield origins_of(settings, port)[0] + (f"/?key={key}" if key else "")
            finally:
                server.should_exit = True
                thread.join()


def _listen(settings: ConsoleSettings, port: int | None) -> socket.socket:
    """Bind the port. Any free one will do if none was given, unless a team's proxy expects it."""
    host, wanted = settings.console_host, port or USUAL_PORT
    for each in [wanted] if port or settings.has_sign_in else [wanted, 0]:
        with suppress(OSError):
            return socket.create_server((host, each))
    raise UsageError(f"Port {wanted} of {host} is in use, or not allowed. Choose another.")

"""OpenSSH's server on loopback, set as the place to fetch from.

def test_it(site, sftp):
    sftp.put("Employees.csv", content, datetime(2025, 1, 31, 6))
    site.run("fetch")
"""

import os
import select
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from hr_platform_tests.services.environment import set_variables
from hr_platform_tests.services.postgres import free_port
from hr_platform_tests.services.programs import missing

CONFIG = """
ListenAddress 127.0.0.1:{port}
HostKey {home}/host_ed25519
HostKey {home}/host_ecdsa
HostKey {home}/host_rsa
AuthorizedKeysFile {home}/authorized_keys
AuthenticationMethods publickey
PidFile none
StrictModes no
UsePAM no
AllowUsers {user}
LogLevel VERBOSE
Subsystem sftp internal-sftp
"""


def make_key(path, kind="ed25519", *options):
    size = ["-b", "2048"] if kind == "rsa" else []
    command = ["ssh-keygen", "-q", "-t", kind, *size, "-f", path, "-C", "", "-N", "", *options]
    subprocess.run(command, check=True)
    return path


def public_line(key):
    return Path(f"{key}.pub").read_text().strip()


@dataclass(frozen=True)
class SftpServer:
    """One test's folder on the server. `home` has the keys and the log."""

    user: str
    port: int
    home: Path
    folder: Path

    def url(self, pattern="*", port=None):
        return f"sftp://{self.user}@127.0.0.1:{port or self.port}{self.folder}/{pattern}"

    @property
    def variables(self):
        return {
            "HR_SFTP_URL": self.url(),
            "HR_SFTP_HOST_KEY": public_line(self.home / "host_ed25519"),
            "HR_SFTP_KEY_FILE": str(self.home / "client"),
        }

    def put(self, name, content, modified=None):
        """Deliver a file whole. `modified` is a datetime, by default in this machine's zone."""
        draft = self.home / "draft"
        draft.write_bytes(content)
        if modified:
            os.utime(draft, (modified.timestamp(),) * 2)
        return draft.replace(self.folder / name)

    def authorize(self, line, options=""):
        """Let a key in, for SFTP alone. `options` are those of sftp-server."""
        with (self.home / "authorized_keys").open("a") as keys:
            keys.write(f'restrict,command="internal-sftp {options}" {line}\n')

    def log(self):
        return (self.home / "log").read_text()


@pytest.fixture(scope="session")
def sshd():
    program = shutil.which("sshd", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if program is None or os.name == "nt":
        missing("OpenSSH's server", "openssh-server")
    if os.geteuid() == 0:
        # As root it needs this empty folder, which Debian makes only when its own service starts.
        Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
    user = subprocess.check_output(["id", "-un"], text=True).strip()
    with tempfile.TemporaryDirectory(prefix="hr-sshd-") as folder:
        home, port = Path(folder), free_port()
        for kind in ("ed25519", "ecdsa", "rsa"):
            make_key(home / f"host_{kind}", kind)
        server = SftpServer(user, port, home, home)
        server.authorize(public_line(make_key(home / "client")))
        (home / "config").write_text(CONFIG.format(home=home, port=port, user=user))
        (home / "log").touch()
        command = [program, "-D", "-f", home / "config", "-E", home / "log"]
        with subprocess.Popen(command) as process:
            try:
                while "Server listening" not in server.log():
                    assert process.poll() is None, server.log()
                    time.sleep(0.02)
                yield server
            finally:
                process.terminate()


@pytest.fixture
def sftp(sshd, monkeypatch):
    """An empty folder on the server. The HR_SFTP_ variables name it, for child processes too."""
    folder = Path(tempfile.mkdtemp(dir=sshd.home))
    server = SftpServer(sshd.user, sshd.port, sshd.home, folder)
    set_variables(monkeypatch, server.variables)
    return server


@contextmanager
def listening(serve):
    """A port on loopback whose connections are given to `serve`, one after another."""

    def accept():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as client, suppress(ConnectionError):
                    serve(client)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]
        with suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)


def relay(client, port, most_bytes=float("inf")):
    """Pass a connection on to that port of loopback, until the server has sent `most_bytes`."""
    with socket.create_connection(("127.0.0.1", port)) as server:
        while most_bytes > 0:
            source = select.select([client, server], [], [])[0][0]
            if not (data := source.recv(8192)):
                return
            (client if source is server else server).sendall(data)
            most_bytes -= len(data) if source is server else 0

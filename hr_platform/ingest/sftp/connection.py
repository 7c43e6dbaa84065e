"""Signs in to the SFTP server, lists its folder and downloads. Nothing here writes to it."""

import io
import logging
import socket
import stat
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

import paramiko

from hr_platform import progress
from hr_platform.errors import PlatformError, UsageError
from hr_platform.ingest.sftp.address import Address, SftpSettings
from hr_platform.ingest.sftp.ssh_keys import check_host_key, read_host_key, read_private_key
from hr_platform.lake.lake import is_scratch

# For the sign-in, and then for each answer. ADP's server can be minutes late with its banner.
PATIENCE_SECONDS = 200.0
CONNECT_SECONDS = 30
KEEPALIVE_SECONDS = 30
BLOCK_BYTES = 2**15

# Without a handler, Python would print the traceback that paramiko logs for each lost connection.
logging.getLogger("paramiko").addHandler(logging.NullHandler())
logging.getLogger("paramiko").propagate = False


class UnreachableError(PlatformError):
    """The server is down or silent, or the connection broke. Another try may succeed."""

    def __init__(self, address: Address, cause: str) -> None:
        super().__init__(
            f"The SFTP server {address.server} {cause}. The next fetch tries again. If this "
            "lasts, check HR_SFTP_URL and the firewall, and ask the server's owner."
        )


class RefusedError(PlatformError):
    """One file cannot be taken. The others can."""


@dataclass(frozen=True, order=True)
class RemoteFile:
    """One version of a file on the server. They sort oldest first."""

    # In seconds since 1970, by the server's clock; 0 if the server does not say.
    modified: int
    name: str
    size: int

    @classmethod
    def of(cls, name: str, found: paramiko.SFTPAttributes) -> "RemoteFile":
        return cls(int(found.st_mtime or 0), name, found.st_size or 0)


class Connection:
    def __init__(self, address: Address, channel: paramiko.Channel) -> None:
        self.address = address
        self._channel = channel
        self._client = paramiko.SFTPClient(channel)

    def files(self) -> set[RemoteFile]:
        """The folder's files that match the pattern, less empty ones and temporary names."""
        address = self.address
        try:
            with self._noticing_loss():
                listed = self._client.listdir_attr(address.folder)
        except OSError as error:
            raise UsageError(
                f"The folder {address.folder} on {address.server} cannot be listed: "
                f"{error.strerror or error}. Check HR_SFTP_URL, and the account's permissions."
            ) from None
        except UnicodeDecodeError:
            raise PlatformError(
                f"A name in {address.folder} on {address.server} is not UTF-8, so the folder "
                "cannot be listed. Have that file renamed or moved."
            ) from None
        files = set()
        for entry in listed:
            name = entry.filename
            if is_scratch(name) or not address.matches(name):
                continue
            found = self._stat(name) if stat.S_ISLNK(entry.st_mode or 0) else entry
            kind = stat.S_IFMT(found.st_mode or 0)
            if kind == stat.S_IFDIR and name == address.pattern:
                raise UsageError(f"HR_SFTP_URL ends in the folder {name}. Add /* or /*.csv to it.")
            if kind in (stat.S_IFREG, 0) and found.st_size:
                files.add(RemoteFile.of(name, found))
        return files

    def download(self, file: RemoteFile) -> bytes | None:
        """The file's bytes, or None if it has changed since it was listed.

        They stay in memory, so that a kill leaves no personal details on the disk.
        """
        content = io.BytesIO()
        try:
            # Paramiko's prefetch is faster, but its thread prints a traceback if the line drops.
            with self._noticing_loss(), self._client.open(self.address.path_of(file.name)) as data:
                while block := data.read(min(BLOCK_BYTES, file.size - content.tell())):
                    content.write(block)
                    progress.advance(f"Fetching {file.name}", content.tell(), file.size)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise RefusedError(
                f"{file.name} cannot be read on {self.address.server}: {error.strerror or error}. "
                "Ask the server's owner to let this account read it."
            ) from None
        is_unchanged = RemoteFile.of(file.name, self._stat(file.name)) == file
        return content.getvalue() if is_unchanged and content.tell() == file.size else None

    def _stat(self, name: str) -> paramiko.SFTPAttributes:
        """What the server says of a file, following links. It is empty for one that has gone."""
        with suppress(OSError), self._noticing_loss():
            return self._client.stat(self.address.path_of(name))
        return paramiko.SFTPAttributes()

    @contextmanager
    def _noticing_loss(self) -> Iterator[None]:
        """Tell a lost connection from the server's refusal. Paramiko raises OSError for both."""
        try:
            yield
        except TimeoutError:
            raise UnreachableError(self.address, "stopped answering") from None
        except (OSError, EOFError, paramiko.SSHException, paramiko.SFTPError) as error:
            is_answer = isinstance(error, OSError) and not isinstance(error, ConnectionError)
            if is_answer and not self._channel.closed:
                raise
            raise UnreachableError(self.address, "dropped the connection") from None


@contextmanager
def connect(settings: SftpSettings, patience: float = PATIENCE_SECONDS) -> Iterator[Connection]:
    """Sign in, once the server has shown the pinned key. No agent or ~/.ssh plays a part."""
    address, pinned = Address.of(settings), read_host_key(settings.sftp_host_key)
    key = read_private_key(settings.sftp_key_file) if settings.sftp_key_file else None
    password = settings.sftp_password.get_secret_value() if settings.sftp_password else None
    if pinned and not (key or password):
        raise UsageError("Set HR_SFTP_KEY_FILE or HR_SFTP_PASSWORD in .env, to sign in with.")
    try:
        line = socket.create_connection(
            (address.host, address.port), min(patience, CONNECT_SECONDS)
        )
    except OSError as error:
        raise UnreachableError(address, f"cannot be reached: {error.strerror or error}") from None
    with line, closing(paramiko.Transport(line)) as transport:
        with _signing_in(address, transport, patience):
            if pinned:
                _prefer(transport, pinned)
            transport.start_client()
            check_host_key(address.server, transport.get_remote_server_key(), pinned)
            _authenticate(address, transport, key, password)
            channel = transport.open_session()
            channel.settimeout(patience)
            channel.invoke_subsystem("sftp")
            connection = Connection(address, channel)
        transport.set_keepalive(KEEPALIVE_SECONDS)
        yield connection


def try_sign_in() -> str:
    """Sign in and list the folder, for `doctor`. Says what was found, or raises PlatformError."""
    settings = SftpSettings.load()
    if settings.sftp_url is None:
        return "HR_SFTP_URL is not set, so nothing is fetched."
    with connect(settings) as connection:
        address, count = connection.address, len(connection.files())
    return (
        f"Signed in to {address.server} as {address.user}. "
        f"Files that match {address.path_of(address.pattern)}: {count:,}."
    )


@contextmanager
def _signing_in(address: Address, transport: paramiko.Transport, patience: float) -> Iterator[None]:
    """Give the sign-in one deadline, since paramiko has none for some steps, and explain errors."""
    is_late = threading.Event()

    def give_up() -> None:
        is_late.set()
        transport.close()

    transport.banner_timeout = transport.handshake_timeout = transport.auth_timeout = 2 * patience
    deadline = threading.Timer(patience, give_up)
    deadline.start()
    try:
        yield
    except paramiko.ssh_exception.IncompatiblePeer:
        raise PlatformError(
            f"The SFTP server {address.server} offers only outdated algorithms, such as SHA-1. "
            "Ask its owner to switch on current ones."
        ) from None
    except (OSError, EOFError, paramiko.SSHException, paramiko.SFTPError):
        late = f"did not answer within {patience:g} seconds"
        cause = late if is_late.is_set() else "ended the connection before SFTP had started"
        raise UnreachableError(address, cause) from None
    finally:
        deadline.cancel()


def _prefer(transport: paramiko.Transport, pinned: paramiko.PKey) -> None:
    """Ask for the pinned key's type first, since a server has a key of each type."""
    options, wanted = transport.get_security_options(), pinned.identifiers()
    options.key_types = sorted(
        options.key_types, key=lambda kind: (kind != pinned.get_name(), kind not in wanted)
    )


def _authenticate(
    address: Address, transport: paramiko.Transport, key: paramiko.PKey | None, password: str | None
) -> None:
    """With a key, the password is sent only to a server that accepts the key and wants both."""
    try:
        if key:
            transport.auth_publickey(address.user, key)
        if password and not transport.is_authenticated():
            transport.auth_password(address.user, password)
    except paramiko.AuthenticationException:
        # Paramiko raises this for a lost connection too.
        if not transport.is_active():
            raise
    if not transport.is_authenticated():
        variable = "HR_SFTP_KEY_FILE" if key else "HR_SFTP_PASSWORD"
        raise PlatformError(
            f"{address.server} refused the sign-in of {address.user}. Check the user in "
            f"HR_SFTP_URL and {variable}, and ask the server's owner whether the account needs "
            "a key, a password or both."
        )

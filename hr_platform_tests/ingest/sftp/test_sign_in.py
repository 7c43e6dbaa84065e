"""Host keys, private keys, passwords, addresses, and servers that are slow or dead."""

import subprocess
import threading
import time
from pathlib import Path

import paramiko
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519

from hr_platform.ingest.sftp.address import Address, SftpSettings
from hr_platform.ingest.sftp.connection import UnreachableError, connect, try_sign_in
from hr_platform_tests.services.sftp import listening, make_key, public_line, relay

PASSWORD = "an-invented-password"


def fingerprint(key):
    return subprocess.check_output(["ssh-keygen", "-lf", f"{key}.pub"], text=True).split()[1]


def test_without_a_pinned_key_the_message_has_the_line_that_works(site, sftp, monkeypatch):
    monkeypatch.delenv("HR_SFTP_HOST_KEY")
    before = sftp.log().count("publickey")
    output = site.run("fetch", expect=2).output
    assert fingerprint(sftp.home / "host_ed25519") in output
    assert sftp.log().count("publickey") == before
    Path(".env").write_text(output.splitlines()[-1])
    site.run("fetch")
    assert sftp.log().count("publickey") > before


def test_a_changed_host_key_is_refused(site, sftp, monkeypatch, waits):
    sftp.put("Employees.csv", b"rows")
    monkeypatch.setenv("HR_SFTP_HOST_KEY", public_line(make_key(site.folder / "earlier")))
    before = sftp.log().count("publickey")
    output = site.run("fetch", expect=1).output
    assert "has changed" in output and fingerprint(sftp.home / "host_ed25519") in output
    assert sftp.log().count("publickey") == before
    assert site.names("unprocessed") == waits == []


@pytest.mark.parametrize("kind", ["rsa", "ecdsa"])
def test_any_of_the_servers_keys_can_be_pinned(sftp, monkeypatch, kind):
    line = public_line(sftp.home / f"host_{kind}")
    monkeypatch.setenv("HR_SFTP_HOST_KEY", f"[127.0.0.1]:{sftp.port} {line} a comment")
    monkeypatch.setenv("HR_SFTP_URL", sftp.url("K?A*.csv"))
    for name in ("K1A.CSV", "Ledger.csv"):
        sftp.put(name, b"rows")
    assert try_sign_in().endswith("/K?A*.csv: 1.")


@pytest.mark.parametrize(
    ("kind", "form"), [("rsa", "RFC4716"), ("rsa", "PEM"), ("ecdsa", "PEM"), ("ecdsa", "PKCS8")]
)
def test_key_files_in_the_usual_formats(sftp, monkeypatch, tmp_path, kind, form):
    key = make_key(tmp_path / "key", kind, "-m", form)
    key.write_bytes(b"\xef\xbb\xbf" + key.read_bytes().replace(b"\n", b"\r\n"))
    sftp.authorize(public_line(key))
    monkeypatch.setenv("HR_SFTP_KEY_FILE", str(key))
    assert try_sign_in().startswith("Signed in")


def test_an_unknown_key_is_refused_and_not_tried_again(site, sftp, monkeypatch, waits):
    key = ed25519.Ed25519PrivateKey.generate().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    Path("key").write_bytes(key)
    monkeypatch.setenv("HR_SFTP_KEY_FILE", "key")
    assert "refused the sign-in" in site.run("fetch", expect=1).output
    assert waits == []


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("URL", "", "Set HR_SFTP_URL"),
        ("URL", "ftp://hr@127.0.0.1/", "is not like sftp://"),
        ("URL", f"sftp://hr:{PASSWORD}@127.0.0.1/", "Move it to HR_SFTP_PASSWORD"),
        ("URL", f"sftp://hr:{PASSWORD}/x@127.0.0.1/", "is not like sftp://"),
        ("URL", "{folder}/absent/*", "cannot be listed: No such file"),
        ("URL", "{folder}", "Add /*"),
        ("HOST_KEY", "SHA256:abc", "not a whole key"),
        ("HOST_KEY", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5", "not a whole key"),
        ("KEY_FILE", "", "Set HR_SFTP_KEY_FILE or HR_SFTP_PASSWORD"),
        ("KEY_FILE", "absent", "cannot be read"),
        ("KEY_FILE", "locked", "ssh-keygen -p"),
        ("KEY_FILE", "locked.pub", "without .pub"),
    ],
)
def test_a_wrong_setting_is_named(site, sftp, monkeypatch, name, value, message):
    make_key(site.folder / "locked", "ed25519", "-a", "1", "-N", PASSWORD)
    monkeypatch.setenv(f"HR_SFTP_{name}", value.format(folder=sftp.url("").rstrip("/")))
    output = site.run("fetch", expect=2).output
    assert message in output and PASSWORD not in output


@pytest.mark.parametrize(
    ("url", "parts"),
    [
        ("sftp://hr@host.example", ("hr", "host.example", 22, ".", "*")),
        ("sftp://hr@host.example/a.csv", ("hr", "host.example", 22, "/", "a.csv")),
        ("sftp://a@b@[::1]:2222/~/My%20Files/", ("a@b", "::1", 2222, "./My Files", "*")),
    ],
)
def test_addresses(url, parts):
    assert Address.of(SftpSettings(sftp_url=url)) == Address(*parts)


class PasswordServer(paramiko.ServerInterface):
    """OpenSSH checks a password only against a real account."""

    def __init__(self):
        self.key, self.received = paramiko.ECDSAKey.generate(), []

    def check_auth_password(self, username, password):
        self.received.append(password)
        return paramiko.AUTH_SUCCESSFUL if password == PASSWORD else paramiko.AUTH_FAILED

    def check_channel_request(self, kind, number):
        return paramiko.OPEN_SUCCEEDED

    def serve(self, client):
        transport = paramiko.Transport(client)
        transport.add_server_key(self.key)
        transport.set_subsystem_handler("sftp", paramiko.SFTPServer, EmptyFolder)
        transport.start_server(threading.Event(), self)
        transport.join()


class EmptyFolder(paramiko.SFTPServerInterface):
    def list_folder(self, path):
        return []


def test_a_password_goes_only_to_the_pinned_server_and_into_no_file(site, monkeypatch):
    server = PasswordServer()
    with listening(server.serve) as port:
        monkeypatch.setenv("HR_SFTP_URL", f"sftp://hr@127.0.0.1:{port}/OUTBOUND/*")
        monkeypatch.setenv("HR_SFTP_PASSWORD", f"not-{PASSWORD}")
        monkeypatch.setenv("HR_LOG_LEVEL", "DEBUG")
        line = site.run("fetch", expect=2).output.splitlines()[-1]
        assert server.received == []
        Path(".env").write_text(line)
        assert "HR_SFTP_PASSWORD" in site.run("fetch", expect=1).output
        monkeypatch.setenv("HR_SFTP_PASSWORD", PASSWORD)
        assert "nothing new" in site.run("fetch").output
    assert server.received == [f"not-{PASSWORD}", PASSWORD]
    assert not [f for f in site.home.rglob("*") if f.is_file() and PASSWORD in f.read_text()]


def test_a_late_banner_is_waited_for(sftp, monkeypatch):
    real = paramiko.Transport.__init__

    def impatient(self, *arguments):
        # Paramiko's own limit is 15 seconds, which no test should outwait.
        real(self, *arguments)
        self.banner_timeout = 0.05

    def late(client):
        time.sleep(0.4)
        relay(client, sftp.port)

    monkeypatch.setattr(paramiko.Transport, "__init__", impatient)
    with listening(late) as port:
        monkeypatch.setenv("HR_SFTP_URL", sftp.url(port=port))
        assert try_sign_in().startswith("Signed in")


@pytest.mark.parametrize("most_bytes", [0, 100_000])
def test_a_server_that_falls_silent_is_given_up(sftp, monkeypatch, most_bytes):
    def silent(client):
        relay(client, sftp.port, most_bytes)
        while client.recv(8192):
            pass

    sftp.put("Employees.csv", b"x" * 500_000)
    with listening(silent) as port:
        monkeypatch.setenv("HR_SFTP_URL", sftp.url(port=port))
        with (
            pytest.raises(UnreachableError, match=r"did not answer|stopped answering"),
            connect(SftpSettings.load(), patience=1) as connection,
        ):
            connection.download(*connection.files())


def test_an_outdated_server_gives_one_line_and_none_of_paramikos_log(site, sftp):
    with listening(lambda client: client.sendall(b"SSH-1.5-old\r\n") or client.recv(999)) as port:
        process = site.spawn("fetch", variables={"HR_SFTP_URL": sftp.url(port=port)})
        (line,) = process.communicate()[0].splitlines()
    assert process.returncode == 1 and "outdated" in line

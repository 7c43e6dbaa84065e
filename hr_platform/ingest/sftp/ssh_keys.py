"""Reads the server's pinned key and our private key, and compares the first with the server's."""

import base64
import io
import re
from contextlib import suppress
from pathlib import Path

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from hr_platform.errors import PlatformError, UsageError


def read_host_key(line: str) -> paramiko.PKey | None:
    """The key in a line of `known_hosts`, with or without its host. None for an empty line."""
    if not line.strip():
        return None
    if found := re.search(r"((?:ssh|ecdsa)-\S+)\s+(AAAA[\w+/=]+)", line):
        with suppress(ValueError, paramiko.SSHException, paramiko.pkey.UnknownKeyType):
            return paramiko.PKey.from_type_string(found[1], base64.b64decode(found[2]))
    raise UsageError(
        'HR_SFTP_HOST_KEY is not a whole key, as in "ssh-ed25519 AAAA...". Remove it, and '
        "`hr-platform fetch` shows the line to add."
    )


def check_host_key(server: str, shown: paramiko.PKey, pinned: paramiko.PKey | None) -> None:
    """Raise unless the server has shown the pinned key."""
    if pinned and shown.asbytes() == pinned.asbytes():
        return
    line = f'HR_SFTP_HOST_KEY="{shown.get_name()} {shown.get_base64()}"'
    if pinned is None:
        raise UsageError(
            f"No host key is pinned for {server}, so no credential was sent. Its fingerprint is "
            f"{shown.fingerprint}. If the server's owner confirms that, add this to .env:\n{line}"
        )
    raise PlatformError(
        f"The host key of {server} has changed, so no credential was sent. Its fingerprint is "
        f"{shown.fingerprint}, and {pinned.fingerprint} is pinned. Another server may be posing "
        f"as it. Only if its owner confirms the new one, put this in .env:\n{line}"
    )


def read_private_key(path: Path) -> paramiko.PKey:
    """The key in an OpenSSH or PEM file. Paramiko's own reader does not know PKCS #8."""
    try:
        content = path.read_bytes()
        if b"BEGIN OPENSSH" in content:
            key: object = serialization.load_ssh_private_key(content, None)
        else:
            key = serialization.load_pem_private_key(content, None)
    except OSError as error:
        raise UsageError(
            f"HR_SFTP_KEY_FILE cannot be read: {error.strerror}. Check its path and permissions."
        ) from None
    except TypeError:
        raise UsageError(
            "HR_SFTP_KEY_FILE has a passphrase. Make a copy that only this account can read, "
            "remove its passphrase with `ssh-keygen -p -f COPY`, and name that copy."
        ) from None
    except (ValueError, UnsupportedAlgorithm):
        key = None
    match key:
        case rsa.RSAPrivateKey():
            return paramiko.RSAKey(key=key)
        case ec.EllipticCurvePrivateKey():
            return paramiko.ECDSAKey(vals=(key, key.public_key()))
        case ed25519.Ed25519PrivateKey():
            text = key.private_bytes(
                serialization.Encoding.PEM,
                serialization.PrivateFormat.OpenSSH,
                serialization.NoEncryption(),
            )
            return paramiko.Ed25519Key.from_private_key(io.StringIO(text.decode()))
    raise UsageError(
        "HR_SFTP_KEY_FILE is not a private RSA, ECDSA or Ed25519 key in OpenSSH or PEM format. "
        "Name the file without .pub, or export a .ppk from PuTTYgen as an OpenSSH key."
    )

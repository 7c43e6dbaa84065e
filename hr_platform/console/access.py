"""Where the console listens, how people sign in, and what each role may do."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import IntEnum
from typing import Self
from urllib.parse import urlsplit

from pydantic import SecretStr, model_validator

from hr_platform.config import ConsoleRoles
from hr_platform.settings import EnvSettings

LOOPBACK = ("127.0.0.1", "localhost")
_SHORTEST_KEY = 32


class Role(IntEnum):
    """Each may do all that those before it may."""

    NONE = 0
    VIEWER = 1
    ANALYST = 2
    ADMINISTRATOR = 3


@dataclass(frozen=True)
class User:
    # For the activity log, which holds no name.
    id: str
    # For the decisions that they make.
    name: str
    role: Role


def role_of(claims: Collection[str], roles: ConsoleRoles) -> Role:
    """The highest role that hr.toml gives to any of someone's IDs, groups or app roles."""
    listed = {
        Role.VIEWER: roles.viewers,
        Role.ANALYST: roles.analysts,
        Role.ADMINISTRATOR: roles.administrators,
    }
    return max((role for role, ids in listed.items() if {*ids} & {*claims}), default=Role.NONE)


class ConsoleSettings(EnvSettings):
    """With none of these, the console is for one person on this machine."""

    console_host: str = "127.0.0.1"
    console_url: str | None = None
    console_issuer: str | None = None
    console_client_id: str | None = None
    console_client_secret: SecretStr | None = None
    console_session_key: SecretStr | None = None

    @property
    def has_sign_in(self) -> bool:
        return self.console_issuer is not None

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        unset = [f"HR_{name.upper()}" for name, value in self if value is None]
        if len(unset) == len(type(self).model_fields) - 1:
            if self.console_host not in LOOPBACK:
                raise ValueError(f"beyond loopback the console needs sign-in: {', '.join(unset)}")
            return self
        if unset or not self.console_session_key:
            raise ValueError(f"sign-in to the console also needs {', '.join(unset)}")
        url, issuer = urlsplit(self.console_url or ""), urlsplit(self.console_issuer or "")
        for name, parts in (("URL", url), ("ISSUER", issuer)):
            is_local = parts.scheme == "http" and parts.hostname in LOOPBACK
            if not (is_local or (parts.scheme == "https" and parts.hostname)):
                raise ValueError(f"HR_CONSOLE_{name} must begin with https://")
        if url.scheme == "http" and self.console_host not in LOOPBACK:
            raise ValueError("beyond loopback, HR_CONSOLE_URL must begin with https://")
        if url.path.strip("/") or url.query:
            raise ValueError("HR_CONSOLE_URL takes no path, as in https://hr.corp.example")
        if len(self.console_session_key.get_secret_value()) < _SHORTEST_KEY:
            raise ValueError(f"HR_CONSOLE_SESSION_KEY needs {_SHORTEST_KEY} random characters")
        return self

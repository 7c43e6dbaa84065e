"""The HR_SFTP_ variables, and the server, folder and pattern that the URL names."""

from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from urllib.parse import unquote, urlsplit

from pydantic import SecretStr

from hr_platform.errors import UsageError
from hr_platform.settings import AbsolutePath, EnvSettings

EXAMPLE = "sftp://user@host:22/folder/*.csv"


class SftpSettings(EnvSettings):
    """They are checked when they are used, so that a wrong one stops nothing but fetching."""

    # A secret, since someone may have put a password in it.
    sftp_url: SecretStr | None = None
    sftp_host_key: str = ""
    sftp_key_file: AbsolutePath | None = None
    sftp_password: SecretStr | None = None


@dataclass(frozen=True)
class Address:
    user: str
    host: str
    port: int
    folder: str
    pattern: str

    @classmethod
    def of(cls, settings: SftpSettings) -> "Address":
        if settings.sftp_url is None:
            raise UsageError(f"No SFTP server is set. Set HR_SFTP_URL in .env, as in {EXAMPLE}.")
        with suppress(ValueError):
            # In a pattern, these two start no query or fragment.
            text = settings.sftp_url.get_secret_value().strip()
            url = urlsplit(text.replace("?", "%3F").replace("#", "%23"))
            if url.password is not None:
                raise UsageError("HR_SFTP_URL holds a password. Move it to HR_SFTP_PASSWORD.")
            if url.scheme == "sftp" and url.username and url.hostname:
                folder, _, pattern = unquote(url.path or "/~/").rpartition("/")
                is_in_home = f"{folder}/".startswith("/~/")
                return cls(
                    user=unquote(url.username),
                    host=url.hostname.encode("idna").decode(),
                    port=url.port or 22,
                    folder=f".{folder[2:]}" if is_in_home else folder or "/",
                    pattern=pattern or "*",
                )
        raise UsageError(f"HR_SFTP_URL is not like {EXAMPLE}. Correct it in .env.")

    @property
    def server(self) -> str:
        return f"{self.host}:{self.port}"

    def path_of(self, name: str) -> str:
        return f"{self.folder.rstrip('/')}/{name}"

    def matches(self, name: str) -> bool:
        return fnmatchcase(name.lower(), self.pattern.lower())

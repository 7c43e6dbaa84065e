"""The two ways in: the key in the printed address, and OpenID Connect."""

import getpass
import logging
import secrets
from collections.abc import Collection

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth
from httpx2 import HTTPError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from hr_platform.config import ConsoleRoles
from hr_platform.console.access import ConsoleSettings, Role, User, role_of

log = logging.getLogger(__name__)

CALLBACK = "/signed-in"
# Neither a user nor a change of name can alter these. An e-mail address is not among them.
_STABLE_CLAIMS = ("oid", "sub", "groups", "roles")


def user_of(request: Request, roles: ConsoleRoles) -> User | None:
    """Who is signed in. Their role follows hr.toml as it is now."""
    session = request.session
    if "id" not in session:
        return None
    role = Role.ADMINISTRATOR if session["has_key"] else role_of(session["claims"], roles)
    return User(session["id"], session["name"], role)


def is_same(given: object, secret: str) -> bool:
    return isinstance(given, str) and secrets.compare_digest(given.encode(), secret.encode())


def enter_with_key(request: Request, key: str | None) -> Response:
    """Exchange the key for a cookie, and take it out of the address."""
    if not (key and is_same(request.query_params["key"], key)):
        raise HTTPException(401)
    if "id" not in request.session:
        _begin(request, getpass.getuser(), getpass.getuser(), [], has_key=True)
    return RedirectResponse("/", 303)


class Provider:
    """The OpenID provider of a team."""

    def __init__(self, settings: ConsoleSettings, origin: str) -> None:
        assert settings.console_issuer and settings.console_client_secret
        discovery = f"{settings.console_issuer.rstrip('/')}/.well-known/openid-configuration"
        self._callback = origin + CALLBACK
        self._client = OAuth().register(
            "provider",
            client_id=settings.console_client_id,
            client_secret=settings.console_client_secret.get_secret_value(),
            server_metadata_url=discovery,
            client_kwargs={"scope": "openid profile", "code_challenge_method": "S256"},
        )

    async def start(self, request: Request) -> Response:
        try:
            return await self._client.authorize_redirect(request, self._callback)
        except (AuthlibBaseError, HTTPError, ValueError) as error:
            log.warning("The console's provider cannot be used: %s", type(error).__name__)
            raise HTTPException(
                502, "The sign-in service did not answer. Try again, or check HR_CONSOLE_ISSUER."
            ) from None

    async def finish(self, request: Request, roles: ConsoleRoles) -> Response:
        try:
            token = await self._client.authorize_access_token(request)
            claims = token["userinfo"]
        except (AuthlibBaseError, HTTPError, KeyError) as error:
            log.warning("A sign-in to the console failed: %s", type(error).__name__)
            raise HTTPException(401, "That sign-in did not succeed.") from None
        values = (claims.get(name, []) for name in _STABLE_CLAIMS)
        held = [one for each in values for one in (each if isinstance(each, list) else [each])]
        # A cookie is too small for all of someone's groups.
        useful = [each for each in held if isinstance(each, str) and role_of([each], roles)]
        identity = claims.get("oid") or claims["sub"]
        wanted = request.session.get("wanted", "")
        name = claims.get("preferred_username") or claims.get("name") or identity
        _begin(request, identity, name, useful, has_key=False)
        return RedirectResponse(wanted or "/", 303)


def _begin(
    request: Request, identity: str, name: str, claims: Collection[str], *, has_key: bool
) -> None:
    request.session.clear()
    request.session.update(
        id=identity, name=name, claims=claims, has_key=has_key, csrf=secrets.token_urlsafe()
    )

"""The console's routes, who may use each, and how an error becomes a page."""

import logging
import secrets
from collections.abc import Awaitable, Callable
from importlib.resources import files
from urllib.parse import urlsplit

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.sessions import SessionMiddleware
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from hr_platform.config import Config
from hr_platform.console import sign_in
from hr_platform.console.access import LOOPBACK, ConsoleSettings, Role
from hr_platform.console.pages import deliveries, equity, explore, fixes, home, oversight, persons
from hr_platform.console.perimeter import Perimeter
from hr_platform.console.visit import Console, NoFigures, Visit
from hr_platform.errors import UsageError, explain
from hr_platform.installation import load_rules
from hr_platform.readers.limits import MAX_BYTES

log = logging.getLogger(__name__)

Page = Callable[[Visit], Response]
Handler = Callable[[Visit], Awaitable[Response]]
SESSION_SECONDS = 12 * 3600
_FORM_BYTES = 64 * 2**10
_LONGEST_ADDRESS_KEPT = 1500


def _sign_out(visit: Visit) -> Response:
    visit.request.session.clear()
    return RedirectResponse("/", 303)


# Every page and action, with the least role that it needs.
ROUTES: list[tuple[str, str, Role, Page]] = [
    ("GET", "/", Role.VIEWER, home.home),
    ("GET", "/report", Role.VIEWER, home.report),
    ("GET", "/figures.xlsx", Role.VIEWER, home.pack),
    ("GET", "/files", Role.ANALYST, deliveries.files),
    ("POST", "/files", Role.ANALYST, deliveries.upload),
    ("POST", "/files/load", Role.ANALYST, deliveries.finish),
    ("GET", "/files/{id}", Role.ANALYST, deliveries.file),
    ("POST", "/files/{id}/release", Role.ANALYST, deliveries.release),
    ("POST", "/files/{id}/withdraw", Role.ANALYST, deliveries.withdraw),
    ("POST", "/files/{id}/delete", Role.ANALYST, deliveries.delete),
    ("GET", "/tasks/{id}", Role.ANALYST, oversight.task),
    ("GET", "/explore", Role.VIEWER, explore.explore),
    ("GET", "/explore.xlsx", Role.ANALYST, explore.download),
    ("GET", "/explore/people", Role.ANALYST, explore.people),
    ("GET", "/explore/people.xlsx", Role.ANALYST, explore.people_download),
    ("GET", "/people", Role.ANALYST, persons.search_form),
    ("POST", "/people", Role.ANALYST, persons.find),
    ("GET", "/person", Role.ANALYST, persons.person),
    ("POST", "/person/records", Role.ANALYST, persons.records),
    ("POST", "/person/preview", Role.ADMINISTRATOR, persons.preview_erasure),
    ("POST", "/person/erase", Role.ADMINISTRATOR, persons.erase),
    ("GET", "/fixes", Role.ANALYST, fixes.fixes),
    ("GET", "/fixes.xlsx", Role.ANALYST, fixes.download),
    ("GET", "/pay", Role.ADMINISTRATOR, equity.pay),
    ("GET", "/activity", Role.ADMINISTRATOR, oversight.log),
    ("POST", "/sign-out", Role.NONE, _sign_out),
]


def origins_of(settings: ConsoleSettings, port: int) -> list[str]:
    """The console's addresses as a browser writes them, the usual one first."""
    if not settings.console_url:
        return [f"http://{name}:{port}".removesuffix(":80") for name in LOOPBACK]
    url = urlsplit(settings.console_url.lower())
    return [f"{url.scheme}://{url.netloc}".removesuffix(":443" if url.scheme == "https" else ":80")]


def create_app(console: Console, settings: ConsoleSettings, port: int) -> Starlette:
    origins = origins_of(settings, port)
    routes = [
        Route(path, _endpoint(console, _guarded(role, page)), methods=[method])
        for method, path, role, page in ROUTES
    ]
    routes += [
        _asset("console.css", "text/css", "report/templates/page.css"),
        _asset("console.js", "text/javascript"),
        _asset("icon.svg", "image/svg+xml"),
    ]
    if settings.has_sign_in:
        provider = sign_in.Provider(settings, origins[0])
        routes += [
            Route("/sign-in", _endpoint(console, lambda visit: provider.start(visit.request))),
            Route(
                sign_in.CALLBACK,
                _endpoint(console, lambda v: provider.finish(v.request, v.config.console)),
            ),
        ]
    routes.append(Route("/{path:path}", _endpoint(console, _guarded(Role.VIEWER, _not_found))))
    secret, is_https = settings.console_session_key, origins[0].startswith("https")
    sessions = Middleware(
        SessionMiddleware,
        secret_key=secret.get_secret_value() if secret else secrets.token_urlsafe(),
        # A host's ports share their cookies, so each console's has a name of its own.
        session_cookie=f"{'__Host-' if is_https else ''}hr-console-{port}",
        max_age=SESSION_SECONDS,
        https_only=is_https,
    )
    return Starlette(routes=routes, middleware=[Middleware(Perimeter, origins), sessions])


def _not_found(_: Visit) -> Response:
    raise HTTPException(404, "There is no such page.")


def _asset(name: str, media_type: str, *before: str) -> Route:
    """A static file, after the files `before`. It needs no sign-in, since it holds no data."""
    paths = (*before, f"console/static/{name}")
    content = b"".join(files("hr_platform").joinpath(each).read_bytes() for each in paths)
    return Route(f"/static/{name}", lambda _: Response(content, media_type=media_type))


def _guarded(role: Role, page: Page) -> Handler:
    """Check who asks before any of the body is read, and then its size and its token."""

    async def handle(visit: Visit) -> Response:
        request = visit.request
        if "key" in request.query_params:
            return sign_in.enter_with_key(request, visit.console.key)
        if not visit.user:
            _keep_address(visit)
            raise HTTPException(401)
        if visit.role < role:
            raise HTTPException(403)
        if request.method != "POST":
            return await run_in_threadpool(page, visit)
        length = request.headers.get("content-length", "")
        if not length.isdecimal() or "transfer-encoding" in request.headers:
            raise HTTPException(411, "The request does not say how long it is.")
        is_upload = page is deliveries.upload
        if int(length) > _FORM_BYTES + (MAX_BYTES if is_upload else 0):
            too_long = "That is too long. Shorten it, and try again."
            raise HTTPException(413, deliveries.TOO_LARGE if is_upload else too_long)
        async with request.form() as visit.form:
            if not sign_in.is_same(visit.form.get("csrf"), request.session["csrf"]):
                raise HTTPException(403, "That form is out of date. Reload it, and try again.")
            return await run_in_threadpool(page, visit)

    return handle


def _keep_address(visit: Visit) -> None:
    """Remember the page that was asked for, to open it after the sign-in."""
    request = visit.request
    address = f"{request.url.path}?{request.url.query}".removesuffix("?")
    is_page = any(each[:2] == ("GET", request.url.path) for each in ROUTES)
    if is_page and not visit.console.key and len(address) < _LONGEST_ADDRESS_KEPT:
        request.session["wanted"] = address


def _endpoint(console: Console, handle: Handler) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        visit = Visit(console, request, Config(), None)
        try:
            lake = console.lake
            visit.config = await run_in_threadpool(load_rules, lake, lake.settings.config)
            visit.user = sign_in.user_of(request, visit.config.console)
            return await handle(visit)
        except NoFigures:
            return visit.render("empty")
        except HTTPException as error:
            is_explained = error.detail != HTTPException(error.status_code).detail
            status, message = error.status_code, error.detail if is_explained else ""
        except Exception as error:
            status, message = 400 if isinstance(error, UsageError) else 500, explain(error)
            if status == 500 or not visit.user:
                # An analyst's error may name a file, so it goes to their page and not to the log.
                cause = type(error).__name__ if visit.is_analyst else message
                log.error("A page of the console failed: %s", cause)
                if not visit.is_analyst:
                    status, message = 500, "The log hr-platform.log, on the server, says why."
        return visit.render("problem", status, code=status, message=message)

    return endpoint

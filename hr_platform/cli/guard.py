"""ASGI middleware that refuses requests from other sites.

Dagster's web server has no sign-in, and any page that the operator visits can reach loopback.
"""

from collections.abc import Collection

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
# What Dagster serves besides its pages and their files. No other site may even link to these.
ENDPOINTS = ("/graphql", "/download_debug/", "/logs/", "/notebook", "/dagit/notebook")
# Dagster's own first page is a timeline of the last hour, and says nothing of what is loaded.
FIRST_PAGE = "/assets/FactEmployee?view=events"


class SameSiteGuard:
    """Passes on the requests of the UI's own pages and of programs, and links to those pages."""

    def __init__(self, app: ASGIApp, proxy_hosts: Collection[str] = ()) -> None:
        self._app = app
        self._proxy_hosts = proxy_hosts
        self._names = {*LOOPBACK_NAMES, *map(_without_port, proxy_hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_unframed(message: Message) -> None:
            # In another site's frame, the operator could be tricked into pressing our buttons.
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["X-Frame-Options"] = "SAMEORIGIN"
            await send(message)

        await self._responder(scope)(scope, receive, send_unframed)

    def _responder(self, scope: Scope) -> ASGIApp:
        if scope["type"] == "lifespan":
            return self._app
        refusal = self._refusal(HTTPConnection(scope))
        if scope["type"] == "websocket":
            return WebSocketClose() if refusal else self._app
        if refusal:
            return PlainTextResponse(f"hr-platform refused this request. {refusal}\n", 403)
        return RedirectResponse(FIRST_PAGE) if scope["path"] == "/" else self._app

    def _refusal(self, request: HTTPConnection) -> str | None:
        headers, path = request.headers, request.scope["path"]
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        advice = "If a reverse proxy serves the UI, put its host name in HR_UI_HOSTS."
        # Another site can point its own name at 127.0.0.1, and is then its own origin.
        if _without_port(host) not in self._names:
            return f"It names an unknown host. {advice}"
        if origin is not None and origin.partition("://")[2] not in (host, *self._proxy_hosts):
            return f"It comes from another site. {advice}"
        is_link = (
            request.scope.get("method") == "GET"
            and headers.get("sec-fetch-dest") == "document"
            and not path.startswith(ENDPOINTS)
        )
        if headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and not is_link:
            return "It comes from another site."
        # Dagster runs mutations from a GET, which some browsers send with neither header above.
        if path.startswith("/graphql") and "query" in request.query_params:
            return "Send GraphQL in the body of a POST."
        return None


def _without_port(host: str) -> str:
    name, _, port = host.rpartition(":")
    return name if name and port.isdecimal() else host

"""ASGI middleware that refuses other hosts and sites, and tells browsers to keep nothing."""

from collections.abc import Collection

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}


class Perimeter:
    """Another port of this machine is another site, although it shares our cookies."""

    def __init__(self, app: ASGIApp, origins: Collection[str]) -> None:
        self._app = app
        self._origins = origins
        self._hosts = {each.partition("://")[2] for each in origins}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = scope["type"] == "http" and self._refusal(scope["method"], Headers(scope=scope))
        responder = PlainTextResponse(f"Refused. {refusal}\n", 403) if refusal else self._app
        await responder(scope, receive, send_with_headers)

    def _refusal(self, method: str, headers: Headers) -> str | None:
        if headers.get("host", "").lower() not in self._hosts:
            return "The console has another address. Use the one that it printed."
        site, origin = headers.get("sec-fetch-site", "none"), headers.get("origin")
        # A page that sends no referrer posts its own forms with the origin "null".
        is_ours = origin in (None, *self._origins) or (origin, site) == ("null", "same-origin")
        is_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
        if not is_ours or not (site in ("none", "same-origin") or is_link):
            return "The request comes from another site."
        return None

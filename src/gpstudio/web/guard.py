"""Middleware that refuses cross-site requests and oversized uploads."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

UPLOAD_MEGABYTES = 200
UPLOAD_BYTES = UPLOAD_MEGABYTES * 1_000_000
_ENVELOPE_BYTES = 10_000  # what a form adds to the file

_HEADERS = {
    # The browser itself then refuses to load from, or send to, anywhere else.
    "Content-Security-Policy": "default-src 'self' data: 'unsafe-inline' 'unsafe-eval'; "
    "form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class SameOriginGuard:
    """Host stops a site whose name was pointed at 127.0.0.1; Origin stops one that calls us."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app = app
        suffix = "" if port == 80 else f":{port}"
        self._hosts = {name + suffix for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(event: Message) -> None:
            if event["type"] == "http.response.start":
                headers = MutableHeaders(scope=event)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(event)

        status = None if scope["type"] == "lifespan" else self._refusal(Headers(scope=scope))
        if status is None:
            await self._app(scope, receive, send_guarded)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await Response(status_code=status)(scope, receive, send)

    def _refusal(self, headers: Headers) -> int | None:
        host = headers.get("host", "").lower()
        if host not in self._hosts or headers.get("origin") not in (None, f"http://{host}"):
            return 403
        if "transfer-encoding" in headers:  # its size could be known only by storing it
            return 411
        if int(headers.get("content-length", 0)) > UPLOAD_BYTES + _ENVELOPE_BYTES:
            return 413
        return None

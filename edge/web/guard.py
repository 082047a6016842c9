"""What every request passes before it reaches a page. A new page is behind it by default."""

import asyncio
from urllib.parse import urlencode, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from edge.web.logins import TOKEN_USER, Logins

MAX_BODY_BYTES = 1_000_000

_PUBLIC = ("/login", "/static/perch.css", "/static/perch.js", "/static/perch.svg")
_WRONG_TOKEN_DELAY_S = 0.25
_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' blob:; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


def cookie_name(request: Request) -> str:
    # Browsers share cookies between the ports of one host.
    return f"perch-{request.scope['server'][1]}"


def wants_page(request: Request) -> bool:
    is_api = request.scope["path"].startswith("/api/")
    return "text/html" in request.headers.get("accept", "") and not is_api


class Guard:
    """Leaves the user's name in `request.state.user`."""

    def __init__(self, app: ASGIApp, logins: Logins) -> None:
        self._app = app
        self._logins = logins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        answer = await self._refusal(Request(scope)) or self._app
        await answer(scope, receive, send_with_headers)

    async def _refusal(self, request: Request) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        if request.method not in ("GET", "HEAD") and _is_from_elsewhere(request):
            return _error(403, "the request came from another site, and changed nothing")
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return _error(413, f"a request needs a length, of at most {MAX_BODY_BYTES:,} bytes")
        request.state.user = await self._user(request)
        if request.state.user or path in _PUBLIC:
            return None
        if wants_page(request):
            wanted = f"{path}?{request.url.query}".rstrip("?") if request.method == "GET" else "/"
            return RedirectResponse(f"/login?{urlencode({'next': wanted})}", 303)
        return _error(401, "log in, or give a bearer token", {"www-authenticate": "Bearer"})

    async def _user(self, request: Request) -> str | None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            if self._logins.is_token(token.strip()):
                return TOKEN_USER
            await asyncio.sleep(_WRONG_TOKEN_DELAY_S)
            return None
        key = request.cookies.get(cookie_name(request))
        return await run_in_threadpool(self._logins.user_of, key) if key else None


def _is_from_elsewhere(request: Request) -> bool:
    """A browser says where a request began. Other programs say nothing, and hold no cookie."""
    headers = request.headers
    if headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        return True
    return "origin" in headers and urlsplit(headers["origin"]).netloc != headers.get("host")


def _error(status: int, text: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"error": text}, status, headers)

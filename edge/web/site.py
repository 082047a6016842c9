"""A site behind a login, to which the console and the dashboard add their pages."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from fastapi import FastAPI, Form, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from edge import __version__
from edge.errors import InputError, PerchError
from edge.web.guard import Guard, cookie_name, wants_page
from edge.web.logins import SESSION_S, Logins
from edge.web.pages import Pages, see_other

_pages = Pages("edge.web")


@dataclass(frozen=True)
class Site:
    """`site` in every template."""

    title: str
    # The path and the text of each link in the header.
    links: Sequence[tuple[str, str]]
    # A user's password hash. Without `asks_name`, the user is `technician`.
    hash_of: Callable[[str], str | None]
    asks_name: bool = False
    token: str | None = None
    # Shown on the login page: how to get a password.
    login_help: str = ""
    # Shown loudly on every page behind the login.
    warnings: Callable[[], Sequence[str]] = tuple
    # Packages whose folder `static` is served under /static, beside this package's.
    static: Sequence[str] = ()


def make_site(site: Site) -> FastAPI:
    """A page may raise InputError (400), PerchError (503) or HTTPException, with a message."""
    app = FastAPI(
        title=site.title,
        version=__version__,
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
    )
    app.state.site = site
    logins = Logins(site.hash_of, site.token)
    app.add_middleware(Guard, logins=logins)
    folder = Path(__file__).with_name("static")
    app.mount(
        "/static", StaticFiles(directory=folder, packages=[(n, "static") for n in site.static])
    )
    for kind in (PerchError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    _add_login(app, site, logins)
    return app


def _add_login(app: FastAPI, site: Site, logins: Logins) -> None:
    @app.get("/login", include_in_schema=False)
    def login_page(request: Request) -> Response:
        return _pages.render(request, "login.html", problem=None)

    @app.post("/login", include_in_schema=False)
    def log_in(
        request: Request,
        password: Annotated[str, Form()] = "",
        user: Annotated[str, Form()] = "",
        next: str = "/",
    ) -> Response:
        client = request.client.host if request.client else ""
        user = user.strip() if site.asks_name else "technician"
        if wait_s := math.ceil(logins.wait_before_guess(client, user)):
            problem = f"Too many wrong passwords. Try again in {wait_s} s."
            response = _pages.render(request, "login.html", 429, problem=problem)
            response.headers["retry-after"] = str(wait_s)
            return response
        key = logins.log_in(client, user, password)
        if key is None:
            return _pages.render(request, "login.html", 401, problem="That login is not right.")
        # Only a path of this site: browsers read //host and /\host as another one.
        onward = see_other(next if re.fullmatch(r"/(?![/\\])[!-~]*", next) else "/")
        secure = request.url.scheme == "https"
        onward.set_cookie(cookie_name(request), key, SESSION_S, secure=secure, httponly=True)
        return onward

    @app.post("/logout", include_in_schema=False)
    def log_out(request: Request) -> Response:
        logins.log_out(request.cookies.get(cookie_name(request), ""))
        return see_other("/login")


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, text = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        status, text = 400, "; ".join(f"{e['loc'][-1]}: {e['msg']}" for e in error.errors())
    else:
        status, text = 400 if isinstance(error, InputError) else 503, str(error)
    if wants_page(request):
        return _pages.render(request, "problem.html", status, problem=text)
    return JSONResponse({"error": text}, status)

"""The fleet's site: its login, its navigation, and the pages that show units and stations."""

import os
from functools import partial
from typing import Any

from fastapi import APIRouter, FastAPI
from starlette.types import ASGIApp

from edge.fleet import webhook
from edge.fleet.context import Fleet
from edge.fleet.dashboard.lists import add_lists
from edge.fleet.dashboard.logs import add_logs
from edge.fleet.dashboard.rendering import pages
from edge.fleet.dashboard.station_page import add_station_page
from edge.fleet.dashboard.unit_page import add_unit_page
from edge.fleet.room import shortage
from edge.fleet.users import hash_of
from edge.fleet.webhook.receiver import Receiver
from edge.web.site import Site, make_site

_LINKS = (
    ("/", "Overview"),
    ("/units", "Units"),
    ("/bins", "Bins"),
    ("/stations", "Stations"),
    ("/context", "Context"),
    ("/rollouts", "Rollouts"),
    ("/set-aside", "Set aside"),
)
_LOGIN_HELP = (
    "'perch fleet user add NAME' on the server makes a login. "
    "PERCH_FLEET_TOKEN also works as the password, with no name."
)


def site(fleet: Fleet) -> FastAPI:
    """Every part's router is added to it, and so stands behind its login."""
    if fleet.webhook:
        # A wrong URL must stop the start, and not the first alarm.
        Receiver(fleet.webhook)
    app = make_site(
        Site(
            title="Perch fleet",
            links=_LINKS,
            hash_of=partial(hash_of, fleet.engine),
            asks_name=True,
            token=os.environ.get("PERCH_FLEET_TOKEN", "").strip() or None,
            login_help=_LOGIN_HELP,
            warnings=partial(_warnings, fleet),
            static=(__name__, "edge.web.teaching"),
        )
    )
    if fleet.https:
        app.add_middleware(_as_https)
    describe = app.openapi

    def with_login() -> dict[str, Any]:
        description = describe()
        schemes = {"token": {"type": "http", "scheme": "bearer"}}
        description.setdefault("components", {})["securitySchemes"] = schemes
        return description | {"security": [{"token": []}]}

    app.openapi = with_login  # type: ignore[method-assign]
    return app


def router(fleet: Fleet) -> APIRouter:
    # Otherwise the first visitor would wait for them to compile.
    for template in pages.environment.list_templates():
        pages.environment.get_template(template)
    routes = APIRouter(include_in_schema=False)
    for add in (add_lists, add_logs, add_unit_page, add_station_page):
        add(routes, fleet)
    return routes


def _warnings(fleet: Fleet) -> list[str]:
    problems = {
        "The fleet cannot hear its broker, so nothing here is new": fleet.problem(),
        "The webhook fails, and its messages wait": webhook.trouble(fleet),
        "The fleet's disk is nearly full": shortage(fleet),
    }
    return [f"{effect}: {cause}" for effect, cause in problems.items() if cause]


def _as_https(app: ASGIApp) -> ASGIApp:
    """A proxy that ends TLS need not say so, and the login's cookie must still be Secure."""
    return lambda scope, receive, send: app({**scope, "scheme": "https"}, receive, send)

"""The pages under /rollouts, and their API."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from sqlalchemy import Connection
from starlette.responses import Response

from edge.fleet.api.parameters import Paging, cursor_at
from edge.fleet.api.shapes import Page
from edge.fleet.context import Fleet
from edge.fleet.rollouts import control, views
from edge.fleet.rollouts.ledger import find_rollout
from edge.fleet.rollouts.selection import Selection
from edge.fleet.rollouts.views import Item
from edge.web.pages import Pages, see_other

Action = Literal["halt", "resume", "cancel", "rollback"]
Paged = Annotated[Paging, Query()]

_pages = Pages("edge.fleet.rollouts")


def router(fleet: Fleet) -> APIRouter:
    routes = APIRouter()
    _add_api(routes, fleet)
    _add_pages(routes, fleet)
    return routes


def _add_api(routes: APIRouter, fleet: Fleet) -> None:
    @routes.get("/api/models")
    def list_models(paging: Paged) -> Page[Item]:
        """The models that were pushed, and those that a push displaced, newest first."""
        return _page(fleet, paging, views.list_models)

    @routes.get("/api/rollouts")
    def list_rollouts(paging: Paged) -> Page[Item]:
        """Newest first. `targets` counts them by state."""
        return _page(fleet, paging, views.list_rollouts)

    @routes.get("/api/rollouts/{number}")
    def get_rollout(number: int) -> Item:
        """One rollout, with the record of who did what."""
        return _rollout(fleet, number)

    @routes.get("/api/rollouts/{number}/targets")
    def list_targets(number: int, paging: Paged) -> Page[Item]:
        """How each station or unit stands, by name."""
        return _page(fleet, paging, partial(_targets, number, by_urgency=False))

    @routes.post("/api/rollouts/{number}/{action}")
    def steer_rollout(request: Request, number: int, action: Action) -> Item:
        """Answers with the rollout; after `rollback`, with the new one that takes it back."""
        return _rollout(fleet, _act(fleet, number, action, request.state.user))


def _add_pages(routes: APIRouter, fleet: Fleet) -> None:
    @routes.get("/rollouts", include_in_schema=False)
    def rollouts_page(request: Request, cursor: str | None = None) -> Response:
        return _pages.render(
            request,
            "rollouts.html",
            rollouts=_page(fleet, Paging(limit=20, cursor=cursor), views.list_rollouts),
            models=_page(fleet, Paging(limit=10), views.list_models),
            can_sign=fleet.home is not None,
        )

    @routes.get("/rollouts/models", include_in_schema=False)
    def models_page(request: Request, paging: Paged) -> Response:
        return _pages.render(request, "models.html", models=_page(fleet, paging, views.list_models))

    @routes.get("/rollouts/{number}", include_in_schema=False)
    def rollout_page(request: Request, number: int, paging: Paged) -> Response:
        targets = _page(fleet, paging, partial(_targets, number, by_urgency=True))
        return _pages.render(
            request, "rollout.html", rollout=_rollout(fleet, number), targets=targets
        )

    @routes.post("/rollouts/{number}/{action}", include_in_schema=False)
    def press_button(request: Request, number: int, action: Action) -> Response:
        return see_other(f"/rollouts/{_act(fleet, number, action, request.state.user)}")


def _act(fleet: Fleet, number: int, action: Action, who: str) -> int:
    if action == "rollback":
        return control.roll_back(fleet, number, Selection(), who)
    getattr(control, action)(fleet, number, who)
    return number


def _rollout(fleet: Fleet, number: int) -> Item:
    with fleet.engine.connect() as connection:
        return views.show_rollout(connection, number)


def _targets(number: int, connection: Connection, *span: int, by_urgency: bool) -> list[Item]:
    return views.list_targets(
        connection, find_rollout(connection, number).id, *span, by_urgency=by_urgency
    )


def _page(
    fleet: Fleet, paging: Paging, lister: Callable[[Connection, int, int], list[Item]]
) -> Page[Item]:
    offset = paging.after_id()
    with fleet.engine.connect() as connection:
        items = lister(connection, paging.limit + 1, offset)
    onward = cursor_at(offset + paging.limit) if items[paging.limit :] else None
    return Page[Item](items=items[: paging.limit], next=onward)

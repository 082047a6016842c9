"""The pages that look back: where an order has run, and which messages were set aside."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import select

from edge.fleet.api.contexts import spans
from edge.fleet.api.parameters import Pairs
from edge.fleet.api.routes import set_aside_item
from edge.fleet.collector import bulk
from edge.fleet.context import Fleet
from edge.fleet.dashboard.lists import PAGE_ROWS, Listing
from edge.fleet.dashboard.rendering import pages
from edge.fleet.tables import set_aside


class ContextListing(Listing):
    context: Pairs


def add_logs(routes: APIRouter, fleet: Fleet) -> None:
    @routes.get("/context")
    def context_list(request: Request, query: Annotated[ContextListing, Query()]) -> Response:
        found = select(spans).order_by(spans.c.first_id.desc(), spans.c.pair)
        found = found.where(spans.c.pair.in_(query.context)) if query.context else found
        with fleet.engine.connect() as connection:
            rows = connection.execute(found.limit(PAGE_ROWS + 1).offset(query.offset)).all()
        shown: dict[str, Any] = {"spans": rows[:PAGE_ROWS], "more": len(rows) > PAGE_ROWS}
        return pages.render(request, "context.html", query=query, **shown)

    @routes.get("/set-aside")
    def set_aside_list(request: Request, query: Annotated[Listing, Query()]) -> Response:
        found = select(set_aside).where(set_aside.c.topic.contains(query.find, autoescape=True))
        found = found.order_by(set_aside.c.id.desc()).limit(PAGE_ROWS + 1).offset(query.offset)
        with fleet.engine.connect() as connection:
            rows = connection.execute(found).all()
            total = bulk.totals(connection).get("set_aside", 0)
        shown: dict[str, Any] = {
            "messages": [set_aside_item(r) for r in rows[:PAGE_ROWS]],
            "total": total,
        }
        return pages.render(
            request, "set_aside.html", query=query, more=len(rows) > PAGE_ROWS, **shown
        )

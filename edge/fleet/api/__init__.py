"""The REST API, and the queries that the dashboard, the metrics and the webhook share with it."""

from collections.abc import Mapping, Sequence

from fastapi import APIRouter
from sqlalchemy import Connection

from edge.fleet.api.aas.routes import add_shells
from edge.fleet.api.contexts import note_contexts
from edge.fleet.api.descriptions import note_descriptions
from edge.fleet.api.notes import note_statuses
from edge.fleet.api.routes import add_devices, add_records
from edge.fleet.api.shapes import Problem
from edge.fleet.collector.messages import Record
from edge.fleet.context import Fleet
from edge.fleet.hours import note_hours
from edge.fleet.unit import Unit
from edge.formats.records import Values


def router(fleet: Fleet) -> APIRouter:
    refusal = {"model": Problem, "description": "A wrong parameter or name, or no login"}
    routes = APIRouter(prefix="/api", responses={"4XX": refusal})
    for add in (add_devices, add_records, add_shells):
        add(routes, fleet)
    return routes


def stored(fleet: Fleet, connection: Connection, records: Sequence[Record]) -> None:
    for note in (note_hours, note_contexts, note_descriptions):
        note(connection, records)


def heard(fleet: Fleet, connection: Connection, statuses: Mapping[Unit, Values]) -> None:
    note_statuses(connection, statuses)

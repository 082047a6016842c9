"""The shells, under the paths of the AAS repository API's calls for reading."""

import re
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Query, Request
from sqlalchemy import Connection, select
from starlette.exceptions import HTTPException

from edge import clock
from edge.config.section import Name
from edge.fleet.api import stations
from edge.fleet.api.aas.elements import Element
from edge.fleet.api.aas.series import Timed, concepts, time_series
from edge.fleet.api.aas.shell import SUBMODELS, Asset, nameplate, shell
from edge.fleet.api.descriptions import described, specs_of
from edge.fleet.api.notes import station_notes
from edge.fleet.api.parameters import OfUnits, Paging, cursor_at, from_base64
from edge.fleet.api.shapes import Json
from edge.fleet.backups.succession import lineage
from edge.fleet.context import Fleet
from edge.fleet.loose import as_text
from edge.fleet.tables import devices, records
from edge.fleet.unit import Unit

_READINGS = 100
_IDENTIFIER = re.compile(r"urn:perch:(\w+):([\w-]+):([\w-]+):([\w-]+)", re.ASCII)


class ShellsQuery(Paging, OfUnits):
    pass


def add_shells(routes: APIRouter, fleet: Fleet) -> None:
    def environment(request: Request, unit: Unit, station: str) -> dict[str, list[Element]]:
        with fleet.engine.connect() as connection:
            row = stations.one_station(connection, clock.now().unix_s, unit, station)
            readings = _newest(connection, unit, station, row.task)
            description = described(connection, unit, station)
            status = connection.scalar(select(devices.c.status).filter_by(**unit._asdict()))
        asset = Asset(unit, station, row.title, row.task)
        specs = specs_of(description, row.task, (reading for _, reading in reversed(readings)))
        parts = {
            "assetAdministrationShells": [shell(asset)],
            "submodels": [
                nameplate(asset, as_text(orjson.loads(status or "{}").get("version"))),
                time_series(asset, specs, readings, f"{request.base_url}api/records"),
            ],
            "conceptDescriptions": concepts(asset, specs),
        }
        return {name: members for name, members in parts.items() if members}

    @routes.get("/aas/stations/{site}/{device}/{station}")
    def get_environment(request: Request, site: Name, device: Name, station: Name) -> Json:
        """A station's shell with its submodels and units: a file that AAS tools import."""
        return Json(environment(request, Unit(site, device), station))

    @routes.get("/aas/shells")
    def list_shells(query: Annotated[ShellsQuery, Query()]) -> Json:
        """A shell for each station in service."""
        wanted = stations.OfStations(site=query.site, device=query.device, context=[])
        columns = (*stations.NAMES, station_notes.c.title)
        with fleet.engine.connect() as connection:
            named = stations.in_service(connection, wanted, *columns).order_by(*stations.NAMES)
            named = named.where(stations.following(query.after_names(3)))
            rows = connection.execute(named.limit(query.limit + 1)).all()
        shown = rows[: query.limit]
        paging = {"cursor": cursor_at(*shown[-1][:3])} if rows[query.limit :] else {}
        assets = (Asset(Unit(r.site, r.device), r.station, r.title, None) for r in shown)
        return Json({"paging_metadata": paging, "result": [shell(asset) for asset in assets]})

    @routes.get("/aas/shells/{identifier}")
    def get_shell(request: Request, identifier: str) -> Json:
        """A shell, by its id in base64url."""
        _, unit, station = _named(identifier, "shell")
        return Json(environment(request, unit, station)["assetAdministrationShells"][0])

    @routes.get("/aas/submodels/{identifier}")
    def get_submodel(request: Request, identifier: str) -> Json:
        """A submodel, by its id in base64url."""
        part, unit, station = _named(identifier, *SUBMODELS)
        return Json(environment(request, unit, station)["submodels"][SUBMODELS.index(part)])


def _named(identifier: str, *parts: str) -> tuple[str, Unit, str]:
    names = _IDENTIFIER.fullmatch(from_base64(identifier))
    if not names or names[1] not in parts:
        example = f"urn:perch:{parts[0]}:SITE:DEVICE:STATION"
        raise HTTPException(404, f"there is no such id; give one like {example}, in base64url")
    return names[1], Unit(names[2], names[3]), names[4]


def _newest(connection: Connection, heir: Unit, station: str, task: str | None) -> list[Timed]:
    rows: list[Any] = []
    for unit in lineage(connection, heir):
        own = select(records.c.time, records.c.body).filter_by(**unit._asdict(), station=station)
        own = own.where(records.c.event.is_(None)).order_by(records.c.time.desc())
        rows += connection.execute(own.limit(_READINGS - len(rows)))
    readings = ((time, orjson.loads(body)) for time, body in reversed(rows))
    return [(time, reading) for time, reading in readings if reading.get("task") == task]

"""The teaching page, and the photos that are fetched on a click."""

import json
from functools import lru_cache
from mimetypes import guess_type
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Request, Response
from sqlalchemy import select

from edge.fleet.context import Fleet
from edge.fleet.fetching import fetch
from edge.fleet.tables import records
from edge.fleet.teaching.photos import MOST_PHOTO_BYTES, StationPhotos
from edge.fleet.teaching.pupil import RemotePupil
from edge.fleet.unit import Unit
from edge.web.teaching.offers import EVIDENCE
from edge.web.teaching.page import teaching_router

_STATION = "{site}/{device}/{station}"
# A second look at a photo should not cost the unit's ration again.
_EVIDENCE_IN_MEMORY = 16


def router(fleet: Fleet) -> APIRouter:
    def find_pupil(request: Request, site: str, device: str, station: str) -> RemotePupil:
        return RemotePupil(fleet, Unit(site, device), station, request.state.user)

    @lru_cache(_EVIDENCE_IN_MEMORY)
    def fetch_evidence(unit: Unit, photo: str) -> bytes:
        return fetch(fleet, unit, EVIDENCE, photo, MOST_PHOTO_BYTES)

    routes = APIRouter(include_in_schema=False)
    routes.include_router(teaching_router(f"/teach/{_STATION}", find_pupil))

    @routes.get("/photos/records/{number}")
    def evidence(number: Annotated[int, Path(ge=0, lt=2**63)]) -> Response:
        with fleet.engine.connect() as connection:
            row = connection.execute(select(records).filter_by(id=number)).first()
        if row is None or not isinstance(photo := json.loads(row.body).get("photo"), str):
            raise HTTPException(404, "That record has no photo")
        return Response(fetch_evidence(Unit(row.site, row.device), photo), media_type="image/jpeg")

    @routes.get(f"/photos/now/{_STATION}")
    def snapshot(site: str, device: str, station: str) -> Response:
        photos = StationPhotos(fleet, Unit(site, device), station)
        file, *_ = photos.snapshot().files.values()
        return Response(photos.read(file), media_type=guess_type(file)[0])

    return routes

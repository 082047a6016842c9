"""A unit's station, as the teaching page sees it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import select

from edge.errors import InputError
from edge.fleet.context import Fleet
from edge.fleet.reports import read_reports
from edge.fleet.rollouts import tables as states
from edge.fleet.rollouts.control import push_to_station, roll_back_station
from edge.fleet.rollouts.views import newest_push
from edge.fleet.tables import devices, stations
from edge.fleet.teaching.photos import StationPhotos
from edge.fleet.teaching.unit_labels import take_unit_labels
from edge.fleet.teaching.visits import visit_soon
from edge.fleet.unit import Unit
from edge.web.teaching.labels import TASKS
from edge.web.teaching.pupil import Standing, reading_words
from edge.web.teaching.results import MODELS

_UNDER_WAY = {
    states.WAITING: "{gets} waits to be sent.",
    states.SENDING: "{gets} is being sent.",
    states.TRYING: "The unit is checking {gets}, and trying it on live frames.",
    states.STALLED: "The unit has had no frames to try {gets} on.",
}
_NOT_TAKEN = (states.FAILED, states.SKIPPED)


class RemotePupil:
    def __init__(self, fleet: Fleet, unit: Unit, station: str, user: str) -> None:
        """Raises InputError."""
        self._photos = StationPhotos(fleet, unit, station)
        self._fleet, self._unit, self._station, self._user = fleet, unit, station, user
        with fleet.engine.connect() as connection:
            its_own = devices.c.site == unit.site, devices.c.device == unit.device
            reports = read_reports(connection, *its_own)
        health = reports[0].stations.get(station, {}) if reports else {}
        if health.get("task") not in TASKS:
            raise InputError(f"{unit} has reported no station '{station}'")
        self._report, self._visit = reports[0], self._photos.last_visit
        self.title = f"{health.get('title') or station} at {unit}"
        self.task: str = health["task"]
        self.folder = self._photos.folder
        self.home = f"/units/{unit}/{station}"
        self.flags: Sequence[str] = self._visit.offer.flags
        self.sieves_mm: Sequence[float] = self._visit.offer.sieves_mm

    def standing(self) -> Standing:
        """The page asks for this before it trains, so it also takes over the unit's labels."""
        query = select(stations).filter_by(**self._unit._asdict(), station=self._station)
        with self._fleet.engine.connect() as connection:
            newest: dict[str, Any] = dict(connection.execute(query).mappings().first() or {})
        words, tone = reading_words(newest.get("model"), newest)
        push = newest_push(self._fleet, self._unit, self._station)
        if push is None:
            return Standing(words, tone, note=self._note())
        if push["state"] in _NOT_TAKEN and push["reason"] != "has_it":
            refusal = f"The unit did not take {push['gets']}: {push['error']}."
            return Standing(
                f"{refusal} {words}",
                "bad",
                can_go_back=bool(newest.get("model")),
                note=self._note(),
            )
        if push["state"] in _UNDER_WAY:
            words, tone = _UNDER_WAY[push["state"]].format_map(push), ""
            words += f" At the last try, {push['error']}." if push["error"] else ""
        is_taken = bool(push["had"]) and push["gets"] != "no model"
        model = self.folder / MODELS / f"{push['gets'].partition('@')[0]}.perch"
        return Standing(words, tone, model, can_go_back=is_taken, note=self._note())

    def take_photo(self) -> str:
        return self._photos.keep_snapshot()

    def switch(self, model: Path) -> None:
        push_to_station(self._fleet, model, self._unit, self._station, self._user)

    def go_back(self) -> None:
        roll_back_station(self._fleet, self._unit, self._station, self._user)

    def _note(self) -> str | None:
        return " ".join(filter(None, (self._note_on_photos(), self._note_on_labels()))) or None

    def _note_on_labels(self) -> str | None:
        try:
            if not (absent := take_unit_labels(self._photos, self.task)):
                return None
        except InputError:
            return "The unit's own labels.csv cannot be read, so a model trained here lacks it."
        return f"Training here lacks {absent} of the photos that were labelled on the unit."

    def _note_on_photos(self) -> str | None:
        if not (self._report.fleet and self._report.fleet.upload_photos):
            return "This unit does not allow photos. Only fleet.upload_photos, set on it, does."
        if not self._report.online:
            return "The unit is offline. It gets a model, and sends photos, when it is back."
        if visit_soon(self._photos, self._report):
            return "Asking the unit for photos…"
        return self._visit.problem and f"No more photos came: {self._visit.problem}"

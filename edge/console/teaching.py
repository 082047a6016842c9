"""The labelling and training page, for this device's stations."""

from pathlib import Path

from fastapi import APIRouter

from edge.errors import InputError
from edge.files import write_atomically
from edge.host import Host
from edge.station.evidence import take_photo
from edge.web.teaching.page import teaching_router
from edge.web.teaching.pupil import Standing, reading_words
from edge.web.teaching.results import MODELS


def router(host: Host) -> APIRouter:
    def find_pupil(name: str) -> LocalPupil:
        return LocalPupil(host, name)

    return teaching_router("/stations/{name}/teach", find_pupil)


class LocalPupil:
    def __init__(self, host: Host, name: str) -> None:
        """Raises InputError."""
        self._host, self._name, self._station = host, name, host.station(name)
        settings = self._station.settings
        self.title = settings.title or name
        self.task = settings.task
        self.folder = host.settings.device.data_dir.absolute() / "stations" / name
        self.home = f"/stations/{name}"
        chosen = {key: getattr(settings, key, None) for key in ("method", "basis")}
        self.flags = [f"--{key}={value}" for key, value in chosen.items() if value]
        self.sieves_mm = getattr(settings, "sieves_mm", ())
        # Holds the path of the previous model, or nothing if the station measured without one.
        self._previous = self.folder / MODELS / "previous"

    def standing(self) -> Standing:
        equipment, health = self._station.equipment, self._station.health()
        model = equipment.instrument.model
        words, tone = reading_words(model and model.name, health)
        return Standing(
            words,
            tone,
            model=self._station.settings.model,
            previous=self._previous_model(),
            can_go_back=self._previous.exists(),
            note=equipment.problem,
        )

    def take_photo(self) -> str:
        station = self._station
        storage = self._host.settings.storage
        return take_photo(self.folder, storage, station.feed, station.settings.geometry)

    def switch(self, model: Path | None) -> None:
        old, measured = self._station.settings.model, self._station.equipment.instrument.loaded
        if model == old:
            return
        self._host.change_settings({("stations", self._name, "model"): model})
        if measured:
            write_atomically(self._previous, bytes(old.absolute()) if old else b"")

    def go_back(self) -> None:
        previous = self._previous_model()
        if not (previous or self._previous).exists():
            raise InputError("The previous model's file is gone; train a new one")
        self.switch(previous)

    def _previous_model(self) -> Path | None:
        text = self._previous.read_text() if self._previous.exists() else ""
        return Path(text) if text else None

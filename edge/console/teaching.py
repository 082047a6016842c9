"""The labelling and training page, for this device's stations."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from fastapi import APIRouter
from pydantic import BaseModel, ValidationError

from edge.errors import InputError
from edge.files import write_atomically
from edge.host import Host
from edge.station.evidence import take_photo
from edge.web.teaching import labels
from edge.web.teaching.page import teaching_router
from edge.web.teaching.pupil import Standing, reading_words, training_flags
from edge.web.teaching.results import MODELS

_TRAINED_ELSEWHERE = (
    "The model in use was not trained on this unit, and one that is trained here will lack its "
    "labels. If it came from the fleet, train there to use all labels."
)


def router(host: Host) -> APIRouter:
    def find_pupil(name: str) -> LocalPupil:
        return LocalPupil(host, name)

    return teaching_router("/stations/{name}/teach", find_pupil)


class _Switch(BaseModel):
    """None stands for a method that measures without a model."""

    before: Path | None
    after: Path | None


class LocalPupil:
    def __init__(self, host: Host, name: str) -> None:
        """Raises InputError."""
        self._host, self._name, self._station = host, name, host.station(name)
        settings = self._station.settings
        if settings.task not in labels.TASKS:
            raise InputError(
                f"{settings.task} cannot be labelled in a browser; use 'perch train', "
                "and name the model in device.yaml"
            )
        self.title = settings.title or name
        self.task = settings.task
        self.folder = host.settings.device.data_dir.absolute() / "stations" / name
        self.home = f"/stations/{name}"
        self.flags: Sequence[str] = training_flags(settings)
        self.sieves_mm: Sequence[float] = getattr(settings, "sieves_mm", ())
        self._switch_file = self.folder / MODELS / "switch.json"

    def standing(self) -> Standing:
        equipment, last = self._station.equipment, self._last_switch()
        model = equipment.instrument.model
        words, tone = reading_words(model.name if model else None, self._station.health())
        return Standing(
            words,
            tone,
            model=self._station.settings.model,
            previous=last.before if last else None,
            can_go_back=last is not None,
            note=equipment.problem or (_TRAINED_ELSEWHERE if self._is_foreign() else None),
        )

    def take_photo(self) -> str:
        station = self._station
        storage = self._host.settings.storage
        return take_photo(self.folder, storage, station.feed, station.settings.geometry)

    def switch(self, model: Path | None) -> None:
        old, measured = self._station.settings.model, self._station.equipment.instrument.loaded
        if model == old:
            return
        switch = _Switch(
            before=self._kept(old.absolute()) if old and measured else None, after=model
        )
        self._host.change_settings({("stations", self._name, "model"): model})
        if measured:
            write_atomically(self._switch_file, switch.model_dump_json().encode())

    def go_back(self) -> None:
        last = self._last_switch()
        if last is None or (last.before and not last.before.exists()):
            raise InputError("No previous model is left; train a new one")
        self.switch(last.before)

    def _is_foreign(self) -> bool:
        model = self._station.settings.model
        return model is not None and model.resolve().parent != (self.folder / MODELS).resolve()

    def _last_switch(self) -> _Switch | None:
        """None once something else has changed the model."""
        with suppress(OSError, ValidationError):
            last = _Switch.model_validate_json(self._switch_file.read_bytes())
            if last.after == self._station.settings.model:
                return last
        return None

    def _kept(self, model: Path) -> Path:
        """A model that the fleet sent is tidied away once it is out of use, so it is copied."""
        copy = self.folder / MODELS / "previous" / model.name
        if model.is_relative_to(self.folder) or not model.is_relative_to(self.folder.parents[1]):
            return model
        shutil.rmtree(copy.parent, ignore_errors=True)
        copy.parent.mkdir()
        write_atomically(copy, model.read_bytes())
        return copy

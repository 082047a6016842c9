"""A station's instrument, kept in step with its model file."""

import logging

from edge.errors import InputError, PerchError
from edge.inference.model_file import read_model, verify_model
from edge.station.settings import StationSettings
from edge.tasks.instrument import Instrument, load_instrument
from edge.tasks.registry import default_method, find_task

log = logging.getLogger(__name__)


def load_station_instrument(settings: StationSettings) -> Instrument:
    """One that says `no_model` while the model's file is absent. Raises PerchError."""
    if settings.model is not None and not settings.model.exists():
        return _without_model(settings)
    model = None if settings.model is None else read_model(settings.model)
    instrument = load_instrument(find_task(settings.task), settings, model, settings.method)
    if instrument.needs_scale and not settings.geometry.has_scale:
        raise InputError(
            "has no scale; add 'mm_per_px' or 'scale', or a model calibrated on sieve results"
        )
    if model is not None:
        verify_model(model)
    return instrument


def _without_model(settings: StationSettings) -> Instrument:
    task = find_task(settings.task)
    return Instrument(task, settings.method or default_method(task), None, None)


class Equipment:
    """Takes up a new or replaced model file between readings. A bad one changes nothing."""

    def __init__(self, station: str, settings: StationSettings) -> None:
        self._station = station
        self._settings = settings
        self._stamp = self._model_stamp()
        self.instrument = _without_model(settings)
        # Why the model's file is not the one in use.
        self.problem: str | None = None
        if settings.model is None:
            self.instrument = load_station_instrument(settings)
        else:
            self._load()

    def refresh(self) -> None:
        stamp = self._model_stamp()
        if stamp is not None and stamp != self._stamp:
            self._stamp = stamp
            self._load()

    def _load(self) -> None:
        # A damaged model must not stop an unattended device's other stations.
        try:
            self.instrument = load_station_instrument(self._settings)
            self.problem = None
        except (PerchError, OSError) as error:
            self.problem = str(error)
            log.error("station %s: %s", self._station, error)

    def _model_stamp(self) -> tuple[int, ...] | None:
        if self._settings.model is None:
            return None
        try:
            stat = self._settings.model.stat()
        except OSError:
            return None
        # The time of the last change moves with `chown` too, which can make the file readable.
        return stat.st_ino, stat.st_ctime_ns, stat.st_size

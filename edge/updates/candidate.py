"""A new model, loaded beside the one in use. It only ever measures."""

import time
from dataclasses import replace
from pathlib import Path

from edge.errors import PerchError
from edge.formats.signatures import RefusedError
from edge.optics.frame import Frames
from edge.station.equipment import load_station_instrument
from edge.station.settings import StationSettings
from edge.tasks.protocol import Measurement
from edge.worker import StalledError, Worker


class Candidate:
    def __init__(self, station: str, settings: StationSettings, model: Path) -> None:
        """Checks its hashes, its task and its check inputs. Raises RefusedError."""
        try:
            self.instrument = load_station_instrument(settings.model_copy(update={"model": model}))
        except PerchError as error:
            raise RefusedError("unusable", str(error).replace(str(model), model.name)) from None
        if self.instrument.model is None:
            raise RefusedError("damaged", "the model's file has gone; send it again")
        self.name = self.instrument.model.name
        self.seconds: list[float] = []
        self._timeout_s = settings.timeout
        self._worker = Worker(f"trial {station}")

    def measure(self, frames: Frames) -> Measurement:
        """Raises RefusedError where a station's reading would be `stalled` or `failed`."""
        began = time.monotonic()
        try:
            found = self._worker.call(lambda: self.instrument.measure(frames), self._timeout_s)
        except StalledError as error:
            raise RefusedError("slow", f"the model gave {error}") from None
        except Exception as error:
            raise RefusedError("failed", f"the model failed on a frame: {error!r}") from None
        if found.values:
            self.seconds.append(time.monotonic() - began)
        return replace(found, detail=None)

    def close(self) -> None:
        self._worker.close()

"""What a station sees of its camera's frames, and whether that can be trusted."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from edge.cameras.protocol import CameraSettings
from edge.config.section import unknown
from edge.errors import InputError, PerchError
from edge.formats.records import Status, Values
from edge.optics.frame import MAIN, Frames
from edge.optics.norm import Norm
from edge.optics.vitals import take_vitals, thumbnail
from edge.optics.warp import Size
from edge.station.memory import KeptReference, Memory, Setup, findings_of, read_memory
from edge.station.sightline import Sightline
from edge.station.view_settings import CONFIRM, ViewSettings
from edge.tasks.instrument import Instrument
from edge.tasks.taught import OTHER_VIEW

__all__ = ["Sight", "View", "ViewSettings"]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sight:
    """An `invalid` sight is not measured, and an `uncertain` one makes the reading so."""

    frames: Frames
    status: Status = "ok"
    reason: str | None = None
    values: Values = field(default_factory=dict)


class View:
    """`folder` is the station's own, for what must outlast a restart. It may not exist yet."""

    def __init__(self, settings: ViewSettings, camera: CameraSettings, folder: Path) -> None:
        self._geometry = settings.geometry
        self._camera = camera
        self._station = folder.name
        self._path = folder / "view.json"
        self._memory = read_memory(self._path)
        self._sizes: dict[str, Size] = {}
        self._lines: dict[str, Sightline] = {}
        # Whether a folder has played unrelated photos of different sizes.
        self._unrelated_sizes = False
        self._remembered: object = None
        self._doubt: str | None = None
        # Each is given the command and fresh frames. Its answer is recorded as an event.
        self.commands: Mapping[str, Callable[[Values, Frames, Instrument], Values]] = {
            CONFIRM: self._confirm
        }

    def look(self, frames: Frames, instrument: Instrument) -> Sight:
        """Raises InputError if the region is not inside the frames."""
        self._fit_to(frames, instrument)
        made = self._made(instrument)
        doubt = self._outdated(made)
        confirmed = self._memory and self._memory.confirmed == self._fingerprint(made)
        regions, faults = {}, []
        for band, frame in frames.items():
            norm = None if doubt else instrument.taught.norm(band)
            regions[band], fault = self._lines[band].look(frame, norm, instrument.may_be_bare)
            if fault and instrument.uses(band, frames):
                faults.append(fault)
        # While a model's file is missing, what it was bound to must not be forgotten.
        if not doubt and (instrument.loaded or not (self._memory and self._memory.made)):
            self._remember(made)
        if not (doubt or confirmed):
            doubt = self._geometry.misfit(self._sizes)
            if not instrument.was_taught_on(regions):
                doubt = "the model was taught on photos of another size, shape or scale"
        if doubt and doubt != self._doubt:
            cure = f"if all is right, run `perch tell {CONFIRM} --station {self._station}`"
            log.warning("station %s: %s; %s", self._station, doubt, cure)
        self._doubt = doubt
        if faults:
            return Sight(regions, "invalid", faults[0])
        knock_px = round(max(line.knock_px for line in self._lines.values()), 1)
        values = {"knock_px": knock_px} if knock_px else {}
        return Sight(regions, "uncertain" if doubt else "ok", OTHER_VIEW if doubt else None, values)

    def _confirm(self, command: Values, frames: Frames, instrument: Instrument) -> Values:
        for frame in frames.values():
            if fault := Norm().fault(take_vitals(thumbnail(frame))):
                raise PerchError(f"the camera's frame is {fault}; mend that, then confirm")
        self._fit_to(frames, instrument, anew=True)
        made = self._made(instrument)
        memory = self._snapshot(made, self._fingerprint(made))
        try:
            memory.save(self._path)
        except OSError as error:
            raise PerchError(f"{self._path}: {error.strerror}; confirm again") from None
        self._memory = memory
        self.look(frames, instrument)
        return {"camera": self._camera.identity, "frame_size": self._sizes, "bound": list(made)}

    def _fit_to(self, frames: Frames, instrument: Instrument, anew: bool = False) -> None:
        sizes = {band: frame.size for band, frame in frames.items()}
        if sizes == self._sizes and not anew:
            return
        geometry = self._geometry
        if strangers := {*geometry.align, *geometry.lenses} - {*sizes, MAIN}:
            raise InputError(f"lens or align: {unknown('band', min(strangers), sizes)}")
        if self._lines and not self._camera.is_live:
            known = (line.recognises(frames[b]) for b, line in self._lines.items() if b in frames)
            # After a resized copy, the same photo at its own size is no further change.
            bound = self._memory and self._memory.setup.frame_size == sizes
            self._unrelated_sizes |= not (bound or any(known))
        has_region = geometry.region is not None
        fixed = self._camera.is_live or self._camera.driver == "simulated"
        fill = instrument.task.fills_view
        self._lines = {
            b: Sightline(geometry.warp(b, sizes), has_region, fixed, fill) for b in sizes
        }
        self._sizes = sizes
        as_kept = self._memory and self._memory.setup == self._setup() and not self._unrelated_sizes
        if self._memory and as_kept and not anew:
            for band, kept in self._memory.references.items():
                kept.put_into(self._lines[band].reference)

    def _setup(self) -> Setup:
        region = self._geometry.region
        sizes = None if self._unrelated_sizes else self._sizes
        return Setup(camera=self._camera.identity, region=region, frame_size=sizes)

    def _made(self, instrument: Instrument) -> dict[str, str]:
        scale = self._geometry.scale.points if self._geometry.scale else self._geometry.mm_per_px
        # A model that is merely renamed keeps the hash in its name.
        model = instrument.model and str(instrument.model.name).rpartition("@")[2]
        return {name: str(what) for name, what in (("scale", scale), ("model", model)) if what}

    def _fingerprint(self, made: dict[str, str]) -> str:
        return f"{sorted(self._sizes.items())} {made}"

    def _outdated(self, made: dict[str, str]) -> str | None:
        """Says so if the set-up has changed under a scale or a model that has not."""
        if self._memory is None:
            return None
        changes = self._setup().changes_since(self._memory.setup)
        stale = [name for name, old in self._memory.made.items() if made.get(name) == old]
        # The size of a folder's photos is for the model's own training photos to judge.
        if changes == ["frame size"] and not self._camera.is_live:
            stale = [name for name in stale if name != "model"]
        if not (changes and stale):
            return None
        return f"the {' and '.join(changes)} changed, and the {' and '.join(stale)} did not"

    def _snapshot(self, made: dict[str, str], confirmed: str | None) -> Memory:
        references = {band: line.reference for band, line in self._lines.items()}
        kept = {band: KeptReference.of(reference) for band, reference in references.items()}
        return Memory(setup=self._setup(), made=made, confirmed=confirmed, references=kept)

    def _remember(self, made: dict[str, str]) -> None:
        references = (line.reference for line in self._lines.values())
        learnt = [(known.looks, findings_of(known)) for known in references]
        if (state := (made, self._sizes, learnt)) == self._remembered:
            return
        self._remembered, old = state, self._memory
        self._memory = self._snapshot(made, old.confirmed if old else None)
        try:
            if self._memory != old:
                self._memory.save(self._path)
        except OSError as error:
            log.error(
                "%s: %s; a restart will lose the view's reference", self._path, error.strerror
            )

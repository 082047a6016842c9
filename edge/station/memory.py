"""What a station's view keeps across restarts: its set-up, and the references taken under it."""

import base64
import logging
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from edge.files import write_atomically
from edge.optics.belt import KnownBelt
from edge.optics.landmarks import Landmarks
from edge.optics.norm import Norm
from edge.optics.reference import Look, Reference

log = logging.getLogger(__name__)


class _Kept(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Setup(_Kept):
    """All that a scale, a reference and a model are bound to."""

    camera: str
    region: tuple[tuple[float, float], ...] | None
    # None while a folder plays unrelated photos.
    frame_size: dict[str, tuple[int, int]] | None

    def changes_since(self, old: "Setup") -> list[str]:
        unbound = () if self.frame_size and old.frame_size else ("frame_size",)
        changed = (key for key, now in self if now != getattr(old, key) and key not in unbound)
        return [key.replace("_", " ") for key in changed]


class KeptLook(_Kept):
    places: list[tuple[float, float]] = Field(min_length=1)
    # Square patches of little-endian float16, in base64.
    patches: str
    norm: Norm


class KeptReference(_Kept):
    looks: list[KeptLook]
    settled: bool
    flows: bool = False
    ground: list[float] | None = Field(None, min_length=3, max_length=3)
    has_seen_detail: bool = False
    usual: Norm | None = None

    @classmethod
    def of(cls, reference: Reference) -> "KeptReference":
        looks = [
            KeptLook(
                places=look.landmarks.places.tolist(),
                patches=base64.b64encode(look.landmarks.patches.astype("<f2").tobytes()).decode(),
                norm=look.norm,
            )
            for look in reference.looks
        ]
        return cls(looks=looks, **findings_of(reference))

    def put_into(self, reference: Reference) -> None:
        reference.looks = self.restore()
        reference.settled, reference.flows = self.settled, self.flows
        reference.belt = KnownBelt(self.ground, self.has_seen_detail, self.usual)

    def restore(self) -> tuple[Look, ...]:
        looks = []
        for look in self.looks:
            levels = np.frombuffer(base64.b64decode(look.patches), "<f2").astype(np.float32)
            side = round((len(levels) / len(look.places)) ** 0.5)
            landmarks = Landmarks(np.array(look.places), levels.reshape(-1, side, side))
            looks.append(Look(landmarks, look.norm))
        return tuple(looks)


def findings_of(reference: Reference) -> dict[str, Any]:
    """All that is kept of it, beside its looks."""
    return {
        "settled": reference.settled,
        "flows": reference.flows,
        "ground": reference.belt.ground,
        "has_seen_detail": reference.belt.has_seen_detail,
        "usual": reference.belt.usual,
    }


class Memory(_Kept):
    format: Literal[1] = 1
    setup: Setup
    # The scale and the model that were in use under that set-up, each by a fingerprint.
    made: dict[str, str]
    # The frame sizes, the scale and the model as they were when someone last confirmed them.
    confirmed: str | None = None
    references: dict[str, KeptReference]

    def save(self, path: Path) -> None:
        """Raises OSError."""
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, self.model_dump_json().encode())


def read_memory(path: Path) -> Memory | None:
    try:
        memory = Memory.model_validate_json(path.read_bytes())
        for kept in memory.references.values():
            kept.restore()
        return memory
    except FileNotFoundError:
        return None
    except (OSError, ValueError):
        log.warning("%s is damaged or from a newer Perch; the view is learnt anew", path)
        return None

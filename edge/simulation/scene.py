"""What every scene provides."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from edge.simulation.textures import Array

Truth = TypeVar("Truth")


@dataclass(frozen=True, eq=False)
class Shot(Generic[Truth]):
    """An RGB photo of eight bits, and the truth about each of the scene's regions."""

    pixels: Array
    truth: Mapping[str, Truth]


@dataclass(frozen=True)
class Film:
    """A scene for the `simulated` camera. A scene's module gives one from `film(seed)`."""

    # From seconds of simulated time to one photo, or to one for each band or view.
    shoot: Callable[[float], Array | Mapping[str, Array]]
    mm_per_px: float | None = None

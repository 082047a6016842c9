"""What every scene provides."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from edge.simulation.textures import Array

Truth = TypeVar("Truth")


@dataclass(frozen=True, eq=False)
class Shot(Generic[Truth]):
    """An RGB photo of eight bits, and the truth about each of the scene's regions."""

    pixels: Array
    truth: Mapping[str, Truth]

"""A sorting cell: a table that three cameras watch, and a shelf of trays under a fourth.

Lengths are mm in the arm's frame, whose origin is the arm's base.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from threading import RLock

import cv2
import numpy as np

from edge.simulation.parts_shapes import PARTS, SHAPES, STRANGERS, TRAYS
from edge.simulation.scene import Film
from edge.simulation.textures import Array, clouds

Point = tuple[float, float]

MM_PER_PX = 1.0
SIZE = 320, 240
TABLE_VIEWS = "top", "left", "right"
# Under the top left corner of the views `top` and `trays`.
TABLE_ORIGIN = -160.0, 380.0
SHELF_ORIGIN = -160.0, -140.0
REJECT = 280.0, 0.0
WORK_AREA = (-200, -400), (340, -400), (340, 400), (-200, 400)

# Each view's origin, then its turn and its tilt in degrees.
_CAMERAS = {
    "top": (TABLE_ORIGIN, 0, 0),
    "left": (TABLE_ORIGIN, 120, 35),
    "right": (TABLE_ORIGIN, 240, 35),
    "trays": (SHELF_ORIGIN, 0, 0),
}
_SLOTS = (-95, -205), (95, -205), (-95, -315), (95, -315)
_STRANGERS_SHARE = 0.2
_TRAY_RADIUS_MM = 25
_GRIP_MM = 8
_PART_S = 5


@dataclass(frozen=True)
class Thing:
    shape: str
    at: Point
    angle_deg: float
    number: int = 0


@dataclass(frozen=True)
class Move:
    """`into` is a tray's name, `reject` or `floor`."""

    part: Thing
    into: str
    # What it should have been.
    due: str


class Cell:
    """One part lies on the table, and the next comes when the arm is home."""

    def __init__(self, seed: int = 0) -> None:
        self._seed = seed
        self._random = np.random.default_rng(seed)
        self._lock = RLock()
        self.part: Thing | None = self.nth_part(0)
        self.held: Thing | None = None
        self.hand: Point | None = None
        self.has_arm = False
        self.trays: list[Thing] = []
        self.moves: list[Move] = []
        self.move_trays()

    def nth_part(self, number: int) -> Thing:
        random = np.random.default_rng([self._seed, number])
        shapes = list(STRANGERS if random.random() < _STRANGERS_SHARE else PARTS)
        return on_table(shapes[random.integers(len(shapes))], random, number)

    def move_trays(self, without: str | None = None) -> None:
        slots = self._random.permutation(len(_SLOTS))
        trays = [
            on_shelf(name, slot, self._random) for name, slot in zip(TRAYS, slots, strict=False)
        ]
        self.trays = [tray for tray in trays if tray.shape != without]

    def grip(self, at: Point) -> bool:
        with self._lock:
            if self.part and math.dist(self.part.at, at) <= _GRIP_MM:
                self.held, self.part = self.part, None
            return self.held is not None

    def release(self, at: Point) -> None:
        if self.held:
            near = (t.shape for t in self.trays if math.dist(t.at, at) <= _TRAY_RADIUS_MM)
            into = next(near, "reject" if math.dist(REJECT, at) <= _TRAY_RADIUS_MM else "floor")
            own = f"{self.held.shape}-tray"
            due = own if any(tray.shape == own for tray in self.trays) else "reject"
            self.moves.append(Move(self.held, into, due))
            self.held = None

    def feed(self) -> None:
        with self._lock:
            if self.part is None and self.held is None:
                self.part = self.nth_part(len(self.moves))

    def photo(self, view: str) -> Array:
        with self._lock:
            things = self.trays if view == "trays" else [self.part] if self.part else []
            return photograph(view, things, self.hand)


def on_table(shape: str, random: np.random.Generator, number: int = 0) -> Thing:
    x, y = random.uniform((-55, 215), (55, 305)).tolist()
    return Thing(shape, (x, y), random.uniform(0, 360), number)


def on_shelf(shape: str, slot: int, random: np.random.Generator) -> Thing:
    x, y = (_SLOTS[slot] + random.uniform(-9, 9, 2)).tolist()
    return Thing(shape, (x, y), random.uniform(-20, 20))


def photograph(view: str, things: Sequence[Thing], hand: Point | None = None) -> Array:
    """An RGB photo of eight bits. `hand` is where the arm reaches to, unless it is home."""
    (left, top), turn, tilt = _CAMERAS[view]
    middle = complex(left + SIZE[0] / 2 * MM_PER_PX, top - SIZE[1] / 2 * MM_PER_PX)
    canvas = _mat().copy()

    def paint(points: Array, height: float, colour: Sequence[float]) -> None:
        seen = (points - middle) * np.exp(-1j * math.radians(turn))
        up = seen.imag * math.cos(math.radians(tilt)) + height * math.sin(math.radians(tilt))
        pixels = np.column_stack([seen.real, -up]) / MM_PER_PX + np.divide(SIZE, 2) - 0.5
        cv2.fillPoly(canvas, [(pixels * 16).astype(np.int32)], colour, cv2.LINE_AA, 4)

    for thing in things:
        for slab in SHAPES[thing.shape]:
            outline = slab.outline @ (1, 1j) * np.exp(1j * math.radians(thing.angle_deg))
            outline += complex(*thing.at)
            for height in np.arange(slab.bottom, slab.top, 2) if tilt else ():
                paint(outline, height, [0.75 * channel for channel in slab.colour])
            paint(outline, slab.top, slab.colour)
    if hand:
        reach = complex(*hand)
        across = 16j * reach / abs(reach)
        paint(np.array([across, reach + across, reach - across, -across]), 30, (240, 130, 30))
    grain = _grain()
    start = time.monotonic_ns() // 1000 % (len(grain) - SIZE[1])
    return cv2.add(canvas, grain[start : start + SIZE[1]])


@cache
def _mat() -> Array:
    shade = 1 + 0.05 * clouds(np.random.default_rng(0), SIZE, 6)
    return (shade[..., None] * (44, 62, 54)).astype(np.uint8)


@cache
def _grain() -> Array:
    return np.random.default_rng(0).integers(0, 6, (SIZE[1] + 97, SIZE[0], 3), np.uint8)


@cache
def filmed_cell(seed: int) -> Cell:
    """The cell that this process's `simulated` cameras see, for an arm to work in."""
    return Cell(seed)


def film(seed: int) -> Film:
    cell = filmed_cell(seed)

    def shoot(seconds: float) -> dict[str, Array]:
        if not cell.has_arm:
            number, phase = divmod(seconds, _PART_S)
            cell.part = cell.nth_part(int(number)) if phase < _PART_S - 1 else None
        return {view: cell.photo(view) for view in _CAMERAS}

    return Film(shoot, MM_PER_PX)

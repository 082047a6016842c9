"""Small parts and the trays' signs, as stacks of flat shapes. Lengths are mm."""

from dataclasses import dataclass

import numpy as np

from edge.simulation.textures import Array

Colour = tuple[int, int, int]


@dataclass(frozen=True, eq=False)
class Slab:
    """An outline about the part's centre, with x along it, from one height to another."""

    outline: Array
    colour: Colour
    bottom: float
    top: float


def _round(radius: float, sides: int = 24, x: float = 0, teeth: float = 0) -> Array:
    steps = np.arange(sides)
    points = (radius - teeth * (steps // 2 % 2)) * np.exp(2j * np.pi * steps / sides)
    return np.column_stack([points.real + x, points.imag])


def _box(left: float, right: float, half_width: float) -> Array:
    return np.column_stack([[left, right, right, left], half_width * np.array([-1, -1, 1, 1])])


def _hole(radius: float, top: float, x: float = 0) -> Slab:
    return Slab(_round(radius, x=x), (22, 24, 28), top, top)


def _sign(colour: Colour, *marks: Array) -> tuple[Slab, ...]:
    return Slab(_box(-42, 42, 28), colour, 0, 12), *(
        Slab(m, (240, 240, 235), 12, 12) for m in marks
    )


_STEEL, _BRASS, _THREAD = (190, 195, 205), (215, 170, 70), (135, 140, 150)

PARTS = {
    "bolt": (
        Slab(_box(-17, 33, 5), _STEEL, 3, 13),
        *(Slab(_box(x, x + 1.5, 5), _THREAD, 13, 13) for x in range(2, 32, 4)),
        Slab(_box(-26, -17, 9.5), _STEEL, 0, 17),
    ),
    "gear": (
        Slab(_round(25, 56, teeth=4.5), _BRASS, 0, 7),
        Slab(_round(10), (235, 195, 100), 7, 14),
        _hole(4, 14),
    ),
    "link": (Slab(_box(-28, 28, 11), (205, 75, 55), 0, 6), _hole(5, 6, -17), _hole(5, 6, 17)),
}
STRANGERS = {
    "cap": (Slab(_round(23), (70, 130, 225), 0, 12), Slab(_round(17), (95, 155, 240), 12, 12)),
    "strip": (Slab(_box(-42, 42, 14), (235, 230, 225), 0, 10),),
    "nut": (Slab(_round(15, 6), _STEEL, 0, 11), _hole(7, 11)),
}
TRAYS = {
    "bolt-tray": _sign((60, 110, 200), _box(-25, 25, 6)),
    "gear-tray": _sign((215, 150, 40), _round(15)),
    "link-tray": _sign((190, 70, 150), _round(8, x=-18), _round(8, x=18)),
}
SHAPES = {**PARTS, **STRANGERS, **TRAYS}

"""The region and the scale, from what was drawn on a camera's picture."""

import json
import math
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from edge.errors import InputError
from edge.formats.typed import with_decimal_point
from edge.optics.calibration import Scale
from edge.optics.frame import MAIN
from edge.optics.geometry import Coordinate
from edge.station.settings import StationSettings

_SHORTEST_PX = 20

_points = TypeAdapter(list[tuple[Coordinate, Coordinate]])


def drawn_of(station: StationSettings | None) -> dict[str, str]:
    """The hidden fields of the form, and the length that goes with them."""
    drawn = dict.fromkeys(("region", "ends", "length_mm"), "")
    if station and station.region:
        drawn["region"] = json.dumps(station.region)
    if station and station.scale and len(station.scale.points) == 2:
        first, second = station.scale.points
        drawn["ends"] = json.dumps([first[:2], second[:2]])
        drawn["length_mm"] = f"{math.dist(first[2:], second[2:]):.10g}"
    return drawn


def mm_per_px_of(station: StationSettings) -> float | None:
    if station.scale is None:
        return station.mm_per_px
    try:
        return station.geometry.warp(MAIN, {MAIN: station.scale.size}).mm_per_px
    except InputError:
        return None


def drawn_keys(shown: Mapping[str, str], typed: Mapping[str, str], folder: Path) -> dict[str, Any]:
    """The keys that the drawing changes. A scale is saved in `folder`. Raises InputError."""
    old, new = ({key: form.get(key, "") for key in drawn_of(None)} for form in (shown, typed))
    keys: dict[str, Any] = {}
    if new["region"] != old["region"]:
        corners = _parse(new["region"])
        if len(corners) not in (0, 4):
            raise InputError("Region: tap all four corners, or clear it to use the whole picture")
        keys["region"] = [[round(x), round(y)] for x, y in corners] or None
    if (new["ends"], new["length_mm"]) != (old["ends"], old["length_mm"]):
        keys["scale"] = None
        if new["ends"] or new["length_mm"] not in ("", old["length_mm"]):
            scale = _scale(new["ends"], new["length_mm"], typed.get("frame_size", ""))
            # A new name, so that the running and the last good settings keep their file.
            path = folder / f"scale-{zlib.crc32(scale.model_dump_json().encode()):08x}.yaml"
            scale.save(path)
            keys |= {"scale": path, "mm_per_px": None}
    return keys


def _scale(ends_text: str, length_text: str, size_text: str) -> Scale:
    ends = _parse(ends_text)
    if len(ends) != 2 or not size_text:
        raise InputError("Scale: tap both ends of the known length in the picture")
    if math.dist(*ends) < _SHORTEST_PX:
        raise InputError(
            f"Scale: the ends are under {_SHORTEST_PX} pixels apart; use a longer thing"
        )
    [(width, height)] = _parse(f"[{size_text}]")
    try:
        # In much of the world, a phone's number pad has a comma and no point.
        if 0 < (length_mm := float(with_decimal_point(length_text.strip()))) < 1e6:
            points = (*ends[0], 0, 0), (*ends[1], length_mm, 0)
            return Scale(size=(round(width), round(height)), points=points)
    except ValueError:
        pass
    raise InputError("Length: give the millimetres between the two ends, such as 1500 or 297.5")


def _parse(text: str) -> list[tuple[float, float]]:
    try:
        return _points.validate_json(text or "[]")
    except ValidationError:
        raise InputError("The drawing cannot be read; clear it, and draw it again") from None

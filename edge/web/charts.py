"""Line charts as SVG, which fit any width and need no script."""

import math
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timezone
from itertools import groupby
from typing import Literal

from markupsafe import Markup

from edge.formats.words import number
from edge.web.pages import Pages

# A y of None leaves a gap in the line.
Points = Sequence[tuple[float, float | None]]
Axis = Literal["time", "linear", "log"]

_TIME_STEPS_S = (1, 5, 15, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, 12 * 3600, 86400)
_MOST_TICKS = 5
# So that a level just over 100 gets an axis to 120.
_MOST_Y_STEPS = 6
_SPARKLINE = (
    '<svg class="spark line-0" viewBox="0 0 100 100" preserveAspectRatio="none" role="img" '
    'aria-label="{title}"><path d="{path}"/></svg>'
)

_pages = Pages("edge.web")


def line_chart(
    title: str,
    lines: Mapping[str, Points],
    *,
    x_axis: Axis = "time",
    unit: str = "",
    y_top: float | None = None,
) -> Markup:
    """On a time axis, x is Unix seconds. The y axis holds zero, and reaches at least `y_top`."""
    place = math.log10 if x_axis == "log" else float
    xs = [place(x) for points in lines.values() for x, _ in points]
    ys = [y for points in lines.values() for _, y in points if y is not None]
    chart = _pages.environment.get_template("chart.html")
    if not ys:
        return Markup(chart.render(title=title, unit=unit, lines=None))
    left, right = (min(xs), max(xs)) if min(xs) < max(xs) else (xs[0] - 1, xs[0] + 1)
    low, high = min(0, *ys), max(y_top or 0, *ys)
    step = _round_step((high - low or 1) / _MOST_Y_STEPS)
    low, high = math.floor(low / step) * step, math.ceil((high or step) / step) * step

    def across(x: float) -> float:
        return round(100 * (x - left) / (right - left), 2)

    def down(y: float) -> float:
        return round(100 * (high - y) / (high - low), 2)

    return Markup(
        chart.render(
            title=title,
            unit=unit,
            lines={
                n: _path(points, lambda x: across(place(x)), down) for n, points in lines.items()
            },
            x_ticks=[(across(x), text) for x, text in _x_ticks(left, right, x_axis)],
            y_ticks=[(down(y), number(y)) for y in _multiples(low, high, step)],
            in_utc=x_axis == "time",
        )
    )


def sparkline(title: str, points: Points, *, y_top: float | None = None) -> Markup:
    """A line with no axes. Like a chart's, its range holds zero and reaches `y_top`."""
    xs, ys = [x for x, _ in points] or [0], [0, y_top or 0, *(y or 0 for _, y in points)]
    left, width = min(xs), max(xs) - min(xs) or 1
    low, height = min(ys), max(ys) - min(ys) or 1
    path = _path(
        points,
        lambda x: round(100 * (x - left) / width, 2),
        lambda y: round(100 - 100 * (y - low) / height, 2),
    )
    return Markup(_SPARKLINE).format(title=title, path=path)


def _path(points: Points, across: Callable[[float], float], down: Callable[[float], float]) -> str:
    runs = (run for gap, run in groupby(points, lambda point: point[1] is None) if not gap)
    steps = ("L".join(f"{across(x)} {down(y or 0)}" for x, y in run) for run in runs)
    # The last step of no length makes a lone point show as a dot.
    return "".join(f"M{text}h0" for text in steps)


def _x_ticks(left: float, right: float, axis: Axis) -> list[tuple[float, str]]:
    least = (right - left) / _MOST_TICKS
    if axis == "time":
        step = next((s for s in _TIME_STEPS_S if s >= least), 86400 * _round_step(least / 86400))
        form = "%H:%M:%S" if step < 60 else "%H:%M" if step < 12 * 3600 else "%d %b"
        form += " %Hh" if step == 12 * 3600 else ""
        times = _multiples(left, right, step)
        return [(x, datetime.fromtimestamp(x, timezone.utc).strftime(form)) for x in times]
    if axis == "log":
        decades = range(math.floor(left), math.ceil(right) + 1)
        sizes = [first * 10.0**decade for decade in decades for first in (1, 2, 5)]
        return [(math.log10(x), number(x)) for x in sizes if left <= math.log10(x) <= right]
    return [(x, number(x)) for x in _multiples(left, right, _round_step(least))]


def _round_step(least: float) -> float:
    decade = 10.0 ** math.floor(math.log10(least))
    return next(first * decade for first in (1, 2, 5, 10, 20) if first * decade >= least)


def _multiples(low: float, high: float, step: float) -> list[float]:
    first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
    return [float(count * step) for count in range(first, last + 1)]

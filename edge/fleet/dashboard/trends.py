"""A station's readings as charts. Only `ok` readings are drawn; any other leaves a gap."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from markupsafe import Markup

from edge.fleet.dashboard.past import Entry
from edge.fleet.loose import as_mapping, as_number, as_text
from edge.web.charts import Points, line_chart

# By task: the title, the unit, the least top of the axis, and each line's name and value.
_TRENDS: dict[str | None, tuple[str, str, float | None, dict[str, str]]] = {
    "fill": ("Level", "%", 100, {"Read": "level_pct", "Smoothed": "filtered_pct"}),
    "size": ("Size", "mm", None, {"d50": "d50_mm", "d10": "d10_mm", "d95": "d95_mm"}),
    "defect": ("Defect rate", "%", 10, {"Rate": "defect_rate_pct"}),
    "sort": ("Confidence", "", 1, {"Confidence": "confidence"}),
}
_MOST_LABELS = 12
_APERTURES_MM = (1e-4, 1e6)


@dataclass(frozen=True)
class Trends:
    """`samples` are in the order of time. A longer pause than `pause_s` breaks a line."""

    task: str | None
    samples: Sequence[Entry]
    # Drawn too, but no part of a mean or a share.
    alarming: Sequence[Entry]
    context: Sequence[str]
    pause_s: float

    def over_time(self) -> Markup | None:
        if self.task not in _TRENDS:
            return None
        title, unit, top, values = _TRENDS[self.task]
        lines = {name: self._line(value) for name, value in values.items()}
        drawn = {name: line for name, line in lines.items() if any(y is not None for _, y in line)}
        return line_chart(title, drawn, unit=unit, y_top=top)

    def size_curve(self) -> Markup | None:
        if not (curves := [curve for entry in self._good() if (curve := _curve(entry))]):
            return None
        passing: dict[float, list[float]] = defaultdict(list)
        for curve in curves:
            for aperture, percent in curve.items():
                passing[aperture].append(percent)
        lines: dict[str, Points] = {
            "Last": sorted(curves[-1].items()),
            "First": sorted(curves[0].items()),
            "Mean": sorted((aperture, fmean(shares)) for aperture, shares in passing.items()),
        }
        return line_chart("Size curve", lines, x_axis="log", unit="% passing, by mm", y_top=100)

    def labels(self) -> list[tuple[str, float]]:
        """The commonest, each with its share in percent."""
        found = Counter(filter(None, (as_text(e.values.get("label")) for e in self._good())))
        return [(label, 100 * n / found.total()) for label, n in found.most_common(_MOST_LABELS)]

    def _good(self) -> list[Entry]:
        return [entry for entry in self.samples if self._counts(entry)]

    def _counts(self, entry: Entry) -> bool:
        return entry.is_ok and (not self.context or entry.has(self.context))

    def _line(self, name: str) -> Points:
        points: list[tuple[float, float | None]] = []
        drawn = {entry.row.id: entry for entry in (*self.samples, *self.alarming)}
        for entry in sorted(drawn.values(), key=lambda entry: entry.time):
            if points and entry.time - points[-1][0] > self.pause_s:
                points.append((entry.time, None))
            value = as_number(entry.values.get(name)) if self._counts(entry) else None
            points.append((entry.time, None if value is None else round(value, 6)))
        return points


def _curve(entry: Entry) -> dict[float, float]:
    curve = {}
    for text, percent in as_mapping(entry.values.get("passing_pct")).items():
        try:
            aperture = float(text)
        except ValueError:
            continue
        if _APERTURES_MM[0] < aperture < _APERTURES_MM[1] and as_number(percent) is not None:
            curve[aperture] = round(percent, 6)
    return curve

"""A station's readings as charts. Only `ok` readings are drawn; any other leaves a gap."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from statistics import fmean

from markupsafe import Markup

from edge.fleet.charted import CHARTS
from edge.fleet.dashboard.past import Entry
from edge.fleet.loose import as_mapping, as_number, as_text
from edge.fleet.peaks import Point
from edge.web.charts import Points, line_chart

_MOST_LABELS = 12
_APERTURES_MM = (1e-4, 1e6)


@dataclass(frozen=True)
class Trends:
    """`samples` are in the order of time. A longer pause than `pause_s` breaks a line."""

    task: str | None
    samples: Sequence[Entry]
    # Drawn too, but no part of a mean or a share.
    peaks: Sequence[Point]
    context: Sequence[str]
    pause_s: float

    def over_time(self) -> Markup | None:
        if self.task not in CHARTS:
            return None
        title, unit, top, values = CHARTS[self.task]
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
        values = {
            entry.time: as_number(entry.values.get(name)) if self._counts(entry) else None
            for entry in self.samples
        }
        peaks = {(time, value) for its_name, time, value in self.peaks if its_name == name}
        points: list[tuple[float, float | None]] = []
        for time, value in sorted(peaks | values.items(), key=itemgetter(0)):
            if points and time - points[-1][0] > self.pause_s:
                points.append((time, None))
            points.append((time, None if value is None else round(value, 6)))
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

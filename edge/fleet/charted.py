"""Which values of each task the fleet keeps at hand, and which it draws."""

from typing import NamedTuple


class Headline(NamedTuple):
    name: str
    title: str
    unit: str


class Chart(NamedTuple):
    """The axis reaches at least `top`. `lines` has each line's title and its value's name."""

    title: str
    unit: str
    top: float | None
    lines: dict[str, str]


# By task, the value that the table `stations` has in a column of its own.
HEADLINES = {
    "fill": Headline("level_pct", "Level", "%"),
    "size": Headline("d50_mm", "d50", "mm"),
    "defect": Headline("defect_rate_pct", "Defect rate", "%"),
}
# The table `peaks` holds these values, so a new line needs a migration that empties it.
CHARTS = {
    "fill": Chart("Level", "%", 100, {"Read": "level_pct", "Smoothed": "filtered_pct"}),
    "size": Chart("Size", "mm", None, {"d50": "d50_mm", "d10": "d10_mm", "d95": "d95_mm"}),
    "defect": Chart("Defect rate", "%", 10, {"Rate": "defect_rate_pct"}),
    "sort": Chart("Confidence", "", 1, {"Confidence": "confidence"}),
}
VALUE_NAMES = {task: tuple(chart.lines.values()) for task, chart in CHARTS.items()}

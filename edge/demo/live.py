"""The demo in a terminal: what the subscriber has received, redrawn as it comes."""

import time
from collections import deque
from collections.abc import Iterator

from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from edge.console.kinds import KINDS
from edge.demo.counts import Count
from edge.demo.views import View, describe, open_browser
from edge.formats.records import Values

_BLOCKS = "▁▂▃▄▅▆▇█"
_HISTORY = 400
_LOG_LINES = 7
_STALE_S = 3.0


class Trend:
    """One station's readings as a line of blocks, in the order of `seq` however they arrive."""

    def __init__(self) -> None:
        self.readings: dict[int, Values] = {}
        self.heard_at = 0.0

    def add(self, reading: Values) -> None:
        self.readings[reading["seq"]] = reading
        self.heard_at = time.monotonic()
        if len(self.readings) > _HISTORY:
            del self.readings[min(self.readings)]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        newest = [self.readings[seq] for seq in sorted(self.readings)[-options.max_width :]]
        kind = KINDS[newest[0]["task"]]
        values = [reading["values"].get(kind.followed) for reading in newest]
        # Sizes have no natural range, so theirs is that of the readings.
        ends = [0, kind.top] if kind.top else [value for value in values if value is not None]
        blocks = (" " if value is None else _block(value, min(ends), max(ends)) for value in values)
        yield Text("".join(blocks), "cyan", no_wrap=True)


class LiveView(View):
    def __init__(self) -> None:
        self._trends: dict[str, Trend] = {}
        self._log: deque[Text] = deque([Text()] * _LOG_LINES, maxlen=_LOG_LINES)
        self._tally = ""
        self._invitation = Text()
        self._live = Live(auto_refresh=False)
        self._live.start()

    def note(self, text: str) -> None:
        self._log.append(Text(text, "bold", no_wrap=True, overflow="ellipsis"))
        self._draw()

    def invite(self, site: str, url: str, password: str, user: str | None = None) -> None:
        self._invitation = Text.assemble(
            f"{site.capitalize()} ", (url, "bold"), "  password ", (password, "bold")
        )
        self._draw()
        open_browser(url)

    def record(self, record: Values) -> None:
        if record["kind"] == "reading":
            self._trends.setdefault(record["station"], Trend()).add(record)
        else:
            style = "yellow" if record["values"].get("active") else "green"
            self._log.append(
                Text(f"  #{record['seq']} {record['station']}: {record['event']}", style)
            )

    def tally(self, arrived: int, replayed: int, duplicates: int) -> None:
        self._tally = f"{arrived} records, {replayed} by replay, {duplicates} duplicates dropped"
        self._draw()

    def close(self) -> None:
        self._live.stop()

    def conclude(self, count: Count) -> None:
        self._live.console.print(Text(str(count), "bold red" if count.failure else "bold green"))

    def _draw(self) -> None:
        rows = [part for name in sorted(self._trends) for part in _rows(name, self._trends[name])]
        title = "Perch: what a subscriber receives from a simulated hall"
        panel = Panel(
            Group(self._invitation, "", *rows, "", *self._log), title=title, subtitle=self._tally
        )
        self._live.update(panel, refresh=True)


def _rows(station: str, trend: Trend) -> list[RenderableType]:
    newest = trend.readings[max(trend.readings)]
    silent = time.monotonic() - trend.heard_at > _STALE_S
    alarms = ", ".join(newest["alarms"])
    is_raw = newest["values"].get("calibrated") is False
    gauge: RenderableType = Text("uncalibrated" if is_raw else "", "dim")
    if newest["task"] == "fill":
        level = newest["values"].get("level_pct") or 0
        colour = "yellow" if alarms else "green"
        gauge = ProgressBar(completed=level, complete_style=colour, finished_style="red")
    row = Table.grid(padding=(0, 1))
    for width in (10, 24, 25, 14):
        row.add_column(width=width, no_wrap=True)
    row.add_row(
        Text(station, "bold"),
        Text(describe(newest), "dim" if silent else ""),
        gauge,
        Text("silent", "red") if silent else Text(alarms, "bold yellow"),
    )
    return [row, trend]


def _block(value: float, low: float, high: float) -> str:
    share = (value - low) / (high - low or 1)
    return _BLOCKS[min(int(share * len(_BLOCKS)), len(_BLOCKS) - 1)]

"""What the demo prints as lines: plain, or JSON."""

import json
import os
import sys
import webbrowser
from dataclasses import asdict
from threading import Thread

from edge.demo.counts import Count
from edge.formats.records import Values


class View:
    """A line for each thing that happens."""

    def note(self, text: str) -> None:
        """A step of the tour."""
        print(f"== {text}", flush=True)

    def invite(self, site: str, url: str, password: str, user: str | None = None) -> None:
        name = f"the name {user} and " if user else ""
        self.note(f"The {site} is at {url}, with {name}the password {password}")
        open_browser(url)

    def record(self, record: Values) -> None:
        print(f"{record['seq']:>5}  {record['station']:<10} {describe(record)}", flush=True)

    def tally(self, arrived: int, replayed: int, duplicates: int) -> None:
        """Called several times a second, which is too often for lines."""

    def close(self) -> None:
        """Lines leave nothing to restore."""

    def conclude(self, count: Count) -> None:
        print(count, flush=True)


class JsonView(View):
    def note(self, text: str) -> None:
        self.record({"kind": "note", "note": text})

    def invite(self, site: str, url: str, password: str, user: str | None = None) -> None:
        note = {"kind": "note", "note": f"The {site} is open"}
        self.record({**note, "url": url, "password": password, **({"user": user} if user else {})})

    def record(self, record: Values) -> None:
        print(json.dumps(record), flush=True)

    def conclude(self, count: Count) -> None:
        self.record({"kind": "count", **asdict(count)})


def open_browser(url: str) -> None:
    # Without a screen, a browser for terminals would take this one over.
    if sys.stdout.isatty() and os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}:
        Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def describe(record: Values) -> str:
    values = record["values"]
    if record.get("event") == "pick_started":
        x, y = values["from_mm"]
        seen = f"{values['label']} ({values['confidence']:.2f})"
        return f"{seen} at {x:.0f}, {y:.0f} mm, turned {values['angle_deg']:.0f} degrees"
    if record.get("event") == "pick_ended":
        x, y = values["to_mm"]
        why = f": {values['rejected']}" if values["rejected"] else ""
        return f"  -> {x:.0f}, {y:.0f} mm, {values['outcome']}{why}"
    if record["kind"] == "event":
        return f"event {record['event']}"
    if record["status"] == "invalid":
        return f"invalid ({record['reason']})"
    if record["task"] == "fill":
        text = "no bin" if values["level_pct"] is None else f"{values['level_pct']:.0f}% full"
    elif record["task"] != "size":
        text = f"{values['label']} ({values['confidence']:.2f})"
    elif values["d50_mm"] is None:
        text = "no pieces"
    else:
        text = f"d50 {values['d50_mm']:.1f} mm, d95 {values['d95_mm']:.0f} mm"
    return text if record["status"] == "ok" else f"{text} ({record['status']})"

"""What the demo prints where there is no terminal: plain lines, or JSON lines."""

import json
from dataclasses import asdict, dataclass

from edge.formats.records import Values


@dataclass(frozen=True)
class Count:
    stored: int
    arrived: int
    replayed: int
    duplicates: int
    missing: list[int]

    def __str__(self) -> str:
        return (
            f"{self.arrived} of {self.stored} stored records arrived, {self.replayed} of them by "
            f"replay: {len(self.missing)} missing."
        )


class View:
    """A line for each thing that happens."""

    def note(self, text: str) -> None:
        """A step of the tour."""
        print(f"== {text}", flush=True)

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

    def record(self, record: Values) -> None:
        print(json.dumps(record), flush=True)

    def conclude(self, count: Count) -> None:
        self.record({"kind": "count", **asdict(count)})


def describe(record: Values) -> str:
    if record["kind"] == "event":
        return f"event {record['event']}"
    values = record["values"]
    if record["status"] == "invalid":
        return f"invalid ({record['reason']})"
    if record["task"] == "fill":
        text = "no bin" if values["level_pct"] is None else f"{values['level_pct']:.0f}% full"
    elif values["d50_mm"] is None:
        text = "no pieces"
    else:
        text = f"d50 {values['d50_mm']:.1f} mm, d95 {values['d95_mm']:.0f} mm"
    return text if record["status"] == "ok" else f"{text} ({record['status']})"

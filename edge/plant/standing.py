"""What a station's newest reading is worth at this moment. No server judges that for itself."""

from typing import Any, NamedTuple

from edge import clock
from edge.formats.records import Values, parse_time
from edge.plant.points import WRAP, Point
from edge.station.alarms import BLIND
from edge.station.service import Device
from edge.store.clock_steps import SMALLEST_STEP_S


class Standing(NamedTuple):
    """`status` is one of STATUSES. `record` is empty while it is `none`."""

    status: str
    record: Values
    heartbeat: int
    age_s: float | None = None

    @property
    def good(self) -> bool:
        return self.status == "ok"

    @property
    def version(self) -> tuple[object, ...]:
        """Differs between readings. `seq` alone does not: a store in memory counts from 1."""
        return self.status, self.record.get("store"), self.record.get("seq")

    def served(self, point: Point) -> Any:
        """The point's value if it can be relied on, and otherwise None."""
        if point.kind == "state":
            return self._state(point.name)
        if point.kind == "value":
            return self.measured(point) if self.good else None
        # A raised alarm is held, as in the station. Only a good reading can say that all is well.
        if point.name in self.record.get("alarms", ()):
            return True
        if point.name == BLIND:
            return self.status in ("none", "stale")
        return False if self.good else None

    def measured(self, point: Point) -> Any:
        """The value in the record, however little it is worth."""
        value = self.record.get("values", {}).get(point.spec.name)
        if point.entry is None:
            return value
        return value.get(point.entry) if isinstance(value, dict) else None

    def _state(self, name: str) -> Any:
        return self.record.get(name) if name in ("reason", "seq") else getattr(self, name)


def standing_of(device: Device, station: str) -> Standing:
    settings, record = device.stations[station], device.store.latest().get(station)
    now = clock.now(check_sync=False)
    heartbeat = int(now.uptime_s) % WRAP
    if record is None or record["task"] != settings.task:
        return Standing("none", {}, heartbeat)
    if record["boot"] != now.boot:
        return Standing("stale", record, heartbeat)
    age_s = max(0.0, now.uptime_s - record["uptime_s"])
    current = (
        record["run"] == device.store.origin.run
        and record is not device.outdated.get(station)
        and age_s <= settings.valid_for_s
        and abs(now.unix_s - parse_time(record["time"]).timestamp() - age_s) < SMALLEST_STEP_S
    )
    return Standing(record["status"] if current else "stale", record, heartbeat, age_s)

"""`/metrics`, for Prometheus."""

from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import Metric

from edge import __version__, clock
from edge.formats.records import Values
from edge.plant.clients import Answer, listening
from edge.plant.points import STATUSES, Point, as_number, describe
from edge.plant.serving import Server
from edge.plant.settings import MetricsSettings
from edge.plant.standing import Standing, standing_of
from edge.station.service import Device

# Values keep their own names and units, as labels: Prometheus allows only base units in a name.
_FAMILIES = {
    "perch_value": "A value of a station's newest reading; absent unless that is good.",
    "perch_text": "A text value of a station's newest reading; absent unless that is good.",
    "perch_alarm": "1 if raised, 0 if not; absent if that cannot be told.",
    "perch_reading_good": "Whether the newest reading is ok and current.",
    "perch_reading_status": "1 for the status of the newest reading.",
    "perch_reading_age_seconds": "The time since the newest reading was grabbed.",
    "perch_context_info": "The context on the newest reading.",
    "perch_readings_total": "Readings since the station started.",
    "perch_skipped_total": "Ticks that a station missed while it was measuring.",
    "perch_records_total": "Records that this store has ever committed.",
    "perch_records_unsent": "Stored records that no broker has acknowledged.",
    "perch_disk_free_bytes": "Room left for the data folder.",
    "perch_disk_size_bytes": "The size of the data folder's disk.",
    "perch_disk_short": "Whether less room is left than keep_free.",
    "perch_store_durable": "Whether records reach the disk; 0 while they are held in memory.",
    "perch_link_connected": "Whether the broker is connected; absent if none is set.",
    "perch_settings_problem": "1 while device.yaml cannot run, and the last good settings do.",
    "perch_clock_synced": "Whether the clock can be trusted.",
    "perch_device_info": "The device's names and version.",
}

Sample = tuple[str, dict[str, str], float | None]


class MetricsServer(Server):
    def __init__(self, settings: MetricsSettings, device: Device) -> None:
        super().__init__("metrics", settings.listen)
        self._device = device
        self._points = describe(device.stations)
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    def serving(self) -> AbstractAsyncContextManager[None]:
        return listening(self._address, self._exchange)

    def collect(self) -> list[Metric]:
        families = {
            name: Metric(base, text, "gauge" if base == name else "counter")
            for name, text in _FAMILIES.items()
            for base in [name.removesuffix("_total")]
        }
        health = _health_samples(self._device.health())
        for name, labels, number in [*self._device_samples(), *health, *self._station_samples()]:
            if number is not None:
                families[name].add_sample(name, labels, float(number))
        return [family for family in families.values() if family.samples]

    def _exchange(self, received: bytearray) -> Answer | None:
        if b"\r\n\r\n" not in received:
            return None
        method, _, rest = received.partition(b" ")
        if method != b"GET":
            status, body = "405 Method Not Allowed\r\nAllow: GET", b""
        elif not rest.startswith((b"/metrics ", b"/metrics?")):
            status, body = "404 Not Found", b"see /metrics\n"
        else:
            status, body = "200 OK", generate_latest(self._registry)
        head = (
            f"HTTP/1.1 {status}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
            f"Content-Length: {len(body)}\r\nConnection: close\r\n\r\n"
        )
        return Answer(head.encode() + body, None)

    def _device_samples(self) -> Iterator[Sample]:
        origin, span = self._device.store.origin, self._device.store.span()
        names = {"device": origin.device, "site": origin.site, "version": __version__}
        yield "perch_device_info", names, 1
        yield "perch_records_total", {}, span.last_seq
        yield "perch_records_unsent", {}, span.last_seq - max(span.sent_seq, span.first_seq - 1)
        yield "perch_clock_synced", {}, clock.now().synced

    def _station_samples(self) -> Iterator[Sample]:
        standings = {name: standing_of(self._device, name) for name in self._device.stations}
        for station, standing in standings.items():
            own = {"station": station}
            yield "perch_reading_good", own, standing.good
            yield "perch_reading_age_seconds", own, standing.age_s
            for status in STATUSES:
                yield "perch_reading_status", {**own, "status": status}, status == standing.status
            for name, text in standing.record.get("context", {}).items():
                yield "perch_context_info", {**own, "name": name, "text": text}, 1
        for point in self._points:
            yield from _point_samples(point, standings[point.station])


def _health_samples(health: Values) -> Iterator[Sample]:
    yield "perch_disk_free_bytes", {}, health["disk"]["free_bytes"]
    yield "perch_disk_size_bytes", {}, health["disk"]["total_bytes"]
    yield "perch_disk_short", {}, health["disk"]["short"]
    yield "perch_store_durable", {}, health["durable"]
    yield "perch_link_connected", {}, health["link"] and health["link"]["connected"]
    yield "perch_settings_problem", {}, bool(health.get("settings_problem"))
    for station, own in health["stations"].items():
        yield "perch_readings_total", {"station": station}, own["readings"]
        yield "perch_skipped_total", {"station": station}, own["skipped"]


def _point_samples(point: Point, standing: Standing) -> Iterator[Sample]:
    labels, value = {"station": point.station, "name": point.name}, standing.served(point)
    if point.kind == "state" or value is None:
        return
    if point.kind == "alarm":
        yield "perch_alarm", labels, value
    elif isinstance(value, str):
        yield "perch_text", {**labels, "text": value}, 1
    else:
        labels |= {"unit": point.spec.unit} if point.spec.unit else {}
        if isinstance(value, dict):
            for key, item in value.items():
                number = item if isinstance(item, int | float) else None
                yield "perch_value", {**labels, "key": key}, number
        else:
            yield "perch_value", labels, as_number(value)

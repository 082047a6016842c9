"""What `perch status` shows."""

from edge import clock
from edge.diagnosis.addresses import console_urls
from edge.formats.records import Values, time_fields
from edge.host import Host


def status_of(host: Host) -> Values:
    health, latest, now = host.health(), host.store.latest(), clock.now()
    origin, console = host.store.origin, host.settings.console

    def with_reading(name: str, station: Values) -> Values:
        if station["status"] is None or name not in latest:
            return {**station, "values": {}, "age_s": None}
        # Curves and boxes would not fit an answer.
        values = {k: v for k, v in latest[name]["values"].items() if not isinstance(v, dict | list)}
        age_s = round(now.uptime_s - latest[name]["uptime_s"], 3)
        return {**station, "values": values, "age_s": age_s}

    return {
        "device": origin.device,
        "site": origin.site,
        "store": origin.store,
        **time_fields(now),
        **host.store.span()._asdict(),
        **health,
        "console_urls": console_urls(console.listen) if console else [],
        "stations": {name: with_reading(name, one) for name, one in health["stations"].items()},
    }

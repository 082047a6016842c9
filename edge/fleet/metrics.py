"""`/metrics`, for Prometheus. A station's metrics have the names that they have on its device."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Query
from sqlalchemy import Connection, func, select
from starlette.responses import Response

from edge import __version__, clock
from edge.errors import InputError
from edge.fleet import tables
from edge.fleet.api import stations, units
from edge.fleet.api.descriptions import descriptions, specs_of
from edge.fleet.api.health import UNSENT, bit_of, named, standing
from edge.fleet.api.parameters import OfUnits
from edge.fleet.charted import HEADLINES
from edge.fleet.collector import bulk
from edge.fleet.context import Fleet
from edge.fleet.loose import as_mapping, as_number
from edge.fleet.room import room_bytes
from edge.fleet.webhook.queue import outbox

# Its family's name, its labels as they stand between the braces, and its number.
Sample = tuple[str, str, float]

_MOST_IN_FULL = 500
_FAMILIES = {
    "perch_fleet_info": "The service's version.",
    "perch_fleet_broker_connected": "Whether this collector hears the broker.",
    "perch_fleet_room_bytes": "Room for more records; absent with PostgreSQL.",
    "perch_fleet_records_total": "Records stored.",
    "perch_fleet_duplicates_total": "Records that came again, and were dropped.",
    "perch_fleet_set_aside_total": "Messages that could not be stored.",
    "perch_fleet_replays_total": "Replays asked for.",
    "perch_fleet_webhooks_given_up_total": "Webhook messages that were never taken.",
    "perch_fleet_webhooks_waiting": "Webhook messages that are yet to be taken.",
    "perch_fleet_records_unsent": "Records that wait on devices.",
    "perch_fleet_records_missing": "Records that the fleet is asking for again.",
    "perch_fleet_records_lost": "Records that can no longer be had.",
    "perch_fleet_units": "Units in service.",
    "perch_fleet_units_concerned": "Units with each concern.",
    "perch_unit_online": "Whether a unit is online.",
    "perch_unit_concern": "1 for each concern of a unit; absent otherwise.",
    "perch_reading_good": "Whether the newest reading is ok and current.",
    "perch_value": "A value of a station's newest reading; absent unless that is good.",
    "perch_text": "A text value of a station's newest reading; absent unless that is good.",
    "perch_alarm": "1 for each alarm that is raised; absent otherwise.",
}
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})
_NEWEST = tables.stations.c


def router(fleet: Fleet) -> APIRouter:
    routes = APIRouter()

    @routes.get("/metrics", response_class=Response)
    def metrics(wanted: Annotated[OfUnits, Query()]) -> Response:
        """The whole fleet with each station's main value, or a site or device with every value."""
        now = clock.now().unix_s
        with fleet.engine.connect() as connection:
            ranked = units.rank(connection, now, *units.conditions_of(wanted))
            samples = [*_of_units(ranked), *_of_stations(connection, now, wanted)]
            if not (wanted.site or wanted.device):
                samples += _of_fleet(connection, fleet, ranked)
        return Response(_exposition(samples), media_type="text/plain; version=0.0.4")

    return routes


def _exposition(samples: list[Sample]) -> str:
    """By hand, as prometheus_client takes too long for the 60,000 lines of a large fleet."""
    lines: dict[str, list[str]] = {name: [] for name in _FAMILIES}
    for name, labels, number in samples:
        lines[name].append(f"{name}{{{labels}}} {number}\n" if labels else f"{name} {number}\n")
    return "".join(
        f"# HELP {name} {_FAMILIES[name]}\n# TYPE {name} {kind}\n{''.join(own)}"
        for name, own in lines.items()
        if own
        for kind in ["counter" if name.endswith("_total") else "gauge"]
    )


def _of_fleet(connection: Connection, fleet: Fleet, ranked: list[units.Ranked]) -> Iterator[Sample]:
    yield "perch_fleet_info", f'version="{__version__}"', 1
    yield "perch_fleet_broker_connected", "", int(fleet.problem() is None)
    if (room := room_bytes(fleet)) is not None:
        yield "perch_fleet_room_bytes", "", room
    totals = bulk.totals(connection)
    for name in _FAMILIES:
        if name.endswith("_total"):
            yield name, "", totals.get(name.removeprefix("perch_fleet_").removesuffix("_total"), 0)
    yield (
        "perch_fleet_webhooks_waiting",
        "",
        connection.scalar(select(func.count(outbox.c.id))) or 0,
    )
    counts = {"unsent": UNSENT, "missing": tables.devices.c.missing, "lost": tables.devices.c.lost}
    sums = connection.execute(select(*map(func.sum, counts.values()))).one()
    for name, total in zip(counts, sums, strict=True):
        yield f"perch_fleet_records_{name}", "", total or 0
    yield "perch_fleet_units", "", len(ranked)
    for name, count in units.counts(ranked).items():
        yield "perch_fleet_units_concerned", f'concern="{name}"', count


def _of_units(ranked: list[units.Ranked]) -> Iterator[Sample]:
    offline = bit_of("offline")
    for site, device, bits in ranked:
        own = f'site="{site}",device="{device}"'
        yield "perch_unit_online", own, 0 if bits & offline else 1
        for concern in named(bits):
            yield "perch_unit_concern", f'{own},concern="{concern}"', 1


def _of_stations(connection: Connection, now: float, wanted: OfUnits) -> Iterator[Sample]:
    columns = (*stations.NAMES, standing(now), *_NEWEST["task", "value", "alarms"])
    query = stations.in_service(connection, stations.OfStations(**dict(wanted)), *columns)
    if in_full := bool(wanted.site or wanted.device):
        body = select(tables.records.c.body).filter_by(id=_NEWEST.record_id)
        description = select(descriptions.c.described).where(
            tables.same_station(descriptions, tables.stations)
        )
        query = query.add_columns(body.scalar_subquery(), description.scalar_subquery())
        query = query.limit(_MOST_IN_FULL + 1)
    rows: Sequence[Any] = connection.execute(query).all()
    if in_full and len(rows) > _MOST_IN_FULL:
        raise InputError(f"site: has over {_MOST_IN_FULL} stations; ask for a device, or for all")
    for device, site, station, status, task, value, alarms, *whole in rows:
        own = f'site="{site}",device="{device}",station="{station}"'
        yield "perch_reading_good", own, int(status == "ok")
        for alarm in set(alarms.split(",")) if alarms else ():
            yield "perch_alarm", f'{own},name="{alarm.translate(_ESCAPES)}"', 1
        if status == "ok" and whole:
            yield from _every_value(own, task, *whole)
        elif status == "ok" and value is not None:
            name, _, unit = HEADLINES[task]
            yield "perch_value", f'{own},name="{name}",unit="{unit}"', value


def _every_value(
    own: str, task: str | None, body: str, description: str | None
) -> Iterator[Sample]:
    reading = orjson.loads(body)
    for spec in specs_of(description, task, [reading]):
        labels = f'{own},name="{spec.name.translate(_ESCAPES)}"'
        value = as_mapping(reading.get("values")).get(spec.name)
        if isinstance(value, str):
            yield "perch_text", f'{labels},text="{value.translate(_ESCAPES)}"', 1
            continue
        labels += f',unit="{spec.unit.translate(_ESCAPES)}"' if spec.unit else ""
        if isinstance(value, dict):
            entries = {f'{labels},key="{k.translate(_ESCAPES)}"': v for k, v in value.items()}
        else:
            entries = {labels: len(value) if isinstance(value, list) else value}
        for named_as, entry in entries.items():
            if (number := int(entry) if isinstance(entry, bool) else as_number(entry)) is not None:
                yield "perch_value", named_as, number

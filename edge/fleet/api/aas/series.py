"""A station's readings as a Time Series submodel after IDTA 02008, version 1.1."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, urlencode

import orjson

from edge.fleet.api.aas.elements import (
    Element,
    clean,
    collection,
    english,
    external,
    id_short,
    phrase,
    prop,
    submodel,
)
from edge.fleet.api.aas.shell import Asset
from edge.fleet.api.descriptions import Spec
from edge.fleet.api.times import iso
from edge.fleet.loose import as_mapping, as_number
from edge.formats.records import Values

# With its Unix time.
Timed = tuple[float, Values]

_IEC_61360 = "https://admin-shell.io/DataSpecificationTemplates/DataSpecificationIec61360/3/0"
_XS = {"number": "xs:double", "integer": "xs:long", "boolean": "xs:boolean"}
_OWN_FIELDS = ("Time", "Status", "Reason", "Alarms", "Context")
_LONGEST_PREFERRED_NAME = 255


def time_series(
    asset: Asset, specs: Sequence[Spec], readings: Sequence[Timed], endpoint: str
) -> Element:
    """`readings` stand in the submodel itself, and `endpoint` has all others."""
    fields = _fields(specs)
    metadata = [
        phrase("Name", _idta("Metadata/Name"), asset.name),
        _record("Record", asset, fields, None),
    ]
    records = (_record(f"Record{n:03}", asset, fields, one) for n, one in enumerate(readings))
    times = [iso(time) for time, _ in readings] or [None]
    internal = [
        prop("RecordCount", _idta("Segment/RecordCount"), "xs:long", str(len(readings))),
        prop("StartTime", _idta("Segment/StartTime"), "xs:string", times[0]),
        prop("EndTime", _idta("Segment/EndTime"), "xs:string", times[-1]),
        collection("Records", _idta("Records"), records),
    ]
    query = urlencode({**asset.unit._asdict(), "station": asset.station, "kind": "reading"})
    linked = [
        prop("Endpoint", _idta("Endpoint"), "xs:string", endpoint),
        prop("Query", _idta("Query"), "xs:string", query),
    ]
    segments = [
        collection("InternalSegment", _idta("Segments/InternalSegment"), internal),
        collection("LinkedSegment", _idta("Segments/LinkedSegment"), linked),
    ]
    members = [
        collection("Metadata", _idta("Metadata"), metadata),
        collection("Segments", _idta("Segments"), segments),
    ]
    meaning = "https://admin-shell.io/idta/TimeSeries/1/1"
    return submodel("TimeSeries", meaning, asset.identifier("timeseries"), members)


def concepts(asset: Asset, specs: Sequence[Spec]) -> list[Element]:
    """What each value means, and its unit."""
    return [
        {
            "modelType": "ConceptDescription",
            "id": _meaning(asset, name),
            "idShort": name,
            "embeddedDataSpecifications": [
                {
                    "dataSpecification": external(_IEC_61360),
                    "dataSpecificationContent": {
                        "modelType": "DataSpecificationIec61360",
                        "preferredName": english(spec.name or name, _LONGEST_PREFERRED_NAME),
                        "definition": english(spec.description or name),
                        **({"unit": clean(spec.unit)} if spec.unit else {}),
                    },
                }
            ],
        }
        for name, spec in _fields(specs).items()
    ]


def _fields(specs: Sequence[Spec]) -> dict[str, Spec]:
    """By idShort, which must be unique although two names can give the same."""
    fields: dict[str, Spec] = {}
    for spec in specs:
        name = id_short(spec.name)
        while name in fields or name in _OWN_FIELDS:
            name = id_short(f"v{len(fields)}_{name}")
        fields[name] = spec
    return fields


def _record(name: str, asset: Asset, fields: dict[str, Spec], timed: Timed | None) -> Element:
    """Without a reading, it is the definition of a record. Only an `ok` reading gives values."""
    time, reading = timed or (None, {})
    values = as_mapping(reading.get("values")) if reading.get("status") == "ok" else {}
    members = [
        prop("Time", _idta("UtcTime"), "xs:dateTime", iso(time)),
        prop("Status", "urn:perch:status", "xs:string", reading.get("status")),
        prop("Reason", "urn:perch:reason", "xs:string", reading.get("reason")),
        prop("Alarms", "urn:perch:alarms", "xs:string", " ".join(reading.get("alarms", ()))),
        prop("Context", "urn:perch:context", "xs:string", _text("object", reading.get("context"))),
    ]
    for short, spec in fields.items():
        text = _text(spec.type, values.get(spec.name))
        member = prop(short, _meaning(asset, short), _XS.get(spec.type, "xs:string"), text)
        if timed is None and (about := ", in ".join(filter(None, (spec.description, spec.unit)))):
            member["description"] = english(about)
        members.append(member)
    return collection(name, _idta("Record"), members)


def _text(kind: str, value: Any) -> str | None:
    """None if it is null, or not of the declared type."""
    fits = {
        "number": as_number(value) is not None,
        "integer": type(value) is int and abs(value) < 2**63,
        "boolean": isinstance(value, bool),
    }
    if not fits.get(kind, value is not None):
        return None
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def _meaning(asset: Asset, name: str) -> str:
    return f"urn:perch:value:{quote((asset.task or '')[:64], safe='')}:{name}"


def _idta(name: str) -> str:
    return f"https://admin-shell.io/idta/TimeSeries/{name}/1/1"

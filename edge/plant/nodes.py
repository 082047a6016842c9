"""The points as OPC UA nodes, each with the status that its reading deserves."""

from collections.abc import Callable
from datetime import datetime, timezone
from typing import Any

from asyncua import ua
from asyncua.common.node import Node
from asyncua.server.server import Server
from asyncua.ua.attribute_ids import AttributeIds
from asyncua.ua.status_codes import StatusCodes

from edge.formats.records import parse_time, to_json
from edge.plant.points import Point, describe
from edge.plant.standing import Standing, standing_of
from edge.station.alarms import BLIND
from edge.station.service import Device

_NAMESPACE = "urn:perch:stations"
_FOLDERS = {"state": "state", "alarm": "alarms", "value": "values"}
_TYPES: dict[str, tuple[ua.VariantType, Callable[[Any], Any]]] = {
    "number": (ua.VariantType.Double, float),
    "integer": (ua.VariantType.Int64, int),
    "boolean": (ua.VariantType.Boolean, bool),
    "string": (ua.VariantType.String, str),
    "array": (ua.VariantType.String, to_json),
    "object": (ua.VariantType.String, to_json),
}
_WITHOUT_VALUE = {
    "none": StatusCodes.BadWaitingForInitialData,
    "ok": StatusCodes.BadNoData,
    "uncertain": StatusCodes.BadNoData,
    "invalid": StatusCodes.BadSensorFailure,
    "stale": StatusCodes.BadNoCommunication,
}


class Nodes:
    """A node's id is its path, such as `belt.values.d50_mm`, so it never changes."""

    def __init__(self, server: Server, device: Device) -> None:
        self._server = server
        self._device = device
        self._nodes: list[tuple[Point, ua.NodeId]] = []
        self._shown: dict[ua.NodeId, object] = {}

    async def create(self) -> None:
        space = await self._server.register_namespace(_NAMESPACE)

        def named(path: str, name: str) -> tuple[ua.NodeId, ua.QualifiedName]:
            return ua.NodeId(ua.String(path), ua.Int16(space)), ua.QualifiedName(name, space)

        folders: dict[tuple[str, str], Node] = {}
        for station, settings in self._device.stations.items():
            parent = await self._server.nodes.objects.add_object(*named(station, station))
            await _describe(parent, settings.title or station)
            for kind, name in _FOLDERS.items():
                folders[station, kind] = await parent.add_folder(*named(f"{station}.{name}", name))
        for point in describe(self._device.stations):
            path = f"{point.station}.{_FOLDERS[point.kind]}.{point.name}"
            variant_type, _ = _TYPES[point.spec.type]
            node = await folders[point.station, point.kind].add_variable(
                *named(path, point.name), ua.get_default_value(variant_type), variant_type
            )
            await _describe(node, point.spec.description)
            if point.spec.unit:
                unit = ua.EUInformation(UnitId=ua.Int32(-1))
                unit.DisplayName = ua.LocalizedText(point.spec.unit)
                unit_id, _ = named(f"{path}.unit", "")
                await node.add_property(unit_id, ua.QualifiedName("EngineeringUnits"), unit)
            self._nodes.append((point, node.nodeid))
        await self.refresh()

    async def refresh(self, *_: object) -> None:
        standings = {name: standing_of(self._device, name) for name in self._device.stations}
        for point, node_id in self._nodes:
            standing = standings[point.station]
            value, code = _judge(point, standing)
            shown = (value, code, standing.version)
            if self._shown.get(node_id) != shown:
                self._shown[node_id] = shown
                await self._server.write_attribute_value(
                    node_id, _data(point, standing, value, code)
                )


def _judge(point: Point, standing: Standing) -> tuple[Any, int]:
    if (value := standing.served(point)) is not None:
        held = point.kind == "alarm" and point.name != BLIND and not standing.good
        return value, StatusCodes.UncertainLastUsableValue if held else StatusCodes.Good
    if point.kind == "state" and point.name == "reason":
        return "", StatusCodes.Good
    doubtful = point.kind == "value" and standing.status == "uncertain"
    if doubtful and (value := standing.measured(point)) is not None:
        return value, StatusCodes.UncertainSensorNotAccurate
    return None, _WITHOUT_VALUE[standing.status]


def _data(point: Point, standing: Standing, value: Any, code: int) -> ua.DataValue:
    variant_type, convert = _TYPES[point.spec.type]
    try:
        variant = ua.Variant() if value is None else ua.Variant(convert(value), variant_type)
    except (TypeError, ValueError):
        # One value that breaks its task's description must not freeze the others as good.
        variant, code = ua.Variant(), StatusCodes.BadTypeMismatch
    now: Any = datetime.now(timezone.utc)
    is_measured = point.kind == "value" and value is not None
    source: Any = parse_time(standing.record["time"]) if is_measured else now
    return ua.DataValue(
        variant, ua.StatusCode(ua.UInt32(code)), SourceTimestamp=source, ServerTimestamp=now
    )


async def _describe(node: Node, text: str) -> None:
    description = ua.DataValue(ua.Variant(ua.LocalizedText(text)))
    await node.write_attribute(AttributeIds.Description, description)

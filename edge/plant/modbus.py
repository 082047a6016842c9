"""Modbus TCP, with the one function that reads input registers. Nothing can be written."""

import asyncio
import math
import struct
from contextlib import AbstractAsyncContextManager

from edge.plant.points import STATUSES, WRAP, Point, as_number
from edge.plant.registers import BLOCK, WIDTH, register_map
from edge.plant.serving import Server, listening
from edge.plant.settings import ModbusSettings
from edge.plant.standing import Standing, standing_of
from edge.station.service import Device

# Transaction, protocol, the length of what follows it, unit.
_HEADER = struct.Struct(">HHHB")
_MAX_LENGTH = 254
_READ_INPUT_REGISTERS = 4
_MAX_REGISTERS = 125
_ILLEGAL_FUNCTION, _ILLEGAL_ADDRESS, _ILLEGAL_VALUE = 1, 2, 3
_LARGEST_FLOAT32 = 3.4e38


class ModbusServer(Server):
    """Each answer is worked out when it is asked for, so an idle server never wakes."""

    def __init__(self, settings: ModbusSettings, device: Device) -> None:
        super().__init__("modbus", settings.listen)
        self._device = device
        self._points = register_map(device.data_dir, device.stations, settings.entries)
        self._end = (max(self._points, default=-1) // BLOCK + 1) * BLOCK

    def serving(self) -> AbstractAsyncContextManager[None]:
        return listening(self._address, self._exchange)

    async def _exchange(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> bool:
        transaction, protocol, length, unit = _HEADER.unpack(await reader.readexactly(_HEADER.size))
        if protocol != 0 or not 2 <= length <= _MAX_LENGTH:
            return False
        answer = self._answer(await reader.readexactly(length - 1))
        writer.write(_HEADER.pack(transaction, 0, len(answer) + 1, unit) + answer)
        return True

    def _answer(self, request: bytes) -> bytes:
        function = request[0]
        first, count = struct.unpack(">HH", request[1:]) if len(request) == 5 else (0, 0)
        if function != _READ_INPUT_REGISTERS:
            refusal = _ILLEGAL_FUNCTION
        elif not 1 <= count <= _MAX_REGISTERS:
            refusal = _ILLEGAL_VALUE
        elif first + count > self._end:
            refusal = _ILLEGAL_ADDRESS
        else:
            return bytes([function, 2 * count]) + self._registers(first, count)
        return bytes([function | 0x80, refusal])

    def _registers(self, first: int, count: int) -> bytes:
        skipped = first % WIDTH
        points = [self._points.get(at) for at in range(first - skipped, first + count, WIDTH)]
        # All that one answer says of a station comes from one reading.
        stations = {point.station for point in points if point}
        standings = {station: standing_of(self._device, station) for station in stations}
        numbers = [_number(p, standings[p.station]) if p else math.nan for p in points]
        return struct.pack(f">{len(numbers)}f", *numbers)[2 * skipped :][: 2 * count]


def _number(point: Point, standing: Standing) -> float:
    value = standing.served(point)
    if point.kind == "state" and value is not None:
        if point.name == "status":
            return STATUSES.index(value)
        if point.name == "seq":
            return value % WRAP
    number = as_number(value)
    return math.nan if number is None or abs(number) > _LARGEST_FLOAT32 else number

"""Modbus TCP, with the one function that reads input registers. Nothing can be written."""

import math
import struct
from contextlib import AbstractAsyncContextManager
from itertools import groupby

from edge.plant.clients import Answer, listening
from edge.plant.points import STATUSES, TICKING, WRAP, Point, as_number
from edge.plant.registers import BLOCK, WIDTH, served_registers
from edge.plant.serving import Server
from edge.plant.settings import ModbusSettings
from edge.plant.standing import Standing, standing_of
from edge.station.service import Device

# Transaction, protocol, the length of what follows it, unit.
_HEADER = struct.Struct(">HHHB")
_FLOAT = struct.Struct(">f")
_UNUSED = _FLOAT.pack(math.nan) * (BLOCK // WIDTH)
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
        points, self._end = served_registers(device.data_dir, device.stations, settings.entries)
        by_block = groupby(points.items(), lambda item: item[0] // BLOCK)
        self._blocks = {number: _Block(dict(own)) for number, own in by_block}

    def serving(self) -> AbstractAsyncContextManager[None]:
        return listening(self._address, self._exchange)

    def _exchange(self, received: bytearray) -> Answer | None:
        if len(received) < _HEADER.size:
            return None
        transaction, protocol, length, unit = _HEADER.unpack_from(received)
        if protocol != 0 or not 2 <= length <= _MAX_LENGTH:
            return Answer(b"", None)
        if len(received) < (end := _HEADER.size - 1 + length):
            return None
        answer = self._answer(received[_HEADER.size : end])
        return Answer(_HEADER.pack(transaction, 0, len(answer) + 1, unit) + answer, end)

    def _answer(self, request: bytearray) -> bytes:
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
        # All that one answer says of a station comes from one reading.
        standings: dict[str, Standing] = {}
        blocks = b""
        for number in range(first // BLOCK, (first + count - 1) // BLOCK + 1):
            if (block := self._blocks.get(number)) is None:
                blocks += _UNUSED
                continue
            if block.station not in standings:
                standings[block.station] = standing_of(self._device, block.station)
            blocks += block.packed(standings[block.station])
        start = 2 * (first % BLOCK)
        return blocks[start : start + 2 * count]


class _Block:
    """BLOCK registers of one station. Between two readings, only the ticking ones are packed."""

    def __init__(self, points: dict[int, Point]) -> None:
        self.station = next(iter(points.values())).station
        self._points = {2 * (at % BLOCK): point for at, point in points.items()}
        self._ticking = {at: p for at, p in self._points.items() if p.name in TICKING}
        self._bytes = bytearray(_UNUSED)
        self._version: object = None

    def packed(self, standing: Standing) -> bytearray:
        version = standing.version
        for offset, point in (self._ticking if version == self._version else self._points).items():
            _FLOAT.pack_into(self._bytes, offset, _number(point, standing))
        # Last: after a failure above, the rest of the bytes are an earlier reading's.
        self._version = version
        return self._bytes


def _number(point: Point, standing: Standing) -> float:
    value = standing.served(point)
    if point.kind == "state" and value is not None:
        if point.name == "status":
            return STATUSES.index(value)
        if point.name == "seq":
            return value % WRAP
    number = as_number(value)
    return math.nan if number is None or abs(number) > _LARGEST_FLOAT32 else number

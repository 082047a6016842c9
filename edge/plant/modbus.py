"""Modbus TCP, with the one function that reads input registers. Nothing can be written."""

import math
import struct
from contextlib import AbstractAsyncContextManager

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
        self._points, self._end = served_registers(
            device.data_dir, device.stations, settings.entries
        )
        self._owners = {at // BLOCK: point.station for at, point in self._points.items()}
        self._packed: dict[int, tuple[object, bytearray, list[int]]] = {}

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
        numbers = range(first // BLOCK, (first + count - 1) // BLOCK + 1)
        # All that one answer says of a station comes from one reading.
        stations = {self._owners[number] for number in numbers if number in self._owners}
        standings = {station: standing_of(self._device, station) for station in stations}
        blocks = b"".join(
            self._block(n, standings[self._owners[n]]) if n in self._owners else _UNUSED
            for n in numbers
        )
        return blocks[2 * (first % BLOCK) :][: 2 * count]

    def _block(self, number: int, standing: Standing) -> bytearray:
        """Between two readings, only what follows the clock is packed anew."""
        version = standing.version
        packed_version, block, addresses = self._packed.get(number, (None, bytearray(), []))
        if packed_version != version:
            block = bytearray(_UNUSED)
            addresses = [at for at in self._points if at // BLOCK == number]
            ticking = [at for at in addresses if self._points[at].name in TICKING]
            self._packed[number] = (version, block, ticking)
        for at in addresses:
            _FLOAT.pack_into(block, 2 * (at % BLOCK), _number(self._points[at], standing))
        return block


def _number(point: Point, standing: Standing) -> float:
    value = standing.served(point)
    if point.kind == "state" and value is not None:
        if point.name == "status":
            return STATUSES.index(value)
        if point.name == "seq":
            return value % WRAP
    number = as_number(value)
    return math.nan if number is None or abs(number) > _LARGEST_FLOAT32 else number

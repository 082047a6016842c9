"""Answers requests over TCP in turns, so that no client can crowd out another."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import NamedTuple, cast

from edge.config.address import Address

MAX_CLIENTS = 32

_MAX_REQUEST_BYTES = 16_384


class Answer(NamedTuple):
    content: bytes
    # The length of the request, or None to hang up after the answer.
    used: int | None


# Answers the first request in what has been received, or gives None while that is incomplete.
Exchange = Callable[[bytearray], Answer | None]


@asynccontextmanager
async def listening(address: Address, exchange: Exchange) -> AsyncIterator[None]:
    clients: set[_Client] = set()
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: _Client(clients, exchange), *address)
    try:
        yield
    finally:
        server.close()
        for client in clients:
            client.transport.abort()


class _Client(asyncio.BufferedProtocol):
    """Nothing more is read from it while a request of its own waits, or an answer to it."""

    def __init__(self, clients: set["_Client"], exchange: Exchange) -> None:
        self._clients = clients
        self._exchange = exchange
        self._inbox = bytearray(_MAX_REQUEST_BYTES)
        self._received = bytearray()
        self._congested = False
        # One that never asked anything makes way first, then the longest silent.
        self.claim = (False, time.monotonic())

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        if len(self._clients) >= MAX_CLIENTS:
            weakest = min(self._clients, key=lambda client: client.claim)
            self._clients.remove(weakest)
            weakest.transport.abort()
        self._clients.add(self)

    def connection_lost(self, error: Exception | None) -> None:
        self._clients.discard(self)

    def get_buffer(self, size_hint: int) -> bytearray:
        return self._inbox

    def buffer_updated(self, count: int) -> None:
        self._received += self._inbox[:count]
        self._take_turn()

    def pause_writing(self) -> None:
        self._congested = True

    def resume_writing(self) -> None:
        self._congested = False
        asyncio.get_running_loop().call_soon(self._take_turn)

    def _take_turn(self) -> None:
        transport = self.transport
        if transport.is_closing():
            return
        if (answer := self._exchange(self._received)) is None:
            if len(self._received) > _MAX_REQUEST_BYTES:
                transport.abort()
            transport.resume_reading()
            return
        self.claim = (True, time.monotonic())
        transport.write(answer.content)
        del self._received[: answer.used]
        if answer.used is None:
            transport.close()
        elif self._congested:
            transport.pause_reading()
        elif self._received:
            transport.pause_reading()
            asyncio.get_running_loop().call_soon(self._take_turn)
        else:
            transport.resume_reading()

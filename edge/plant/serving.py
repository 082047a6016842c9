"""Runs a server on a thread of its own, where no client can take the stations' time."""

import asyncio
import os
import selectors
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from threading import Event, Thread

from edge.errors import PerchError
from edge.plant.settings import Address

MAX_CLIENTS = 32

_CPU_SHARE = 0.1
_BURST_CPU_S = 0.05
_STOP_S = 0.25
_MAX_REQUEST_BYTES = 16_384

# Answers one request, and returns whether the client may send another.
Exchange = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[bool]]


class Server:
    """A Service that listens. `serving` holds the port for as long as it is entered."""

    def __init__(self, section: str, address: Address) -> None:
        self._section = section
        self._address = address
        self._selector = _Rationed()
        self._stopping = asyncio.Event()

    def serving(self) -> AbstractAsyncContextManager[object]:
        raise NotImplementedError

    def start(self) -> None:
        self._loop = asyncio.SelectorEventLoop(self._selector)
        started: Future[None] = Future()
        self._thread = Thread(target=self._run, args=(started,), name=self._section, daemon=True)
        self._thread.start()
        try:
            started.result()
        except OSError as error:
            raise PerchError(
                f"{self._section}.listen: cannot listen on {self._address} "
                f"({os.strerror(error.errno or 0)}); choose another address or port"
            ) from None

    def stop(self) -> None:
        self._selector.unrationed.set()
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join(_STOP_S)

    def obey(self, command: object) -> dict[str, object]:
        raise PerchError(f"{self._section} takes no commands")

    def _run(self, started: Future[None]) -> None:
        try:
            self._loop.run_until_complete(self._serve(started))
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)
        finally:
            self._loop.close()

    async def _serve(self, started: Future[None]) -> None:
        try:
            async with self.serving():
                self._selector.ration()
                started.set_result(None)
                await self._stopping.wait()
        finally:
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)


class _Rationed(selectors.DefaultSelector):
    """Holds its thread to a share of a core, and so of the interpreter's lock."""

    def __init__(self) -> None:
        super().__init__()
        self.unrationed = Event()
        self.unrationed.set()
        self._cpu_s = self._paid_at = 0.0

    def ration(self) -> None:
        self._cpu_s = time.thread_time()
        self.unrationed.clear()

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if not self.unrationed.is_set():
            now, cpu_s = time.monotonic(), time.thread_time()
            earliest = now - _BURST_CPU_S / _CPU_SHARE
            self._paid_at = max(self._paid_at, earliest) + (cpu_s - self._cpu_s) / _CPU_SHARE
            self._cpu_s = cpu_s
            if self._paid_at > now:
                self.unrationed.wait(self._paid_at - now)
        return super().select(timeout)


@asynccontextmanager
async def listening(address: Address, exchange: Exchange) -> AsyncIterator[None]:
    """When too many connect, one that never asked anything goes, or else the longest silent."""
    heard_at: dict[asyncio.StreamWriter, tuple[bool, float]] = {}

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(heard_at) >= MAX_CLIENTS:
            quietest = min(heard_at, key=heard_at.__getitem__)
            del heard_at[quietest]
            quietest.transport.abort()
        heard_at[writer] = (False, time.monotonic())
        gone = (OSError, EOFError, asyncio.LimitOverrunError, asyncio.CancelledError)
        try:
            with suppress(*gone):
                while await exchange(reader, writer) and writer in heard_at:
                    heard_at[writer] = (True, time.monotonic())
                    await writer.drain()
                    # Its next request may be here already, and other clients come first.
                    await asyncio.sleep(0)
                writer.close()
                await writer.wait_closed()
        finally:
            heard_at.pop(writer, None)
            writer.transport.abort()

    server = await asyncio.start_server(converse, *address, limit=_MAX_REQUEST_BYTES)
    try:
        yield
    finally:
        server.close()

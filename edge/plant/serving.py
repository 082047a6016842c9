"""Runs a server on a thread of its own, where no client can take the stations' time."""

import asyncio
import os
import selectors
import socket
import time
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager
from threading import Event, Thread

from edge.config.address import Address
from edge.errors import PerchError
from edge.station.service import ServiceError

_CPU_SHARE = 0.1
_BURST_CPU_S = 0.05
_STOP_S = 0.25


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
        started: Future[None] = Future()
        self._thread = Thread(target=self._run, args=(started,), name=self._section, daemon=True)
        family = socket.AF_INET6 if ":" in self._address.host else socket.AF_INET
        try:
            # OPC UA works for a second before it binds, and a server that fails is tried again.
            socket.create_server(self._address, family=family).close()
            self._loop = asyncio.SelectorEventLoop(self._selector)
            self._thread.start()
            started.result()
        except OSError as error:
            raise ServiceError(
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

"""Serves a site from a thread, so that the program keeps its main thread and its signals."""

import logging
import socket
import ssl
from pathlib import Path
from threading import Thread

import uvicorn
from starlette.types import ASGIApp

from edge.config.address import Address
from edge.errors import InputError, PerchError

_MOST_CONNECTIONS = 200
_STOP_S = 0.5


class WebServer:
    """With `tls`, a certificate and its key, it speaks HTTPS. Port 0 takes a free one."""

    def __init__(
        self,
        app: ASGIApp,
        listen: Address,
        tls: tuple[Path, Path] | None = None,
        *,
        behind_proxy: bool = False,
    ) -> None:
        self.address = listen
        self._tls = tls
        self._server = uvicorn.Server(
            uvicorn.Config(
                app,
                ssl_certfile=tls and tls[0],
                ssl_keyfile=tls and tls[1],
                log_config=None,
                log_level=logging.ERROR,
                access_log=False,
                server_header=False,
                # Or a client on loopback could name a new address for each guess.
                proxy_headers=behind_proxy,
                lifespan="off",
                ws="none",
                limit_concurrency=_MOST_CONNECTIONS,
                timeout_graceful_shutdown=1,
            )
        )

    @property
    def url(self) -> str:
        return f"{'https' if self._tls else 'http'}://{self.address}"

    def start(self) -> None:
        """Raises PerchError, such as for a port that is taken."""
        try:
            self._server.config.load()
        except (OSError, ssl.SSLError) as error:
            raise InputError(
                f"{self._tls and self._tls[0]}: cannot be used ({error.strerror}); "
                "give a PEM certificate and its key, without a passphrase"
            ) from None
        family = socket.AF_INET6 if ":" in self.address.host else socket.AF_INET
        try:
            listener = socket.create_server(self.address, family=family)
        except OSError as error:
            raise PerchError(
                f"cannot listen on {self.address} ({error.strerror}); choose another address"
            ) from None
        # Accepted connections inherit it. Without it, each answer waits 40 ms for an ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.address = self.address._replace(port=listener.getsockname()[1])
        self._thread = Thread(target=self._server.run, args=([listener],), name="web", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._server.should_exit = True
        self._thread.join(_STOP_S)

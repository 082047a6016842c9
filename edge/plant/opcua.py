"""The OPC UA server: who may connect, and when its nodes are brought up to date."""

import asyncio
import logging
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from datetime import datetime, timezone
from typing import Any

from asyncua import ua
from asyncua.common.callback import CallbackType
from asyncua.crypto.permission_rules import SimpleRoleRuleset, User, UserRole
from asyncua.server.internal_server import InternalServer
from asyncua.server.server import Server as UaServer
from asyncua.server.user_managers import UserManager
from asyncua.ua.object_ids import ObjectIds
from cryptography.hazmat.primitives.serialization import Encoding

from edge import __version__
from edge.formats.certificates import read_certificate
from edge.plant.certificate import own_identity
from edge.plant.clients import MAX_CLIENTS
from edge.plant.nodes import Nodes
from edge.plant.serving import Server
from edge.plant.settings import OpcUaSettings
from edge.station.service import Device

_ENCRYPTED = [
    ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt,
    ua.SecurityPolicyType.Aes128Sha256RsaOaep_SignAndEncrypt,
    ua.SecurityPolicyType.Aes256Sha256RsaPss_SignAndEncrypt,
]
_CHANGING = {
    ObjectIds.WriteRequest_Encoding_DefaultBinary,
    ObjectIds.CallRequest_Encoding_DefaultBinary,
}
# How late a subscriber may learn that a reading has gone stale. A read is never late.
_TICK_S = 0.5
_MAX_MESSAGE_BYTES = 1_000_000

log = logging.getLogger(__name__)


class OpcUaServer(Server):
    def __init__(self, settings: OpcUaSettings, device: Device) -> None:
        super().__init__("opcua", settings.listen)
        self._device = device
        self._plaintext = [ua.SecurityPolicyType.NoSecurity] if settings.allow_plaintext else []
        self._identity = own_identity(device.data_dir, device.store.origin, settings.listen.host)
        trusted = None
        if (paths := settings.trusted_clients) is not None:
            trusted = {read_certificate(path).public_bytes(Encoding.DER) for path in paths}
        self._doorman = _Doorman(trusted, settings.allow_plaintext)
        self._committed = asyncio.Event()
        # It logs each request, and a traceback for each bad one, so a client could fill the disk.
        logging.getLogger("asyncua").setLevel(logging.CRITICAL)

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        server = await self._build()
        nodes = Nodes(server, self._device)
        await nodes.create()
        server.subscribe_server_callback(CallbackType.PreRead, nodes.refresh)
        await server.start()
        self._device.store.subscribe(self._on_commit)
        following = asyncio.create_task(self._follow(nodes))
        try:
            yield
        finally:
            self._device.store.unsubscribe(self._on_commit)
            following.cancel()
            # A polite close would wait for a client that does not read.
            for transport in list(server.iserver.asyncio_transports):
                transport.abort()
            # Server.stop would also wait out a second of its clock.
            assert server.bserver
            await server.bserver.stop()

    async def _build(self) -> UaServer:
        server = UaServer(_WithoutResuming(self._doorman))
        await server.init()
        server.iserver.certificate, server.iserver.private_key, uri = self._identity
        await server.set_application_uri(uri)
        server.product_uri = "urn:perch"
        built = datetime.now(timezone.utc)
        await server.set_build_info(server.product_uri, "Perch", "Perch", __version__, "", built)
        server.application_type = ua.ApplicationType.Server
        server.set_server_name(f"Perch {self._device.store.origin.device}")
        server.set_endpoint(f"opc.tcp://{self._address}")
        server.set_security_policy([*_ENCRYPTED, *self._plaintext], _ReadOnly())
        server.set_identity_tokens([ua.AnonymousIdentityToken])
        server.iserver.max_connections = MAX_CLIENTS
        server.limits.max_message_size = _MAX_MESSAGE_BYTES
        server.limits.max_chunk_count = _MAX_MESSAGE_BYTES // server.limits.max_recv_buffer + 1
        return server

    def _on_commit(self, _: object) -> None:
        # The loop may have closed since this commit began.
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._committed.set)

    async def _follow(self, nodes: Nodes) -> None:
        while True:
            self._committed.clear()
            await nodes.refresh()
            tick = self._loop.call_later(_TICK_S, self._committed.set)
            await self._committed.wait()
            tick.cancel()


class _Doorman(UserManager):
    """asyncua opens a plain channel for discovery, and by itself would allow a session on it."""

    def __init__(self, trusted: Collection[bytes] | None, allow_plaintext: bool) -> None:
        self._trusted = trusted
        self._allow_plaintext = allow_plaintext
        self._refusing = False

    def get_user(
        self, iserver: Any, username: Any = None, password: Any = None, certificate: Any = None
    ) -> User | None:
        known = certificate and (self._trusted is None or certificate in self._trusted)
        if known or self._allow_plaintext:
            self._refusing = False
            return User(UserRole.User)
        if not self._refusing:
            why = "is not in opcua.trusted_clients" if certificate else "does not encrypt"
            log.warning("Refused an OPC UA client that %s", why)
        self._refusing = True
        return None


class _WithoutResuming(InternalServer):
    """asyncua hands a live session to any connection that names its number."""

    def lookup_external_session(self, auth_token: Any) -> None:
        return None


class _ReadOnly(SimpleRoleRuleset):
    def check_validity(self, user: Any, action_type_id: Any, body: Any) -> bool:
        return action_type_id.Identifier not in _CHANGING and super().check_validity(
            user, action_type_id, body
        )

"""Where units bring tokens, and renew. It is a port of its own, under the broker's certificate.

The broker cannot serve for this: it refuses a certificate that has run out, and a listener that
asks for none would let anybody take a unit's client id.
"""

import json
import logging
from threading import Event
from typing import TYPE_CHECKING

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.requests import Request as HttpRequest
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from edge.config.address import LOOPBACK, Address
from edge.errors import InputError, PerchError
from edge.fleet.home import Home
from edge.fleet.identity.authority import Authority
from edge.formats.certificates import pem
from edge.formats.enrolment import AUTHORITY_PATH, ENROL_PATH, MAX_BYTES, Request
from edge.mqtt.settings import is_loopback
from edge.web.server import WebServer

if TYPE_CHECKING:
    from edge.fleet.context import Fleet

log = logging.getLogger(__name__)


def duty(fleet: "Fleet", stopping: Event) -> None:
    if fleet.home is None:
        return
    desk = make_desk(fleet.home)
    desk.start()
    log.info("units enrol and renew at %s", desk.url)
    stopping.wait()
    desk.stop()


def make_desk(home: Home) -> WebServer:
    authority = Authority(home)

    async def show_authority(_: HttpRequest) -> Response:
        return PlainTextResponse(pem(authority.certificate))

    async def enrol(http: HttpRequest) -> Response:
        try:
            request, secret = await _read(http)
            enrolment = await run_in_threadpool(authority.answer, request, secret)
        except InputError as error:
            log.warning("enrolment refused: %s", error)
            return PlainTextResponse(str(error), 403)
        except PerchError as error:
            log.error("enrolment failed: %s", error)
            return PlainTextResponse("the fleet cannot answer now; see its log", 503)
        if secret:
            log.info("%s is enrolled", request.login)
        return Response(enrolment.dump(), media_type="application/json")

    routes = [Route(AUTHORITY_PATH, show_authority), Route(ENROL_PATH, enrol, methods=["POST"])]
    listen = Address(_bound_for(home.settings.host), home.settings.enrolment_port)
    return WebServer(Starlette(routes=routes), listen, (home.broker_certificate, home.broker_key))


async def _read(http: HttpRequest) -> tuple[Request, str | None]:
    body = b""
    try:
        async for chunk in http.stream():
            body += chunk
            if len(body) > MAX_BYTES:
                raise InputError(f"a request is at most {MAX_BYTES:,} bytes")
        fields = json.loads(body)
        secret = fields.get("secret")
        return Request.parse(fields["request"].encode()), str(secret) if secret else None
    except (ValueError, KeyError, AttributeError, RecursionError, ClientDisconnect):
        raise InputError("not a request from 'perch provision'") from None


def _bound_for(host: str) -> str:
    if is_loopback(host):
        return LOOPBACK if host == "localhost" else host
    return "::" if ":" in host else "0.0.0.0"

"""The broker's address and login."""

import ssl
import zlib
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request, Response

from edge.console.fields import Field, changed, defaults, texts
from edge.console.pages import Typed, check_fresh, render, save
from edge.errors import InputError
from edge.files import write_atomically
from edge.host import Host
from edge.mqtt.settings import MqttSettings
from edge.web.pages import see_other

_FIELDS = (
    Field("url", "Broker address", "Such as mqtts://broker.example.com:8883"),
    Field("username", "User name", "Only if the broker asks for one."),
    Field(
        "password", "Password", "A saved one is never shown. Leave this empty to keep it.", "secret"
    ),
    Field("allow_plaintext", "Allow mqtt://, which is not encrypted", kind="switch"),
    Field("protocol", "MQTT version", choices={"5": "5", "3.1.1": "3.1.1"}, rare=True),
    Field(
        "ca_file",
        "Certificate authority",
        "For a broker that no public authority has signed, paste its authority's PEM certificate.",
        "pasted",
        rare=True,
    ),
)


def router(host: Host) -> APIRouter:
    routes = APIRouter()

    @routes.get("/broker")
    def form(request: Request) -> Response:
        return render(
            request,
            "broker.html",
            fields=_FIELDS,
            shown=_shown(host.settings.mqtt),
            settings=host.settings,
            health=host.health(),
            span=host.store.span(),
        )

    @routes.post("/broker")
    def change(typed: Typed) -> Response:
        old = host.settings.mqtt
        check_fresh(_shown(old), typed)
        keys = changed(_FIELDS, _shown(old), typed)
        if old is None and not keys.get("url"):
            raise InputError("Broker address: is missing; add it")
        if old and old.password is not None:
            _guard_password(keys)
        folder = host.settings.device.data_dir / "console"
        if pem := keys.pop("ca_file", None):
            keys["ca_file"] = _keep_authority(pem, folder)
        elif old and old.ca_file and old.ca_file.parent == folder and "url" in keys:
            keys["ca_file"] = old.ca_file if str(keys["url"]).startswith("mqtts") else None
        save(host, {("mqtt", key): value for key, value in keys.items()}, _FIELDS)
        return see_other("/broker")

    @routes.post("/broker/remove")
    def remove() -> Response:
        save(host, {("mqtt",): None})
        return see_other("/broker")

    return routes


def _shown(mqtt: MqttSettings | None) -> dict[str, str]:
    return texts(_FIELDS, mqtt) if mqtt else defaults(_FIELDS, MqttSettings)


def _guard_password(keys: dict[str, Any]) -> None:
    """Pointing the device at a broker of one's own would be a way to read the saved password."""
    if "username" in keys and keys["username"] is None:
        keys.setdefault("password", None)
    elif keys.keys() & {"url", "ca_file"} and "password" not in keys:
        raise InputError("Password: type it again, since the broker has changed")


def _keep_authority(pem: str, folder: Path) -> Path:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (ssl.SSLError, TypeError):
        raise InputError(
            "Certificate authority: paste all from BEGIN CERTIFICATE to END CERTIFICATE"
        ) from None
    # A new name, so that the running and the last good settings keep their file.
    path = folder / f"authority-{zlib.crc32(pem.encode()):08x}.pem"
    write_atomically(path, f"{pem}\n".encode())
    return path

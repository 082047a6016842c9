"""The way to the broker, a step at a time: name, port, TLS, login and a round trip."""

import socket
import ssl
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timezone

from cryptography import x509

from edge import clock
from edge.diagnosis.findings import Finding
from edge.errors import PerchError
from edge.formats.topics import Topics
from edge.host import Host
from edge.mqtt.bell import Bell
from edge.mqtt.connection import Connection
from edge.mqtt.settings import MqttSettings
from edge.settings import Settings
from edge.uplink.echo import Echo

_TIMEOUT_S = 5
_SOON_DAYS = 14
_LOGIN_CURE = "check mqtt.username and mqtt.password, or enrol this unit again with perch provision"


def check_broker(settings: Settings, host: Host | None) -> Iterator[Finding]:
    """Stops at the first step that fails, for the later ones would only repeat it."""
    if settings.mqtt is None:
        cure = "to send them, name a broker in the console or with perch provision"
        yield Finding("broker", "warn", "none is set, so readings stay on the device", cure)
        return
    for finding in _steps(settings, settings.mqtt, host):
        yield finding
        if finding.state == "bad":
            return


def _steps(settings: Settings, mqtt: MqttSettings, host: Host | None) -> Iterator[Finding]:
    yield _name(mqtt)
    yield _port(mqtt)
    yield _tls(mqtt)
    if mqtt.cert_file:
        yield _certificate(mqtt.cert_file.read_bytes())
    if host is None:
        yield from _on_a_new_connection(settings, mqtt)
        return
    if problem := host.health().get("certificate", {}).get("problem"):
        cure = "let this unit reach the fleet's enrolment port, or its certificate will run out"
        yield Finding("renewal", "warn", problem, cure)
    # A second login under the device's name would throw the daemon off.
    echo, status = host.round_trip(), host.health()["link"]
    if not status["connected"]:
        yield Finding("login", "bad", status["problem"] or "not connected yet", _LOGIN_CURE)
        return
    yield Finding("login", "ok", "the daemon is connected")
    yield _round_trip(echo)
    for topic, reason in status.get("refused", {}).items():
        yield Finding("round trip", "bad", f"{topic}: {reason}", "allow it in the broker's ACL")


def _name(mqtt: MqttSettings) -> Finding:
    try:
        address = socket.getaddrinfo(mqtt.host, mqtt.port)[0][4][0]
    except OSError as error:
        cure = "check the name in mqtt.url, the network cable and the plant's name server"
        return Finding("DNS", "bad", f"{mqtt.host}: {error.strerror}", cure)
    return Finding("DNS", "ok", f"{mqtt.host} is {address}")


def _port(mqtt: MqttSettings) -> Finding:
    try:
        socket.create_connection((mqtt.host, mqtt.port), _TIMEOUT_S).close()
    except OSError as error:
        cure = f"check that the broker runs, and that the firewall lets out TCP port {mqtt.port}"
        return Finding("port", "bad", f"{mqtt.host}:{mqtt.port}: {error.strerror or error}", cure)
    return Finding("port", "ok", f"{mqtt.port} is open")


def _tls(mqtt: MqttSettings) -> Finding:
    try:
        if (context := mqtt.tls_context()) is None:
            if not mqtt.allow_plaintext:
                return Finding("TLS", "ok", "not needed on loopback")
            return Finding("TLS", "warn", "the link is not encrypted", "use an mqtts:// url")
        with (
            socket.create_connection((mqtt.host, mqtt.port), _TIMEOUT_S) as plain,
            context.wrap_socket(plain, server_hostname=mqtt.host) as link,
        ):
            return Finding("TLS", "ok", f"{link.version()}; the broker's certificate is trusted")
    except ssl.SSLCertVerificationError as error:
        cure = "name the broker as its certificate does, and give its authority in mqtt.ca_file"
        cure = "renew the broker's certificate" if "expired" in error.verify_message else cure
        return Finding("TLS", "bad", f"the broker's certificate: {error.verify_message}", cure)
    except (OSError, PerchError) as error:
        cure = "check that this port speaks TLS, and the files in the section mqtt"
        return Finding("TLS", "bad", str(error), cure)


def _certificate(pem: bytes) -> Finding:
    ends = x509.load_pem_x509_certificate(pem).not_valid_after_utc
    days = (ends - datetime.fromtimestamp(clock.now().unix_s, timezone.utc)).days
    if days >= _SOON_DAYS:
        return Finding("certificate", "ok", f"valid until {ends:%Y-%m-%d}")
    cure = "check that the fleet service runs, for it renews it; or enrol again"
    text = f"{'ran' if days < 0 else 'runs'} out on {ends:%Y-%m-%d}"
    return Finding("certificate", "bad" if days < 0 else "warn", text, cure)


def _on_a_new_connection(settings: Settings, mqtt: MqttSettings) -> Iterator[Finding]:
    site, device = settings.device.site, settings.device.id
    with closing(Connection(mqtt, f"{site}:{device}", Bell(), None)) as connection:
        try:
            connection.open()
            echo = Echo(Topics(site, device).replies)
            echo.step(connection, [])
            while not echo.ended.is_set():
                echo.step(connection, connection.wait(1))
            connection.disconnect()
        except OSError as error:
            yield Finding("login", "bad", str(error), _LOGIN_CURE)
            return
    yield Finding("login", "ok", "accepted")
    yield _round_trip(echo)


def _round_trip(echo: Echo) -> Finding:
    if echo.round_trip_s is not None:
        return Finding("round trip", "ok", f"{1000 * echo.round_trip_s:.0f} ms")
    if echo.ack is None:
        return Finding("round trip", "bad", "the broker gave no answer", "check the network")
    if echo.ack.refusal:
        text = f"the broker refuses {echo.ack.topic} ({echo.ack.refusal})"
        return Finding("round trip", "bad", text, "let this device write its topics in the ACL")
    cure = f"check the broker's ACL, and let this device read {echo.ack.topic} too"
    return Finding("round trip", "bad", "a message was acknowledged, but did not come back", cure)

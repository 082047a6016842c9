"""Asks the broker itself whether a login is shut out: a changed ACL counts only once it is read."""

import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from edge.fleet.home import Home
from edge.fleet.identity.authority import Authority
from edge.fleet.identity.register import Member
from edge.formats import certificates
from edge.formats.enrolment import Login
from edge.formats.records import DEVICE_STATION
from edge.formats.topics import Topics
from edge.mqtt.bell import Bell
from edge.mqtt.connection import Ack, Connection
from edge.mqtt.settings import MqttSettings

_LIFE_S = 600
_PAUSE_S = 0.5


def await_refusal(home: Home, member: Member, timeout_s: float) -> str | None:
    """Log in under the unit's name until a message is refused. Gives what is wrong, if none is."""
    deadline = time.monotonic() + timeout_s
    with TemporaryDirectory(dir=home.private) as folder:
        key_file, certificate_file = Path(folder, "probe.key"), Path(folder, "probe.crt")
        key = certificates.own_key(key_file).public_key()
        certificate = Authority(home).certify(member.name, key, _LIFE_S)
        certificates.write_certificate(certificate_file, certificate)
        settings = MqttSettings(
            url=f"mqtts://127.0.0.1:{home.settings.unit_port}",
            ca_file=home.authority_certificate,
            cert_file=certificate_file,
            key_file=key_file,
        )
        while (problem := _try_once(settings, member.login)) and time.monotonic() < deadline:
            time.sleep(_PAUSE_S)
    return problem


def _try_once(settings: MqttSettings, login: Login) -> str | None:
    try:
        with closing(Connection(settings, str(login), Bell(), None)) as connection:
            connection.open()
            # No station has this name, so the message disturbs no consumer.
            connection.publish(Topics(*login).latest(DEVICE_STATION), "")
            while True:
                for news in connection.wait(_PAUSE_S):
                    if isinstance(news, Ack):
                        return None if news.refusal else "the broker still takes its messages"
    except OSError as error:
        return f"the broker at {settings.url} could not be asked ({error})"

"""The `mqtt` section of device.yaml."""

import ipaddress
import ssl
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field, SecretStr, field_validator, model_validator

from edge.config.section import LocalPath, Seconds, Section, wrong_keys
from edge.errors import InputError
from edge.mqtt.tls import client_context

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_TLS_FILES = ("ca_file", "cert_file", "key_file")


class MqttSettings(Section):
    model_config = ConfigDict(hide_input_in_errors=True)

    url: str
    max_rate: Annotated[float, Field(ge=0)] = 90
    allow_plaintext: bool = False
    ca_file: LocalPath | None = None
    cert_file: LocalPath | None = None
    key_file: LocalPath | None = None
    username: Annotated[str | None, Field(repr=False)] = None
    password: SecretStr | None = None
    protocol: Literal["5", "3.1.1"] = "5"
    latest: bool = True
    retain: bool = True
    heartbeat: Seconds = 30
    # Commands are not signed, so each must be allowed on the device itself.
    accept_commands: tuple[str, ...] = ()

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def port(self) -> int:
        parts = urlsplit(self.url)
        return parts.port or _PORTS[parts.scheme]

    @property
    def uses_tls(self) -> bool:
        return urlsplit(self.url).scheme == "mqtts"

    def check(self) -> None:
        """Raise InputError if a certificate or key cannot be used. Touches no network."""
        self.tls_context()

    def tls_context(self) -> ssl.SSLContext | None:
        """Read the files afresh, so that a renewed certificate needs no restart."""
        if not self.uses_tls:
            return None
        for key in _TLS_FILES:
            if (path := getattr(self, key)) is not None:
                try:
                    path.open("rb").close()
                except OSError as error:
                    raise InputError(
                        f"mqtt.{key}: cannot read {path} ({error.strerror}); "
                        "check the path, and that this user may read it"
                    ) from None
        try:
            context = client_context(self.ca_file)
        except ssl.SSLError:
            raise InputError(
                f"mqtt.ca_file: {self.ca_file} holds no certificate; give one in PEM form"
            ) from None
        if self.cert_file:
            try:
                # With no password given, OpenSSL would wait for one at the terminal.
                context.load_cert_chain(self.cert_file, self.key_file, password="")
            except ssl.SSLError:
                raise InputError(
                    f"mqtt.cert_file: {self.cert_file} cannot be used with the key in "
                    f"{self.key_file or self.cert_file}; give a PEM certificate, and in "
                    "mqtt.key_file its own PEM key, without a passphrase"
                ) from None
        return context

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        # No message repeats the URL, which may hold a password.
        if "@" in url:
            raise ValueError("must hold no login: use the keys 'username' and 'password'")
        try:
            parts = urlsplit(url)
            usable = parts.scheme in _PORTS and parts.port != 0 and parts.hostname
            (parts.hostname or "").encode("idna")
        except ValueError:
            usable = False
        if not usable or parts.path.strip("/") or parts.query or parts.fragment or " " in url:
            raise ValueError("must be mqtts://HOST:PORT, or mqtt://HOST:PORT for no encryption")
        return url

    @model_validator(mode="after")
    def _check_together(self) -> "MqttSettings":
        problems = []
        if not self.uses_tls:
            if not (self.allow_plaintext or is_loopback(self.host)):
                cure = "use mqtts://, or set allow_plaintext: true"
                problems.append(("url", f"mqtt:// is not encrypted; beyond loopback {cure}"))
            unused = "is used only with TLS: start the url with mqtts://"
            problems += [(key, unused) for key in _TLS_FILES if getattr(self, key)]
        if self.key_file and not self.cert_file:
            problems.append(("key_file", "needs its certificate: add cert_file"))
        if self.password is not None and not self.username:
            problems.append(("password", "needs a username: add the key 'username'"))
        if problems:
            raise wrong_keys(((key,), text) for key, text in problems)
        return self


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

"""What a unit and its fleet exchange: a request, a one-time token, and the enrolment."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import NamedTuple, TypeVar

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec

from edge.errors import InputError
from edge.files import read_within
from edge.formats import certificates

# An enrolment is of format 2 only if its name has a suffix, so older units can renew.
_FORMATS = (1, 2)
MAX_BYTES = 20_000
AUTHORITY_PATH, ENROL_PATH = "/authority", "/enrol"

_RENEW_AFTER = 2 / 3

Parsed = TypeVar("Parsed")


class Login(NamedTuple):
    """A certificate's name. The broker's ACL reads it as two levels of a topic."""

    site: str
    device: str

    def __str__(self) -> str:
        return f"{self.site}/{self.device}"

    @classmethod
    def parse(cls, text: str) -> "Login":
        limit = certificates.MAX_NAME_LENGTH
        if len(text) > limit or not re.fullmatch(r"[\w-]+/[\w-]+", text, re.ASCII):
            raise InputError(
                f"{text[:140]!r} cannot name a certificate: SITE/DEVICE takes letters, digits, "
                f"- and _, and at most {limit} characters in all"
            )
        return cls(*text.split("/"))


def logins_at(site: str, devices: Iterable[str]) -> list[Login]:
    return [Login.parse(f"{site}/{device}") for device in dict.fromkeys(devices)]


class Request(NamedTuple):
    """A PKCS #10 request, which other authorities take too. It proves who holds the key."""

    login: Login
    key: ec.EllipticCurvePublicKey

    @classmethod
    def parse(cls, content: bytes) -> "Request":
        try:
            request = x509.load_pem_x509_csr(content)
            key, name = request.public_key(), certificates.common_name(request.subject)
            if request.is_signature_valid and isinstance(key, ec.EllipticCurvePublicKey):
                return cls(Login.parse(name), key)
        except (ValueError, UnsupportedAlgorithm, x509.InvalidVersion):
            pass
        raise InputError("is not a whole request; copy the file that 'perch provision' wrote")


def make_request(login: Login, key: certificates.Key) -> str:
    return certificates.signing_request(str(Login.parse(str(login))), key)


@dataclass(frozen=True)
class Token:
    """With the authority's fingerprint, a unit verifies the desk before it shows the secret."""

    secret: str = field(repr=False)
    fingerprint: str
    desk: str

    def __str__(self) -> str:
        return f"{self.secret}.{self.fingerprint}@{self.desk}"

    @classmethod
    def parse(cls, text: str) -> "Token":
        form = r"([0-9a-f]{32})\.([0-9a-f]{64})@((?:[a-z0-9.-]+|\[[0-9a-f:]+\]):\d{1,5})"
        if not (match := re.fullmatch(form, "".join(text.lower().split()))):
            raise InputError("the token is not whole; copy all that 'perch fleet token' printed")
        return cls(*match.groups())


@dataclass(frozen=True)
class Enrolment:
    """The answer to a request. It holds no secret."""

    broker: str
    desk: str
    root_key: str
    authority: str
    certificate: str

    def dump(self) -> bytes:
        version = 1 if self.name == str(self.login) else 2
        return json.dumps({"format": version, **asdict(self)}, indent=1).encode() + b"\n"

    @classmethod
    def parse(cls, content: bytes) -> "Enrolment":
        try:
            given = json.loads(content)
            if given["format"] not in _FORMATS:
                raise InputError("was made by a newer Perch; upgrade this unit")
            # A newer fleet may add keys, and an old unit must still renew.
            enrolment = cls(*(str(given[key.name]) for key in fields(cls)))
            enrolment.issued.verify_directly_issued_by(enrolment.issuer)
        except (ValueError, TypeError, KeyError, RecursionError, InvalidSignature):
            raise InputError(
                "is not a whole enrolment; copy the file that 'perch fleet enrol' wrote"
            ) from None
        return enrolment

    @property
    def issued(self) -> x509.Certificate:
        return x509.load_pem_x509_certificate(self.certificate.encode())

    @property
    def issuer(self) -> x509.Certificate:
        return x509.load_pem_x509_certificate(self.authority.encode())

    @property
    def name(self) -> str:
        """SITE/ID for a unit's first key, and SITE/ID.2 and so on for those that replaced it."""
        return certificates.common_name(self.issued.subject)

    @property
    def login(self) -> Login:
        return Login.parse(self.name.partition(".")[0])


def read_carried(path: Path, parse: Callable[[bytes], Parsed]) -> Parsed:
    """A request or an enrolment, from its file. Raises InputError."""
    content = read_within(path, MAX_BYTES)
    try:
        return parse(content)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def renewal_is_due(certificate: x509.Certificate, unix_s: float) -> bool:
    """In the last third of its life, after it, and if it was dated by a clock that was ahead."""
    start_s = certificate.not_valid_before_utc.timestamp()
    life_s = certificate.not_valid_after_utc.timestamp() - start_s
    return not start_s <= unix_s < start_s + _RENEW_AFTER * life_s

"""Decides who gets a certificate, and who is shut out."""

import secrets
from datetime import datetime, timezone

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.types import CertificatePublicKeyTypes

from edge import clock
from edge.config.address import Address
from edge.errors import InputError, PerchError
from edge.fleet.home import Home
from edge.fleet.identity import mosquitto
from edge.fleet.identity.register import Member, Register, TokenTerms, opened
from edge.fleet.keys import root_key
from edge.formats import certificates
from edge.formats.enrolment import Enrolment, Login, Request, Token, renewal_is_due
from edge.mqtt.tls import EARLIEST_S

# The broker's clock may be a little behind.
_BACKDATED_S = 3600


class Authority:
    """A refusal is an InputError, and changes nothing. Its own troubles are a PerchError."""

    def __init__(self, home: Home) -> None:
        """Raises InputError if the home is not whole."""
        self._home = home
        self._key = certificates.read_key(home.authority_key)
        self.certificate = certificates.read_certificate(home.authority_certificate)
        self._desk = str(Address(home.settings.host, home.settings.enrolment_port))

    def tokens(self, logins: list[Login], life_s: float, *, replace: bool = False) -> list[Token]:
        fingerprint = certificates.fingerprint(self.certificate)
        tokens = [Token(secrets.token_hex(16), fingerprint, self._desk) for _ in logins]
        with opened(self._home.register) as register:
            for login, token in zip(logins, tokens, strict=True):
                _check_name(register, login, replace)
                register.add_token(token.secret, TokenTerms(login, _now_s() + life_s, replace))
        return tokens

    def enrol(self, request: Request, *, replace: bool = False) -> Enrolment:
        """For a request that the fleet's manager vouches for."""
        with opened(self._home.register) as register:
            return self._renew(register, request) or self._admit(register, request, replace)

    def answer(self, request: Request, secret: str | None) -> Enrolment:
        """For a request from the network. A unit renews by its key, and a new one needs a token.

        To replay a request gains nothing: the certificate is of use only with that key.
        """
        with opened(self._home.register) as register:
            terms = register.take_token(secret) if secret else None
            # First, or an enrolled unit that was given its neighbour's token would use it up.
            if terms and terms.login != request.login:
                raise InputError(f"the token is for {terms.login}, not for {request.login}")
            if enrolment := self._renew(register, request):
                return enrolment
            if secret is None:
                raise InputError(f"{request.login} is not enrolled with this key; enrol it again")
            if terms is None or terms.ends_s < _now_s():
                raise InputError(
                    "the token is used up, has run out or is unknown; "
                    "make another with 'perch fleet token'"
                )
            return self._admit(register, request, terms.replaces)

    def revoke(self, device: str) -> Member:
        with opened(self._home.register) as register:
            if (member := register.member(device)) is None:
                raise InputError(f"no unit '{device}' is enrolled; give its device.id")
            register.revoke(device)
            mosquitto.write_acl(self._home, register)
        return member

    def certify(self, name: str, key: CertificatePublicKeyTypes, life_s: float) -> x509.Certificate:
        """Without a look at the register."""
        now_s = _now_s()
        start, end = (
            datetime.fromtimestamp(unix_s, timezone.utc)
            for unix_s in (now_s - min(_BACKDATED_S, life_s / 2), now_s + life_s)
        )
        return certificates.certify(
            name, key, self._key, certificates.CLIENT, issuer=self.certificate, valid=(start, end)
        )

    def _renew(self, register: Register, request: Request) -> Enrolment | None:
        _refuse_revoked(register, request.login.device)
        member = register.member(request.login.device)
        if member is None or (member.login, member.key) != (request.login, _key_id(request)):
            return None
        if renewal_is_due(x509.load_pem_x509_certificate(member.certificate.encode()), _now_s()):
            return self._issue(register, request, member.name)
        return self._enrolment(member.certificate)

    def _admit(self, register: Register, request: Request, replace: bool) -> Enrolment:
        _check_name(register, request.login, replace)
        if (holder := register.holder(_key_id(request))) not in (None, request.login.device):
            raise InputError(
                f"{request.login} has the key of {holder}, so its disk is a copy; "
                "delete the folder 'identity' in its data folder, and provision it again"
            )
        name = register.free_name(request.login, _key_id(request))
        if len(name) > certificates.MAX_NAME_LENGTH:
            raise InputError(
                f"{request.login} is too long to take a second key; "
                f"run 'perch fleet revoke {request.login.device}', and give the unit another id"
            )
        was_enrolled = register.member(request.login.device) is not None
        enrolment = self._issue(register, request, name)
        if was_enrolled:
            mosquitto.write_acl(self._home, register)
        return enrolment

    def _issue(self, register: Register, request: Request, name: str) -> Enrolment:
        life_s = self._home.settings.certificate_life
        text = certificates.pem(self.certify(name, request.key, life_s))
        register.enter(Member(request.login, name, _key_id(request), text))
        return self._enrolment(text)

    def _enrolment(self, certificate: str) -> Enrolment:
        settings = self._home.settings
        return Enrolment(
            broker=f"mqtts://{Address(settings.host, settings.unit_port)}",
            desk=self._desk,
            root_key=root_key(self._home.keys),
            authority=certificates.pem(self.certificate),
            certificate=certificate,
        )


def _check_name(register: Register, login: Login, replace: bool) -> None:
    _refuse_revoked(register, login.device)
    if not replace and (member := register.member(login.device)):
        raise InputError(
            f"{member.login} is enrolled already, and an id names one unit in the whole fleet; "
            "choose another id, or add --replace if that unit has a new disk or has moved"
        )


def _refuse_revoked(register: Register, device: str) -> None:
    if register.is_revoked(device):
        raise InputError(f"{device} is revoked for good; a unit in its place needs another id")


def _key_id(request: Request) -> str:
    return x509.SubjectKeyIdentifier.from_public_key(request.key).digest.hex()


def _now_s() -> float:
    if (unix_s := clock.now().unix_s) < EARLIEST_S:
        raise PerchError("the clock of the fleet's machine is wrong; set it, and try again")
    return unix_s

"""Gets a unit its certificate: by a token, or by files that are carried over."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cryptography import x509

from edge.config.section import Keys
from edge.errors import InputError, PerchError
from edge.formats import certificates
from edge.formats.enrolment import Enrolment, Login, Token, read_carried
from edge.provision.calling import redeem
from edge.provision.identity import Identity
from edge.provision.plan import Plan


@dataclass(frozen=True)
class Carried:
    """What was brought to the unit. It is read first, since the stick may be only root's."""

    path: Path | None = None
    enrolment: Enrolment | None = None
    chain: list[x509.Certificate] | None = None
    authorities: bytes | None = None

    @classmethod
    def read(cls, plan: Plan, device: str) -> "Carried":
        """Raises InputError."""
        authorities = None
        if ca_file := plan.mqtt.get("ca_file"):
            authorities = "".join(map(certificates.pem, certificates.read_chain(ca_file))).encode()
        if plan.carry is None:
            return cls(authorities=authorities)
        if not plan.carry.is_dir():
            raise InputError(f"{plan.carry}: is no folder; is the stick mounted?")
        if (path := plan.carry / f"{device}.enrolment").exists():
            return cls(path, read_carried(path, Enrolment.parse), None, authorities)
        if (path := plan.carry / f"{device}.crt").exists():
            if "url" not in plan.mqtt:
                raise InputError(
                    f"{path}: needs its broker; give --broker, or mqtt.url in the file"
                )
            return cls(path, None, certificates.read_chain(path), authorities)
        return cls(authorities=authorities)


def join(identity: Identity, login: Login, plan: Plan, carried: Carried) -> dict[Keys, Any]:
    """Gives the changes to device.yaml: none while the answer is awaited. Raises PerchError."""
    enrolment = None
    if login.device in plan.tokens:
        enrolment = _by_token(identity, login, Token.parse(plan.tokens[login.device]))
    elif carried.path:
        enrolment = _by_file(identity, login, carried)
    elif plan.carry:
        return {}
    keys = dict(plan.mqtt)
    changes: dict[Keys, Any] = {}
    if enrolment or carried.chain:
        keys |= {"cert_file": identity.certificate_file, "key_file": identity.key_file}
        # Without this, a cloud's broker would be checked against the authority of an earlier fleet.
        keys.setdefault("ca_file", None)
    if enrolment:
        if carried.authorities:
            raise InputError("mqtt.ca_file: the fleet brings its own authority; leave this out")
        keys = {"url": enrolment.broker, **keys, "ca_file": identity.authority_file}
        changes["fleet", "root_key"] = enrolment.root_key
    elif carried.authorities:
        identity.trust(carried.authorities)
        keys["ca_file"] = identity.authority_file
    return changes | {("mqtt", key): value for key, value in keys.items()}


def _by_token(identity: Identity, login: Login, token: Token) -> Enrolment:
    try:
        enrolment = redeem(token, identity.request(login))
    except InputError:
        raise
    except PerchError:
        # A second run needs no network.
        held = identity.enrolment()
        if (
            held
            and held.login == login
            and certificates.fingerprint(held.issuer) == token.fingerprint
        ):
            return held
        raise
    identity.take_enrolment(enrolment, login)
    return enrolment


def _by_file(identity: Identity, login: Login, carried: Carried) -> Enrolment | None:
    brought, held = carried.enrolment, identity.enrolment()
    if brought and held and (held.login, held.authority) == (login, brought.authority):
        # The file on the stick may be older than the last renewal.
        brought = max(brought, held, key=lambda enrolment: enrolment.issued.not_valid_before_utc)
    try:
        if brought:
            identity.take_enrolment(brought, login)
        elif carried.chain:
            identity.take_certificate(carried.chain)
    except InputError as error:
        raise InputError(f"{carried.path}: {error}") from None
    return brought

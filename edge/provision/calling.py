"""Calls the fleet's enrolment desk."""

import json
import ssl
from contextlib import closing, suppress
from http.client import HTTPException, HTTPSConnection

from cryptography import x509

from edge.errors import InputError, PerchError
from edge.formats import certificates
from edge.formats.enrolment import AUTHORITY_PATH, ENROL_PATH, MAX_BYTES, Enrolment, Token
from edge.mqtt.tls import client_context

_TIMEOUT_S = 20
_REFUSED = 403


def redeem(token: Token, request: str) -> Enrolment:
    """Raises InputError if the fleet refuses, and PerchError if it cannot be reached."""
    return ask(token.desk, _authority_of(token), request, token.secret)


def ask(desk: str, authority: str, request: str, secret: str | None = None) -> Enrolment:
    body = json.dumps({"request": request, "secret": secret})
    answer = _call(desk, client_context(ca_text=authority), ENROL_PATH, body)
    try:
        return Enrolment.parse(answer)
    except InputError as error:
        raise PerchError(f"the answer from {desk} {error}") from None


def _authority_of(token: Token) -> str:
    # There is nothing to verify by yet. So this call sends nothing, and the fingerprint judges it.
    unverified = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    unverified.check_hostname, unverified.verify_mode = False, ssl.CERT_NONE
    with suppress(ValueError, x509.InvalidVersion):
        offered = x509.load_pem_x509_certificate(_call(token.desk, unverified, AUTHORITY_PATH))
        if certificates.fingerprint(offered) == token.fingerprint:
            return certificates.pem(offered)
    raise InputError(
        f"{token.desk} is not the fleet that made this token, so the token was not sent; "
        "check the token, and the network"
    )


def _call(desk: str, context: ssl.SSLContext, path: str, body: str | None = None) -> bytes:
    try:
        with closing(HTTPSConnection(desk, timeout=_TIMEOUT_S, context=context)) as connection:
            connection.request("POST" if body else "GET", path, body)
            with connection.getresponse() as response:
                status, content = response.status, response.read(MAX_BYTES)
    except (OSError, HTTPException, OverflowError, UnicodeError) as error:
        raise PerchError(
            f"cannot reach the fleet at {desk} ({error}); check that 'perch fleet serve' runs "
            "there with its home, and that the firewall lets this port through"
        ) from None
    if status == _REFUSED and body:
        raise InputError(f"the fleet refuses: {content.decode(errors='replace')}")
    if status != 200:
        raise PerchError(f"the fleet at {desk} answers with status {status}; see its log")
    return content

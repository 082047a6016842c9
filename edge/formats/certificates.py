"""X.509 certificates and their keys: made, written and read in one place."""

import ipaddress
import socket
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.asymmetric.types import CertificatePublicKeyTypes
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from edge.errors import InputError
from edge.files import read_within, write_atomically

Key = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey

MAX_BYTES = 100_000
MAX_NAME_LENGTH = 64
SERVER, CLIENT = ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH
# For what nobody is there to renew, and what a clock that says 1970 must accept.
ALWAYS = (datetime(1970, 1, 1, tzinfo=timezone.utc), datetime(2099, 1, 1, tzinfo=timezone.utc))


def certify(
    name: str,
    public_key: CertificatePublicKeyTypes,
    signing_key: Key,
    purpose: x509.ObjectIdentifier | None,
    *,
    issuer: x509.Certificate | None = None,
    hosts: Sequence[str | x509.GeneralName] = (),
    valid: tuple[datetime, datetime] = ALWAYS,
) -> x509.Certificate:
    """With no `purpose` it is an authority's. With no `issuer` it is self-signed."""
    is_authority, is_rsa = purpose is None, isinstance(public_key, rsa.RSAPublicKey)
    # OPC UA asks for all five of these in a self-signed certificate, and for an RSA key.
    usage = x509.KeyUsage(
        digital_signature=True,
        content_commitment=is_rsa,
        key_encipherment=is_rsa,
        data_encipherment=is_rsa,
        key_cert_sign=is_rsa or is_authority,
        key_agreement=False,
        crl_sign=False,
        encipher_only=False,
        decipher_only=False,
    )
    subject = _subject(name)
    signer = x509.AuthorityKeyIdentifier.from_issuer_public_key(signing_key.public_key())
    builder = (
        x509.CertificateBuilder(
            issuer.subject if issuer else subject, subject, public_key, x509.random_serial_number()
        )
        .not_valid_before(valid[0])
        .not_valid_after(valid[1])
        .add_extension(x509.BasicConstraints(is_authority, 0 if is_authority else None), True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(public_key), critical=False)
        .add_extension(signer, critical=False)
    )
    if purpose:
        builder = builder.add_extension(x509.ExtendedKeyUsage([purpose]), critical=False)
    if hosts:
        names = x509.SubjectAlternativeName(map(_general_name, dict.fromkeys(hosts)))
        builder = builder.add_extension(names, critical=False)
    return builder.sign(signing_key, hashes.SHA256())


def own_server_certificate(certificate_file: Path, key_file: Path, name: str) -> x509.Certificate:
    """Self-signed, and made once, because each browser is told to trust it. Raises InputError."""
    if not certificate_file.exists():
        key = own_key(key_file)
        hosts = (socket.gethostname(), "localhost", "127.0.0.1")
        write_certificate(
            certificate_file, certify(name, key.public_key(), key, SERVER, hosts=hosts)
        )
    return read_certificate(certificate_file)


def own_key(path: Path) -> Key:
    """The key in `path`, which is made if there is none. Raises InputError."""
    if not path.exists():
        write_key(path, ec.generate_private_key(ec.SECP256R1()))
    return read_key(path)


def signing_request(name: str, key: Key) -> str:
    return pem(x509.CertificateSigningRequestBuilder(_subject(name)).sign(key, hashes.SHA256()))


def common_name(subject: x509.Name) -> str:
    return ",".join(str(part.value) for part in subject.get_attributes_for_oid(NameOID.COMMON_NAME))


def hosts_of(certificate: x509.Certificate) -> list[str]:
    names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    return [str(name.value) for name in names]


def fingerprint(certificate: x509.Certificate) -> str:
    """SHA-256, as a browser shows it."""
    return certificate.fingerprint(hashes.SHA256()).hex()


def pem(item: x509.Certificate | x509.CertificateSigningRequest) -> str:
    return item.public_bytes(serialization.Encoding.PEM).decode()


def write_certificate(path: Path, certificate: x509.Certificate) -> None:
    form = serialization.Encoding.DER if path.suffix == ".der" else serialization.Encoding.PEM
    write_atomically(path, certificate.public_bytes(form))


def write_key(path: Path, key: Key) -> None:
    content = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    write_atomically(path, content, mode=0o600)


def read_certificate(path: Path) -> x509.Certificate:
    return read_chain(path)[0]


def read_chain(path: Path) -> list[x509.Certificate]:
    content = read_within(path, MAX_BYTES)
    try:
        if b"-----BEGIN" in content:
            return x509.load_pem_x509_certificates(content)
        return [x509.load_der_x509_certificate(content)]
    except ValueError:
        raise InputError(f"{path}: holds no certificate; give one in DER or PEM form") from None


def read_key(path: Path) -> Key:
    try:
        key = serialization.load_pem_private_key(read_within(path, MAX_BYTES), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Key):
        raise InputError(
            f"{path}: holds no EC or RSA key in PEM form without a passphrase; restore the file"
        )
    return key


def _subject(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name[:MAX_NAME_LENGTH])])


def _general_name(host: str | x509.GeneralName) -> x509.GeneralName:
    if not isinstance(host, str):
        return host
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)

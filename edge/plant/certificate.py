"""The OPC UA server's own certificate. It is made once, because each client must trust it."""

import ipaddress
import socket
from datetime import datetime, timezone
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from edge.errors import InputError
from edge.files import read_within, write_atomically
from edge.formats.records import Origin
from edge.store.folder import explaining_failure

_MAX_BYTES = 100_000
# The clock may be wrong when it is made, and a device has nobody to renew it.
_VALID = (datetime(2020, 1, 1, tzinfo=timezone.utc), datetime(2099, 1, 1, tzinfo=timezone.utc))


def read_certificate(path: Path) -> x509.Certificate:
    content = read_within(path, _MAX_BYTES)
    pem = b"-----BEGIN" in content
    try:
        return (x509.load_pem_x509_certificate if pem else x509.load_der_x509_certificate)(content)
    except ValueError:
        raise InputError(f"{path}: holds no certificate; give one in DER or PEM form") from None


def own_identity(
    data_dir: Path, origin: Origin, host: str
) -> tuple[x509.Certificate, rsa.RSAPrivateKey, str]:
    """The certificate, its key and the application URI that it names. Raises PerchError."""
    folder = data_dir / "opcua"
    certificate_file, key_file = folder / "certificate.der", folder / "key.pem"
    if not certificate_file.exists():
        with explaining_failure(data_dir):
            folder.mkdir(exist_ok=True)
            _create(certificate_file, key_file, origin, host)
    certificate = read_certificate(certificate_file)
    try:
        key = serialization.load_pem_private_key(read_within(key_file, _MAX_BYTES), None)
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        uri, *_ = names.get_values_for_type(x509.UniformResourceIdentifier)
        if isinstance(key, rsa.RSAPrivateKey) and key.public_key() == certificate.public_key():
            return certificate, key, uri
    except (ValueError, TypeError, x509.ExtensionNotFound):
        pass
    raise InputError(
        f"{folder}: needs a certificate with a URI among its names, and its RSA key without a "
        "passphrase; delete the folder to have a new pair made"
    )


def _create(certificate_file: Path, key_file: Path, origin: Origin, host: str) -> None:
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, f"Perch {origin.device}"[:64])])
    names = [
        x509.UniformResourceIdentifier(f"urn:perch:{origin.site}:{origin.device}"),
        x509.DNSName(socket.gethostname()),
        x509.IPAddress(ipaddress.ip_address(host)),
    ]
    usage = x509.KeyUsage(
        digital_signature=True,
        content_commitment=True,
        key_encipherment=True,
        data_encipherment=True,
        key_agreement=False,
        key_cert_sign=True,
        crl_sign=False,
        encipher_only=False,
        decipher_only=False,
    )
    public = key.public_key()
    certificate = (
        x509.CertificateBuilder(name, name, public, x509.random_serial_number())
        .not_valid_before(_VALID[0])
        .not_valid_after(_VALID[1])
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(public), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    # The certificate comes last: once it is there, so is its key.
    write_atomically(key_file, pem, mode=0o600)
    write_atomically(certificate_file, certificate.public_bytes(serialization.Encoding.DER))

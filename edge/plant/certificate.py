"""The OPC UA server's own certificate. It is made once, because each client must trust it."""

import socket
from contextlib import suppress
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import rsa

from edge.errors import InputError
from edge.formats import certificates
from edge.formats.records import Origin
from edge.station.service import ServiceError


def own_identity(
    data_dir: Path, origin: Origin, host: str
) -> tuple[x509.Certificate, rsa.RSAPrivateKey, str]:
    """The certificate, its key and the application URI that it names. Raises PerchError."""
    folder = data_dir / "opcua"
    certificate_file, key_file = folder / "certificate.der", folder / "key.pem"
    if not certificate_file.exists():
        try:
            folder.mkdir(exist_ok=True)
            _create(certificate_file, key_file, origin, host)
        except OSError as error:
            raise ServiceError(
                f"{folder}: the certificate cannot be written ({error.strerror}); check the disk"
            ) from None
    certificate = certificates.read_certificate(certificate_file)
    with suppress(InputError, ValueError, x509.ExtensionNotFound):
        key = certificates.read_key(key_file)
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        uri, *_ = names.get_values_for_type(x509.UniformResourceIdentifier)
        if isinstance(key, rsa.RSAPrivateKey) and key.public_key() == certificate.public_key():
            return certificate, key, uri
    raise InputError(
        f"{folder}: needs a certificate with a URI among its names, and its RSA key without a "
        "passphrase; delete the folder to have a new pair made"
    )


def _create(certificate_file: Path, key_file: Path, origin: Origin, host: str) -> None:
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    uri = x509.UniformResourceIdentifier(f"urn:perch:{origin.site}:{origin.device}")
    name, hosts = f"Perch {origin.device}", (uri, socket.gethostname(), host)
    certificate = certificates.certify(
        name, key.public_key(), key, certificates.SERVER, hosts=hosts
    )
    # The certificate comes last: once it is there, so is its key.
    certificates.write_key(key_file, key)
    certificates.write_certificate(certificate_file, certificate)

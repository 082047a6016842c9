"""A throwaway certificate authority, with certificates for a broker on loopback and one device."""

import ipaddress
from datetime import datetime, timedelta, timezone

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


class Certificates:
    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._ca_key = ec.generate_private_key(ec.SECP256R1())
        signs = x509.KeyUsage(*[False] * 5, True, True, False, False)
        self.ca, _ = self._issue("ca", x509.BasicConstraints(True, None), signs, key=self._ca_key)
        loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
        self.server_cert, self.server_key = self._issue("broker", loopback)
        self.client_cert, self.client_key = self._issue("device")

    def _issue(self, name, *extensions, key=None):
        key = key or ec.generate_private_key(ec.SECP256R1())
        now = datetime.now(timezone.utc)
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string("CN=ca"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={name}"),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=1),
            not_valid_after=now + timedelta(days=1),
        )
        identifiers = (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._ca_key.public_key()),
        )
        for extension in (*identifiers, *extensions):
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
        pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
        cert_file, key_file = self._folder / f"{name}.crt", self._folder / f"{name}.key"
        cert_file.write_bytes(builder.sign(self._ca_key, hashes.SHA256()).public_bytes(pem))
        key_file.write_bytes(key.private_bytes(pem, form, serialization.NoEncryption()))
        return cert_file, key_file

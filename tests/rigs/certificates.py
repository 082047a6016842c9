"""A throwaway certificate authority, with certificates for a broker on loopback and one device."""

from datetime import datetime, timedelta, timezone

from cryptography import x509

from edge.formats import certificates


class Certificates:
    """As with a cloud's, none was valid long ago. `server_valid` gives the broker's other dates."""

    def __init__(self, folder, server_valid=None):
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        now = datetime.now(timezone.utc)
        self._valid = (now - timedelta(days=1), now + timedelta(days=1))
        self._key, self._issuer = certificates.own_key(folder / "ca.key"), None
        self.ca, _ = self._issue("ca", None)
        self._issuer = certificates.read_certificate(self.ca)
        self.server_cert, self.server_key = self._issue(
            "broker", certificates.SERVER, ["127.0.0.1"], server_valid
        )
        self.client_cert, self.client_key = self._issue("device", certificates.CLIENT)

    def answer(self, request_file):
        """Write NAME.crt beside NAME.request, as a cloud's authority would give it."""
        request = x509.load_pem_x509_csr(request_file.read_bytes())
        name, path = certificates.common_name(request.subject), request_file.with_suffix(".crt")
        return self._write(path, name, request.public_key(), certificates.CLIENT)

    def _issue(self, name, *details):
        key_file = self._folder / f"{name}.key"
        public = certificates.own_key(key_file).public_key()
        return self._write(key_file.with_suffix(".crt"), name, public, *details), key_file

    def _write(self, path, name, public, purpose, hosts=(), valid=None):
        certificate = certificates.certify(
            name,
            public,
            self._key,
            purpose,
            issuer=self._issuer,
            hosts=hosts,
            valid=valid or self._valid,
        )
        certificates.write_certificate(path, certificate)
        return path

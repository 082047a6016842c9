"""A unit's key and certificates, in its data folder. The key is made here and goes nowhere."""

from pathlib import Path

from cryptography import x509

from edge.errors import InputError
from edge.files import write_atomically
from edge.formats import certificates
from edge.formats.enrolment import Enrolment, Login, make_request, read_carried


class Identity:
    """The files bear the unit's id: one that is renamed, or cloned and renamed, has a new key."""

    def __init__(self, data_dir: Path, device: str) -> None:
        self._folder = data_dir / "identity"
        self.key_file = self._folder / f"{device}.key"
        self.certificate_file = self._folder / f"{device}.crt"
        self.authority_file = self._folder / f"{device}.ca.crt"
        # Only for a certificate from a Perch fleet. It says where to renew.
        self.enrolment_file = self._folder / f"{device}.enrolment"

    def request(self, login: Login) -> str:
        self._folder.mkdir(0o700, exist_ok=True)
        return make_request(login, certificates.own_key(self.key_file))

    def enrolment(self) -> Enrolment | None:
        if not self.enrolment_file.exists():
            return None
        return read_carried(self.enrolment_file, Enrolment.parse)

    def take_enrolment(self, enrolment: Enrolment, login: Login) -> None:
        """Raises InputError, and changes nothing, if it is for another unit."""
        if enrolment.login != login:
            raise InputError(f"the enrolment is for {enrolment.login}, not for {login}")
        self._check_key(enrolment.issued)
        self.trust(enrolment.authority.encode())
        certificates.write_certificate(self.certificate_file, enrolment.issued)
        write_atomically(self.enrolment_file, enrolment.dump())

    def take_certificate(self, chain: list[x509.Certificate]) -> None:
        """From another authority, which also sees to renewing it. The unit's own comes first."""
        self._check_key(chain[0])
        self.enrolment_file.unlink(missing_ok=True)
        write_atomically(self.certificate_file, "".join(map(certificates.pem, chain)).encode())

    def trust(self, authorities: bytes) -> None:
        self._folder.mkdir(0o700, exist_ok=True)
        write_atomically(self.authority_file, authorities)

    def _check_key(self, certificate: x509.Certificate) -> None:
        key = certificates.read_key(self.key_file) if self.key_file.exists() else None
        if key is None or certificate.public_key() != key.public_key():
            raise InputError(
                "the certificate is not for this unit's key; delete it, and run "
                "'perch provision' again for a new request"
            )

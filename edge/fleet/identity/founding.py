"""Makes a fleet's home. Run again, it keeps every key, and writes the broker's files afresh."""

import secrets
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from edge.config.reader import explain
from edge.errors import InputError
from edge.files import write_atomically
from edge.fleet.home import SETTINGS_FILE, FleetSettings, Home
from edge.fleet.identity import mosquitto
from edge.fleet.identity.register import opened
from edge.fleet.keys import make_keys
from edge.formats import certificates

_TEMPLATE = """\
# The fleet's settings. After a change to the host or a port, run 'perch fleet init' again.
format: 1
host: "{host}"
unit_port: {unit_port}
fleet_port: {fleet_port}
enrolment_port: {enrolment_port}
certificate_life: 365d
share_group: {share_group}  # a secret

# Defaults for 'perch fleet serve'.
# db: postgresql://perch@localhost/perch
# listen: 127.0.0.1:8470
"""


def found(folder: Path, root_file: Path | None, given: Mapping[str, object]) -> Home:
    """`given` holds keys of fleet.yaml. Raises InputError."""
    folder = folder.resolve()
    if not str(folder).isprintable():
        raise InputError("--home: Mosquitto cannot read such a path; choose a plain one")
    if root_file and folder in root_file.resolve().parents:
        raise InputError(f"--root-key: must stay offline, so choose a place outside {folder}")
    if not (folder / SETTINGS_FILE).exists():
        _write_settings(folder, root_file, given)
    home = Home(folder)
    for key, value in given.items():
        if str(getattr(home.settings, key)) != str(value).lower():
            raise InputError(
                f"{folder / SETTINGS_FILE}: has another {key}; change it there, and run this again"
            )
    home.private.mkdir(0o700, exist_ok=True)
    home.broker.mkdir(exist_ok=True)
    is_new = not home.authority_certificate.exists()
    if is_new and not any(home.keys.glob("*.json")):
        make_keys(home.keys, _required(root_file))
    with opened(home.register, create=is_new) as register:
        mosquitto.write_acl(home, register)
    _make_certificates(home)
    mosquitto.write_settings(home)
    _let_mosquitto_read(home)
    return home


def _required(root_file: Path | None) -> Path:
    if root_file is None:
        raise InputError("--root-key is missing; name a new file on a USB stick, to keep offline")
    return root_file


def _write_settings(folder: Path, root_file: Path | None, given: Mapping[str, object]) -> None:
    try:
        settings = FleetSettings.model_validate({"share_group": secrets.token_hex(12), **given})
    except ValidationError as error:
        detail = error.errors()[0]
        flags = (f"--{str(key).replace('_', '-')}: " for key in detail["loc"])
        raise InputError("".join([*flags, explain(detail)])) from None
    _required(root_file)
    if not folder.exists():
        folder.mkdir(parents=True)
        folder.chmod(0o755)
    write_atomically(
        folder / SETTINGS_FILE, _TEMPLATE.format(**dict(settings)).encode(), mode=0o600
    )


def _make_certificates(home: Home) -> None:
    """None runs out: their keys lie side by side, and a lapse would lock every unit out."""
    for certificate_file, key_file, name, purpose in (
        (home.authority_certificate, home.authority_key, "Perch fleet authority", None),
        (home.fleet_certificate, home.fleet_key, mosquitto.FLEET_LOGIN, certificates.CLIENT),
    ):
        if not certificate_file.exists():
            key = certificates.own_key(key_file)
            certificate = certificates.certify(name, key.public_key(), key, purpose)
            certificates.write_certificate(certificate_file, certificate)
    # Units that were told an earlier host still ask for that name.
    earlier = []
    if home.broker_certificate.exists():
        earlier = certificates.hosts_of(certificates.read_certificate(home.broker_certificate))
    certificate = certificates.certify(
        "Perch broker",
        certificates.own_key(home.broker_key).public_key(),
        certificates.read_key(home.authority_key),
        certificates.SERVER,
        issuer=certificates.read_certificate(home.authority_certificate),
        hosts=(home.settings.host, "127.0.0.1", *earlier),
    )
    certificates.write_certificate(home.broker_certificate, certificate)


def _let_mosquitto_read(home: Home) -> None:
    home.broker.chmod(0o755)
    for certificate_file in home.broker.glob("*.crt"):
        certificate_file.chmod(0o644)
    # It reads its key only after it has given up being root.
    with suppress(LookupError, PermissionError):
        shutil.chown(home.broker_key, group="mosquitto")
        home.broker_key.chmod(0o640)

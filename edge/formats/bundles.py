"""A signed release with its parts: as a file for a USB stick, and on its way to a device.

The file is a zip of `release.json` and `parts/<sha256>`.
"""

import base64
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from edge.errors import InputError, PerchError
from edge.formats.model_zip import (
    MAX_MANIFEST_MB,
    MAX_MODEL_MB,
    MEMBER_NAME,
    ZIP_DAMAGE,
    open_zip,
    sha256,
    zipped,
)
from edge.formats.records import Values
from edge.formats.signatures import NO_KEY, RefusedError, Signed, parse
from edge.formats.updates import CHUNK, CHUNK_BYTES, OFFER, Part, Release

# Sends a command, which has no `id` yet, and gives the reply. Raises PerchError if none comes.
Ask = Callable[[Values], Values]

# What a device with no `fleet` section says to a signed command.
UNKNOWN_COMMAND = "unknown command"

_RELEASE = "release.json"
_MAX_JSON_BYTES = MAX_MANIFEST_MB * 10**6


@dataclass(frozen=True)
class Bundle:
    signed: Signed
    # The content of each part, by its hash.
    contents: Mapping[str, bytes]

    @property
    def release(self) -> Release:
        """What it claims to be. Only a device checks the signature."""
        return parse(Release, self.signed.text)


def split_model(path: Path) -> tuple[tuple[Part, ...], dict[str, bytes]]:
    """A .perch file as a release's `parts` and a bundle's `contents`. Raises InputError."""
    members = _read_zip(path, "a model made by `perch train`", MEMBER_NAME.fullmatch)
    parts = tuple(
        parse(Part, {"name": name, "sha256": sha256(content), "length": len(content)})
        for name, content in members.items()
    )
    return parts, {part.sha256: members[part.name] for part in parts}


def pack_bundle(bundle: Bundle) -> bytes:
    parts = {f"parts/{digest}": content for digest, content in bundle.contents.items()}
    return zipped({_RELEASE: bundle.signed.model_dump_json().encode(), **parts})


def read_bundle(path: Path) -> Bundle:
    """Raises InputError."""
    wanted = "an update made by `perch fleet push`"
    members = _read_zip(path, wanted, lambda name: name == _RELEASE or _digest_in(name).isalnum())
    try:
        signed = parse(Signed, members.pop(_RELEASE))
    except (KeyError, RefusedError):
        raise InputError(f"{path}: is not signed; name {wanted}") from None
    if any(_digest_in(name) != sha256(content) for name, content in members.items()):
        raise InputError(f"{path}: a part is altered or cut short; make the update again")
    return Bundle(signed, {_digest_in(name): content for name, content in members.items()})


def lacking(bundle: Bundle, ask: Ask) -> int:
    """The bytes that `deliver` would send. It starts nothing, and raises as that does."""
    return _bytes_left(bundle, _offer(bundle, ask, dry_run=True))


def deliver(bundle: Bundle, ask: Ask) -> Iterator[int]:
    """Offer the release and send what the device lacks. Before each chunk, yield the bytes left.

    It can be dropped at any point: the next call resumes. Raises RefusedError, or what `ask` does.
    """
    need = _offer(bundle, ask, dry_run=False)
    left = _bytes_left(bundle, need)
    for digest, held in need.items():
        content = bundle.contents[digest]
        for offset in range(held, len(content), CHUNK_BYTES):
            yield left
            data = content[offset : offset + CHUNK_BYTES]
            chunk = {"sha256": digest, "offset": offset, "data": base64.b64encode(data).decode()}
            if accepted(ask({"command": CHUNK, **chunk})).get("held") != offset + len(data):
                raise RefusedError("busy", "another sender is at work on this device; try again")
            left -= len(data)


def accepted(reply: Values) -> Values:
    """Raises RefusedError for a refusal."""
    if not reply.get("ok", True):
        error = str(reply.get("error"))
        if error.startswith(UNKNOWN_COMMAND):
            raise RefusedError("no_key", NO_KEY)
        raise RefusedError(str(reply.get("reason", "failed")), error)
    return reply


def _offer(bundle: Bundle, ask: Ask, dry_run: bool) -> dict[str, int]:
    offer = {"command": OFFER, "release": bundle.signed.model_dump(), "dry_run": dry_run}
    need = accepted(ask(offer)).get("need")
    if not isinstance(need, dict) or not all(type(n) is int and n >= 0 for n in need.values()):
        raise PerchError("the device's answer to the offer makes no sense")
    if not all(digest in bundle.contents for digest in need):
        raise RefusedError("damaged", "the update lacks one of its parts; make it again")
    return need


def _bytes_left(bundle: Bundle, need: Mapping[str, int]) -> int:
    return sum(len(bundle.contents[digest]) - held for digest, held in need.items())


def _digest_in(name: str) -> str:
    return name.partition("parts/")[2] if name.startswith("parts/") else ""


def _read_zip(path: Path, wanted: str, belongs: Callable[[str], object]) -> dict[str, bytes]:
    try:
        with path.open("rb") as whole, open_zip(whole) as archive:
            members = archive.infolist()
            if strangers := [m.filename for m in members if not belongs(m.filename)]:
                raise InputError(f"{path}: holds the file {strangers[0][:80]!r}; name {wanted}")
            if sum(member.file_size for member in members) > MAX_MODEL_MB * 10**6:
                raise InputError(f"{path}: over the limit of {MAX_MODEL_MB} MB; name {wanted}")
            if any(m.filename.endswith(".json") and m.file_size > _MAX_JSON_BYTES for m in members):
                raise InputError(
                    f"{path}: its manifest is over the limit of {MAX_MANIFEST_MB} MB; name {wanted}"
                )
            contents = {}
            for member in members:
                # A bounded read: the size that was checked is only what the archive claims.
                with archive.open(member) as file:
                    contents[member.filename] = file.read(member.file_size)
            return contents
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None
    except ZIP_DAMAGE:
        raise InputError(f"{path}: is damaged, cut short or not {wanted}; copy it again") from None

"""A .perch file as a plain zip, for code that moves models without loading them."""

import hashlib
import io
import re
import zipfile
import zlib
from collections.abc import Mapping
from typing import BinaryIO

MAX_MODEL_MB = 500
MAX_MANIFEST_MB = 4
MAX_DIRECTORY_BYTES = 1_000_000
# What reading a damaged zip raises.
ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OverflowError, RuntimeError, ValueError)
MEMBER_NAME = re.compile(
    r"manifest\.(json|sha256)|graphs/\w[\w.-]{0,63}\.tflite|arrays/\w[\w.-]{0,63}\.npy", re.ASCII
)

# The end record, the longest comment after it, and the zip64 locator before it.
_TAIL_BYTES = 22 + 65_535 + 20


def open_zip(file: BinaryIO) -> zipfile.ZipFile:
    """Refuses what zipfile would read with no bound on memory. Raises one of ZIP_DAMAGE."""
    file.seek(max(0, file.seek(0, io.SEEK_END) - _TAIL_BYTES))
    before, _, end = file.read().rpartition(b"PK\x05\x06")
    is_zip64 = before[-20:].startswith(b"PK\x06\x07")
    if is_zip64 or len(end) < 18 or int.from_bytes(end[8:12], "little") > MAX_DIRECTORY_BYTES:
        raise zipfile.BadZipFile("its directory is missing or too large")
    archive = zipfile.ZipFile(file)
    # It unpacks each piece of bzip2 or LZMA whole, whatever size is asked for.
    if {m.compress_type for m in archive.infolist()} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise zipfile.BadZipFile("a member is neither stored nor deflated")
    return archive


def zipped(members: Mapping[str, bytes]) -> bytes:
    """The same members give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()

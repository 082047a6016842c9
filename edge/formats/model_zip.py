"""A .perch file as a plain zip, for code that moves models without loading them."""

import hashlib
import io
import re
import zipfile
from collections.abc import Mapping

MAX_MODEL_MB = 500
MEMBER_NAME = re.compile(
    r"manifest\.(json|sha256)|graphs/\w[\w.-]{0,63}\.tflite|arrays/\w[\w.-]{0,63}\.npy", re.ASCII
)


def zipped(members: Mapping[str, bytes]) -> bytes:
    """The same members give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()

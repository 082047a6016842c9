"""The `fleet` section of device.yaml."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from edge.config.section import Bytes, Name, Section


def _check_key(key: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{64}", key):
        raise ValueError("needs the 64 hex digits of the public root key, from `perch fleet init`")
    return key.lower()


class FleetSettings(Section):
    # Without it, every update and signed command is refused.
    root_key: Annotated[str, AfterValidator(_check_key)] | None = None
    tags: Annotated[tuple[Name, ...], Field(max_length=50)] = ()
    upload_photos: bool = False
    photos_per_day: Bytes = 20e6

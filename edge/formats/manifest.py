"""The manifest of a .perch file: what the model does, and the hash of each of its parts."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

Document = dict[str, Any]

# Step n rewrites a manifest of format n + 1 as format n + 2. Append; never edit or remove.
MIGRATIONS: list[Callable[[Document], Document]] = []

PartName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}$")]


class _Entry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Check(_Entry):
    """A synthetic input, by its seed, and evenly spaced values of each output that it gave."""

    seed: int = Field(ge=0, lt=2**32)
    outputs: list[list[float]]


class Part(_Entry):
    sha256: str


class GraphPart(Part):
    input_shape: tuple[int, ...]
    checks: list[Check]


class Manifest(_Entry):
    format: int
    task: str
    method: str
    labels: tuple[str, ...]
    bands: tuple[str, ...]
    parameters: Document
    accuracy: Document
    graphs: dict[PartName, GraphPart]
    arrays: dict[PartName, Part]


class NewerFormatError(Exception):
    """The manifest was written by a later release."""


def current_format() -> int:
    return len(MIGRATIONS) + 1


def parse_manifest(document: Any) -> Manifest:
    """Bring a manifest of any earlier format up to date. Raises NewerFormatError or ValueError."""
    written = document.get("format") if isinstance(document, dict) else None
    if not isinstance(written, int) or written < 1:
        raise ValueError("the manifest has no format")
    if written > current_format():
        raise NewerFormatError(f"has format {written}, and this release reads {current_format()}")
    for migrate in MIGRATIONS[written - 1 :]:
        document = migrate(document)
    return Manifest.model_validate({**document, "format": current_format()})

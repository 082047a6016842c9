"""All that a station needs to measure, as it is held in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from edge.formats.manifest import Check


@dataclass(frozen=True, eq=False)
class Model:
    """The content of one .perch file. `parameters` and `accuracy` hold only JSON values."""

    task: str
    method: str
    bands: tuple[str, ...]
    labels: tuple[str, ...] = ()
    parameters: Mapping[str, Any] = field(default_factory=dict)
    accuracy: Mapping[str, Any] = field(default_factory=dict)
    graphs: Mapping[str, bytes] = field(default_factory=dict)
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    # As records name it, such as "copper@5d1e07". Set when it is read from a file.
    name: str | None = None
    # What each graph gave where the file was written. Set when it is read from a file.
    checks: Mapping[str, Sequence[Check]] = field(default_factory=dict)

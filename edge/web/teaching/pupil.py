"""What the page knows of the station that it teaches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

_LABEL_IT = "Such photos are kept: label them here, and train again."
_CURES = {"other_view": "The camera, the region or the scale is not the one that was set up."}


@dataclass(frozen=True)
class Standing:
    """What the station measures with, in sentences."""

    words: str
    # A class of perch.css: ok, warn or bad.
    tone: str = ""
    # The file that was switched to last, and the one that `go_back` needs.
    model: Path | None = None
    previous: Path | None = None
    can_go_back: bool = False
    # Such as why no photos come.
    note: str | None = None


class Pupil(Protocol):
    """Its calls may raise PerchError, which the page shows."""

    title: str
    task: str
    # Laid out as `shelves` says.
    folder: Path
    # The path of the station's own page.
    home: str
    # More flags for `perch train`.
    flags: Sequence[str]
    sieves_mm: Sequence[float]

    def standing(self) -> Standing: ...

    def take_photo(self) -> str:
        """Put the region as it is now on the shelf LABELLED, and return its name."""

    def switch(self, model: Path) -> None: ...

    def go_back(self) -> None: ...


def training_flags(station: object) -> list[str]:
    """A station refuses a model whose method is not the one in its settings."""
    chosen = {key: getattr(station, key, None) for key in ("method", "basis")}
    return [f"--{key}={value}" for key, value in chosen.items() if value]


def reading_words(model: str | None, health: Mapping[str, Any]) -> tuple[str, str]:
    """A Standing's words and tone, from the model's name and the station's part of `status`."""
    status, reason = health.get("status"), health.get("reason")
    if model is None and reason == "no_model":
        return "No model yet. The station keeps a varied set of photos to label.", ""
    using = f"{model} is in use." if model else "No model is in use."
    if status is None or health.get("model") != model:
        return f"{using} The first reading is still to come.", ""
    if status == "ok":
        return f"{using} The last reading was ok.", "ok"
    cure = _CURES.get(str(reason), _LABEL_IT if status == "uncertain" else "")
    tone = "warn" if status == "uncertain" else "bad"
    return f"{using} The last reading was {status} ({reason}). {cure}".strip(), tone

"""The newest model that was trained for a station, with its score."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from edge.files import write_atomically
from edge.web.teaching.album import Album

MODELS = "models"

_NEWEST = "newest.json"
_FORMAT = 1
# An update that fails goes back to the model before it, which can be any recent one.
_KEPT_MODELS = 4


@dataclass(frozen=True)
class Suspect:
    photo: str
    label: str
    looks_like: str


@dataclass(frozen=True)
class Result:
    # Its file's name in MODELS.
    model: str
    photos: int
    # Their names, such as day-2027-01-02.
    groups: list[str]
    accuracy: dict[str, float]
    warnings: list[str]
    suspects: list[Suspect]
    lessons_hash: str

    @classmethod
    def of(cls, trained: dict[str, Any], said: list[str], album: Album) -> "Result":
        """From the line that `perch train --json` prints, and from its other lines."""
        suspects = [
            Suspect(name, row["label"], row["looks_like"])
            for row in trained["tables"].get("Labels that look wrong", ())
            if (name := album.name_in({"file": Path(row["file"]).name}))
        ]
        return cls(
            model=Path(trained["model"]).name,
            photos=trained["n"],
            groups=sorted({row["group"] for row in album.lessons if "group" in row}),
            accuracy=trained["accuracy"],
            warnings=[line.removeprefix("warning: ") for line in said if "no use of" not in line],
            suspects=suspects,
            lessons_hash=lessons_hash(album),
        )


def lessons_hash(album: Album) -> str:
    rows = sorted(sorted(row.items()) for row in album.lessons)
    return hashlib.sha256(json.dumps(rows).encode()).hexdigest()


def keep_result(folder: Path, result: Result) -> None:
    document = {"format": _FORMAT, **asdict(result)}
    write_atomically(folder / MODELS / _NEWEST, json.dumps(document).encode())


def newest_result(folder: Path) -> Result | None:
    """None also where it cannot be read, or its model is gone: training makes both again."""
    try:
        document = json.loads((folder / MODELS / _NEWEST).read_bytes())
        if document.pop("format") != _FORMAT:
            return None
        result = Result(**document | {"suspects": [Suspect(**s) for s in document["suspects"]]})
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return result if (folder / MODELS / result.model).exists() else None


def drop_old_models(folder: Path, needed: Collection[Path]) -> None:
    """Of those trained here, the last few stay, and the `needed` ones."""
    keep = {path.resolve() for path in needed}
    for path in sorted((folder / MODELS).glob("taught-*.perch"))[:-_KEPT_MODELS]:
        if path.resolve() not in keep:
            path.unlink(missing_ok=True)

"""Names a .perch file and checks its hashes, for code that cannot load a model."""

import json
import re
from pathlib import Path

from edge.errors import InputError
from edge.formats.backups import Model
from edge.formats.bundles import split_model
from edge.formats.manifest import NewerFormatError, parse_manifest


def describe_model(path: Path) -> tuple[Model, dict[str, bytes]]:
    """With the content of each part, by its hash. Raises InputError."""
    parts, contents = split_model(path)
    hashes = {part.name: part.sha256 for part in parts}
    name = re.sub(r"[^\w.-]|^[.-]", "_", path.stem, flags=re.ASCII)[:64]
    try:
        manifest = parse_manifest(json.loads(contents[hashes["manifest.json"]]))
        listed = {f"graphs/{key}.tflite": part.sha256 for key, part in manifest.graphs.items()}
        listed |= {f"arrays/{key}.npy": part.sha256 for key, part in manifest.arrays.items()}
        seal = contents[hashes["manifest.sha256"]].decode()
        if listed.items() <= hashes.items() and seal == hashes["manifest.json"]:
            return Model(name=name, task=manifest.task, parts=parts), contents
    except NewerFormatError as error:
        raise InputError(f"{path}: {error}; upgrade Perch") from None
    except (KeyError, ValueError, RecursionError):
        pass
    raise InputError(f"{path}: the model is damaged, altered or cut short; copy or train it again")

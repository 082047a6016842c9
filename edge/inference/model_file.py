"""The .perch file: a zip of a manifest, .tflite graphs and .npy arrays. It holds no code."""

import io
import json
import zipfile
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.errors import InputError
from edge.files import write_atomically
from edge.formats.manifest import (
    GraphPart,
    Manifest,
    NewerFormatError,
    Part,
    current_format,
    parse_manifest,
)
from edge.formats.model_zip import (
    MAX_MANIFEST_MB,
    MAX_MODEL_MB,
    ZIP_DAMAGE,
    open_zip,
    sha256,
    zipped,
)
from edge.inference.checks import passes, record_checks
from edge.inference.model import Model
from edge.inference.network import load_network
from edge.inference.rehearsal import note_sound, runs_safely

_MANIFEST = "manifest.json"
_MANIFEST_HASH = "manifest.sha256"
_GRAPH = "graphs/{}.tflite"
_ARRAY = "arrays/{}.npy"
_DAMAGE = (*ZIP_DAMAGE, KeyError, OSError, MemoryError)


def write_model(model: Model, path: Path) -> None:
    """Replace `path` atomically. The same model gives the same bytes. Raises InputError."""
    arrays = {name: _encode_array(array) for name, array in model.arrays.items()}
    manifest = Manifest(
        format=current_format(),
        task=model.task,
        method=model.method,
        labels=model.labels,
        bands=model.bands,
        parameters=dict(model.parameters),
        accuracy=dict(model.accuracy),
        graphs={name: _describe_graph(graph) for name, graph in model.graphs.items()},
        arrays={name: Part(sha256=sha256(content)) for name, content in arrays.items()},
    )
    text = manifest.model_dump_json(indent=1).encode()
    members = {
        _MANIFEST: text,
        _MANIFEST_HASH: sha256(text).encode(),
        **{_GRAPH.format(name): graph for name, graph in model.graphs.items()},
        **{_ARRAY.format(name): content for name, content in arrays.items()},
    }
    _refuse_oversized(path, {name: len(content) for name, content in members.items()})
    try:
        write_atomically(path, zipped(members))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; choose another place for the model") from None


def read_model(path: Path) -> Model:
    """Read a model of this or any earlier format, checking every hash. Raises InputError."""
    wrong = f"{path}: not a Perch model; name a .perch file made by `perch train`"
    damaged = f"{path}: the model is damaged, altered or cut short; copy or train it again"
    try:
        with path.open("rb") as file:
            if file.read(4) != b"PK\x03\x04":
                raise InputError(wrong)
            _refuse_oversized(path, {"file": file.seek(0, io.SEEK_END)})
            with open_zip(file) as archive:
                if _MANIFEST not in archive.namelist():
                    raise InputError(wrong)
                _refuse_oversized(path, {m.filename: m.file_size for m in archive.infolist()})
                model = _unpack(archive, path.stem)
    except NewerFormatError as error:
        raise InputError(f"{path}: {error}; upgrade Perch") from None
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}; check the path of the model") from None
    except _DAMAGE:
        raise InputError(damaged) from None
    for name, graph in model.graphs.items():
        if not runs_safely(graph):
            raise InputError(
                f"{path}: LiteRT cannot run its network '{name}', which is damaged or too large "
                "for this memory; train the model again"
            )
    return model


def verify_model(model: Model) -> None:
    """Run the check inputs of a model that was read from a file. Raises InputError."""
    for name, graph in model.graphs.items():
        network = load_network(graph)
        if not all(passes(network, check) for check in model.checks[name]):
            raise InputError(
                f"{model.name}: the network '{name}' gives other results here than where it was "
                "made; train the model again with this release of Perch"
            )


def _unpack(archive: zipfile.ZipFile, stem: str) -> Model:
    def member(name: str, digest: str | None = None) -> bytes:
        with archive.open(name) as file:
            # A bounded read: the size that was checked is only what the archive claims.
            content = file.read(archive.getinfo(name).file_size)
        if digest is not None and sha256(content) != digest:
            raise ValueError(f"{name} does not match its hash")
        return content

    text = member(_MANIFEST)
    manifest = parse_manifest(json.loads(text))
    # The manifest holds the hash of every other part, so its own hash names the whole content.
    content_hash = sha256(text)
    if member(_MANIFEST_HASH) != content_hash.encode():
        raise ValueError("the manifest does not match its hash")
    return Model(
        task=manifest.task,
        method=manifest.method,
        bands=manifest.bands,
        labels=manifest.labels,
        parameters=manifest.parameters,
        accuracy=manifest.accuracy,
        graphs={
            name: member(_GRAPH.format(name), part.sha256) for name, part in manifest.graphs.items()
        },
        arrays={
            name: _decode_array(member(_ARRAY.format(name), part.sha256))
            for name, part in manifest.arrays.items()
        },
        name=f"{stem}@{content_hash[:6]}",
        checks={name: part.checks for name, part in manifest.graphs.items()},
    )


def _refuse_oversized(path: Path, sizes: dict[str, int]) -> None:
    if sum(sizes.values()) > MAX_MODEL_MB * 10**6:
        raise InputError(f"{path}: over the limit of {MAX_MODEL_MB} MB; use a smaller model")
    if sizes.get(_MANIFEST, 0) > MAX_MANIFEST_MB * 10**6:
        raise InputError(
            f"{path}: its manifest is over the limit of {MAX_MANIFEST_MB} MB; use a smaller model"
        )


def _describe_graph(graph: bytes) -> GraphPart:
    network = load_network(graph)
    checks, digest = record_checks(network), sha256(graph)
    note_sound(digest)
    return GraphPart(sha256=digest, input_shape=network.input_shape, checks=checks)


def _decode_array(content: bytes) -> NDArray[Any]:
    try:
        array = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    except (SyntaxError, TokenError, TypeError) as error:
        # The header is a Python literal.
        raise ValueError("an array's header is damaged") from error
    # Items of no size let a small file claim any number of them.
    if array.size > len(content):
        raise ValueError("an array is larger than its file")
    return array


def _encode_array(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()

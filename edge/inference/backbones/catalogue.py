"""Backbones by name: where their weights come from, and the cache of converted graphs."""

import hashlib
import logging
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module, resources
from pathlib import Path

from edge.config.section import unknown
from edge.errors import InputError, PerchError
from edge.inference.cache import cache_folder
from edge.inference.model import Model
from edge.inference.model_file import read_model, write_model

DEFAULT = "dinov2-small"
DEMO = "demo"
WEIGHTS_FILE = "model.safetensors"
# Within the environment: where the Debian package keeps its backbone, in a folder of its name.
BROUGHT = "share/backbones"
# A transformer's memory grows with the fourth power of the side.
MAX_SIDE = 1024

# Raise it when a converter's output changes, so that cached graphs are made again.
_CONVERSION = 1
_MAX_WEIGHTS_BYTES = 600_000_000

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pretrained:
    repository: str
    revision: str
    sha256: str
    converter: str
    # Input pixels a cell of the feature map.
    stride: int


PRETRAINED = {
    DEFAULT: Pretrained(
        "timm/vit_small_patch14_dinov2.lvd142m",
        "4610ca143709d58a633b6397a74412c2c3842454",
        "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
        "edge.inference.backbones.dinov2",
        stride=14,
    ),
    "mobilenetv2": Pretrained(
        "timm/mobilenetv2_100.ra_in1k",
        "5afa12513b048c79b9147a5d210e9bdc50035481",
        "55ea4fb3a96010b933710ebf44fc965b070d5cd054d3f35e44f2d1320b4a714e",
        "edge.inference.backbones.mobilenetv2",
        stride=32,
    ),
}
TUNABLE = {
    "vgg16": Pretrained(
        "timm/vgg16.tv_in1k",
        "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
        "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
        "edge.inference.backbones.vgg16",
        stride=32,
    ),
    "mobilenetv2": PRETRAINED["mobilenetv2"],
}


@dataclass(frozen=True)
class BackboneGraph:
    name: str
    graph: bytes


def find_backbone(
    choice: str | None, size: tuple[int, int] = (224, 224), *, texture: bool = False
) -> BackboneGraph:
    """The graph for a name, or for a folder that holds a backbone's weights.

    With no choice: the backbone that the Debian package brought, or else DEFAULT.
    `size` is width and height, rounded to whole cells; `demo` has one size only.
    With `texture` the map holds middle layers, which tell more of surfaces and less of objects.
    Raises InputError, or PerchError where the hub cannot be reached.
    """
    name, weights = choice or next(iter(_brought()), DEFAULT), None
    if name == DEMO:
        graph = resources.files("edge.networks").joinpath("demo-bins/backbone.tflite")
        return BackboneGraph(DEMO, graph.read_bytes())
    if name not in PRETRAINED:
        name, weights = find_weights(name, PRETRAINED, DEMO)
    if max(size) > MAX_SIDE:
        raise InputError(f"a backbone takes at most {MAX_SIDE} pixels a side; use tiles")
    stride = PRETRAINED[name].stride
    width, height = (max(1, round(side / stride)) * stride for side in size)
    return BackboneGraph(name, _converted(name, weights, width, height, texture))


def find_weights(choice: str, among: Mapping[str, Pretrained], *others: str) -> tuple[str, Path]:
    """The name and the checked weights, for a name or a folder. Raises as `find_backbone` does.

    `others` are further names that the caller knows, for the message.
    """
    if choice in among:
        weights = _brought().get(choice) or _download(choice, among[choice])
    elif (folder := Path(choice).expanduser()).is_dir():
        weights = folder / WEIGHTS_FILE
    else:
        raise InputError(
            f"{unknown('backbone', choice, [*among, *others])}; "
            f"or name a folder that holds {WEIGHTS_FILE}"
        )
    return _identify(weights, among), weights


def _brought() -> dict[str, Path]:
    return {file.parent.name: file for file in Path(sys.prefix, BROUGHT).glob(f"*/{WEIGHTS_FILE}")}


def _converted(name: str, weights: Path | None, width: int, height: int, texture: bool) -> bytes:
    source = PRETRAINED[name]
    folder = cache_folder()
    form = f"{width}x{height}-texture" if texture else f"{width}x{height}"
    cached = folder / f"{name}-{source.sha256[:8]}-{form}-{_CONVERSION}.perch"
    # Kept as a model file for its hashes: a damaged one is simply made again.
    with suppress(InputError):
        return read_model(cached).graphs[name]

    from safetensors.numpy import load_file

    weights = weights or find_weights(name, PRETRAINED)[1]
    converter = import_module(source.converter)
    convert = converter.convert_texture if texture else converter.convert
    graph: bytes = convert(load_file(weights), width, height)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_model(Model(task="backbone", method=name, bands=(), graphs={name: graph}), cached)
    except (OSError, InputError):
        _log.warning("cannot write to %s, so %s is converted each time", folder, name)
    return graph


def _download(name: str, source: Pretrained) -> Path:
    from huggingface_hub import hf_hub_download

    # The client logs each retry.
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return Path(hf_hub_download(source.repository, WEIGHTS_FILE, revision=source.revision))
    # Its releases use different HTTP libraries, whose errors share no base.
    except Exception as error:
        raise PerchError(
            f"cannot fetch {name} from huggingface.co ({type(error).__name__}); check the network, "
            f"or save https://huggingface.co/{source.repository}/resolve/{source.revision}/"
            f"{WEIGHTS_FILE} in a folder and pass --backbone FOLDER"
        ) from None


def _identify(weights: Path, among: Mapping[str, Pretrained]) -> str:
    cure = " or ".join(source.repository for source in among.values())
    try:
        with weights.open("rb") as file:
            sha256 = hashlib.sha256(file.read(_MAX_WEIGHTS_BYTES)).hexdigest()
    except OSError as error:
        raise InputError(f"{weights}: {error.strerror}; download it from {cure}") from None
    for name, source in among.items():
        if source.sha256 == sha256:
            return name
    raise InputError(f"{weights}: not the weights of a known backbone; fetch it again from {cure}")

"""Our int8 backbones beside timm on torch: how alike their features are, and time a frame.

Needs torch and timm, and the public photos.
"""

import time
from functools import partial
from statistics import median
from typing import Any

import cv2
import numpy as np
import timm
import torch

from benchmarks.tables import row, table
from edge.inference.backbones.catalogue import PRETRAINED, find_backbone
from edge.inference.backbones.features import Backbone
from edge.inference.backbones.imagenet import DEVIATION, MEAN
from edge.optics.photos import list_photos, read_photo
from tests.conftest import PUBLIC_PHOTOS

PHOTOS = PUBLIC_PHOTOS / "fill"


def peer_patches(peer: Any, rgb8: np.ndarray) -> np.ndarray:
    batch = torch.from_numpy(((rgb8 / 255 - MEAN) / DEVIATION).astype(np.float32))[None]
    with torch.inference_mode():
        output = peer.forward_features(batch.permute(0, 3, 1, 2))[0]
    return (output[1:] if output.ndim == 2 else output.flatten(1).T).numpy()


def timed(run: Any, photos: list[np.ndarray]) -> tuple[list[Any], float]:
    results, seconds = [], []
    for photo in photos:
        start = time.process_time()
        results.append(run(photo))
        seconds.append(time.process_time() - start)
    return results, 1000 * median(seconds)


def cosine(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b))


def main() -> None:
    torch.set_num_threads(1)
    frames = [read_photo(path).rgb8() for path in list_photos(PHOTOS)[::32]]
    table(
        f"""The median CPU time a frame on one thread, over {len(frames)} public photos: our int8
        graph, and timm {timm.__version__} on torch {torch.__version__} in float. Cosine is between
        the two feature maps, and in brackets between their means.""",
        *("Backbone", "Input", "Size", "Cosine", "Perch", "torch", "Ratio"),
    )
    for name, source in PRETRAINED.items():
        for side in (224, 448):
            photos = [cv2.resize(f, (side, side), interpolation=cv2.INTER_AREA) for f in frames]
            graph = find_backbone(name, (side, side)).graph
            sized = {"img_size": side} if "vit" in source.repository else {}
            peer = timm.create_model(source.repository.split("/")[1], pretrained=True, **sized)
            features, our_ms = timed(Backbone(graph).features, photos)
            theirs, their_ms = timed(partial(peer_patches, peer.eval()), photos)
            pairs = [(f.patches.reshape(t.shape), t) for f, t in zip(features, theirs, strict=True)]
            patches = np.mean([cosine(a, b) for a, b in pairs])
            means = np.mean([cosine(a.mean(0), b.mean(0)) for a, b in pairs])
            row(
                *(f"`{name}`", f"{side}x{side}", f"{len(graph) / 1e6:.1f} MB"),
                f"{patches:.3f} ({means:.3f})",
                *(f"{our_ms:.0f} ms", f"{their_ms:.0f} ms", f"{their_ms / our_ms:.1f}"),
            )


if __name__ == "__main__":
    main()

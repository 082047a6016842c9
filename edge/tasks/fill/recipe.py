"""The paper's way to fine-tune a network, in torch, and its export. Needs the extra `train`."""

import logging
from copy import deepcopy
from importlib import import_module
from typing import Any

import numpy as np
import timm
import torch
from safetensors.torch import load_file
from torch import nn

from edge.inference.arrays import Array
from edge.inference.backbones.catalogue import TUNABLE, find_weights
from edge.inference.backbones.imagenet import DEVIATION, MEAN
from edge.inference.graph import Graph
from edge.inference.quantize import quantize_fully
from edge.tasks.fill.levels import CLASSES
from edge.tasks.protocol import FitOptions

_BATCH = 32
_LEARNING_RATE = 1e-5
_PATIENCE = 3
_MOST_EPOCHS = 100

log = logging.getLogger(__name__)


def pretrained(choice: str | None) -> tuple[str, Any]:
    """The backbone's name, and ImageNet's convolutions under a new top. Raises PerchError."""
    name, weights = find_weights(choice or "vgg16", TUNABLE)
    torch.manual_seed(0)
    body = timm.create_model(TUNABLE[name].repository.removeprefix("timm/"))
    body.load_state_dict(load_file(weights))
    body.reset_classifier(0)
    # VGG16's own dense layers, which are most of its weights.
    body.pre_logits = None
    top = nn.Sequential(
        *(nn.Linear(body.num_features, 4096), nn.ReLU(), nn.Dropout(0.4)),
        *(nn.Linear(4096, 1024), nn.ReLU(), nn.Linear(1024, len(CLASSES))),
    )
    return name, nn.ModuleDict({"body": body, "top": top})


def scores(network: Any, photos: Array) -> Any:
    device = next(network.parameters()).device
    batch = torch.from_numpy(((photos / 255 - MEAN) / DEVIATION).astype(np.float32)).to(device)
    return network.top(network.body.forward_features(batch.permute(0, 3, 1, 2)).mean(dim=(2, 3)))


def train(
    network: Any, photos: Array, targets: Array, taught: Array, validation: Array, how: FitOptions
) -> int:
    """Leaves the weights of the epoch with the least validation loss, and returns its number."""
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    log.info("training on %s", device)
    network.to(device)
    optimizer = torch.optim.Adam(network.parameters(), _LEARNING_RATE)

    def loss_of(rows: Array) -> Any:
        wanted = torch.from_numpy(targets[rows]).to(device)
        return nn.functional.cross_entropy(scores(network, photos[rows]), wanted)

    random, best = np.random.RandomState(0), (np.inf, 0, network.state_dict())
    for epoch in range(1, (how.epochs or _MOST_EPOCHS) + 1):
        network.train()
        for rows in how.progress(_batches(random.permutation(taught)), f"Epoch {epoch}"):
            optimizer.zero_grad()
            loss_of(rows).backward()
            optimizer.step()
        network.eval()
        with torch.no_grad():
            loss = sum(loss_of(rows).item() * len(rows) for rows in _batches(validation))
        log.info("epoch %d: validation loss %.3f", epoch, loss / len(validation))
        if loss < best[0]:
            best = loss, epoch, deepcopy(network.state_dict())
        elif epoch - best[1] >= _PATIENCE:
            break
    network.load_state_dict(best[2])
    network.cpu()
    return best[1]


def export(name: str, network: Any, examples: Array) -> bytes:
    """An int8 graph that gives the feature map and the classes' scores."""
    body, top = ({k: v.numpy() for k, v in part.state_dict().items()} for part in network.values())
    graph = Graph((1, *examples.shape[1:]))
    maps = import_module(TUNABLE[name].converter).feature_map(graph, body)
    x = graph.mean(maps, (1, 2))
    for layer in (0, 3):
        x = graph.linear(x, top[f"{layer}.weight"], top[f"{layer}.bias"], "relu")
    x = graph.linear(x, top["5.weight"], top["5.bias"])
    batches = (np.divide(photo[None], 255, dtype=np.float32) for photo in examples)
    return quantize_fully(graph.finish(maps, x), batches)


def _batches(rows: Array) -> list[Array]:
    return np.array_split(rows, -(-len(rows) // _BATCH))

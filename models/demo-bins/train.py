"""Trains backbone.tflite on the simulated hall. Needs torch: python models/demo-bins/train.py"""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from edge.inference.graph import Graph, fold_batch_norm
from edge.inference.quantize import quantize_fully
from edge.optics.frame import Frame, Pixels
from edge.optics.geometry import Geometry
from edge.simulation.hall import REGIONS, Hall
from edge.simulation.light import DAY

SIDE = 128
# The demo, the tests and the benchmark use seeds below these.
SEEDS = range(1000, 1070)
FRAMES_A_SEED = 20
EPOCHS = 28
BATCH = 32
# Channels, stride and dilation. The last layer sees all of the bin.
LAYERS = (12, 2, 1), (24, 2, 1), (40, 2, 1), (64, 2, 1), (64, 1, 2), (64, 1, 3), (16, 1, 2)


def photograph() -> tuple[Pixels, Pixels]:
    """Regions as the fill task sees them, and their levels, with NaN for no bin."""
    photos, levels = [], []
    for seed in SEEDS:
        hall, rng = Hall(seed), np.random.default_rng(seed)
        for seconds in np.sort(rng.uniform(0, 1.5 * DAY, FRAMES_A_SEED)):
            shot = hall.shoot(seconds)
            for name, corners in REGIONS.items():
                region = Geometry(corners).apply(Frame(shot.pixels)).pixels
                photos.append(cv2.resize(region, (SIDE, SIDE), interpolation=cv2.INTER_AREA))
                levels.append(shot.truth[name].level_pct)
    return np.stack(photos), np.array(levels, np.float32) / 100


def make_backbone() -> nn.Sequential:
    blocks, before = [], 3
    for channels, stride, dilation in LAYERS:
        conv = nn.Conv2d(before, channels, 3, stride, dilation, dilation, bias=False)
        blocks.append(nn.Sequential(conv, nn.BatchNorm2d(channels), nn.ReLU6()))
        before = channels
    return nn.Sequential(*blocks)


def augment(photos: torch.Tensor) -> torch.Tensor:
    photos = photos.roll(torch.randint(-2, 3, (2,)).tolist(), (2, 3))
    if torch.rand(()) < 0.5:
        photos = photos.flip(3)
    gains = torch.randn(len(photos), 1, 1, 1) * 0.1 + torch.randn(len(photos), 3, 1, 1) * 0.04
    return (photos * ((1 + gains) / 255)).clamp(0, 1)


def pool(maps: torch.Tensor) -> torch.Tensor:
    """With random weights, so that the level can be read however a later head pools."""
    patches = nn.functional.normalize(maps, dim=1)
    weights = torch.rand_like(patches[:, :1]) ** 6
    return 3 * (patches * weights).sum((2, 3)) / weights.sum((2, 3))


def train(photos: Pixels, levels: Pixels) -> nn.Sequential:
    backbone, head = make_backbone(), nn.Linear(LAYERS[-1][0], 2)
    network = nn.Sequential(backbone, head).to(memory_format=torch.channels_last)
    inputs, targets = torch.from_numpy(photos).permute(0, 3, 1, 2), torch.from_numpy(levels)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    steps = len(inputs) // BATCH
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, total_steps=EPOCHS * steps)
    for epoch in range(EPOCHS):
        total = 0.0
        for rows in torch.randperm(len(inputs))[: steps * BATCH].split(BATCH):
            level, presence = head(pool(backbone(augment(inputs[rows])))).T
            there = ~targets[rows].isnan()
            error = (level[there] / 2 + 0.5 - targets[rows][there]).abs().mean()
            loss = error + 0.5 * (presence - there.float()).square().mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            total += error.item()
        print(f"epoch {epoch + 1}: {100 * total / steps:.1f} points off", flush=True)
    return backbone.eval()


def export(backbone: nn.Sequential, photos: Pixels) -> bytes:
    graph = Graph((1, SIDE, SIDE, 3))
    x = graph.input
    for conv, norm, _ in backbone:
        tensors = conv.weight, norm.weight, norm.bias, norm.running_mean, norm.running_var
        weight, bias = fold_batch_norm(*(tensor.detach().numpy() for tensor in tensors))
        stride, dilation = conv.stride[0], conv.dilation[0]
        x = graph.conv(x, weight, bias, stride=stride, dilation=dilation, activation="relu6")
    examples = photos[::29, None] / np.float32(255)
    return quantize_fully(graph.finish(x), examples)


if __name__ == "__main__":
    torch.manual_seed(0)
    photos, levels = photograph()
    Path(__file__).with_name("backbone.tflite").write_bytes(export(train(photos, levels), photos))

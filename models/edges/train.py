"""Trains edges.tflite on synthetic heaps. Needs torch: python models/edges/train.py WORK_FOLDER

Stop it at any time; it goes on from the checkpoint in the work folder.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import torch
from lessons import lesson, load_pool
from torch.nn import functional
from unet import UNet, export

from edge.optics.frame import Pixels

STEPS = 9000
BATCH = 8
RATE = 5e-3
# The rate falls to nothing over this share of the steps.
COOLING = 0.4


def loss_of(marks: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    depth, edge, size, solid = targets[:, :4].unbind(1)
    log_size = 8 * size / solid.clamp(min=0.1)
    # A piece that fills most of a crop is left to a coarser scale.
    judged = 1 - 0.7 * (log_size > 6.6).float()
    entropy = functional.binary_cross_entropy_with_logits
    misjudged = functional.smooth_l1_loss(marks[:, 2], log_size - 5, reduction="none", beta=0.3)
    return (
        2 * entropy(marks[:, 0], depth, judged)
        + 1.5 * entropy(marks[:, 1], edge)
        + 0.2 * (misjudged * (solid > 0.9)).mean()
        + 0.5 * functional.cross_entropy(marks[:, 3:], targets[:, 3:])
    )


def train(photos: Pixels, targets: Pixels, checkpoint: Path) -> UNet:
    network = UNet().to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(
        network.parameters(), betas=(0.9, 0.98), weight_decay=0.03, fused=True
    )
    done, total = 0, 0.0
    if checkpoint.exists():
        done, state, moments = torch.load(checkpoint)
        network.load_state_dict(state)
        optimizer.load_state_dict(moments)
    weights = list(network.parameters())

    def learn(seed: tuple[int, int]) -> tuple[torch.Tensor, ...]:
        rng = np.random.default_rng(seed)
        lessons = zip(*(lesson(rng, photos, targets) for _ in range(BATCH)), strict=True)
        inputs, wanted = (torch.from_numpy(np.stack(x)).permute(0, 3, 1, 2) for x in lessons)
        loss = loss_of(network(inputs).contiguous(), wanted.contiguous() / 255)
        return loss.detach(), *torch.autograd.grad(loss, weights)

    # Layers this small gain little from torch's own threads, so each core takes a batch.
    cores = ThreadPoolExecutor(2, initializer=torch.set_flush_denormal, initargs=(True,))
    for step in range(done + 1, STEPS + 1):
        rate = RATE * min(step / 100, 1, (STEPS + 1 - step) / (COOLING * STEPS))
        optimizer.param_groups[0]["lr"] = rate
        both = zip(*cores.map(learn, [(step, 0), (step, 1)]), strict=True)
        loss, *slopes = ((one + other) / 2 for one, other in both)
        for weight, slope in zip(weights, slopes, strict=True):
            weight.grad = torch.empty_like(weight).copy_(slope)
        optimizer.step()
        total += loss.item()
        if step % 250 == 0:
            torch.save(
                (step, network.state_dict(), optimizer.state_dict()), checkpoint.with_suffix(".new")
            )
            checkpoint.with_suffix(".new").replace(checkpoint)
            print(f"step {step}: loss {total / 250:.4f}", flush=True)
            total = 0.0
    return network.eval()


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    work = Path(sys.argv[1])
    work.mkdir(exist_ok=True)
    pool = load_pool(work / "pool.npz")
    trained = train(*pool, work / "checkpoint.pt")
    Path(__file__).with_name("edges.tflite").write_bytes(export(trained, *pool))

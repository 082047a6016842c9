"""Fits judge.json to the outlines that edges.tflite gives: python models/edges/judge.py"""

import json
from pathlib import Path

import cv2
import numpy as np
from lessons import rephotograph

from edge.optics.frame import Frame
from edge.simulation.cards import make_card
from edge.simulation.heaps import make_heap
from edge.tasks.size.judge import Judge
from edge.tasks.size.survey import survey

# Heaps that the network has not seen.
SEEDS = range(20_000, 20_150)
SIDE = 448
MEDIAN_PX = 9, 130


def examples(seed: int) -> list[np.ndarray]:
    make = make_heap if seed % 10 else make_card
    rng, heap = np.random.default_rng(seed), make(seed, SIDE, MEDIAN_PX)
    found = survey(Frame(rephotograph(rng, heap.pixels)))
    traits = np.vstack([level.traits for level in found.levels])
    rows, right, weights = found.lesson(heap.labels.clip(0))
    solid = ~np.concatenate([level.is_belt for level in found.levels])[rows]
    return [traits[rows][solid], right[solid], weights[solid]]


if __name__ == "__main__":
    cv2.setNumThreads(1)
    table = map(np.concatenate, zip(*map(examples, SEEDS), strict=True))
    judge = Judge.fit(*table, units=16, decay=8, rounds=300)
    arrays = {name: array.astype(float).round(4).tolist() for name, array in judge.arrays().items()}
    Path(__file__).with_name("judge.json").write_text(json.dumps(arrays) + "\n")

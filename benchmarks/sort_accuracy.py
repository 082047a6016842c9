"""Sorting on the public photos, by both methods. Each figure is of objects that the fit never saw.

Name any of strangers, trashnet and noise to run only those.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby, product

import cv2
import numpy as np

from benchmarks.tables import row, run_parts, table
from edge.inference.backbones.features import Backbone, FittingBackbone
from edge.optics.frame import MAIN, Frame, Pixels
from edge.tasks.protocol import FitOptions
from edge.tasks.registry import find_method
from edge.tasks.sample import Sample
from edge.tasks.sort import TASK, backbone, descriptor, wavelet_pso
from edge.training.dataset import read_dataset
from tests.conftest import PUBLIC_PHOTOS

PHOTOS = PUBLIC_PHOTOS / "sort"
OBJECTS_A_KIND = 7
VIEWS = "a", "b", "c"
METRICS = {
    "known_named": "named",
    "best": "best",
    "strangers_refused": "refused",
    "wrong_picks": "wrong",
}

Samples = Sequence[Sample]
_described: dict[bytes, Pixels] = {}


def describe_once(rgb8: Pixels, backbone: Backbone) -> Pixels:
    key = hashlib.sha256(rgb8).digest()
    if key not in _described:
        _described[key] = descriptor.describe(rgb8, backbone)
    return _described[key]


def read(name: str) -> list[Sample]:
    return [replace(s, read_frames=cache(s.read_frames)) for s in read_dataset(PHOTOS / name)]


def kind(sample: Sample) -> str:
    return sample.cells["label"]


def splits(samples: Samples, folds: int = 4) -> list[tuple[Samples, Samples]]:
    """Each object is tried once."""
    objects = list(dict.fromkeys(s.group or s.file for s in samples))
    fold = {s: objects.index(s.group or s.file) % folds for s in samples}
    return [
        ([s for s in samples if fold[s] != n], [s for s in samples if fold[s] == n])
        for n in range(folds)
    ]


def few_a_kind(samples: Samples, count: int, seed: int) -> Samples:
    shuffled = [samples[n] for n in np.random.RandomState(seed).permutation(len(samples))]
    return [s for _, same in groupby(sorted(shuffled, key=kind), kind) for s in list(same)[:count]]


def in_threes(samples: Samples) -> Samples:
    """Four samples an object, each of three of its photos."""

    def joined(three: Samples) -> Sample:
        frames = {view: s.read_frames()[MAIN] for view, s in zip(VIEWS, three, strict=True)}
        return replace(three[0], bands=VIEWS, read_frames=frames.copy)

    objects = (list(same) for _, same in groupby(samples, lambda s: s.group))
    return [joined([same[(n + 4 * v) % len(same)] for v in range(3)])
            for same in objects for n in range(4)]  # fmt: skip


def speckled(sample: Sample, share: float, jpeg: bool, seed: int) -> Sample:
    pixels = sample.read_frames()[MAIN].pixels.copy()
    chance = np.random.RandomState(seed).random_sample(pixels.shape[:2])
    pixels[chance < share] = 255
    pixels[chance < share / 2] = 0
    if jpeg:
        saved = cv2.imencode(".jpg", pixels[..., ::-1])[1]
        pixels = cv2.imdecode(saved, cv2.IMREAD_COLOR_RGB)
    return replace(sample, read_frames={MAIN: Frame(pixels)}.copy)


@cache
def taught(method: str, samples: tuple[Sample, ...]):
    module = find_method(TASK, method)
    return module.load(module.fit(samples, FitOptions(TASK.options())), TASK.options())


def begin(method: str) -> None:
    table(
        f"""{method} `backbone` is the default, and `wavelet-pso` the paper's method. *Named* is the
        share of taught kinds' photos that get their name, and *best* the share whose highest score
        is right, refused or not. *Refused* is the share of strangers called `unknown`. *Wrong* is
        the share of all photos that get a wrong name.""",
        "Trial",
        *(cell for name in TASK.methods for cell in (f"`{name}`: readings", *METRICS.values())),
    )


def report(title: str, trials: Iterable[tuple[Samples, Samples]], swarm_every: int = 1) -> None:
    """A swarm takes seconds, so `wavelet-pso` can be given only each so many of the trials."""
    trials, cells = list(trials), []
    for method, step in (("backbone", 1), ("wavelet-pso", swarm_every)):
        pairs = [(s, taught(method, tuple(lessons))(s.read_frames()))
                 for lessons, tests in trials[::step] for s in tests]  # fmt: skip
        metrics = TASK.score(*zip(*pairs, strict=True))
        scores = [(kind(s), m.values["scores"]) for s, m in pairs]
        metrics["best"] = np.mean([max(by, key=by.get) == own for own, by in scores if own in by])
        cells += [len(pairs), *(f"{metrics[m]:.3f}" if m in metrics else "" for m in METRICS)]
    row(title, *cells)


def strangers() -> None:
    begin("ETH-80. Each kind in turn is the stranger, and a seventh of the objects is kept out.")
    objects = read("eth-objects")
    kinds = sorted(set(map(kind, objects)))
    for title, samples in (("one view", objects), ("three views", in_threes(objects))):
        trials = [
            ([s for s in lessons if kind(s) != stranger], tests)
            for stranger, (lessons, tests) in product(kinds, splits(samples, OBJECTS_A_KIND))
        ]
        # Each eighth trial has another stranger, and other objects.
        report(f"objects, a kind left out, {title}", trials, swarm_every=8)
        if samples is objects:
            for n, stranger in enumerate(kinds):
                own = trials[n * OBJECTS_A_KIND :][:OBJECTS_A_KIND]
                report(f"without {stranger}", own[n:] + own[:n], swarm_every=8)
            for count in (10, 3):
                numbered = enumerate(trials[::2])
                few = [(few_a_kind(some, count, n), tests) for n, (some, tests) in numbered]
                report(f"{count} labels a kind", few, swarm_every=4)
        taught.cache_clear()


def trashnet() -> None:
    samples = read("trashnet")
    begin(
        f"""TrashNet: six kinds of waste in {len(samples)} photos, with no strangers. Ten labels a
        kind are drawn ten times, and twice for `wavelet-pso`, which was made for a few rigid parts
        on a fixed stage."""
    )
    report("Four folds", splits(samples))
    draws = (few_a_kind(samples, 10, seed) for seed in range(10))
    report("10 labels a kind", ((few, [s for s in samples if s not in few]) for few in draws), 5)


def noise() -> None:
    begin("Salt-and-pepper noise, for models that were taught on clean photos of all kinds.")
    levels = [(0, False), (0.1, False), (0.1, True), (0.2, False), (0.3, False)]
    for name, tried in (("eth-objects", levels), ("trashnet", levels[:3])):
        lessons, tests = splits(read(name))[0]
        for share, jpeg in tried:
            noisy = [speckled(sample, share, jpeg, seed) for seed, sample in enumerate(tests)]
            report(f"{name}, {share:.0%} noise{', as JPEG' * jpeg}", [(lessons, noisy)])


def main() -> None:
    backbone.Backbone, backbone.describe = FittingBackbone, describe_once
    # Its own left-out score takes three more swarms, and changes nothing in the model.
    wavelet_pso._FOLDS = 1
    cv2.setNumThreads(1)
    run_parts(strangers, trashnet, noise)


if __name__ == "__main__":
    main()

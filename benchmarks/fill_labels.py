"""Fill error against the number of labels: at random, suggested, or added to another model."""

from collections.abc import Sequence

import numpy as np

from benchmarks.fill_common import fit, measurer, public_sets, split, taken
from edge.demo.models import photograph_bins
from edge.errors import InputError
from edge.inference.backbones.catalogue import DEFAULT, find_backbone
from edge.inference.backbones.features import FittingBackbone
from edge.inference.model import Model
from edge.simulation.hall import Hall
from edge.simulation.light import WEEK
from edge.tasks.fill import TASK
from edge.tasks.sample import Sample
from edge.training.suggestions import suggest

COUNTS = 10, 20, 40, 100, 300
DRAWS = 3


def error(
    taught: Sequence[Sample], test: Sequence[Sample], name: str, start: Model | None
) -> float:
    try:
        measure = measurer(fit(taught, name, start))
    except InputError:
        # The draw had one level only.
        return np.nan
    return TASK.score(test, [measure(s.read_frames()) for s in test])["mean_error_points"]


def at_random(
    pool: Sequence[Sample],
    count: int,
    test: Sequence[Sample],
    name: str,
    start: Model | None = None,
) -> float:
    draws = range(DRAWS if count < min(len(pool), 100) else 1)
    orders = (np.random.default_rng(draw).permutation(len(pool))[:count] for draw in draws)
    return np.nanmean([error([pool[row] for row in rows], test, name, start) for rows in orders])


def curve(title: str, pool: Sequence[Sample], test: Sequence[Sample], name: str) -> None:
    best = suggest(pool, [], max(COUNTS), FittingBackbone(find_backbone(name).graph))
    print(f"\n{title}, {name}: mean error in points on {len(test)} photos")
    for count in sorted({min(count, len(pool)) for count in COUNTS}):
        line = f"{count:5} labels: {at_random(pool, count, test, name):5.1f} at random"
        if count < len(pool):
            line += (
                f", {error([pool[row] for row in best[:count]], test, name, None):5.1f} suggested"
            )
        print(line)


def carried_over(skips: Sequence[Sample]) -> None:
    for bay in ("bay1", "bay2", "bay3"):
        here = np.array([sample.group.startswith(bay) for sample in skips])
        start, (pool, test) = fit(taken(skips, ~here), DEFAULT), split(taken(skips, here), 3)
        errors = (at_random(pool, 5, test, DEFAULT, model) for model in (None, start))
        print(bay, "with 5 labels: {:.1f} alone, {:.1f} from the other bays".format(*errors))


def simulated(seed: int, frames: int) -> list[Sample]:
    times = np.sort(np.random.default_rng(seed).uniform(0, WEEK * 5 / 7, frames))
    return photograph_bins(Hall(seed), times)


def main() -> None:
    sets = public_sets()
    for title, samples in sets.items():
        curve(title, *split(samples, 3 if len(samples) > 50 else 1), DEFAULT)
    carried_over(sets["rolloff-skips"])
    # Not the demo's backbone, which was itself taught on the simulator.
    curve("simulator, scored in another hall", simulated(1, 150), simulated(2, 25), "mobilenetv2")


if __name__ == "__main__":
    main()

"""What masks teach the method `edges` about one site."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge.optics.frame import Pixels
from edge.tasks.size.curve import particle_areas
from edge.tasks.size.judge import Judge
from edge.tasks.size.particles import Floats, Particles
from edge.tasks.size.survey import Survey

_UNITS, _DECAY, _ROUNDS = 8, 5.0, 60
# Classes of size, by the log2 of the area in pixels, and how far each reaches into the next.
_CLASSES, _CLASS_WIDTH = np.arange(26.0), 0.6
# A class with less than this share of the area keeps a gain near 1.
_RARE = 0.0005


@dataclass(frozen=True, eq=False)
class Example:
    """A surveyed photo, and what its mask says of it."""

    survey: Survey
    # The traits of some outlines, how right they are, their weights and their shipped logits.
    lesson: tuple[Floats, ...]
    true_areas: Floats

    @classmethod
    def of(cls, survey: Survey, mask: Pixels) -> "Example":
        rows, right, weights = survey.lesson(mask)
        traits, prior = np.vstack(survey.site_traits)[rows], np.concatenate(survey.logits)[rows]
        return cls(survey, (traits, right, weights, prior), particle_areas(mask) * 1.0)


@dataclass(frozen=True, eq=False)
class Site:
    """`judge` corrects the shipped one. `gains` make up, by size, for what is still missed."""

    judge: Judge
    gains: Floats

    @classmethod
    def fit(cls, examples: Sequence[Example]) -> "Site":
        lessons = zip(*(example.lesson for example in examples), strict=True)
        traits, right, weights, prior = map(np.concatenate, lessons)
        judge = Judge.fit(
            traits, right, weights, units=_UNITS, decay=_DECAY, prior=prior, rounds=_ROUNDS
        )
        true, found = np.zeros((2, len(_CLASSES)))
        for example in examples:
            outlines = example.survey.particles(judge).outlines
            true += _by_class(example.true_areas, example.true_areas)
            found += _by_class(outlines.areas, outlines.areas * outlines.chances)
        rare = _RARE * true.sum()
        return cls(judge, (true + rare) / (found + rare))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Floats]) -> "Site":
        return cls(Judge.from_arrays(arrays), arrays["gains"])

    def arrays(self) -> dict[str, Floats]:
        return {**self.judge.arrays(), "gains": self.gains}

    def particles(self, survey: Survey) -> Particles:
        found = survey.particles(self.judge)
        gains = np.interp(np.log2(found.outlines.areas), _CLASSES, self.gains)
        outlines = replace(found.outlines, chances=found.outlines.chances * gains)
        return replace(found, outlines=outlines, smoothing=1)


def _by_class(areas: Floats, weights: Floats) -> Floats:
    return np.exp(-0.5 * ((np.log2(areas) - _CLASSES[:, None]) / _CLASS_WIDTH) ** 2) @ weights

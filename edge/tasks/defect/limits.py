"""Where a defect begins, from the signals of photos that were left out."""

from dataclasses import replace

import numpy as np

from edge.inference.arrays import Array
from edge.tasks.chances import best_sharpness
from edge.tasks.defect.finder import Limits

# Of novelty and of the odds. A few sound photos that happen to agree must not set a tight limit.
_LEAST_DEVIATIONS = 0.08, 0.5
# In deviations. It is the same with defects taught, or they would blind it to other kinds.
_LEAST_NOVEL = 1.5
_USUAL_SHARPNESS = 1.5


def fit_limits(sound: Array, defective: Array, defects_taught: bool) -> Limits:
    """A row of signals a photo."""
    centres = np.median(sound, axis=0)
    least = _LEAST_DEVIATIONS if defects_taught else _LEAST_DEVIATIONS[0]
    deviations = np.maximum(sound.std(axis=0), least)
    counting = Limits(centres, deviations, np.zeros(2), np.asarray(_USUAL_SHARPNESS))
    novel, both = counting.beyond(sound).T
    alone = max(_LEAST_NOVEL, np.percentile(novel, 90))
    if not defects_taught or not len(defective):
        return replace(counting, thresholds=np.full(2, alone))
    together = _best_threshold(both, counting.beyond(defective)[:, 1])
    limits = replace(counting, thresholds=np.array([alone, together]))
    margins = limits.margin(np.vstack([sound, defective]))
    scores = np.column_stack([np.zeros(len(margins)), margins])
    truth = np.repeat([0, 1], [len(sound), len(defective)])
    return replace(limits, sharpness=np.asarray(best_sharpness(scores, truth)))


def _best_threshold(sound: Array, defective: Array) -> float:
    """The least sum of the two error rates. Blurring each photo puts it well inside any gap."""
    tries = np.linspace(0.5, max(sound.max(), 0) + 4, 200)[:, None]
    false_alarms = np.tanh(2 * (sound - tries)).mean(axis=1)
    misses = np.tanh(2 * (tries - defective)).mean(axis=1)
    return float(tries[np.argmin(false_alarms + misses), 0])

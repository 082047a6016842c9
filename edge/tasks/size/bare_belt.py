"""Whether a frame with no particles shows a bare belt, or fines, or nothing that can be known."""

import numpy as np

from edge.optics.frame import Frame
from edge.optics.vitals import thumbnail
from edge.tasks.size.particles import Particles

# So few particles on so little of the frame are crumbs.
_CRUMBS, _CRUMB_COVER = 4, 0.003
# With more of the frame under fines, a belt is not bare.
_MOST_DUST = 0.25
# The distance between streaks, in pixels of the thumbnail. Noise is finer, and uneven light wider.
_WAVELENGTHS_PX = 5, 32
_DIRECTIONS = 12
# The power of the strongest direction over that of the median one. Powder reaches about 1.5.
_LEAST_LEAD = 2.5
# With fewer pixels, one direction can lead by chance.
_FEWEST_PIXELS = 64 * 64
# In grey levels. JPEG's blocks and the steps in a smooth gradient are fainter.
_LEAST_CONTRAST = 0.5


def is_empty(frame: Frame, particles: Particles) -> bool:
    crumbs = particles.count <= _CRUMBS and particles.area < _CRUMB_COVER * np.prod(frame.size)
    return bool(crumbs or not particles.count)


def doubt_of_empty(frame: Frame, particles: Particles, has_model: bool) -> str | None:
    """A station or a model has seen the view before, and has checked the frame for a cover."""
    if _shows_fines(particles):
        return "too_fine"
    return None if frame.sound or has_model or _shows_streaks(frame) else "featureless"


def _shows_fines(particles: Particles) -> bool:
    if particles.belt is None or particles.fines is None:
        return False
    return particles.belt < 0.5 or particles.fines > _MOST_DUST


def _shows_streaks(frame: Frame) -> bool:
    """A belt wears lengthwise. Powder and a covered lens look alike in every direction."""
    grey = Frame(thumbnail(frame)).grey()
    if grey.size < _FEWEST_PIXELS:
        return False
    height, width = grey.shape
    # The frame's own borders would count as streaks.
    window = np.outer(np.hanning(height + 2)[1:-1], np.hanning(width + 2)[1:-1])
    spectrum = np.fft.fft2(window * (grey - np.average(grey, weights=window)))
    power = np.abs(spectrum) ** 2 / (grey.size * np.sum(window**2))
    waves = np.fft.fftfreq(width) + 1j * np.fft.fftfreq(height)[:, None]
    shortest, longest = _WAVELENGTHS_PX
    band = (np.abs(waves) < 1 / shortest) & (np.abs(waves) > 1 / longest)
    direction = np.round(np.angle(waves[band]) / np.pi * _DIRECTIONS).astype(int) % _DIRECTIONS
    powers = np.bincount(direction, power[band], _DIRECTIONS)
    strongest, middle = powers.max(), np.median(powers)
    return bool(strongest > _LEAST_LEAD * middle and strongest - middle > _LEAST_CONTRAST**2)

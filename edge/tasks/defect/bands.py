"""Aligned bands: checking them, and bringing them to one brightness and contrast."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from edge.optics.frame import Frame, Frames, Pixels, first_frame
from edge.tasks.protocol import Measure, Measurement
from edge.tasks.sample import Sample

LEAST_SIDE = 16

_MIDDLE_GREY = 120
_USUAL_DEVIATION = 40
# In grey levels for one step of the camera's, so that a plain surface does not become noise.
_MOST_GAIN = 4
_EVEN_GAIN = 400
_PHOTOS_SURVEYED = 60


def checked(measure: Measure, bands: Sequence[str]) -> Measure:
    """Gives `measure` these bands alone, and only if they can show a verdict."""

    def measure_checked(frames: Frames) -> Measurement:
        frames = {band: frames[band] for band in bands}
        if reason := _flaw(frames):
            return Measurement("invalid", reason=reason)
        return measure(frames)

    return measure_checked


def read_bands(sample: Sample) -> Frames:
    """Raises InputError."""
    frames = sample.read_frames()
    if reason := _flaw(frames):
        sizes = ", ".join("{} is {}x{}".format(band, *frame.size) for band, frame in frames.items())
        cures = {
            "unaligned": "the bands must be aligned and of one size; align them, or use --bands",
            "too_small": f"use photos of at least {LEAST_SIDE} pixels a side",
            "blank": "a photo is of one flat shade; replace it, or remove the row",
        }
        raise sample.error(f"{sizes}: {cures[reason]}")
    return frames


def read_outline(sample: Sample, frames: Frames) -> Pixels | None:
    """True on the defect. None where there is no mask, or it marks nothing. Raises InputError."""
    if sample.read_mask is None:
        return None
    mask, size = sample.read_mask() != 0, first_frame(frames).size
    if mask.shape[::-1] != size:
        sizes = "the mask is {}x{} and the photo {}x{}".format(*mask.shape[::-1], *size)
        raise sample.error(f"{sizes}; export the mask at the photo's size")
    return mask if mask.any() else None


def survey(samples: Sequence[Sample]) -> tuple[dict[str, float], list[tuple[int, int]]]:
    """For each band, the gain that gives its usual photo a usual contrast; and some sizes."""
    contrasts, sizes = [], []
    for sample in samples[:: -(-len(samples) // _PHOTOS_SURVEYED)]:
        frames = read_bands(sample)
        moments = [cv2.meanStdDev(frame.grey()) for frame in frames.values()]
        contrasts.append([deviation.item() / mean.item() for mean, deviation in moments])
        sizes.append(first_frame(frames).size)
    gains = _USUAL_DEVIATION / np.median(contrasts, axis=0)
    # A very even band gets less, or its ripples would fill the range that its defects need.
    gains = np.minimum(gains, np.sqrt(gains * _EVEN_GAIN))
    # In steps of two, so that a few more photos leave the cached features valid.
    gains = 2 ** np.log2(gains).round()
    return dict(zip(samples[0].bands, gains.tolist(), strict=True)), sizes


def levelled(frames: Frames, gains: Mapping[str, float]) -> dict[str, Pixels]:
    """Eight bits, whatever the exposure. A thermal band's narrow range is spread out first."""
    return {band: _level(frame, gains[band]) for band, frame in frames.items()}


def _level(frame: Frame, gain: float) -> Pixels:
    mean = cv2.mean(frame.grey())[0]
    slope = min(gain / mean, _MOST_GAIN)
    offset = _MIDDLE_GREY - slope * mean
    return cv2.addWeighted(frame.pixels, slope, frame.pixels, 0, offset, dtype=cv2.CV_8U)


def _flaw(frames: Frames) -> str | None:
    if len({frame.size for frame in frames.values()}) > 1:
        return "unaligned"
    if min(first_frame(frames).size) < LEAST_SIDE:
        return "too_small"
    # A dead camera is a missing band.
    return "blank" if any(np.ptp(frame.grey()) == 0 for frame in frames.values()) else None

"""Photos judged against a model's training photos: false refusals, and faults caught."""

from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

from edge.optics.frame import Frame, first_frame
from edge.optics.norm import Norm
from edge.optics.vitals import take_vitals, thumbnail
from edge.training.dataset import read_dataset
from tests.conftest import PUBLIC_PHOTOS
from tests.rigs import faults

FOLDS = 5
MOST_ALTERED = 40

# The verdict that is due, and how the photo is altered.
TRIALS = {
    "-1 stop": (None, partial(faults.stops, count=-1)),
    "+1 stop": (None, partial(faults.stops, count=1)),
    "speckle": (None, partial(faults.salt_and_pepper, share=0.3)),
    "x0.12": ("dark", partial(faults.gain, factor=0.12)),
    "x0.05": ("dark", partial(faults.gain, factor=0.05)),
    "x4": ("overexposed", partial(faults.gain, factor=4)),
    "x8": ("overexposed", partial(faults.gain, factor=8)),
    "x16": ("overexposed", partial(faults.gain, factor=16)),
    "blur 0.5%": ("blurred", partial(faults.defocus, sigma=0.005)),
    "blur 1%": ("blurred", partial(faults.defocus, sigma=0.01)),
    "blur 2%": ("blurred", partial(faults.defocus, sigma=0.02)),
    "blur 4%": ("blurred", partial(faults.defocus, sigma=0.04)),
    "smear 5%": ("blurred", partial(faults.smear, length=0.05)),
    "cover 50%": ("blocked", partial(faults.cover, share=0.5)),
    "cover 70%": ("blocked", partial(faults.cover, share=0.7)),
    "cover all": ("blocked", partial(faults.cover, share=1)),
    "cover, gain up": ("blocked", faults.hiss),
}


def vitals_of(frame: Frame):
    return take_vitals(thumbnail(frame))


def judge_set(folder: Path) -> list[str]:
    samples = read_dataset(folder)
    groups = np.unique([s.group or s.file for s in samples], return_inverse=True)[1] % FOLDS
    sound = [{b: vitals_of(f) for b, f in sample.read_frames().items()} for sample in samples]
    norms = {
        (fold, band): Norm.of([v[band] for v, g in zip(sound, groups, strict=True) if g != fold])
        for fold in set(groups)
        for band in samples[0].bands
    }
    refused = sum(
        any(norms[fold, band].fault(vitals) for band, vitals in bands.items())
        for bands, fold in zip(sound, groups, strict=True)
    )
    chosen = np.random.default_rng(0).permutation(len(samples))[:MOST_ALTERED]
    right: Counter[str] = Counter()
    for row in chosen:
        pixels = first_frame(samples[row].read_frames()).pixels
        norm = norms[groups[row], samples[row].bands[0]]
        for name, (due, alter) in TRIALS.items():
            right[name] += norm.fault(vitals_of(Frame(alter(pixels)))) == due
    shares = [f"{100 * right[name] / len(chosen):.0f}" for name in TRIALS]
    return [folder.name, f"{refused} of {len(samples)}", *shares]


def main() -> None:
    print("Untouched photos refused, then the percentage of altered ones with the verdict due.")
    print(" | ".join(["set", "refused", *TRIALS]))
    for task in ("fill", "size", "defect", "sort"):
        for folder in sorted((PUBLIC_PHOTOS / task).iterdir()):
            print(" | ".join(judge_set(folder)), flush=True)


if __name__ == "__main__":
    main()

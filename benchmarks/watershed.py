"""Our watershed beside DIPlib's, on one core: alone, and within the whole measurement.

Both get the same 8-bit relief, four neighbours and the same depth. DIPlib runs its fast algorithm,
and its whole measurement keeps our OpenCV filters, so only the watershed differs.
"""

import resource
import time
from collections.abc import Callable
from functools import partial

import cv2
import diplib
import numpy as np

from benchmarks.size_accuracy import mirrored_to, read_sand
from benchmarks.tables import row, table
from edge.optics.frame import MAIN, Frame
from edge.tasks.size import watershed
from edge.tasks.size.flooding import flood_by_depth
from edge.tasks.size.options import SizeOptions
from edge.tasks.size.relief import make_relief

# Height and width, and how often each is timed.
RUNS = {(256, 256): 20, (1249, 2056): 5, (3648, 5472): 2}


def peer_labels(relief: np.ndarray, depth: int) -> np.ndarray:
    flags = {"labels", "fast"}
    return np.asarray(diplib.Watershed(relief, connectivity=1, maxDepth=depth, flags=flags))


def peer_flood(relief: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
    labels = peer_labels(relief, depth)
    areas = np.bincount(labels.ravel())
    # Its dividing lines.
    areas[0] = 0
    return labels, areas


def measure_with(flood: Callable[..., object], frame: Frame) -> None:
    watershed.flood_by_depth = flood
    watershed.load(None, SizeOptions())({MAIN: frame})


def race(ours: Callable[[], object], peer: Callable[[], object], runs: int) -> list[str]:
    """The best processor time of each, taking turns."""
    best = {ours: np.inf, peer: np.inf}
    for run in (ours, peer) * runs:
        start = time.process_time()
        run()
        best[run] = min(best[run], 1000 * (time.process_time() - start))
    return [f"{ms:,.1f} ms" for ms in best.values()] + [f"{best[peer] / best[ours]:.1f}"]


def main() -> None:
    cv2.setNumThreads(1)
    diplib.SetNumberOfThreads(1)
    finest, *_, coarsest = read_sand()

    # The peak only rises, so it is read first, from small to large.
    peaks_mb = {}
    for height, width in RUNS:
        measure_with(flood_by_depth, mirrored_to(finest, height, width))
        peaks_mb[height, width] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    table(
        f"""The best CPU time on one core, beside the fast watershed of DIPlib {diplib.__version__},
        with the same relief, connectivity and depth. The measurement runs from decoded frame to
        percentiles, with the same OpenCV filters on both sides. The material is the coarsest and
        the finest sand, cropped or mirrored to size.""",
        *("Frame", "Watershed", "DIPlib's", "Ratio", "Measurement", "On DIPlib", "Ratio"),
        *("Regions: ours / DIPlib's", "Process peak"),
    )
    for (height, width), runs in RUNS.items():
        for name, sample in (("coarse", coarsest), ("fine", finest)):
            frame = mirrored_to(sample, height, width)
            given = make_relief(frame).heights, watershed.DEFAULT_DEPTH
            ours, peer = partial(flood_by_depth, *given), partial(peer_labels, *given)
            whole = (partial(measure_with, flood, frame) for flood in (flood_by_depth, peer_flood))
            row(
                f"{height}x{width} {name}",
                *race(ours, peer, runs),
                *race(*whole, runs),
                f"{ours()[0].max():,} / {peer().max():,}",
                f"{peaks_mb[height, width]:.0f} MB" if sample is finest else "",
            )


if __name__ == "__main__":
    main()

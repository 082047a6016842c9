"""CPU time and memory of geometry and health for one colour frame, on one core."""

import tempfile
import time
import tracemalloc
from pathlib import Path

import cv2
import numpy as np

from edge.optics.calibration import Lens
from edge.simulation.hall import Hall
from tests.rigs.view import Watcher, middle_of


def main() -> None:
    cv2.setNumThreads(1)
    scene = Hall().shoot(4 * 3600).pixels
    for width, height in ((1600, 1200), (5060, 3795)):
        frame = cv2.resize(scene, (width, height))
        with tempfile.TemporaryDirectory() as scratch:
            lens = Path(scratch) / "lens.yaml"
            Lens(
                size=(width, height),
                focal_px=(width, width),
                centre_px=(width / 2, height / 2),
                distortion=(-0.2, 0.05, 0, 0, 0),
                rms_px=0,
                views_used=0,
            ).save(lens)
            for name, keys in {
                "whole frame": {},
                "region": {"region": middle_of(frame)},
                "region and lens": {"region": middle_of(frame), "lens": str(lens)},
                "whole frame and lens": {"lens": str(lens)},
            }.items():
                watcher = Watcher(Path(scratch) / name, live=True, **keys)
                tracemalloc.start()
                reasons = {watcher.reason(frame) for _ in range(3)}
                peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
                tracemalloc.stop()
                times = []
                for _ in range(15):
                    began = time.process_time()
                    reasons.add(watcher.reason(frame))
                    times.append(1000 * (time.process_time() - began))
                assert reasons == {None}
                print(f"{width}x{height}, {name}: {np.median(times):.1f} ms, {peak_mb:.1f} MB")


if __name__ == "__main__":
    main()

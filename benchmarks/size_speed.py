"""Time and memory of a size measurement, from a decoded frame to its values.

./dev bench size_speed [METHOD]
"""

import argparse
import resource
import time

from benchmarks.size_accuracy import mirrored_to, read_sand
from edge.optics.frame import MAIN
from edge.tasks.protocol import Method
from edge.tasks.registry import default_method, find_method
from edge.tasks.size import TASK
from edge.tasks.size.options import SizeOptions

# Height and width, and how often each is timed. The peak only rises, so small ones come first.
RUNS = {(256, 256): 10, (1249, 2056): 5, (2500, 4000): 1, (3648, 5472): 1}


def chosen_method(description: str | None) -> Method:
    parser = argparse.ArgumentParser(description=description)
    modelless = [name for name in TASK.methods if not find_method(TASK, name).NEEDS_MODEL]
    parser.add_argument("method", nargs="?", choices=modelless, default=default_method(TASK))
    return find_method(TASK, parser.parse_args().method)


def main() -> None:
    measure = chosen_method(__doc__).load(None, SizeOptions())
    finest, *_, coarsest = read_sand()
    measure({MAIN: mirrored_to(finest, 256, 256)})
    print(f"{'frame':<18}{'wall ms':>9}{'CPU ms':>9}{'CPU ms/MP':>11}{'peak MB':>9}")
    for (height, width), runs in RUNS.items():
        for name, sample in (("coarse", coarsest), ("fine", finest)):
            frames, times = {MAIN: mirrored_to(sample, height, width)}, []
            for _ in range(runs):
                wall, processor = time.perf_counter(), time.process_time()
                measure(frames)
                times.append((time.perf_counter() - wall, time.process_time() - processor))
            wall, processor = (1000 * min(column) for column in zip(*times, strict=True))
            peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(
                f"{f'{height}x{width} {name}':<18}{wall:>9.0f}{processor:>9.0f}"
                f"{1e6 * processor / (height * width):>11.0f}{peak_mb:>9.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main()

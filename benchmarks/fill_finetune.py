"""The paper's recipe beside the default, on blocks of skips left out. Needs the extra `train`.

python -m benchmarks.fill_finetune [BACKBONE [EPOCHS]]
"""

import logging
import sys
import time
from dataclasses import replace

from benchmarks.fill_common import fit, measurer, public_sets, split
from edge.tasks.fill import TASK, FillOptions, finetune
from edge.tasks.protocol import FitOptions


def main(name: str = "mobilenetv2", epochs: str | None = None) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("edge").setLevel(logging.INFO)
    pool, test = split(public_sets()["rolloff-skips"], 3)
    options = FitOptions(FillOptions(), name, epochs=int(epochs) if epochs else None)
    # Without groups, so that no whole stay is withheld from it for validation.
    tuned = finetune.fit([replace(sample, group=None) for sample in pool], options)
    print(f"{tuned.parameters}: {time.process_time():.0f} s of CPU time")
    measures = {"finetune": finetune.load(tuned, None), "backbone": measurer(fit(pool, None))}
    for method, measure in measures.items():
        print(method, TASK.score(test, [measure(sample.read_frames()) for sample in test]))


if __name__ == "__main__":
    main(*sys.argv[1:])

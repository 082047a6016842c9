"""The paper's recipe beside the default, on blocks of skips left out. Needs the extra `train`.

python -m benchmarks.fill_finetune [BACKBONE [EPOCHS]]
"""

import logging
import sys
import time
from dataclasses import replace

from benchmarks.fill_common import fit, measurer, public_sets, split
from benchmarks.tables import row, table
from edge.tasks.fill import TASK, FillOptions, finetune
from edge.tasks.protocol import FitOptions


def main(name: str = "mobilenetv2", epochs: str | None = None) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("edge").setLevel(logging.INFO)
    pool, test = split(public_sets()["rolloff-skips"], 3)
    options = FitOptions(FillOptions(), name, epochs=int(epochs) if epochs else None)
    # Without groups, so that no whole stay is withheld from it for validation.
    tuned = finetune.fit([replace(sample, group=None) for sample in pool], options)
    table(
        f"""It trains on {len(pool)} skips, and every third block of three rows, {len(test)} photos,
        is scored. `finetune` is the paper's recipe, with `{name}` for {epochs or "all its"} epochs,
        which took {time.process_time():.0f} s of CPU time. The paper had about 10,000 photos.""",
        *("Method", "Mean error"),
    )
    measures = {"backbone": measurer(fit(pool, None)), "finetune": finetune.load(tuned, None)}
    for method, measure in measures.items():
        metrics = TASK.score(test, [measure(sample.read_frames()) for sample in test])
        row(f"`{method}`", f"{metrics['mean_error_steps']:.2f} steps")


if __name__ == "__main__":
    main(*sys.argv[1:])

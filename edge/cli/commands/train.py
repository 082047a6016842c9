import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

import click

from edge.cli import options
from edge.cli.output import Item, echo_json, echo_rows, echo_table, progress
from edge.cli.paths import OutputFile


@click.command()
@click.argument("task_name", metavar="TASK")
@click.argument("folder", type=options.PATH)
@click.option("--out", type=OutputFile(".perch"), required=True, help="The .perch file to write.")
@options.method
@click.option(
    "--backbone",
    metavar="NAME",
    envvar="PERCH_BACKBONE",
    help="dinov2-small (the default), mobilenetv2, or a folder with the weights of either.",
)
@click.option(
    "--bands",
    metavar="A,B",
    callback=options.comma_list,
    help="Use only these file_<band> columns.",
)
@click.option("--fusion", type=click.Choice(["early", "late"]), help="How bands are combined.")
@click.option("--start-from", type=options.PATH, help="Another station's model, to carry over.")
@click.option(
    "--features", metavar="A,B", callback=options.comma_list, help="Size: the calibration's inputs."
)
@click.option("--epochs", type=click.IntRange(min=1), help="Passes, when fine-tuning.")
@click.option(
    "--background",
    is_flag=True,
    help="For programs: lowest priority, JSON lines for progress, and stop when input closes.",
)
@options.viewpoint
@options.as_json
def command(
    task_name: str,
    folder: Path,
    out: Path,
    method: str | None,
    backbone: str | None,
    bands: tuple[str, ...] | None,
    fusion: str | None,
    start_from: Path | None,
    features: tuple[str, ...] | None,
    epochs: int | None,
    background: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Fit a model on labelled photos, and score it on groups that were left out.

    FOLDER holds labels.csv, or one sub-folder a label.
    """
    if background:
        _step_back()

    from edge.cli.viewpoint import read_viewpoint
    from edge.inference.model_file import read_model, write_model
    from edge.tasks.protocol import FitOptions
    from edge.tasks.registry import find_task
    from edge.training.dataset import read_dataset
    from edge.training.fitting import fit_model

    task = find_task(task_name)
    viewpoint = read_viewpoint(task, **flags)
    samples = read_dataset(folder, viewpoint.geometry, bands)
    out.parent.mkdir(parents=True, exist_ok=True)
    tables: dict[str, Any] = {}
    fit_options = FitOptions(
        viewpoint.options,
        backbone=backbone,
        fusion=fusion,
        start_from=read_model(start_from) if start_from else None,
        features=features,
        epochs=epochs,
        progress=_reported if background else progress,
        show_table=tables.__setitem__,
    )
    model = fit_model(task, method or viewpoint.method, samples, fit_options)
    write_model(model, out)
    if as_json or background:
        trained = {"model": str(out), "task": task.name, "method": model.method}
        echo_json({**trained, "n": len(samples), "accuracy": model.accuracy, "tables": tables})
    else:
        click.echo(f"{out}: {task.name}, method {model.method}, from {len(samples)} samples")
        click.echo("On groups left out:" if model.accuracy else "Too few groups to leave one out.")
        echo_table(model.accuracy)
        for title, rows in tables.items():
            echo_rows(title, rows)


def _step_back() -> None:
    """Measuring goes first, for the cores and for memory, and no training outlives its caller."""
    os.nice(19)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")

    def end_with_input() -> None:
        while os.read(0, 1024):
            pass
        os._exit(1)

    Thread(target=end_with_input, daemon=True).start()


def _reported(items: Sequence[Item], description: str) -> Iterator[Item]:
    for done, item in enumerate(items):
        echo_json({"stage": description, "done": done, "total": len(items)})
        yield item
    echo_json({"stage": "Learning", "done": 0, "total": 0})

from pathlib import Path
from typing import Any

import click

from edge.cli import options
from edge.cli.output import echo_json, echo_rows, echo_table, progress
from edge.errors import InputError


@click.command()
@click.argument("task_name", metavar="TASK")
@click.argument("folder", type=options.PATH)
@click.option("--out", type=options.PATH, required=True, help="The .perch file to write.")
@options.method
@click.option(
    "--backbone",
    metavar="NAME",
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
    as_json: bool,
    **flags: Any,
) -> None:
    """Fit a model on labelled photos, and score it on groups that were left out.

    FOLDER holds labels.csv, or one sub-folder a label.
    """
    from edge.cli.viewpoint import read_viewpoint
    from edge.inference.model_file import read_model, write_model
    from edge.tasks.protocol import FitOptions
    from edge.tasks.registry import find_task
    from edge.training.dataset import read_dataset
    from edge.training.fitting import fit_model

    task = find_task(task_name)
    if out.is_dir() or out.suffix.lower() != ".perch":
        raise InputError(f"--out: {out} must be a file whose name ends in .perch")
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
        progress=progress,
        show_table=tables.__setitem__,
    )
    model = fit_model(task, method or viewpoint.method, samples, fit_options)
    write_model(model, out)
    if as_json:
        trained = {"model": str(out), "task": task.name, "method": model.method}
        echo_json({**trained, "n": len(samples), "accuracy": model.accuracy, "tables": tables})
    else:
        click.echo(f"{out}: {task.name}, method {model.method}, from {len(samples)} samples")
        click.echo("On groups left out:" if model.accuracy else "Too few groups to leave one out.")
        echo_table(model.accuracy)
        for title, rows in tables.items():
            echo_rows(title, rows)

from pathlib import Path
from typing import Any

import click

from edge.cli import options
from edge.cli.output import echo_json, echo_table, progress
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
@click.option("--bands", metavar="A,B", help="Use only these file_<band> columns.")
@options.viewpoint
@options.as_json
def command(
    task_name: str,
    folder: Path,
    out: Path,
    method: str | None,
    backbone: str | None,
    bands: str | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Fit a model on labelled photos, and score it on groups that were left out.

    FOLDER holds labels.csv, or one sub-folder a label.
    """
    from edge.cli.viewpoint import read_viewpoint
    from edge.inference.model_file import write_model
    from edge.tasks.protocol import FitOptions
    from edge.tasks.registry import default_method, find_method, find_task
    from edge.training.dataset import read_dataset

    task = find_task(task_name)
    if out.is_dir() or out.suffix.lower() != ".perch":
        raise InputError(f"--out: {out} must be a file whose name ends in .perch")
    viewpoint = read_viewpoint(task, **flags)
    fit = find_method(task, method or viewpoint.method or default_method(task)).fit
    chosen_bands = [band.strip().lower() for band in bands.split(",")] if bands else None
    samples = read_dataset(folder, viewpoint.geometry, chosen_bands)
    out.parent.mkdir(parents=True, exist_ok=True)
    model = fit(samples, FitOptions(viewpoint.options, backbone=backbone, progress=progress))
    write_model(model, out)
    if as_json:
        trained = {"model": str(out), "task": task.name, "method": model.method}
        echo_json({**trained, "n": len(samples), "accuracy": model.accuracy})
    else:
        click.echo(f"{out}: {task.name}, method {model.method}, from {len(samples)} samples")
        click.echo("On groups left out:" if model.accuracy else "Too few groups to leave one out.")
        echo_table(model.accuracy)

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from edge.cli import options
from edge.cli.output import echo_json, echo_table, progress
from edge.cli.paths import OutputFile
from edge.errors import InputError


@click.command()
@click.argument("subject", metavar="MODEL")
@click.argument("folder", type=options.PATH)
@click.option(
    "--report",
    type=OutputFile(".html", ".htm"),
    help="Also write this HTML file, with the worst photos.",
)
@options.method
@options.viewpoint
@options.as_json
def command(
    subject: str, folder: Path, report: Path | None, method: str | None, as_json: bool, **flags: Any
) -> None:
    """Score a model against labelled photos. Use photos that it was not trained on.

    MODEL is a .perch file, or the name of a task that needs none, such as size.
    """
    from edge.cli.subject import load_subject, require_scale
    from edge.training.batch import UNREADABLE
    from edge.training.dataset import read_dataset
    from edge.training.evaluation import evaluate

    instrument, geometry = load_subject(subject, method, flags)
    samples = read_dataset(folder, geometry, instrument.bands)
    if instrument.needs_scale and not geometry.mm_per_px and all(s.read_mask for s in samples):
        # Masks are compared in pixels.
        geometry = replace(geometry, mm_per_px=1.0)
        samples = read_dataset(folder, geometry, instrument.bands)
    require_scale(instrument, geometry)
    result = evaluate(instrument, samples, progress)
    task, count = instrument.task.name, len(samples)
    if as_json:
        echo_json({"task": task, "n": count, "refused": result.refused, "metrics": result.metrics})
    else:
        click.echo(f"{task}: {count} samples, {result.refused} refused as uncertain or invalid")
        echo_table(result.metrics)
    if report:
        from edge.files import write_atomically
        from edge.training.report import render_report

        report.parent.mkdir(parents=True, exist_ok=True)
        page = render_report(instrument, result, str(folder))
        write_atomically(report, page.encode(errors="replace"))
    if any(measurement.reason == UNREADABLE.reason for measurement in result.measurements):
        raise SystemExit(InputError.exit_status)

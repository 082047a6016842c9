from typing import Any

import click

from edge.cli import options
from edge.cli.output import echo_json, summary
from edge.errors import InputError


@click.command()
@click.argument("subject", metavar="MODEL")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@options.method
@options.viewpoint
@options.as_json
def command(
    subject: str, inputs: tuple[str, ...], method: str | None, as_json: bool, **flags: Any
) -> None:
    """Measure images, folders of them, or a CSV with file columns.

    MODEL is a .perch file, or the name of a task that needs none, such as size.
    """
    from edge.cli.subject import load_subject, require_scale
    from edge.training.batch import UNREADABLE, measure_all
    from edge.training.inputs import input_samples

    instrument, geometry = load_subject(subject, method, flags)
    require_scale(instrument, geometry)
    bands = instrument.bands
    samples = [sample for given in inputs for sample in input_samples(given, geometry, bands)]
    all_read = True
    for sample, result in zip(samples, measure_all(instrument, samples), strict=True):
        all_read &= result is not UNREADABLE
        if as_json:
            outcome = {"status": result.status, "reason": result.reason, "values": result.values}
            echo_json({"file": sample.file, **outcome})
        else:
            name = click.format_filename(sample.file)
            click.echo(f"{name}  {summary(result.status, result.reason, result.values)}")
    if not all_read:
        raise SystemExit(InputError.exit_status)

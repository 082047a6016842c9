from pathlib import Path
from typing import Any

import click

from edge.cli import options
from edge.cli.output import echo_json, summary
from edge.cli.paths import OutputFile
from edge.errors import InputError


@click.command()
@click.argument("subject", metavar="MODEL")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@options.method
@options.viewpoint
@click.option(
    "--overlay",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Draw what was found, a file each.",
)
@click.option("--csv", "table", type=OutputFile(".csv", ".txt"), help="Also write a table.")
@options.as_json
def command(
    subject: str,
    inputs: tuple[str, ...],
    method: str | None,
    overlay: Path | None,
    table: Path | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Measure images, folders of them, or a CSV with file columns.

    MODEL is a .perch file, or the name of a task that needs none, such as size.
    """
    from edge.cli.subject import load_subject, require_scale
    from edge.training.batch import UNREADABLE, measure_all
    from edge.training.exports import overlay_paths, write_csv
    from edge.training.inputs import input_samples

    if table and (
        table.name.lower() == "labels.csv"
        or table.resolve() in (Path(given).resolve() for given in inputs)
    ):
        raise InputError(f"--csv: writing {table} would replace labels or an input; name another")
    instrument, geometry = load_subject(subject, method, flags)
    require_scale(instrument, geometry)
    bands = instrument.bands
    samples = [sample for given in inputs for sample in input_samples(given, geometry, bands)]
    overlays = None
    if overlay:
        overlay.mkdir(parents=True, exist_ok=True)
        paths = overlay_paths(overlay, [sample.file for sample in samples])
        overlays = dict(zip(samples, paths, strict=True))
    if table:
        table.parent.mkdir(parents=True, exist_ok=True)
    rows = []
    all_read = True
    for sample, result in zip(samples, measure_all(instrument, samples, overlays), strict=True):
        all_read &= result is not UNREADABLE
        outcome = {"file": sample.file, "status": result.status, "reason": result.reason}
        rows.append({**outcome, **result.values})
        if as_json:
            echo_json({**outcome, "values": result.values})
        else:
            name = click.format_filename(sample.file)
            click.echo(f"{name}  {summary(result.status, result.reason, result.values)}")
    if table:
        write_csv(table, rows)
    if not all_read:
        raise SystemExit(InputError.exit_status)

from pathlib import Path

import click

from edge.cli import options
from edge.cli.output import echo_json, progress
from edge.cli.paths import NewFolder


@click.group()
def command() -> None:
    """Get the most from a few labels."""


@command.command()
@click.argument("photos", type=options.PATH)
@click.option(
    "--count", type=click.IntRange(min=1), default=30, show_default=True, help="How many to list."
)
@click.option("--labelled", type=options.PATH, help="The set that is labelled already.")
@click.option("--out", type=NewFolder(), help="A new folder, for a data set of both.")
@click.option("--backbone", metavar="NAME", envvar="PERCH_BACKBONE", help="As for `perch train`.")
@options.as_json
def suggest(
    photos: Path,
    count: int,
    labelled: Path | None,
    out: Path | None,
    backbone: str | None,
    as_json: bool,
) -> None:
    """List the photos that are most worth labelling, best first.

    PHOTOS is a folder or a CSV with file columns. A station with no model keeps such a folder,
    as stations/NAME/collection in its data_dir.
    """
    from edge.inference.backbones.catalogue import find_backbone
    from edge.inference.backbones.features import FittingBackbone
    from edge.training import suggestions

    pool = suggestions.read_entries(photos)
    known = suggestions.read_labelled(labelled) if labelled else []
    network = FittingBackbone(find_backbone(backbone).graph)
    rows = suggestions.suggest(
        [entry.sample for entry in pool], [e.sample for e in known], count, network, progress
    )
    chosen = [pool[row] for row in rows]
    if not chosen:
        click.echo("Every one of these photos is labelled already.", err=True)
    for entry in chosen:
        if as_json:
            echo_json(entry.files)
        else:
            click.echo("  ".join(entry.files.values()))
    if out and chosen:
        table = suggestions.write_set(out, known, chosen)
        click.echo(f"Fill in the labels in {table}, then train on {out}.", err=True)

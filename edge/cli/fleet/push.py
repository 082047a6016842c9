from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge.cli import options, rollout_options
from edge.errors import InputError

if TYPE_CHECKING:
    from edge.fleet.context import Fleet
    from edge.fleet.rollouts.control import Caution
    from edge.fleet.rollouts.selection import Selection


@click.command()
@click.argument("model", type=options.PATH, required=False)
@click.option(
    "--set",
    "keys",
    metavar="KEY=VALUE",
    multiple=True,
    help="A setting, such as 'stations.*.every=1min'. The value null gives the default.",
)
@rollout_options.selecting
@rollout_options.everything
@click.option(
    "--waves",
    metavar="A,B%",
    help="How many each wave has reached at its end; a last one reaches all.  [default: 1,10%,50%]",
)
@click.option(
    "--watch",
    metavar="TIME",
    help="How long a unit must stay well before it counts.  [default: 10min]",
)
@click.option(
    "--tolerate",
    metavar="PERCENT",
    help="The share of failures that does not halt it.  [default: 0]",
)
@click.option("--to-file", type=options.PATH, help="Write it for a USB stick, and send nothing.")
@rollout_options.yes
@rollout_options.wait
@options.as_json
@rollout_options.with_fleet
def command(
    fleet: "Fleet",
    model: Path | None,
    keys: tuple[str, ...],
    selection: "Selection",
    everything: bool,
    to_file: Path | None,
    yes: bool,
    wait: bool,
    as_json: bool,
    **caution: str | None,
) -> None:
    """Push a model or settings to units, in waves that halt on a failure."""
    from edge.cli.rollout_output import ask_about, report_start, show_rollout
    from edge.fleet.rollouts.control import start
    from edge.fleet.rollouts.planning import plan_model, plan_settings
    from edge.fleet.rollouts.stick import write_stick
    from edge.fleet.rollouts.waves import parse_waves

    if bool(model) == bool(keys):
        raise InputError("name either a .perch file, or settings with --set KEY=VALUE")
    if bool(selection) == everything:
        raise InputError("select with --site, --tag, --device or --station, or else give --all")
    settings, who = _settings(keys), rollout_options.who()
    if to_file:
        if wait or any(caution.values()):
            raise InputError("a file has no waves: leave out --waves, --watch, --tolerate, --wait")
        number = write_stick(fleet, model or settings, selection, to_file, who)
        if as_json:
            show_rollout(fleet, number, False, as_json)
        else:
            click.echo(f"{to_file}: written; on each unit, run 'perch update {to_file.name}'")
        return
    care = _caution(**caution)
    if model:
        plan = plan_model(fleet, model, selection)
    else:
        plan = plan_settings(fleet, settings, selection)
    ask_about(fleet, plan, parse_waves(care.waves, len(plan.contents)), yes)
    report_start(fleet, start(fleet, plan, who, care), wait, as_json)


def _settings(keys: tuple[str, ...]) -> dict[str, Any]:
    import yaml

    from edge.config.plain import plain_value

    settings = {}
    for dotted, text in options.pairs(keys).items():
        if not text.strip():
            raise InputError(f"--set {dotted}: has no value; write null for the default")
        section, *names = dotted.strip().split(".")
        # Only a station's or a camera's name keeps its letter case.
        dotted = ".".join([section.lower(), *names[:-1], *map(str.lower, names[-1:])])
        try:
            settings[dotted] = plain_value(text.strip())
        except yaml.YAMLError:
            raise InputError(f"--set {dotted}: write a list as [8, 16, 31.5]") from None
    return settings


def _caution(waves: str | None, watch: str | None, tolerate: str | None) -> "Caution":
    import re
    from dataclasses import replace

    from pydantic import TypeAdapter, ValidationError

    from edge.config.reader import explain
    from edge.config.section import Seconds
    from edge.fleet.rollouts.control import Caution

    care = Caution() if waves is None else Caution(waves)
    if watch is not None:
        try:
            care = replace(care, watch_s=TypeAdapter(Seconds).validate_python(watch))
        except ValidationError as error:
            raise InputError(f"--watch: {explain(error.errors()[0])}") from None
    if tolerate is not None:
        if not (share := re.fullmatch(r"(\d\d?(?:\.\d+)?) *%?", tolerate.strip())):
            raise InputError(f"--tolerate: '{tolerate}' needs a percentage under 100, such as 2%")
        care = replace(care, tolerate_pct=float(share[1]))
    return care

from pathlib import Path

import click

from edge.cli import options
from edge.cli.output import echo_json
from edge.errors import InputError, PerchError


@click.command()
@options.config
@options.as_json
def command(config: Path, as_json: bool) -> None:
    """Validate the settings, models and certificates. Touches no camera and no broker."""
    from edge.settings import read_settings
    from edge.station.equipment import load_station_instrument
    from edge.station.shutter import longest_exposure_ms, smear_warnings

    settings = read_settings(config)
    problems = []
    exposures = {}
    warnings = [
        f"cameras.{name}: {warning}"
        for name, camera in settings.cameras.items()
        for warning in camera.warnings()
    ]
    for name, station in settings.stations.items():
        try:
            instrument = load_station_instrument(station)
            longest = longest_exposure_ms(station)
        except PerchError as error:
            problems.append(f"{config}: stations.{name}: {error}")
            continue
        if longest is not None:
            exposures[name] = float(f"{longest:.3g}")
        camera = settings.cameras[station.camera]
        warnings += [f"stations.{name}: {warning}" for warning in smear_warnings(station, camera)]
        if instrument.loaded is None:
            lack = f"{station.model} is not there" if station.model else "has no model"
            warnings.append(f"stations.{name}: {lack}; it will store photos and say no_model")
    try:
        if settings.mqtt is not None:
            settings.mqtt.check()
    except InputError as error:
        problems.append(f"{config}: {error}")
    if problems:
        raise InputError("\n".join(problems))
    device = settings.device
    for warning in warnings:
        click.echo(f"warning: {warning}", err=True)
    if as_json:
        names = {"cameras": list(settings.cameras), "stations": list(settings.stations)}
        belts = {"longest_exposure_ms": exposures} if exposures else {}
        echo_json(
            {"device": device.id, "site": device.site, **names, **belts, "warnings": warnings}
        )
    else:
        stations = ", ".join(settings.stations) or "none"
        click.echo(f"{config} is valid: device {device.id} at {device.site}; stations: {stations}")
        for name, longest in exposures.items():
            click.echo(f"{name}: the longest exposure that does not smear is {longest:g} ms")

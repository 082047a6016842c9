from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge.cli import options
from edge.cli.options import PATH

if TYPE_CHECKING:
    from edge.provision.unit import Outcome


@click.command()
@options.config
@click.option("--from", "batch", type=PATH, metavar="FILE", help="One file for a batch of units.")
@click.option("--id", metavar="NAME", help="This unit's name, unique in the fleet.")
@click.option("--site", metavar="NAME", help="The plant that it stands in.")
@click.option("--token", metavar="TOKEN", help="Enrol with a token from 'perch fleet token'.")
@click.option("--carry", type=PATH, metavar="DIR", help="Enrol by files, through this folder.")
@click.option("--broker", metavar="URL", help="A broker that is not a Perch fleet's.")
@click.option("--listen", metavar="HOST:PORT", help="The console's.  [default: 0.0.0.0:8443]")
@click.option(
    "--data-dir",
    type=PATH,
    metavar="DIR",
    help="For records, photos and keys.  [default: /var/lib/perch]",
)
@options.as_json
def command(config: Path, batch: Path | None, as_json: bool, **flags: Any) -> None:
    """Name this unit, open its console, and join it to a fleet. It is safe to run again.

    With no file, name, token or folder given, it asks.
    """
    from edge.cli.interview import interview
    from edge.cli.output import echo_json
    from edge.provision.plan import make_plan
    from edge.provision.unit import Unit

    unit, password = Unit(config), None
    if batch is None and not any(flags[key] for key in ("id", "site", "token", "carry", "broker")):
        answers, password = interview(unit)
        flags |= answers
    login, plan = make_plan(batch, unit.settings, unit.has_password, flags)
    report = _report(unit.provision(login, plan, password))
    if as_json:
        echo_json(report)
    else:
        _show(report)


def _report(outcome: "Outcome") -> dict[str, Any]:
    from edge.diagnosis.addresses import console_urls

    settings = outcome.settings
    return {
        "id": settings.device.id,
        "site": settings.device.site,
        "broker": settings.mqtt.url if settings.mqtt else None,
        "request": outcome.request and str(outcome.request),
        "console": console_urls(settings.console.listen) if settings.console else [],
        "fingerprint": outcome.fingerprint,
        "password": outcome.password,
        "daemon": outcome.daemon,
    }


def _show(report: dict[str, Any]) -> None:
    from edge.cli.output import echo_table

    password = report["password"] and f"{report['password']}  (shown only now: write it down)"
    click.echo(f"{report['site']}/{report['id']} is provisioned.")
    echo_table(
        {
            "Console": "  ".join(report["console"]),
            "SHA-256": report["fingerprint"],
            "Password": password or "as you set it; 'perch password' makes a new one",
            "Broker": report["broker"] or "none; records are kept on the unit",
            "Daemon": report["daemon"],
        }
    )
    if report["request"]:
        click.echo(
            f"Next: take {report['request']} to 'perch fleet enrol' or to your cloud, "
            "put the answer beside it, and run this again."
        )

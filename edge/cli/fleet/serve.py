import gc
import logging
import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli import fleet_access, fleet_options
from edge.cli.options import PATH
from edge.errors import InputError

if TYPE_CHECKING:
    from edge.config.address import Address
    from edge.fleet.home import Home

_LISTEN = "127.0.0.1:8470"

log = logging.getLogger(__name__)


@click.command()
@fleet_options.home
@fleet_access.broker
@fleet_access.db
@click.option("--listen", metavar="HOST:PORT", help=f"Dashboard and API.  [default: {_LISTEN}]")
@click.option("--protocol", type=click.Choice(["5", "3.1.1"]), help="Of MQTT.  [default: 5]")
@click.option("--tls-cert", type=PATH, metavar="FILE", help="Serve HTTPS with this certificate.")
@click.option("--tls-key", type=PATH, metavar="FILE", help="The certificate's key.")
@click.option("--behind-proxy", is_flag=True, help="A proxy in front ends TLS.")
@click.option(
    "--webhook",
    metavar="URL",
    envvar="PERCH_FLEET_WEBHOOK",
    show_envvar=True,
    help="Post each alarm there.",
)
@click.option(
    "--replay-rate",
    type=click.IntRange(min=1),
    default=1000,
    show_default=True,
    metavar="N",
    help="The most missing records to ask for each second, over the whole fleet.",
)
def command(
    home: "Home | None",
    broker: str | None,
    db: str | None,
    listen: str | None,
    protocol: str | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    behind_proxy: bool,
    webhook: str | None,
    replay_rate: int,
) -> None:
    """Collect every record, and serve the dashboard and the API. SIGTERM stops it."""
    # Until the service runs there is nothing to finish.
    stops = {signal.SIGTERM, signal.SIGINT}
    for stop in stops:
        signal.signal(stop, lambda *_: os._exit(0))
    if (mqtt := fleet_access.broker_settings(home, broker, protocol)) is None:
        raise InputError("no broker is named: give --broker URL, or --home DIR")
    if home:
        defaults = home.settings
        listen, webhook = listen or defaults.listen, webhook or defaults.webhook
        tls_cert, tls_key = tls_cert or defaults.tls_cert, tls_key or defaults.tls_key
        behind_proxy = behind_proxy or defaults.behind_proxy
    if bool(tls_cert) != bool(tls_key):
        raise InputError("--tls-cert and --tls-key go together; give both")
    tls = (tls_cert, tls_key) if tls_cert and tls_key else None
    address = _address(listen or _LISTEN, protected=bool(tls) or behind_proxy)

    from queue import SimpleQueue

    from edge.fleet.service import ServiceSettings, serving

    url = fleet_access.database_url(home, db)
    settings = ServiceSettings(mqtt, url, address, replay_rate, home, tls, behind_proxy, webhook)
    signals: SimpleQueue[int] = SimpleQueue()
    with serving(settings) as (_, site):
        for stop in stops:
            signal.signal(stop, lambda number, _: signals.put(number))
        # Each full collection would otherwise walk all that was imported, for 80 ms.
        gc.freeze()
        # A batch of records would otherwise start hundreds of collections.
        gc.set_threshold(50_000)
        log.info("The fleet service is at %s", site)
        signals.get()
    # A request that is still being answered must not hold up the exit.
    sys.stderr.flush()
    os._exit(0)


def _address(listen: str, *, protected: bool) -> "Address":
    from edge.config.address import parse_address

    try:
        address = parse_address(listen)
    except ValueError as error:
        raise InputError(f"--listen: {error}") from None
    if not (address.is_loopback or protected):
        raise InputError(
            f"--listen: on {address}, passwords would cross the network unencrypted; "
            "add --tls-cert and --tls-key, or --behind-proxy"
        )
    return address

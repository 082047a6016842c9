"""The flags that name a fleet's database and broker, with their defaults from its home."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

import click

from edge.errors import InputError

if TYPE_CHECKING:
    from edge.fleet.context import Fleet
    from edge.fleet.home import Home
    from edge.mqtt.settings import MqttSettings

db = click.option(
    "--db",
    metavar="URL",
    envvar="PERCH_FLEET_DB",
    show_envvar=True,
    help="sqlite:///FILE or postgresql://USER@HOST/NAME.  [default: the home's, or fleet.db here]",
)
broker = click.option(
    "--broker",
    metavar="URL",
    envvar="PERCH_FLEET_BROKER",
    show_envvar=True,
    help="mqtts://HOST:PORT, or mqtt:// on loopback.  [default: the home's]",
)


def opened(
    home: "Home | None", db: str | None, broker: str | None = None
) -> AbstractContextManager["Fleet"]:
    """The fleet that the flags name. Import the modules that declare your tables first."""
    from edge.fleet.context import open_fleet

    return open_fleet(database_url(home, db), broker_settings(home, broker), home)


def database_url(home: "Home | None", db: str | None) -> str:
    return db or (home.db if home else "sqlite:///fleet.db")


def broker_settings(
    home: "Home | None", url: str | None, protocol: str | None = None
) -> "MqttSettings | None":
    from pydantic import ValidationError

    from edge.mqtt.settings import MqttSettings

    if not (home or url):
        return None
    keys = dict(home.mqtt) if home else {}
    if url and url.lower().startswith("mqtt:"):
        keys |= dict.fromkeys(("ca_file", "cert_file", "key_file"))
    keys |= {key: value for key, value in (("url", url), ("protocol", protocol)) if value}
    try:
        return MqttSettings.model_validate(keys)
    except ValidationError as error:
        problem = error.errors()[0]["msg"].removeprefix("Value error, ")
        names_a_key = "username" in problem or "allow_plaintext" in problem
        where = " under 'mqtt:' in the home's fleet.yaml" if names_a_key else ""
        raise InputError(f"--broker: {problem}{where}") from None

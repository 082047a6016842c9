"""The questions of `perch provision`. A wrong answer is asked for again."""

import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from pydantic import TypeAdapter, ValidationError

from edge.config.reader import explain
from edge.config.section import Name
from edge.errors import InputError
from edge.formats.enrolment import Token
from edge.provision.unit import Unit
from edge.web.passwords import hash_password

_WAYS = """How does it join a fleet?
  skip   not now, or as it has already
  token  with a token from 'perch fleet token'
  file   by a request file that you carry over
  cloud  by a request file, for AWS IoT, Event Grid or another broker"""


def interview(unit: Unit) -> tuple[dict[str, Any], str | None]:
    """The answers, by the names of the flags, and the password if one was typed."""
    device, name = unit.settings and unit.settings.device, TypeAdapter(Name).validate_python
    host_name = socket.gethostname().partition(".")[0]
    answers: dict[str, Any] = {
        "id": _ask("This unit's name", name, default=device.id if device else host_name),
        "site": _ask("Its site", name, default=device.site if device else None),
    }
    click.echo(_WAYS, err=True)
    way = click.prompt(
        "Way", "skip", type=click.Choice(["skip", "token", "file", "cloud"]), err=True
    )
    if way == "token":
        answers["token"] = _ask("Token", Token.parse)
    if way == "cloud":
        answers["broker"] = _ask("Broker (mqtts://HOST)", str)
    if way in ("file", "cloud"):
        answers["carry"] = Path(_ask("Folder for the request and its answer", str, default="."))
    wants_own = not unit.has_password and click.confirm(
        "Type the console's password yourself? If not, one is made", err=True
    )
    return answers, _typed_password() if wants_own else None


def _typed_password() -> str:
    return _ask("Console password", hash_password, hide_input=True, confirmation_prompt=True)


def _ask(question: str, check: Callable[[str], object], **how: Any) -> str:
    while True:
        answer = click.prompt(question, err=True, **how)
        try:
            check(answer)
        except ValidationError as error:
            click.echo(explain(error.errors()[0]), err=True)
        except InputError as error:
            click.echo(str(error), err=True)
        else:
            return answer

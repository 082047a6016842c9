"""What `perch provision` is to do: the file for a batch, which flags and answers add to."""

import socket
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, ValidationError, ValidationInfo

from edge.config.console import ConsoleSettings
from edge.config.fleet import FleetSettings
from edge.config.reader import explain, read_section
from edge.config.section import LocalPath, Name, Section, unknown, wrong_keys
from edge.errors import InputError
from edge.formats.enrolment import Login, Token
from edge.mqtt.settings import MqttSettings
from edge.settings import Settings


def _check_token(text: str) -> str:
    try:
        return str(Token.parse(text))
    except InputError as error:
        raise ValueError(str(error)) from None


def _keys_of(section: type[Section], **assumed: str) -> AfterValidator:
    """Checked as that section, but kept as typed, since they go into device.yaml: `5min` stays."""

    def check(given: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        given = {key: value for key, value in given.items() if value is not None}
        if own := [key for key in ("cert_file", "key_file") if key in given]:
            made_here = "each unit makes its own key; leave this out, and set 'carry'"
            raise wrong_keys(((key,), made_here) for key in own)
        checked = dict(section.model_validate(assumed | given, context=info.context))
        return {
            key: checked[key] if key == "ca_file" or isinstance(checked[key], bool) else typed
            for key, typed in given.items()
        }

    return AfterValidator(check)


Keyed = dict[str, Any]
TokenText = Annotated[str, AfterValidator(_check_token)]


class Plan(Section):
    """What it leaves out stays as it is on the unit."""

    id: Name | None = None
    site: Name | None = None
    data_dir: LocalPath | None = None
    tokens: dict[Name, TokenText] = Field(default_factory=dict, repr=False)
    # The folder, such as a USB stick, that takes the request away and brings the answer.
    carry: LocalPath | None = None
    console: Annotated[Keyed, _keys_of(ConsoleSettings)] = Field(default_factory=dict)
    fleet: Annotated[Keyed, _keys_of(FleetSettings)] = Field(default_factory=dict)
    mqtt: Annotated[Keyed, _keys_of(MqttSettings, url="mqtts://broker")] = Field(
        default_factory=dict, repr=False
    )


def make_plan(
    batch: Path | None, current: Settings | None, is_provisioned: bool, flags: Mapping[str, Any]
) -> tuple[Login, Plan]:
    """Flags win over the file, and the file over what the unit has. Raises InputError."""
    plan = read_section(batch, Plan) if batch else Plan()
    given = _from_flags(flags)
    device = given.id or plan.id or _own_id(plan, current, is_provisioned)
    site = given.site or plan.site or (current.device.site if current else None)
    if device is None or site is None:
        key = "id" if device is None else "site"
        raise InputError(f"this unit has no {key} yet; give --{key}")
    tokens = {device: flags["token"]} if flags["token"] else plan.tokens
    if tokens and device not in tokens:
        raise InputError(f"{batch}: tokens: {unknown('unit', device, tokens)}; give --id")
    changes = {
        "tokens": tokens,
        "data_dir": given.data_dir or plan.data_dir,
        "carry": given.carry or plan.carry,
        "console": plan.console | given.console,
        "mqtt": plan.mqtt | given.mqtt,
    }
    return Login(site, device), plan.model_copy(update=changes)


def _own_id(plan: Plan, current: Settings | None, is_provisioned: bool) -> str | None:
    """The wrong stick must not rename a unit that is at work."""
    own = current.device.id if current else None
    if is_provisioned or not plan.tokens or own in plan.tokens:
        return own
    if len(plan.tokens) == 1:
        return next(iter(plan.tokens))
    host_name = socket.gethostname().partition(".")[0]
    return host_name if host_name in plan.tokens else None


def _from_flags(flags: Mapping[str, Any]) -> Plan:
    keys = {key: flags[key] for key in ("id", "site", "data_dir", "carry")}
    sections = {"console": {"listen": flags["listen"]}, "mqtt": {"url": flags["broker"]}}
    try:
        return Plan.model_validate(keys | sections, context={"folder": Path.cwd()})
    except ValidationError as error:
        detail = error.errors()[0]
        key = str(detail["loc"][0])
        flag = {"console": "listen", "mqtt": "broker"}.get(key, key)
        raise InputError(f"--{flag}: {explain(detail)}") from None

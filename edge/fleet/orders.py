"""Gives a device a signed command. As a part of the service, it brings each the newest key."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from edge.errors import InputError, PerchError
from edge.fleet.context import Fleet
from edge.fleet.keys import load_signer
from edge.fleet.reports import ReportFeed
from edge.fleet.unit import Unit
from edge.formats.bundles import accepted
from edge.formats.orders import CHALLENGE, HELLO, ORDER, Order
from edge.formats.records import Values
from edge.formats.signatures import RefusedError, Signer

_LOOK_EVERY_S = 2.0
_GREET_AGAIN_S = 30.0
_GREETINGS_AT_ONCE = 16


def signer_of(fleet: Fleet) -> Signer:
    """Raises InputError."""
    if fleet.home is None:
        raise InputError("nothing can be signed without keys; run 'perch fleet init', give --home")
    return load_signer(fleet.home.keys)


def order(
    fleet: Fleet, unit: Unit, command: str, arguments: Values | None = None, timeout: float = 30
) -> Values:
    """The device's answer. Raises RefusedError, NoAnswerError, or InputError for want of keys.

    It is signed once and never sent again, so it runs at most once.
    """
    signer = signer_of(fleet)
    challenge = accepted(fleet.courier.ask(unit, {"command": CHALLENGE}, timeout)).get("challenge")
    signed = signer.sign(
        Order(
            site=unit.site,
            device=unit.device,
            challenge=str(challenge),
            command=command,
            arguments=dict(arguments or {}),
        )
    )
    reply = fleet.courier.ask(unit, {"command": ORDER, "order": signed.model_dump()}, timeout)
    if not isinstance(answer := accepted(reply).get("answer"), dict):
        raise PerchError(f"{unit}: its answer makes no sense")
    return answer


def duty(fleet: Fleet, stopping: Event) -> None:
    """Greet each device that still trusts a retired key."""
    if fleet.home is None:
        return
    epoch, feed = 0, ReportFeed(fleet.engine)
    waiting: dict[Unit, float] = {}
    with ThreadPoolExecutor(_GREETINGS_AT_ONCE) as pool:
        while not stopping.is_set():
            if epoch != (epoch := signer_of(fleet).epoch):
                feed = ReportFeed(fleet.engine)
            for report in feed.take():
                if report.online and report.fleet and max(report.fleet.epoch, 1) < epoch:
                    waiting.setdefault(report.unit, 0)
                else:
                    waiting.pop(report.unit, None)
            now = time.monotonic()
            due = sorted((u for u in waiting if waiting[u] <= now), key=waiting.__getitem__)
            batch = due[: 4 * _GREETINGS_AT_ONCE]
            pauses = pool.map(lambda unit: 0 if stopping.is_set() else _greet(fleet, unit), batch)
            waiting |= {unit: now + pause_s for unit, pause_s in zip(batch, pauses, strict=True)}
            stopping.wait(0 if batch != due else _LOOK_EVERY_S)


def _greet(fleet: Fleet, unit: Unit) -> float:
    """Gives the seconds until it is worth trying again."""
    try:
        order(fleet, unit, HELLO, timeout=5)
    except PerchError as error:
        if isinstance(error, RefusedError) and error.reason in ("no_key", "wrong_key"):
            return 86400
    return _GREET_AGAIN_S

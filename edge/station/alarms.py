"""The one alarm rule, with hysteresis, that every task uses."""

from collections.abc import Sequence
from typing import TypedDict

from edge.formats.records import Status, Values
from edge.tasks.protocol import AlarmRule

BLIND = "blind"


class AlarmState(TypedDict):
    active: bool
    # Readings in a row that speak for the other state.
    streak: int


Alarms = dict[str, AlarmState]

_QUIET = AlarmState(active=False, streak=0)


def blind_rule(after: int) -> AlarmRule:
    return AlarmRule(BLIND, "not_ok", raise_at=1, clear_below=1, raise_after=after)


def judge(
    alarms: Alarms, blind: AlarmRule, rules: Sequence[AlarmRule], status: Status, values: Values
) -> Alarms:
    """The alarms after one more reading. Only an `ok` one moves any but `blind`."""
    after = {BLIND: _step(blind, alarms.get(BLIND, _QUIET), float(status != "ok"))}
    for rule in rules:
        state = alarms.get(rule.name, _QUIET)
        after[rule.name] = _step(rule, state, values.get(rule.value)) if status == "ok" else state
    return after


def active(alarms: Alarms) -> tuple[str, ...]:
    return tuple(name for name, state in alarms.items() if state["active"])


def changes(before: Alarms, after: Alarms) -> list[tuple[str, Values]]:
    """An event for each alarm that was raised or cleared."""
    was, now = active(before), active(after)
    return [
        *((f"{name}_cleared", {"alarm": name, "active": False}) for name in was if name not in now),
        *((name, {"alarm": name, "active": True}) for name in now if name not in was),
    ]


def _step(rule: AlarmRule, state: AlarmState, value: float | None) -> AlarmState:
    if state["active"]:
        crossed, needed = value is None or value < rule.clear_below, rule.clear_after
    else:
        crossed, needed = value is not None and value >= rule.raise_at, rule.raise_after
    streak = state["streak"] + 1 if crossed else 0
    if streak >= needed:
        return AlarmState(active=not state["active"], streak=0)
    return AlarmState(active=state["active"], streak=streak)

"""Plans and rollouts, for people."""

import time
from collections.abc import Mapping, Sequence

import click

from edge.cli.output import echo_json, echo_rows
from edge.errors import PerchError
from edge.fleet.context import Fleet
from edge.fleet.rollouts import views
from edge.fleet.rollouts.planning import Plan
from edge.fleet.rollouts.preview import describe
from edge.fleet.rollouts.tables import DONE, FAILED, RUNNING

_LOOK_EVERY_S = 0.5
_MOST_ROWS = 50


def ask_about(fleet: Fleet, plan: Plan, waves: Sequence[int], yes: bool) -> None:
    """Show what it would send, on standard error. Raises click.Abort."""
    click.echo("\n  ".join(describe(fleet, plan, waves)), err=True)
    if not yes:
        click.confirm("Start?", abort=True, err=True)


def report_start(fleet: Fleet, number: int, wait: bool, as_json: bool) -> None:
    if not wait and not as_json:
        click.echo(f"rollout {number} has begun; follow it with 'perch fleet status {number}'")
    else:
        show_rollout(fleet, number, wait, as_json)


def show_rollout(fleet: Fleet, number: int, wait: bool, as_json: bool) -> None:
    """With `wait`, raises PerchError unless it ends with no failure."""
    if wait:
        _follow(fleet, number)
    with fleet.engine.connect() as connection:
        rollout = views.show_rollout(connection, number)
        targets = views.list_targets(connection, number, None if as_json else _MOST_ROWS)
    if as_json:
        echo_json(rollout | {"items": targets})
    else:
        click.echo(f"rollout {number}: {rollout['title']}, for {rollout['selection']}")
        click.echo(f"  {standing(rollout)}")
        if rollout["reason"]:
            click.echo(f"  {printable(rollout['reason'])}")
        more = f" (the first {_MOST_ROWS}; --json has all)" if len(targets) == _MOST_ROWS else ""
        if targets:
            keys = "site", "device", "station", "online", "wave", "state", "had", "error"
            echo_printable(f"Targets{more}", [{key: t[key] for key in keys} for t in targets])
        echo_printable("Record", rollout["journal"])
    if wait and (rollout["state"] != DONE or rollout["targets"][FAILED]):
        raise PerchError(f"rollout {number}: {standing(rollout)}")


def standing(rollout: views.Item) -> str:
    counts = ", ".join(f"{n} {state}" for state, n in rollout["targets"].items() if n)
    if not counts:
        return rollout["state"].replace("_", " ")
    wave = f" in wave {rollout['wave']} of {len(rollout['waves'])}"
    return f"{rollout['state']}{'' if rollout['state'] == DONE else wave}: {counts}"


def echo_printable(title: str, rows: Sequence[Mapping[str, object]]) -> None:
    echo_rows(title, [{key: printable(value) for key, value in row.items()} for row in rows])


def printable(value: object) -> object:
    """A unit's own words must not steer the terminal."""
    return (
        "".join(c if c.isprintable() else " " for c in value) if isinstance(value, str) else value
    )


def _follow(fleet: Fleet, number: int) -> None:
    shown = None
    while True:
        with fleet.engine.connect() as connection:
            rollout = views.show_rollout(connection, number)
        if rollout["state"] != RUNNING:
            return
        if shown != (shown := standing(rollout)):
            click.echo(shown, err=True)
        time.sleep(_LOOK_EVERY_S)

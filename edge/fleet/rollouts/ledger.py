"""Writes down what happens to a rollout and its targets."""

from collections.abc import Callable
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, select

from edge import clock
from edge.errors import InputError
from edge.fleet.rollouts.standing import Changes
from edge.fleet.rollouts.tables import DONE, FAILED, RUNNING, SKIPPED, journal, rollouts, targets
from edge.fleet.unit import Unit
from edge.formats.updates import SETTINGS

SERVICE = "perch"

_MOST_ERROR_LENGTH = 500


class Key(NamedTuple):
    """Names one target."""

    rollout: int
    site: str
    device: str
    slot: str

    @classmethod
    def of(cls, target: Any) -> "Key":
        return cls(target.rollout, target.site, target.device, target.slot)

    @property
    def unit(self) -> Unit:
        return Unit(self.site, self.device)

    @property
    def parameters(self) -> dict[str, Any]:
        """For `UPDATE_TARGET`."""
        return {f"its_{name}": value for name, value in self._asdict().items()}


# Built once: building one costs more than running it.
_IS_TARGET = [targets.c[name] == bindparam(f"its_{name}") for name in Key._fields]
UPDATE_TARGET = targets.update().where(*_IS_TARGET)
_READ_TARGET = (
    select(targets, rollouts.c.watch_s, rollouts.c.undoes)
    .add_columns(rollouts.c.version.label("first_version"), rollouts.c.state.label("rollout_state"))
    .join_from(targets, rollouts, rollouts.c.id == targets.c.rollout)
    .where(*_IS_TARGET)
)


def note(connection: Connection, rollout: int, who: str, text: str) -> None:
    entry = {"rollout": rollout, "time": clock.now().unix_s, "who": who, "text": text}
    connection.execute(journal.insert(), entry)


def find_rollout(connection: Connection, number: int) -> Any:
    """Raises InputError."""
    query = select(rollouts).filter_by(id=number)
    if not (0 < number < 2**31 and (rollout := connection.execute(query).first())):
        raise InputError(f"there is no rollout {number}; 'perch fleet status' lists them")
    return rollout


def read_target(connection: Connection, key: Key) -> Any:
    """With its rollout's `watch_s`, `undoes`, `first_version` and `rollout_state`."""
    return connection.execute(_READ_TARGET, key.parameters).one()


def change_target(
    connection: Connection,
    key: Key,
    changes_for: Callable[[Any], Changes],
    only_in: str | None = None,
) -> None:
    """Call it within `database.writing`."""
    target = read_target(connection, key)
    if only_in not in (None, target.state) or not (changes := changes_for(target)):
        return
    if changes.get("error"):
        changes["error"] = changes["error"][:_MOST_ERROR_LENGTH].replace("\0", "")
    state = changes.get("state", target.state)
    if state != target.state:
        changes["excused"] = False
        if target.rollout_state == DONE and state not in (DONE, SKIPPED):
            connection.execute(rollouts.update().filter_by(id=key.rollout).values(state=RUNNING))
        if state == FAILED:
            note(connection, key.rollout, SERVICE, f"{name_of(key)} failed: {changes['error']}")
    connection.execute(UPDATE_TARGET, key.parameters | changes)


def name_of(target: Any) -> str:
    station = "" if target.slot == SETTINGS else f" {target.slot}"
    return f"{target.site}/{target.device}{station}"

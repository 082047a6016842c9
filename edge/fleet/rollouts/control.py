"""What people do: start a rollout, and halt, resume, cancel or take back one.

These only write to the database, and the running service does the rest. All raise InputError.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from sqlalchemy import Connection, func, select

from edge import clock
from edge.errors import InputError
from edge.fleet.backups.parts import keep_parts
from edge.fleet.context import Fleet
from edge.fleet.database import writing
from edge.fleet.offering import new_version
from edge.fleet.orders import signer_of
from edge.fleet.rollouts.ledger import UPDATE_TARGET, Key, find_rollout, note
from edge.fleet.rollouts.library import Content, Library
from edge.fleet.rollouts.planning import Plan, plan_model, plan_rollback
from edge.fleet.rollouts.selection import Selection, in_turns
from edge.fleet.rollouts.tables import (
    CANCELLED,
    FAILED,
    HALTED,
    RUNNING,
    SKIPPED,
    UNSENT,
    WAITING,
    WITH_THE_UNIT,
    rollouts,
    targets,
)
from edge.fleet.rollouts.waves import DEFAULT_WAVES, parse_waves
from edge.fleet.unit import Unit


@dataclass(frozen=True)
class Caution:
    waves: str = DEFAULT_WAVES
    # How long a unit must stay well after its switch to count as a success.
    watch_s: float = 600.0
    tolerate_pct: float = 0.0


# What a unit had has proven itself there, and one unit's failure says nothing of another's.
_ROLLBACK = Caution("100%", 0.0, 100.0)


def push_to_station(fleet: Fleet, model: Path, unit: Unit, station: str, who: str) -> int:
    """The rollout's number. The fleet keeps its own copy of the file."""
    return start(fleet, plan_model(fleet, model, _one_station(unit, station)), who, Caution())


def roll_back_station(fleet: Fleet, unit: Unit, station: str, who: str) -> int:
    """Take back the last model that it took."""
    selection = _one_station(unit, station)
    return roll_back(fleet, plan_rollback(fleet, None, selection, "model").undoes, selection, who)


def start(fleet: Fleet, plan: Plan, who: str, caution: Caution, state: str = RUNNING) -> int:
    signer_of(fleet)
    waves = parse_waves(caution.waves, len(plan.contents))
    if plan.new:
        model, parts = plan.new
        # In this order, as a part that nothing names can be dropped at any moment.
        Library(fleet.engine).add(model, f"pushed by {who}", parts[model.id])
        keep_parts(fleet.engine, parts.values())
    rows = [
        {
            **unit._asdict(),
            "slot": slot,
            "turn": turn,
            "content": plan.contents[unit, slot].stored(),
        }
        for turn, (unit, slot) in enumerate(in_turns(list(plan.contents)))
    ]
    with writing(fleet.engine) as connection:
        newest = connection.scalar(select(func.max(rollouts.c.version))) or 0
        rollout = rollouts.insert().values(
            kind=plan.kind,
            title=plan.title,
            selection=str(plan.selection),
            who=who,
            time=clock.now().unix_s,
            version=max(new_version(), newest + 1),
            undoes=plan.undoes,
            waves=waves,
            watch_s=caution.watch_s,
            tolerate_pct=caution.tolerate_pct,
            state=state,
            wave=1,
        )
        number: int = connection.execute(rollout.returning(rollouts.c.id)).scalar_one()
        if rows:
            _supersede(connection, plan, number)
            fresh = targets.insert().values(rollout=number, state=WAITING, due_at=0, excused=False)
            connection.execute(fresh, rows)
        verb = "started" if state == RUNNING else "wrote a file of"
        note(connection, number, who, f"{verb} {plan.title} for {plan.selection}")
    return number


def halt(fleet: Fleet, rollout: int, who: str) -> None:
    """Transfers stop. A unit that has it all finishes its trial."""
    with writing(fleet.engine) as connection:
        _move(connection, rollout, who, [RUNNING], HALTED, f"halted by {who}")


def resume(fleet: Fleet, rollout: int, who: str) -> None:
    """Go on without the targets that have failed."""
    with writing(fleet.engine) as connection:
        _move(connection, rollout, who, [HALTED], RUNNING)
        failed = targets.update().filter_by(rollout=rollout, state=FAILED)
        connection.execute(failed.values(excused=True))


def cancel(fleet: Fleet, rollout: int, who: str) -> None:
    """Units that have it keep it."""
    with writing(fleet.engine) as connection:
        _cancel(connection, rollout, who)


def roll_back(fleet: Fleet, rollout: int | None, selection: Selection, who: str) -> int:
    """The number of the new rollout. The old one is cancelled or, with a selection, halted."""
    signer_of(fleet)
    number = plan_rollback(fleet, rollout, selection).undoes
    assert number
    with writing(fleet.engine) as connection:
        state = find_rollout(connection, number).state
        if not selection and state in (RUNNING, HALTED):
            _cancel(connection, number, who)
        elif state == RUNNING:
            _move(connection, number, who, [RUNNING], HALTED, f"taken back for {selection}")
    # Only now can no further unit take it.
    undoing = start(fleet, plan_rollback(fleet, number, selection), who, _ROLLBACK)
    with writing(fleet.engine) as connection:
        note(connection, number, who, f"took it back for {selection}, in rollout {undoing}")
    return undoing


def forget_unit(fleet: Fleet, unit: Unit) -> None:
    """No rollout waits any longer for a unit that is replaced."""
    open_ = targets.c.state.in_((*UNSENT, *WITH_THE_UNIT))
    skip = targets.update().filter_by(**unit._asdict()).where(open_)
    with writing(fleet.engine) as connection:
        connection.execute(
            skip.values(state=SKIPPED, reason="replaced", error="a spare replaced it")
        )


def _one_station(unit: Unit, station: str) -> Selection:
    return Selection(devices=(str(unit),), stations=(station,))


def _cancel(connection: Connection, rollout: int, who: str) -> None:
    _move(connection, rollout, who, [RUNNING, HALTED], CANCELLED)
    skip = targets.update().filter_by(rollout=rollout).where(targets.c.state.in_(UNSENT))
    connection.execute(skip.values(state=SKIPPED, reason=CANCELLED, error="it was cancelled"))


def _move(
    connection: Connection, number: int, who: str, only: list[str], to: str, why: str | None = None
) -> None:
    verb = "resumed" if to == RUNNING else to
    if (state := find_rollout(connection, number).state) not in only:
        raise InputError(f"rollout {number} is {state.replace('_', ' ')}, so it cannot be {verb}")
    connection.execute(rollouts.update().filter_by(id=number).values(state=to, reason=why))
    note(connection, number, who, f"{verb} it")


def _supersede(connection: Connection, plan: Plan, number: int) -> None:
    """A unit that comes back is not given an older update after this one, nor before it."""
    unsent = select(*targets.c["rollout", "site", "device", "slot", "content"]).where(
        targets.c.state.in_(UNSENT)
    )
    older = [
        Key.of(target).parameters
        for target in connection.execute(unsent).all()
        if (new := plan.contents.get((Unit(target.site, target.device), target.slot)))
        and (new.task or _overlap(new.settings, Content(**target.content).settings))
    ]
    if older:
        skip = UPDATE_TARGET.values(state=SKIPPED, reason="superseded")
        connection.execute(skip.values(error=f"rollout {number} took its place"), older)


def _overlap(ours: Iterable[str], theirs: Iterable[str]) -> bool:
    return any(
        all(a == b or "*" in (a, b) for a, b in zip(one.split("."), other.split("."), strict=False))
        for one, other in product(ours, theirs)
    )

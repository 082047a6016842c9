"""The service's duty: judges each running rollout, and gives its free places to units."""

from collections import Counter, defaultdict
from concurrent.futures import Future, ThreadPoolExecutor, wait
from threading import Event
from typing import Any

from sqlalchemy import Connection, exists, func, select

from edge import clock
from edge.fleet.context import Fleet
from edge.fleet.database import writing
from edge.fleet.rollouts.following import Follower
from edge.fleet.rollouts.ledger import SERVICE, UPDATE_TARGET, Key, change_target, name_of, note
from edge.fleet.rollouts.sending import Outcome, Sender
from edge.fleet.rollouts.tables import (
    DONE,
    FAILED,
    HALTED,
    RUNNING,
    SENDING,
    STALLED,
    TRYING,
    WAITING,
    WATCHING,
    WITH_THE_UNIT,
    rollouts,
    targets,
)
from edge.fleet.rollouts.waves import Tally, Verdict, judge
from edge.fleet.tables import devices
from edge.fleet.unit import Unit
from edge.formats.updates import SETTINGS

AT_ONCE = 32
# So that a rollback never queues behind slow transfers.
_KEPT_FOR_ROLLBACKS = 8
_STEP_S = 0.5


def duty(fleet: Fleet, stopping: Event) -> None:
    """All that it knows is in the database, so another process can go on where it ended."""
    if fleet.home is None:
        return
    with writing(fleet.engine) as connection:
        connection.execute(targets.update().filter_by(state=SENDING).values(state=WAITING))
    ending = Event()
    follower, sender = Follower(fleet), Sender(fleet, ending)
    jobs: dict[Key, Future[Outcome]] = {}
    with ThreadPoolExecutor(AT_ONCE, "rollout") as pool:
        try:
            while not stopping.wait(0 if jobs else _STEP_S):
                wait(jobs.values(), _STEP_S)
                _settle(fleet, jobs)
                follower.step()
                for key in _steer(fleet, {key.unit for key in jobs}):
                    jobs[key] = pool.submit(sender.send, key)
        finally:
            ending.set()


def _settle(fleet: Fleet, jobs: dict[Key, Future[Outcome]]) -> None:
    """In one transaction, as each costs a sync of the disk."""
    if ended := [key for key, job in jobs.items() if job.done()]:
        with writing(fleet.engine) as connection:
            for key in ended:
                change_target(connection, key, jobs.pop(key).result(), only_in=SENDING)


def _steer(fleet: Fleet, busy: set[Unit]) -> list[Key]:
    """Move each running rollout on. Gives the targets that are now to be sent, one a unit."""
    running = select(rollouts).filter_by(state=RUNNING)
    with fleet.engine.connect() as connection:
        rows = connection.execute(
            running.order_by(rollouts.c.undoes.is_(None), rollouts.c.id)
        ).all()
        tallies = _tallies(connection) if rows else {}
    started: list[Key] = []
    for rollout in rows:
        tally = tallies.get(rollout.id, Tally())
        verdict = judge(rollout.waves, tally, rollout.tolerate_pct)
        free = AT_ONCE - len(busy) - (0 if rollout.undoes else _KEPT_FOR_ROLLBACKS)
        keys = _next_in_turn(fleet, rollout, min(free, verdict.places, tally.waiting), busy)
        if keys or verdict.halt or verdict.finished or verdict.wave != rollout.wave:
            with writing(fleet.engine) as connection:
                # Somebody may have halted or resumed it meanwhile.
                same = connection.execute(running.filter_by(id=rollout.id)).first()
                if same and _tallies(connection, rollout.id).get(rollout.id, Tally()) == tally:
                    _record(connection, rollout, verdict, tally)
                    _give_places(connection, keys, verdict.wave)
                    started += keys
                    busy = busy | {key.unit for key in keys}
    return started


def _tallies(connection: Connection, rollout: int | None = None) -> dict[int, Tally]:
    running = select(rollouts.c.id).filter_by(state=RUNNING)
    groups = targets.c["rollout", "state", "excused"]
    query = select(*groups, func.count().label("size")).where(
        targets.c.rollout.in_([rollout] if rollout else running)
    )
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for group in connection.execute(query.group_by(*groups)):
        counts[group.rollout][group.state] += 0 if group.excused else group.size
    return {
        number: Tally(
            n[WAITING], n[SENDING] + n[TRYING] + n[WATCHING], n[STALLED], n[DONE], n[FAILED]
        )
        for number, n in counts.items()
    }


def _next_in_turn(fleet: Fleet, rollout: Any, places: int, busy: set[Unit]) -> list[Key]:
    if places <= 0:
        return []
    own, other = targets.c, targets.alias().c
    query = select(*own["rollout", "site", "device", "slot"]).filter_by(
        rollout=rollout.id, state=WAITING, excused=False
    )
    query = query.where(
        own.due_at <= clock.now().unix_s,
        exists().where(
            devices.c.device == own.device, devices.c.site == own.site, devices.c.online
        ),
    )
    if rollout.kind == "settings" and not rollout.undoes:
        # A unit tells only of its newest settings, so the earlier ones must be proven first.
        same = other.device == own.device, other.site == own.site, other.slot == SETTINGS
        query = query.where(~exists().where(*same, other.state.in_(WITH_THE_UNIT)))
    with fleet.engine.connect() as connection:
        found = connection.execute(query.order_by(own.turn).limit(4 * AT_ONCE + places))
        one_a_unit = {key.unit: key for key in map(Key.of, found) if key.unit not in busy}
    return list(one_a_unit.values())[:places]


def _give_places(connection: Connection, keys: list[Key], wave: int) -> None:
    if keys:
        started_at = func.coalesce(targets.c.started_at, clock.now().unix_s)
        giving = UPDATE_TARGET.values(state=SENDING, wave=wave, started_at=started_at)
        connection.execute(giving, [key.parameters for key in keys])


def _record(connection: Connection, rollout: Any, verdict: Verdict, tally: Tally) -> None:
    its_row = rollouts.update().filter_by(id=rollout.id)
    if verdict.halt:
        failed = select(targets).filter_by(rollout=rollout.id, state=FAILED, excused=False)
        first = connection.execute(failed.order_by(targets.c.turn).limit(1)).one()
        others = f" (and {tally.failed - 1} more)" if tally.failed > 1 else ""
        reason = f"{name_of(first)}{others}: {first.error}"
        connection.execute(its_row.values(state=HALTED, reason=reason))
        note(connection, rollout.id, SERVICE, f"halted in wave {rollout.wave}")
    elif verdict.finished:
        connection.execute(its_row.values(state=DONE))
        note(connection, rollout.id, SERVICE, f"ended, with {tally.succeeded} updated")
    elif verdict.wave != rollout.wave:
        connection.execute(its_row.values(wave=verdict.wave))
        note(connection, rollout.id, SERVICE, f"wave {verdict.wave} of {len(rollout.waves)} began")

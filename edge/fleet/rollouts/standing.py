"""How a target stands, given what its unit says. Touches no database and no clock.

Each function gives the columns that change.
"""

from typing import Any

from edge.fleet.rollouts.tables import (
    CANCELLED,
    DONE,
    FAILED,
    SILENT,
    SKIPPED,
    STALLED,
    TRYING,
    WAITING,
    WATCHING,
    WITH_THE_UNIT,
)
from edge.formats.updates import RETRY, Progress
from edge.formats.words import duration

Changes = dict[str, Any]

_STALLED_AFTER_S = 86400.0
_LEAST_SILENCE_S = 10.0
_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 1.0, 600.0
# These say nothing against the update.
_NOT_FOR_IT = ("superseded", "older", "other_task")


def after_answer(target: Any, progress: Progress | None, now: float, watch_s: float) -> Changes:
    """From what the unit says of the target's slot at this moment, and so proves itself alive."""
    if progress is None or progress.version < target.version:
        return _ended(FAILED, "forgotten", "the unit no longer knows of it; was its disk restored?")
    if progress.version > target.version:
        return after_refusal(target, "superseded", "a newer update took its place", now)
    if progress.state in ("refused", "reverted"):
        return after_failure(target, progress, now)
    if progress.state == "receiving":
        return after_refusal(target, "not_offered", "it has not all arrived", now)
    going = {"reason": None, "error": None, "findings": progress.findings}
    due_at = next_try(target, now)
    if progress.state in ("checking", "trial"):
        stalled = now - target.started_at > _STALLED_AFTER_S
        return {**going, "state": STALLED if stalled else TRYING, "due_at": due_at}
    switched_at = target.switched_at or now
    watched = now >= switched_at + watch_s
    return {
        **going,
        "state": DONE if watched and progress.state == "installed" else WATCHING,
        "switched_at": switched_at,
        "due_at": due_at if watched else min(due_at, switched_at + watch_s),
    }


def after_status(target: Any, progress: Progress, now: float) -> Changes:
    """A status may be old, so only a failure is taken from it. Any other news is asked about."""
    if progress.state in ("refused", "reverted") and progress.reason not in RETRY:
        return after_failure(target, progress, now)
    if target.state == WAITING or (target.state, target.reason) == (SKIPPED, CANCELLED):
        # It took the last chunk, but the reply was lost or the rollout was just then cancelled.
        taken = progress.state not in ("receiving", "refused")
        return {"state": TRYING, "due_at": now} if taken else {}
    return {"due_at": now} if target.state in (*WITH_THE_UNIT, FAILED) else {}


def after_failure(target: Any, progress: Progress, now: float) -> Changes:
    reason, error = progress.reason or "failed", progress.error or ""
    if progress.state == "reverted":
        return _ended(FAILED, reason, f"it went back by itself: {error}")
    return after_refusal(target, reason, error, now) | {"findings": progress.findings}


def after_refusal(target: Any, reason: str, error: str, now: float) -> Changes:
    if reason in RETRY:
        return after_setback(target, reason, error, now)
    return _ended(SKIPPED if reason in _NOT_FOR_IT else FAILED, reason, error)


def after_setback(target: Any, reason: str, error: str, now: float) -> Changes:
    """The unit has not taken it, so the place is free for another."""
    return {"state": WAITING, "reason": reason, "error": error, "due_at": next_try(target, now)}


def after_silence(target: Any, silent_s: float, now: float, watch_s: float) -> Changes:
    changes: Changes = {"due_at": next_try(target, now)}
    if target.state in WITH_THE_UNIT and silent_s >= max(watch_s, _LEAST_SILENCE_S):
        when = "after the switch" if target.switched_at else "during the trial"
        changes |= _ended(FAILED, SILENT, f"it fell silent {when}, for {duration(silent_s)}")
    return changes


def next_try(target: Any, now: float) -> float:
    """Ever more seldom, for each question costs a cellular unit money."""
    return now + min(max((now - target.started_at) / 3, _SHORTEST_PAUSE_S), _LONGEST_PAUSE_S)


def _ended(state: str, reason: str, error: str) -> Changes:
    return {"state": state, "reason": reason, "error": error}

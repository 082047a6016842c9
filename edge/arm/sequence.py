"""Pick, place, go home. Each move follows from the journal and from what the arm says it did."""

import logging
from dataclasses import asdict, replace

from edge import clock
from edge.arm.journal import Journal, Step
from edge.arm.link import Link
from edge.arm.plan import Pick, resumed
from edge.arm.settings import ArmSettings
from edge.arm.wire import ArmState, token
from edge.formats.records import Values

_MOST_MISSES = 3

log = logging.getLogger(__name__)


class Sequence:
    """Its methods raise PerchError where the link or the store fails, and can be called again."""

    def __init__(self, settings: ArmSettings, journal: Journal, link: Link) -> None:
        self._settings = settings
        self._journal = journal
        self._link = link
        step = journal.intent.step
        # Trays and settings may have changed while nothing watched them.
        self._inherited = step.pick.reading if step and step.pick else None

    def begin(self, pick: Pick, reading: Values, arm: ArmState) -> None:
        step = Step("PICK", token(), reading["boot"], reading["uptime_s"], arm.boot, pick)
        self._journal.write(("pick_started", asdict(pick)), step=step)

    def clear(self) -> None:
        now = clock.now()
        cleared = "arm_cleared", {"fault": self._journal.intent.fault}
        step = Step("CLEAR", token(), now.boot, now.uptime_s)
        self._journal.write(cleared, step=step, fault=None, misses=0)

    def advance(self, step: Step, arm: ArmState) -> None:
        """`arm` is the newest answer, so a command that it has not taken can no longer arrive."""
        taken = arm.last_id == step.id
        too_late = not taken and step.age_s() > self._settings.max_age
        if step.arm_boot is None:
            self._journal.write(step=replace(step, arm_boot=arm.boot))
        elif step.arm_boot != arm.boot:
            self.fail("arm_restarted")
        elif arm.fault and (taken or step.verb != "CLEAR"):
            self.fail(arm.fault)
        elif taken and arm.result != "busy":
            self._follow(step, arm)
        elif too_late and step.verb == "PICK":
            self._journal.write(*_ended(step, "stale"), step=None)
        # Whoever cleared the fault may have seen nothing move, and gone back to the arm.
        elif (too_late and step.verb == "CLEAR") or self.is_overdue(step):
            self.fail("timeout")
        elif arm.result == "busy":
            self._link.await_end(arm.last_id)
        elif step.verb == "PICK" and arm.holding:
            self.fail("already_holding")
        elif step.verb == "PLACE" and not arm.holding:
            self.fail("dropped")
        else:
            self._send(step, arm)

    def is_overdue(self, step: Step) -> bool:
        return step.age_s() > self._settings.pick_timeout

    def fail(self, reason: str) -> None:
        log.error("arm: fault %s; see to the arm, then run 'perch tell clear_arm'", reason)
        events = *_ended(self._journal.intent.step, "fault"), ("arm_fault", {"reason": reason})
        self._journal.write(*events, step=None, fault=reason)

    def _send(self, step: Step, arm: ArmState) -> None:
        settings, pick = self._settings, step.pick
        target: tuple[float, ...] = ()
        if pick and step.verb == "PICK":
            target = *pick.from_mm, pick.angle_deg
        elif pick and pick.reading == self._inherited:
            self._journal.write(step=replace(step, pick=resumed(settings, pick)))
            self._inherited = None
            return
        elif step.verb == "PLACE":
            target = pick.to_mm if pick else settings.reject_mm
        if target and not settings.reaches((target[0], target[1])):
            self.fail("outside_work_area")
            return
        refusal = self._link.send(step.verb, step.id, arm.ticket, *target)
        # Only a late ticket is worth another try.
        if refusal not in (None, "ticket"):
            self.fail(f"refused_{refusal}")

    def _follow(self, step: Step, arm: ArmState) -> None:
        def then(verb: str, pick: Pick | None = None) -> Step:
            return replace(step, verb=verb, id=token(), pick=pick)

        journal = self._journal
        if step.verb == "PICK" and arm.result == "done":
            journal.write(step=then("PLACE", step.pick), misses=0)
        elif step.verb == "PICK":
            misses = journal.intent.misses + 1
            journal.write(*_ended(step, "missed"), step=then("HOME"), misses=misses)
        elif arm.result != "done":
            self.fail(f"{step.verb.lower()}_{arm.result}")
        elif step.verb == "PLACE":
            outcome = "rejected" if step.pick and step.pick.rejected else "placed"
            journal.write(*_ended(step, outcome), step=then("HOME"))
        elif step.verb == "CLEAR":
            journal.write(step=then("PLACE" if arm.holding else "HOME"))
        elif journal.intent.misses >= _MOST_MISSES:
            self.fail("keeps_missing")
        else:
            journal.write(step=None)


def _ended(step: Step | None, outcome: str) -> list[tuple[str, Values]]:
    return [("pick_ended", {**asdict(step.pick), "outcome": outcome})] if step and step.pick else []

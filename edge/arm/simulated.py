"""A simulated three-joint arm. Its side of the protocol is a pattern for firmware."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from edge.arm.wire import Decoder, encode, token
from edge.simulation.parts import Cell, Point

_LINK_MM = 240
_HOME = 120.0, 0.0
_TICKET_S = 2.0
_NUMBERS = {"PICK": 3, "PLACE": 2, "HOME": 0, "CLEAR": 0}

# The base's turn, the shoulder's lift and the elbow's bend, in radians.
Joints = tuple[float, float, float]


def joints_for(at: Point) -> Joints | None:
    """Two equal links in a plane that turns on the base, elbow up. None if out of reach."""
    reach = math.hypot(*at)
    if not 0.2 * _LINK_MM <= reach <= 2 * _LINK_MM:
        return None
    lift = math.acos(reach / (2 * _LINK_MM))
    return math.atan2(at[1], at[0]), lift, -2 * lift


def hand_at(joints: Joints) -> Point:
    turn, lift, bend = joints
    reach = _LINK_MM * (math.cos(lift) + math.cos(lift + bend))
    return reach * math.cos(turn), reach * math.sin(turn)


@dataclass(frozen=True)
class _Motion:
    verb: str
    start: Joints
    end: Joints
    began_s: float
    seconds: float


class SimulatedArm:
    """One thread hands it bytes with `receive`, calls `tick` often, and sends what both return."""

    def __init__(self, cell: Cell, speed: float, on_home: Callable[[], object]) -> None:
        """`speed` is each joint's, in radians a second."""
        cell.has_arm = True
        self._cell = cell
        self._speed = speed
        self._on_home = on_home
        self.joints: Joints = joints_for(_HOME) or (0, 0, 0)
        # The verb and the id of each command that was run.
        self.log: list[tuple[str, str]] = []
        self.restart()

    def restart(self) -> None:
        """As after a power cut: the joints stay, and the memory is gone."""
        self._boot = token()
        self._decoder = Decoder()
        self._ticket: str | None = None
        self._ticket_s = 0.0
        self._last_id, self._result = "-", "done"
        self._motion: _Motion | None = None

    def jam(self) -> None:
        self._motion, self._result = None, "jammed"

    def receive(self, received: bytes) -> bytes:
        return b"".join(self._answer(words) for words in self._decoder.feed(received))

    def tick(self) -> bytes:
        if (motion := self._motion) is None:
            return b""
        done = min(1, (time.monotonic() - motion.began_s) / motion.seconds)
        turn, lift, bend = (
            a + (b - a) * done for a, b in zip(motion.start, motion.end, strict=True)
        )
        self.joints = turn, lift, bend
        self._cell.hand = hand = hand_at(self.joints)
        if done < 1:
            return b""
        self._motion, self._result = None, "done"
        if motion.verb == "PICK" and not self._cell.grip(hand):
            self._result = "missed"
        elif motion.verb == "PLACE":
            self._cell.release(hand)
        elif motion.verb == "HOME":
            self._cell.hand = None
            self._on_home()
        return encode("END", self._last_id, self._result)

    def _answer(self, words: list[str]) -> bytes:
        match words:
            case ["ASK", question]:
                self._ticket, self._ticket_s = token(), time.monotonic()
                state = self._boot, self._ticket, self._last_id, self._result
                return encode("STATE", question, *state, int(self._cell.held is not None))
            case [verb, command_id, ticket, *numbers] if _NUMBERS.get(verb) == len(numbers):
                refusal = self._take(verb, command_id, ticket, list(map(float, numbers)))
                return encode("NAK", command_id, refusal) if refusal else encode("ACK", command_id)
        return b""

    def _take(self, verb: str, command_id: str, ticket: str, numbers: list[float]) -> str | None:
        if ticket != self._ticket or time.monotonic() - self._ticket_s > _TICKET_S:
            return "ticket"
        self._ticket = None
        if self._motion:
            return "busy"
        if self._result == "jammed" and verb != "CLEAR":
            return "fault"
        if verb == "PICK" and self._cell.held:
            return "holding"
        target = (numbers[0], numbers[1]) if numbers else _HOME
        if (end := self.joints if verb == "CLEAR" else joints_for(target)) is None:
            return "reach"
        swing = max(abs(b - a) for a, b in zip(self.joints, end, strict=True))
        self._motion = _Motion(
            verb, self.joints, end, time.monotonic(), (swing + 0.1) / self._speed
        )
        self._last_id, self._result = command_id, "busy"
        self.log.append((verb, command_id))
        return None

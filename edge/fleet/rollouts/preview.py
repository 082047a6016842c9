"""The bytes that a plan would send. Units that are online say what they lack; nothing starts."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from edge.errors import PerchError
from edge.fleet.backups.keeping import newest_backup
from edge.fleet.context import Fleet
from edge.fleet.offering import new_version
from edge.fleet.rollouts.library import Content, Library
from edge.fleet.rollouts.planning import Plan, some
from edge.fleet.rollouts.releases import address, sign_content
from edge.fleet.unit import Unit
from edge.formats.bundles import Bundle, lacking
from edge.formats.signatures import RefusedError
from edge.formats.updates import RETRY
from edge.formats.words import byte_size

_BASE64 = 4 / 3
_AT_ONCE = 64
_ANSWER_S = 5.0
# With so many unanswered in a row, the broker is away, and asking on would take hours.
_MOST_UNANSWERED = 2 * _AT_ONCE


@dataclass(frozen=True)
class Need:
    """`size` is in bytes of parts. Where the unit was not `asked`, it is by its last backup."""

    unit: Unit
    size: int
    asked: bool
    refusal: str | None = None


def describe(fleet: Fleet, plan: Plan, waves: Sequence[int]) -> list[str]:
    """Lines for the person who is to confirm it. Raises InputError."""
    found = needs(fleet, plan)
    total, most = sum(n.size for n in found), max(n.size for n in found)
    stations = f"{_count(len(plan.contents), 'station')} on " if plan.kind == "model" else ""
    lines = [f"{plan.title}: {stations}{_count(len(found), 'unit')} ({plan.selection})"]
    if plan.kind == "model":
        wire = byte_size(total * _BASE64)
        lines.append(f"to send: {byte_size(total)} ({wire} as messages)")
        lines.append(f"most to one unit: {byte_size(most)}")
    if plan.new:
        lines[-1] += f", of the model's {byte_size(sum(map(len, plan.new[1].values())))}"
    notes = defaultdict(list, {f"left out, {why}": names for why, names in plan.left_out.items()})
    for need in found:
        if need.refusal:
            notes[f"would refuse it, as {need.refusal}"].append(str(need.unit))
        elif not need.asked:
            notes["not reached now, so counted by the last backup"].append(str(need.unit))
    lines += [f"{what}: {some(names)}" for what, names in notes.items()]
    if waves[1:]:
        lines.append(f"waves, up to: {', '.join(map(str, waves))}")
    return lines


def needs(fleet: Fleet, plan: Plan) -> list[Need]:
    """Raises InputError."""
    by_unit: dict[Unit, dict[str, Content]] = defaultdict(dict)
    for (unit, slot), content in plan.contents.items():
        by_unit[unit][slot] = content
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return list(pool.map(_Asker(fleet, plan).need, by_unit, by_unit.values()))


class _Asker:
    def __init__(self, fleet: Fleet, plan: Plan) -> None:
        self._fleet = fleet
        self._plan = plan
        self._library = Library(fleet.engine)
        self._unanswered = 0

    def need(self, unit: Unit, contents: dict[str, Content]) -> Need:
        # Stations that get the same model share one transfer.
        slots_of: dict[str, list[str]] = defaultdict(list)
        for slot, content in contents.items():
            slots_of[content.title].append(slot)
        bundles = [self._bundle(unit, tuple(s), contents[s[0]]) for s in slots_of.values()]
        if unit not in self._plan.offline and self._unanswered < _MOST_UNANSWERED:
            try:
                ask = partial(self._fleet.courier.ask, unit, timeout=_ANSWER_S)
                size = sum(lacking(bundle, ask) for bundle in bundles)
                self._unanswered = 0
                return Need(unit, size, asked=True)
            except RefusedError as refusal:
                if refusal.reason not in RETRY or refusal.reason == "no_room":
                    return Need(unit, 0, asked=True, refusal=str(refusal))
            except PerchError:
                self._unanswered += 1
        sizes = {digest: len(part) for b in bundles for digest, part in b.contents.items()}
        if sizes and (newest := newest_backup(self._fleet.engine, unit)):
            for file in newest[1].files():
                sizes.pop(file.sha256, None)
        return Need(unit, sum(sizes.values()), asked=False)

    def _bundle(self, unit: Unit, slots: tuple[str, ...], content: Content) -> Bundle:
        model, parts = self._plan.new or self._library.open(content)
        target, forced = address(unit, slots, content), self._plan.undoes is not None
        listed = model.parts if model else ()
        return sign_content(self._fleet, content, listed, parts, target, new_version(), forced)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

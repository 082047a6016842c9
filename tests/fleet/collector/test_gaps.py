"""The search for gaps against a simulated disk, with no database, broker or real time."""

import random

import pytest

from edge.fleet.collector import ranges
from edge.fleet.collector.gaps import MOST_IN_REPLAY, History, find_gaps
from edge.fleet.collector.ledger import Run
from edge.fleet.collector.replays import Replays


class World:
    """`disk` has the run of each record. A `minimal` device's replies say only `ok`."""

    def __init__(self, *, minimal=False):
        self.disk, self.asked = [], []
        self.history, self._replays = History(online=True, store="s", first_seq=1), Replays()
        self._minimal, self._now, self._verdicts = minimal, 1.0, []

    def start(self, run):
        self.history.run = run
        self.heartbeat()

    def heartbeat(self):
        run = self._run(self.history.run)
        run.promised, self._now = len(self.disk), self._now + 1
        run.first_status_at, run.status_at = run.first_status_at or self._now, self._now

    def measure(self, count, arrives=lambda: True):
        for _ in range(count):
            self.disk.append(self.history.run)
            self._deliver(len(self.disk), arrives)
        self.heartbeat()

    def settle(self, arrives=lambda: True, rounds=200):
        """Returns the gaps that are left."""
        for _ in range(rounds):
            for gap in self._verdicts:
                if gap.state == "doubt":
                    self._run(gap.run).start = gap.to_seq + 1
            self.history.gaps = find_gaps(self.history, self._verdicts, self._now)
            self._verdicts = []
            if not self._replays.update(self.history, self.history.twins(self._now), self._now):
                break
            self._now = max(self._now, self._replays.due_at)
            for ask in self._replays.asks(self._now):
                self._replays.sent(ask, self._now)
                self._verdicts += self._replays.verdicts(ask, self._replay(ask, arrives))
        return [gap[1:] for gap in self.history.gaps]

    def lacking(self):
        numbered = enumerate(self.disk, 1)
        return [seq for seq, run in numbered if not ranges.holds(self._run(run).held, seq)]

    def _replay(self, ask, arrives):
        self.asked.append((ask.from_seq, ask.to_seq))
        last = min(ask.to_seq, len(self.disk))
        for seq in range(ask.from_seq, last + 1):
            self._deliver(seq, arrives)
        last_run = self.disk[last - 1] if ask.from_seq <= last else None
        more = {} if self._minimal else {"last_seq": len(self.disk), "last_run": last_run}
        return {"ok": True, **more}

    def _deliver(self, seq, arrives):
        if arrives():
            ranges.add(self._run(self.disk[seq - 1]).held, seq)

    def _run(self, name):
        if not any(run.run == name for run in self.history.runs):
            self.history.runs.append(Run("press", "plant", "s", name))
        return next(run for run in self.history.runs if run.run == name)


def never():
    return False


def test_ranges_agree_with_sets():
    chance = random.Random(0)
    for _ in range(200):
        sets = [set(chance.choices(range(30), k=20)) for _ in range(2)]
        both = [[], []]
        for built, numbers in zip(both, sets, strict=True):
            assert all(ranges.add(built, n) for n in chance.sample(sorted(numbers), len(numbers)))
            assert not any(ranges.add(built, number) for number in numbers)
            assert built == ranges.union([number, number] for number in numbers)
        for found, true in ((ranges.without, set.difference), (ranges.within, set.intersection)):
            assert {n for n in range(30) if ranges.holds(found(*both), n)} == true(*sets)


def test_a_restart_costs_one_question_and_a_steady_run_none():
    world = World()
    world.start("a")
    world.measure(10)
    assert (world.settle(), world.asked) == ([], [])
    world.start("b")
    world.measure(10)
    assert (world.settle(), world.asked) == ([], [(10, 10)])


def test_a_long_gap_is_asked_for_in_parts():
    world = World()
    world.start("a")
    world.measure(1200, never)
    assert world.settle() == []
    assert world.asked == [(1, MOST_IN_REPLAY), (501, 1000), (1001, 1200)]


@pytest.mark.parametrize("minimal", [False, True])
def test_a_restored_disk_hides_no_gap_behind_numbers_that_the_fleet_has(minimal):
    world = World(minimal=minimal)
    world.start("a")
    world.measure(900)
    del world.disk[50:]
    world.start("b")
    world.measure(850, never)
    world.measure(1)
    assert (world.settle(), world.lacking()) == ([], [])


def test_what_a_restore_has_overwritten_is_lost_and_not_asked_for_again():
    world = World()
    world.start("a")
    for arrives in (True, True, False, True, False):
        world.measure(10, lambda arrives=arrives: arrives)
    del world.disk[10:]
    world.start("b")
    world.measure(25)
    lost = [("a", "lost", 21, 30, "overwritten"), ("a", "lost", 41, 50, "overwritten")]
    assert world.settle() == lost
    world.asked.clear()
    world.measure(30)
    assert (world.settle(), world.asked) == (lost, [])


def test_a_run_that_changes_its_store_is_not_its_own_twin():
    world = World()
    world.start("a")
    world.measure(5, never)
    world.history.runs.append(Run("press", "plant", "in-memory", "a", status_at=99))
    assert (world.settle(), world.lacking()) == ([], [])


def test_a_twin_is_asked_only_while_it_has_the_connection():
    world = World()
    world.start("a")
    world.measure(10)
    disks = {"a": world.disk, "b": world.disk[:]}
    for arrives in (False, True, False, True):
        for run in "ba":
            world.disk = disks[run]
            world.start(run)
            world.measure(5, lambda arrives=arrives: arrives)
    assert {(run, state) for run, state, *_ in world.settle()} == {("b", "missing"), ("b", "doubt")}
    assert world.lacking() == []
    world.disk = disks["b"]
    world.start("b")
    assert (world.settle(), world.lacking()) == ([], [])


@pytest.mark.parametrize("minimal", [False, True])
def test_the_fleet_ends_with_all_that_the_disk_holds(minimal):
    for seed in range(150):
        chance, world = random.Random(seed), World(minimal=minimal)
        for run in range(chance.randint(1, 6)):
            if chance.random() < 0.4:
                del world.disk[chance.randint(0, len(world.disk)) :]
            world.start(f"run-{run}")
            for share in chance.choices([0, 0.5, 1], k=chance.randint(0, 3)):
                world.measure(chance.choice([1, 5, 10, 40]), lambda s=share: chance.random() < s)  # noqa: B023
            world.settle(rounds=chance.choice([0, 1, 2, 50]))
        world.measure(1)
        left = world.settle(lambda: minimal or chance.random() < 0.7)  # noqa: B023
        assert world.lacking() == [], seed
        assert minimal or {state for _, state, *_ in left} <= {"lost"}, seed

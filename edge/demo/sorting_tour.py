"""The sorting demo from start to end: teach, sort, move the trays, clear a jam, count."""

from contextlib import ExitStack
from pathlib import Path
from queue import SimpleQueue

from edge.arm.settings import CLEAR_ARM
from edge.arm.simulated import SimulatedArm
from edge.daemon import Daemon
from edge.demo.arm_server import serving_arm
from edge.demo.counts import SortingCount
from edge.demo.sorting_device import set_up
from edge.demo.tour import PATIENCE_S, Tour, logging_to
from edge.formats.records import Values
from edge.settings import read_settings
from edge.simulation.parts import Cell, filmed_cell

_RADIANS_A_SECOND = 9

# What is done after so many parts, while the arm is home.
_TRAYS_MOVED, _TRAY_TAKEN, _TRAY_BACK, _JAM = 3, 6, 10, 12


class SortingTour(Tour):
    def run(self, folder: Path) -> SortingCount:
        self._cell = cell = filmed_cell(0)
        self._arm = SimulatedArm(cell, _RADIANS_A_SECOND, self._at_home)
        # Records, and the tour's notes.
        self._news: SimpleQueue[Values | str] = SimpleQueue()
        self._feeding = True
        with ExitStack() as stack:
            stack.enter_context(logging_to(folder / "perch.log"))
            self._view.note("Teaching three parts and three trays, from 12 photos each")
            port = stack.enter_context(serving_arm(self._arm))
            settings = read_settings(set_up(folder, port))
            # The arm joins once we listen, so that none of its events is missed.
            self._daemon = daemon = Daemon(settings.model_copy(update={"arm": None}))
            stack.callback(daemon.stop)
            daemon.store.subscribe(lambda records: list(map(self._news.put, records)))
            daemon.apply(settings)
            self._measuring = True
            self._view.note(f"The daemon is sorting, with an arm on {port}")
            self._pause(self._seconds)
            self._pause(PATIENCE_S, until=lambda: bool(cell.moves))
            self._measuring = self._feeding = False
            self._watch(PATIENCE_S, until=lambda: not (cell.part or cell.held or cell.hand))
            self._show()
        return _count(cell)

    def _at_home(self) -> None:
        cell, note = self._cell, self._news.put
        if (moved := len(cell.moves)) == _TRAYS_MOVED:
            note("The trays are moved; the fourth camera finds them again")
            cell.move_trays()
        elif moved == _TRAY_TAKEN:
            note("The gears' tray is taken away, so gears go to the reject place")
            cell.move_trays(without="gear-tray")
        elif moved == _TRAY_BACK:
            note("The gears' tray is back")
            cell.move_trays()
        elif moved == _JAM and self._arm.log[-2][0] != "CLEAR":
            note("The arm jams; nothing moves until the fault is cleared")
            self._arm.jam()
        if self._feeding:
            cell.feed()

    def _show(self) -> None:
        while not self._news.empty():
            if isinstance(news := self._news.get(), str):
                self._view.note(news)
            elif news["kind"] == "event":
                self._view.record(news)
                if news["event"] == "arm_fault":
                    self._view.note("The operator runs 'perch tell clear_arm'")
                    self._daemon.obey({"command": CLEAR_ARM})


def _count(cell: Cell) -> SortingCount:
    rejected = sum(move.into == "reject" for move in cell.moves)
    right = sum(move.into == move.due != "reject" for move in cell.moves)
    return SortingCount(len(cell.moves), right, rejected, len(cell.moves) - right - rejected)

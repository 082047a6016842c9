"""A daemon that sorts with the simulated arm, through kills and a noisy cable."""

import random
import time
from collections import Counter

import cv2

from edge.arm.simulated import SimulatedArm
from edge.demo.models import fit_parts, fit_trays
from edge.demo.sorting_device import arm_section
from edge.inference.model_file import write_model
from edge.simulation.parts import Cell
from tests.rigs.broker import wait_until
from tests.rigs.cable import Cable
from tests.rigs.device import running_daemon, stored

PATIENCE_S = 90


def wait_for(condition):
    return wait_until(condition, PATIENCE_S)


_DEVICE_YAML = """\
device: {id: cell, site: plant-a, data_dir: data}
cameras:
  top: {driver: folder, path: top, loop: true}
  trays: {driver: folder, path: trays, loop: true}
stations:
  table: {task: sort, camera: top, model: parts.perch, every: 60ms, mm_per_px: 1}
  shelf: {task: sort, camera: trays, model: trays.perch, every: 120ms, mm_per_px: 1}
"""


def sort_through_faults(folder, picks, kill_every, noise=0.02):
    """Run the real daemon until the arm has moved `picks` parts. Returns what the arm counted."""
    cell, chance, shown = Cell(), random.Random(0), {}

    def next_part():
        if len(cell.moves) % 10 == 5:
            cell.move_trays(without=chance.choice(["gear-tray", None, None]))
        if len(cell.moves) < picks:
            cell.feed()
        show()

    def finished():
        return len(cell.moves) >= picks and arm.log[-1][0] == "HOME"

    def show():
        """The daemon's cameras play these files."""
        for view, things in (("top", [cell.part]), ("trays", cell.trays)):
            if shown.get(view) != (scene := (things, cell.hand)):
                shown[view] = scene
                cv2.imwrite(str(folder / "next.bmp"), cell.photo(view)[..., ::-1])
                (folder / view).mkdir(exist_ok=True)
                (folder / "next.bmp").replace(folder / view / "now.bmp")

    write_model(fit_parts(("top",)), folder / "parts.perch")
    write_model(fit_trays(), folder / "trays.perch")
    config = folder / "device.yaml"
    timing = "  settle: 20ms\n  answer_timeout: 100ms\n"
    config.write_text(_DEVICE_YAML + arm_section(str(folder / "tty")) + timing)
    arm = SimulatedArm(cell, speed=200, on_home=next_part)
    cable = Cable(folder / "tty", arm, noise, on_tick=show)
    kills = 0
    try:
        while True:
            with running_daemon(config):
                # Counted in commands, so that kills fall in every step of a pick.
                last = len(arm.log) + chance.randint(1, 6 * kill_every)
                while (ran := len(arm.log)) < last and not finished():
                    wait_for(lambda ran=ran: len(arm.log) > ran)
                if finished():
                    break
                time.sleep(chance.uniform(0, 0.03))
            kills += 1
    finally:
        cable.close()
    return _tally(cell, arm, folder) | {"kills": kills, **cable.faults}


def _tally(cell, arm, folder):
    events = [record["values"] for record in stored(folder, event="pick_ended")]
    recorded = [event for event in events if event["outcome"] in ("placed", "rejected")]
    astray = [move for move in cell.moves if move.into != move.due]
    return {
        "moved": len(cell.moves),
        "recorded": len(recorded),
        # A second pick of a part that is gone shows as a PICK that moved nothing.
        "extra picks": sum(verb == "PICK" for verb, _ in arm.log) - len(cell.moves),
        "commands run twice": len(arm.log) - len(set(arm.log)),
        "to a wrong place": sum(move.into != "reject" for move in astray),
        "rejected though they had a tray": sum(move.into == "reject" for move in astray),
        **Counter(
            f"  as {event['rejected']}"
            for move, event in zip(cell.moves, recorded, strict=False)
            if move.into == "reject" != move.due
        ),
    }

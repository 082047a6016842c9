"""One model to 10,000 simulated units, with a restart of the service half way.

The units share one connection to a real Mosquitto, and this process with the service. They answer
at once, and have all of the model but its manifest, so this measures the fleet's own side.
"""

import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from edge.fleet.rollouts.planning import plan_model
from edge.fleet.rollouts.preview import needs
from edge.fleet.rollouts.selection import Selection
from edge.fleet.rollouts.views import show_rollout
from edge.fleet.rollouts.waves import DEFAULT_WAVES
from tests.rigs.fleet import TOKEN
from tests.rigs.puppets import Puppets
from tests.rigs.rollouts import Works
from tests.rigs.updates import make_stock

_PATHS = ("/rollouts", "/rollouts/1", "/api/rollouts", "/api/rollouts/1/targets", "/api/models")


def push_to_many(works: Works, puppets: Puppets, count: int) -> None:
    for site in range(10):
        puppets.add(works.fleet, [f"u{n}" for n in range(site, count, 10)], f"site-{site}")
    began = time.monotonic()
    plan = plan_model(works.fleet, works.stock / "better.perch", Selection())
    held = {p.sha256: p.length for p in plan.new[0].parts if p.name != "manifest.json"}
    for puppet in puppets.units.values():
        puppet.held.update(held)
    asked = sum(need.asked for need in needs(works.fleet, plan))
    print(f"preview: {asked:,} of {count:,} units asked in {time.monotonic() - began:.1f} s")

    puppets.commands.clear()
    began, cpu_s, restarted = time.monotonic(), time.process_time(), False
    number = works.push(waves=DEFAULT_WAVES)
    while True:
        with works.fleet.engine.connect() as connection:
            rollout = show_rollout(connection, number)
        if rollout["state"] != "running":
            break
        if not restarted and rollout["targets"]["done"] > count / 2:
            works.serve()
            restarted = True
        time.sleep(1)
    wall_s, cpu_s = time.monotonic() - began, time.process_time() - cpu_s
    if rollout["targets"]["done"] != count:
        sys.exit(f"it ended as {rollout['targets']}")
    print(f"rollout: {wall_s:.0f} s, {count / wall_s:.0f} units a second")
    print(f"a unit: {1000 * cpu_s / count:.1f} ms of CPU, ", end="")
    print(f"{sum(puppets.commands.values()) / count:.1f} commands")

    with httpx.Client(base_url=works.url, headers={"authorization": f"Bearer {TOKEN}"}) as client:
        for path in _PATHS:
            times = sorted(client.get(path).raise_for_status().elapsed for _ in range(5))
            print(f"{path}: {times[2].total_seconds() * 1000:.0f} ms")


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
    os.environ["PERCH_FLEET_TOKEN"] = TOKEN
    with TemporaryDirectory() as name:
        stock = Path(name) / "stock"
        stock.mkdir()
        make_stock(stock)
        with Works(Path(name), stock) as works, Puppets(works.enrolled.broker) as puppets:
            push_to_many(works, puppets, count)


if __name__ == "__main__":
    main()

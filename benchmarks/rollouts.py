"""A bad model, a good one and a rollback, through `perch fleet`, to 20 real daemons.

They are enrolled, and speak TLS to a Mosquitto that has the generated ACL. None has labelled
photos, and every bin stands near 40%, where the model that always says 40% looks right.
"""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.rigs.device import stored
from tests.rigs.rollouts import Works, reaches, standing
from tests.rigs.updates import make_stock

_SLOW_S = 900


def push_and_take_back(works: Works, count: int, watch: str, every: str) -> Iterator[str]:
    """Yields what it has shown. Raises AssertionError where that does not hold."""
    *online, away = names = [f"press-{number}" for number in range(count)]
    # One unit has a model of its own, of which the fleet knows only through its backup.
    had = dict.fromkeys(names, "old") | {online[0]: "backwards"}
    for number, name in enumerate(names):
        changes = {("stations", "bin", "every"): every}
        works.add(name, f"plant-{number % 2}", model=had[name], changes=changes)
        works.start(name)
    works.await_models(**had)
    works.stop(away)

    def run(*arguments: object) -> int:
        result = works.perch(*arguments, "--yes", "--json")
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)["id"]

    began = time.monotonic()
    number = run("push", works.stock / "forty.perch", "--all", "--watch", watch)
    bad = reaches(works.fleet, number, "halted", _SLOW_S, failed=1, waiting=count - 1)
    halted_s = time.monotonic() - began
    assert bad["wave"] == 1
    assert [t["reason"] for t in bad["items"].values() if t["wave"]] == ["constant"]

    began = time.monotonic()
    number = run("push", works.stock / "better.perch", "--all", "--watch", watch)
    reaches(works.fleet, number, "running", _SLOW_S, done=count - 1, waiting=1)
    online_s = time.monotonic() - began
    works.start(away)
    good = reaches(works.fleet, number, "done", _SLOW_S, done=count)
    works.await_models(**dict.fromkeys(names, "better"))

    began = time.monotonic()
    reaches(works.fleet, run("rollback"), "done", _SLOW_S, done=count)
    back_s = time.monotonic() - began
    works.await_models(**had)

    records = [stored(works.folder / name) for name in names]
    readings = [record for own in records for record in own if record["kind"] == "reading"]
    tried = sum(any(r["values"].get("name") == "forty" for r in own) for own in records)
    by_forty = sum(str(reading["model"]).startswith("forty@") for reading in readings)
    not_ok = sum(reading["status"] != "ok" for reading in readings)
    assert (tried, by_forty, not_ok) == (1, 0, 0)
    assert standing(works.fleet, bad["id"])["state"] == "halted"
    yield f"always 40%: halted in wave 1 after {halted_s:.0f} s; {tried} of {count} tried it"
    yield f"  {bad['reason']}"
    yield f"good model: {count - 1} online units in {online_s:.0f} s, waves up to {good['waves']}"
    yield "  the unit that was offline took it when it came back"
    yield f"rollback: all {count} have their own model again after {back_s:.0f} s"
    yield f"readings: {len(readings)}; by the 40% model: {by_forty}; not ok: {not_ok}"


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    with TemporaryDirectory() as name:
        stock = Path(name) / "stock"
        stock.mkdir()
        make_stock(stock)
        with Works(Path(name), stock, as_processes=True) as works:
            for line in push_and_take_back(works, count, watch="5s", every="3s"):
                print(line)


if __name__ == "__main__":
    main()

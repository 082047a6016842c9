"""1,000 picks over a pty that drops, garbles, delays and disconnects, while the daemon is killed.

Moves are counted from the simulated arm's own log.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.rigs.arm import sort_through_faults


def main() -> None:
    picks = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    with TemporaryDirectory() as folder:
        tally = sort_through_faults(Path(folder), picks, kill_every=30)
    for name, count in tally.items():
        print(f"{name:34}{count:6}")
    if tally["extra picks"] or tally["commands run twice"] or tally["to a wrong place"]:
        sys.exit("a part was moved twice or to a wrong place")


if __name__ == "__main__":
    main()

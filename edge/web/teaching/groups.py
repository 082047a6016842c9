"""Which labelled photos are near copies, so that a score holds them out together."""

import re
from collections import defaultdict
from collections.abc import Mapping

from edge.web.teaching.labels import STANDING_CLASS, Cells
from edge.web.teaching.shelves import PhotoSet

# Any other group was written by a person, and stays.
OUR_GROUP = re.compile(r"(day|stretch|sample)-[\d-]+")

_FEWEST_DAYS = 3
_STRETCHES = 5


def find_groups(
    task: str, labels: Mapping[str, Cells], sets: Mapping[str, PhotoSet]
) -> dict[str, str]:
    """By the name of each labelled set."""
    names = sorted(labels)
    if task == "size":
        samples: dict[frozenset[tuple[str, str]], int] = {}
        results = {name: frozenset(labels[name].items()) for name in names}
        return {n: f"sample-{samples.setdefault(results[n], len(samples) + 1)}" for n in names}
    # One class after the other is the usual way to show parts, and no class may be held out whole.
    runs = defaultdict(list)
    for name in names:
        runs[labels[name].get("label") if task in STANDING_CLASS else None].append(name)
    days = {name: f"day-{sets[name].taken:%Y-%m-%d}" for name in names}
    if all(len({days[name] for name in run}) >= _FEWEST_DAYS for run in runs.values()):
        return days
    return {
        name: f"stretch-{place * _STRETCHES // len(run) + 1}"
        for run in runs.values()
        for place, name in enumerate(run)
    }

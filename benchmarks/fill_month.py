"""Thirty simulated days with forklifts and nights: the events, and the forecast beside a line.

One month is photographed and measured. Its errors are then replayed over other halls' truth, at
other speeds of filling, since drawing the photos takes most of the time.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from benchmarks.fill_common import measurer
from edge.clock import Moment
from edge.demo.models import fit_bins, photograph_bins
from edge.simulation.hall import REGIONS, Hall
from edge.simulation.light import DAY, HOUR
from edge.station import alarms
from edge.tasks.fill import TASK, FillOptions
from edge.tasks.protocol import Measurement

TRAFFIC = 0.05
LINE_WINDOWS_H = (1, 2, 4, 8, 24, 1000)
AHEAD_H = 4
OPTIONS = FillOptions(full_pct=85)
TIMES = np.arange(0, 30 * DAY, HOUR / 4)


def photographed(hall: Hall) -> dict[str, list[Measurement]]:
    measure = measurer(fit_bins())
    shots = [[measure(s.read_frames()) for s in photograph_bins(hall, [time])] for time in TIMES]
    return dict(zip(REGIONS, map(list, zip(*shots, strict=True)), strict=True))


@cache
def truths(hall: Hall, name: str) -> np.ndarray:
    return np.array([hall.truth(time)[name].level_pct for time in TIMES], float)


def replayed(truth: np.ndarray, seen: np.ndarray, found: Sequence[Measurement]) -> Iterator:
    """Each true level, with the status and error of a measured photo at about that level."""
    random = np.random.default_rng(0)
    for level in truth:
        near = np.isnan(seen) if np.isnan(level) else np.abs(seen - level) < 6
        row = random.choice(np.flatnonzero(near))
        read = found[row].values["level_pct"]
        if read is not None and not np.isnan(level):
            read = float(np.clip(read + level - seen[row], 0, 110))
        yield Measurement(found[row].status, {"level_pct": read})


def exact(hall: Hall, name: str) -> list[Measurement]:
    levels = truths(hall, name).clip(0, 110).tolist()
    return [Measurement("ok", {"level_pct": None if np.isnan(v) else v}) for v in levels]


def followed(found: Sequence[Measurement]) -> tuple[dict[int, dict], list[tuple[int, str]]]:
    """The values of each ok reading and the events, with the state through JSON at each step."""
    state, raised, values, events = {}, {}, {}, []
    for row, measurement in enumerate(found):
        if measurement.status == "ok":
            moment = Moment(1.8e9 + TIMES[row], True, f"boot {row // 100}", TIMES[row])
            tracked = TASK.track(OPTIONS, state, measurement, moment)
            state = json.loads(json.dumps(tracked.state))
            values[row] = {**measurement.values, **tracked.values}
            rules = alarms.blind_rule(3), TASK.alarms(OPTIONS)
            before, raised = raised, alarms.judge(raised, *rules, "ok", values[row])
            events += [
                (row, name) for name, _ in (*tracked.events, *alarms.changes(before, raised))
            ]
    return values, events


def lines(read: np.ndarray, rows: np.ndarray, now: int) -> tuple[np.ndarray, np.ndarray]:
    """Slope and present level of a straight line through this stay's readings, for each window."""
    past = rows[(rows <= now) & np.isfinite(read[rows])]
    hours = (TIMES[past] - TIMES[now]) / HOUR
    weights = hours >= np.minimum(np.negative(LINE_WINDOWS_H), hours[-2])[:, None]
    weights = weights / weights.sum(axis=1, keepdims=True)
    centred = hours - (weights @ hours)[:, None]
    slopes = (weights * centred) @ read[past] / (weights * centred**2).sum(axis=1)
    return slopes, weights @ read[past] - slopes * (weights @ hours)


def score(
    hall: Hall, name: str, found: Sequence[Measurement], tally: Counter, errors: dict
) -> None:
    truth, (values, events) = truths(hall, name), followed(found)
    stays = np.array([hall.truth(time)[name].stay for time in TIMES])
    read = np.array([values.get(row, {}).get("level_pct") for row in range(len(TIMES))], float)
    ahead = round(AHEAD_H * HOUR / TIMES[1])
    for stay in np.unique(stays):
        rows = np.flatnonzero((stays == stay) & np.isfinite(truth))
        counts = Counter(event for row, event in events if stays[row] == stay)
        due = stay > 0 and len(rows) >= 8
        tally.update(emptyings=int(due), found=int(due and counts["emptied"] > 0))
        tally.update(false=max(counts["emptied"] - int(stay > 0), 0))
        tally.update(repeated=sum(counts[a.name] > 1 for a in TASK.alarms(OPTIONS)))
        full = next((row for row in rows if truth[row] >= OPTIONS.full_pct), None)
        for now in rows[4:]:
            forecast = values.get(now, {})
            if forecast.get("level_in_4h_pct") is None or now + ahead > rows[-1]:
                continue
            slopes, levels = lines(read, rows, now)
            guesses = np.array([forecast["level_in_4h_pct"], *(levels + AHEAD_H * slopes)])
            errors["level"].append(np.abs(guesses.clip(0, 110) - min(truth[now + ahead], 110)))
            if full and abs(full - now - ahead) <= 2:
                hours = (TIMES[full] - TIMES[now]) / HOUR
                ours, low, high = (
                    forecast[f"time_to_full{end}_h"] for end in ("", "_low", "_high")
                )
                theirs = (OPTIONS.full_pct - levels) / slopes.clip(1e-6)
                # A flat line says never; that is counted as a day.
                errors["time"].append(np.abs(np.clip([ours or 0, *theirs], 0, 24) - hours))
                errors["covered"].append(low <= hours <= (np.inf if high is None else high))


def report(title: str, runs: Sequence[tuple[Hall, str, Sequence[Measurement]]]) -> None:
    tally, errors = Counter(), {"level": [], "time": [], "covered": []}
    for run in runs:
        score(*run, tally, errors)
    print(f"\n{title}: {dict(tally)}; the interval holds {np.mean(errors['covered']):.0%}")
    for kind, what in (("level", "level in 4 h, points"), ("time", "time to full at 4 h, hours")):
        ours, *theirs = np.mean(errors[kind], axis=0)
        best = LINE_WINDOWS_H[np.argmin(theirs)]
        print(
            f"  {what}: {ours:.2f}; a line through the stay {theirs[-1]:.2f}; "
            f"the best line ({best} h) {min(theirs):.2f}"
        )


def main() -> None:
    hall = Hall(7, fill_hours=20, traffic=TRAFFIC)
    found = photographed(hall)
    for hidden in (True, False):
        statuses = [
            found[name][row].status == "ok"
            for name in found
            for row, time in enumerate(TIMES)
            if (name in hall.forklifts(time)) == hidden
        ]
        print(f"ok {'with' if hidden else 'without'} a forklift: {np.mean(statuses):.1%}")
    report("Photographed, 20 working hours a bin", [(hall, *run) for run in found.items()])
    report("The same, read without error", [(hall, name, exact(hall, name)) for name in found])
    for fill_hours in (10, 20, 80):
        others = [Hall(seed, fill_hours) for seed in (11, 12)]
        runs = [
            (other, name, list(replayed(truths(other, name), truths(hall, name), found[name])))
            for other in others
            for name in found
        ]
        report(f"Replayed, {fill_hours} working hours a bin", runs)


if __name__ == "__main__":
    main()

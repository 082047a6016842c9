"""A model's score in plain words."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from edge.web.teaching.results import Result

Grade = Literal["good", "fair", "poor", "unknown"]
Metrics = Mapping[str, float]

_HEADLINES: dict[Grade, str] = {
    "good": "Good",
    "fair": "Usable, and more labels should help",
    "poor": "Not good enough yet",
    "unknown": "No score yet",
}
_SENTENCES = {
    "mean_error_points": "The level was off by {:.1f} points on average.",
    "p95_error_points": "19 readings in 20 were within {:.0f} points.",
    "presence_accuracy": "It told a bin from no bin in {:.0%} of the photos.",
    "accuracy": "It named {:.0%} of the photos correctly.",
    "detection_rate": "It found {:.0%} of the defects.",
    "false_alarm_rate": "It raised a false alarm on {:.0%} of the good parts.",
    "known_refused": "It called {:.0%} of the taught parts unknown.",
    "wrong_picks": "It took {:.0%} of the parts for another kind.",
    "d50_error_pct": "The d50 was off by {:.1f}% on average.",
    "d50_error_pct_if_guessed": "Always guessing the usual d50 would be off by {:.1f}%.",
    "d80_error_pct": "The d80 was off by {:.1f}% on average.",
}
# What is graded, where less is better, and the most that is good and fair.
_GRADING: dict[str, tuple[Callable[[Metrics], float], float, float]] = {
    "fill": (lambda m: m["mean_error_points"] + 100 * (1 - m.get("presence_accuracy", 1)), 6, 12),
    "size": (lambda m: m["d50_error_pct"], 8, 15),
    "defect": (lambda m: 1 - m["balanced_accuracy"], 0.05, 0.15),
    "sort": (lambda m: 1 - m["accuracy"] + 2 * m["wrong_picks"], 0.05, 0.15),
}
# A few photos can all be right by luck.
_FEWEST_FOR_GOOD = {"fill": 20, "size": 6, "defect": 20, "sort": 20}


@dataclass(frozen=True)
class Verdict:
    grade: Grade
    headline: str
    findings: list[str]
    # How the score was come by, and what that leaves open.
    method: str


def judge(task: str, result: Result) -> Verdict:
    metrics = result.accuracy
    findings = in_words(metrics)
    if task == "defect" and "detection_rate" not in metrics and "false_alarm_rate" in metrics:
        findings.append("No defect is labelled, so it is not known how many it would find.")
    grade = _grade(task, metrics)
    if grade == "good" and result.photos < _FEWEST_FOR_GOOD[task]:
        grade = "fair"
    method = _method(result) if metrics else "The photos are too few to hold some back for a test."
    return Verdict(grade, _HEADLINES[grade], findings, method)


def in_words(metrics: Metrics) -> list[str]:
    return [text.format(metrics[name]) for name, text in _SENTENCES.items() if name in metrics]


def is_poor(task: str, metrics: Metrics) -> bool:
    return _grade(task, metrics) == "poor"


def _grade(task: str, metrics: Metrics) -> Grade:
    try:
        miss_of, good, fair = _GRADING[task]
        miss = miss_of(metrics)
    except KeyError:
        return "unknown"
    if miss > min(fair, metrics.get("d50_error_pct_if_guessed", fair)):
        return "poor"
    untried = "false_alarm_rate" in metrics and "detection_rate" not in metrics
    return "fair" if miss > good or untried else "good"


def _method(result: Result) -> str:
    tested = f"Each of the {result.photos} photos was read by a model that had seen"
    kinds = {group.partition("-")[0] for group in result.groups}
    if kinds == {"day"}:
        return f"{tested} no photo of the same day."
    if kinds == {"sample"}:
        return f"{tested} no photo of the same sieved sample."
    if kinds == {"stretch"}:
        return (
            f"{tested} none from the same stretch of time. Other days bring other light: "
            "with labels from three days, the score covers that too."
        )
    return f"{tested} no photo of the same group."

"""The ways to use a rig's bands, and the table that compares them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from edge.tasks.protocol import FitOptions

# The bands that are mixed into one picture before any feature is taken.
Mix = tuple[str, ...]
Metrics = dict[str, float]

# Late fusion loses nothing of any band, so early fusion must beat it by more than chance.
_EARLY_LEAD = 0.02


@dataclass(frozen=True)
class Choice:
    bands: tuple[str, ...]
    # None for one band.
    fusion: str | None

    @property
    def mixes(self) -> list[Mix]:
        """Early fusion makes one picture of the bands; late fusion joins their features."""
        return [self.bands] if self.fusion == "early" else [(band,) for band in self.bands]


def all_choices(bands: tuple[str, ...]) -> list[Choice]:
    """Each band alone, the rig without each of its bands, and both fusions of them all."""
    choices = [Choice((band,), None) for band in bands]
    if len(bands) > 2:
        choices += [Choice(rest, "late") for rest in combinations(bands, len(bands) - 1)]
    if len(bands) > 1:
        choices += [Choice(bands, "late"), Choice(bands, "early")]
    return choices


def all_mixes(bands: tuple[str, ...]) -> list[Mix]:
    return list(dict.fromkeys(mix for choice in all_choices(bands) for mix in choice.mixes))


def choose(
    bands: tuple[str, ...], fit_options: FitOptions, try_out: Callable[[Choice], Metrics]
) -> tuple[Choice, Metrics]:
    """The fusion that was asked for, or else the better one. Shows the user the comparison."""
    trials = {choice: try_out(choice) for choice in all_choices(bands)}
    asked = (fit_options.fusion, None) if fit_options.fusion else ("late", "early", None)
    whole = [choice for choice in trials if choice.bands == bands and choice.fusion in asked]
    best = max(
        whole, key=lambda c: trials[c]["balanced_accuracy"] - _EARLY_LEAD * (c.fusion == "early")
    )
    if len(trials) > 1:
        fit_options.show_table("Bands and fusions, on groups left out", _rows(trials, best))
    return best, trials[best]


def _rows(trials: Mapping[Choice, Metrics], best: Choice) -> Sequence[dict[str, object]]:
    shown = ("accuracy", "balanced_accuracy", "roc_auc", "false_alarm_rate")
    return [
        {
            "bands": "+".join(choice.bands),
            "fusion": choice.fusion,
            **{name: metrics[name] for name in shown if name in metrics},
            "chosen": choice == best,
        }
        for choice, metrics in trials.items()
    ]

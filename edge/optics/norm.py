"""What sound frames of one view are like, and the fault of a frame that is not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.optics.frame import Frame, Pixels
from edge.optics.vitals import Vitals

# Night is no fault, even to a norm that was taken by day.
_READABLE_HIGHLIGHT = 40
_BLANK = 0.99
# A cover comes in from outside the frame. A lump, a defect or a part lies within it.
_COVERED_BORDER = 0.3
_LARGEST_FINDING = 0.8


@dataclass(frozen=True)
class Norm:
    """Limits on vitals. The defaults suit any view, and so catch only plain faults."""

    least_highlight: float = 24
    most_clipped: float = 0.88
    # Back-lit pieces on white cast this much shadow, and an overexposed frame does not.
    backlit_shadow: float = 0.02
    most_blur: float = 2.9
    most_cover: float = 1
    # The colour of a featureless background, such as a belt, if most frames show much of one.
    backdrop: Sequence[float] | None = None
    highlight: float = 255

    @classmethod
    def of(cls, sound: Sequence[Vitals]) -> "Norm":
        """The limits leave room for a stop more or less light, and for views not yet seen."""

        def share(name: str, percent: float) -> float:
            return float(np.percentile([getattr(vitals, name) for vitals in sound], percent))

        clipped = max(share("nearly_clipped", 90) + 0.05, share("clipped", 100) + 0.05)
        norm = cls(
            least_highlight=float(np.clip(0.4 * share("highlight", 0), 4, _READABLE_HIGHLIGHT)),
            most_clipped=float(np.clip(clipped, 0.45, max(0.95, share("clipped", 100) + 0.02))),
            backlit_shadow=1,
            most_blur=max(1.7, 1.35 * share("blur", 99)),
            backdrop=_backdrop(sound),
            highlight=max(share("highlight", 50), 1),
        )
        covers = [norm._cover(vitals) for vitals in sound]
        return replace(norm, most_cover=max(0.4, float(np.percentile(covers, 98)) + 0.12))

    def fault(self, vitals: Vitals) -> str | None:
        return self.light_fault(vitals) or self.sight_fault(vitals)

    def light_fault(self, vitals: Vitals) -> str | None:
        if vitals.highlight < self.least_highlight:
            return "dark"
        if vitals.clipped > self.most_clipped and vitals.shadow < self.backlit_shadow:
            return "overexposed"
        return None

    def sight_fault(self, vitals: Vitals) -> str | None:
        blank = vitals.plain.mean() >= _BLANK
        # The belt, with its part gone.
        if vitals.plain.mean() > 0.9 and self._is_backdrop(vitals.colours, 0.4).mean() > 0.97:
            return None
        if vitals.blur > self.most_blur or _only_shapes_are_left(vitals):
            return "blurred"
        return "blocked" if blank or self._cover(vitals) > self.most_cover else None

    def _cover(self, vitals: Vitals) -> float:
        """The share of the frame that the largest featureless thing from outside it hides."""
        # The backdrop grows brighter and dimmer with the rest of the frame.
        as_taught = vitals.colours * (self.highlight / max(vitals.highlight, 1))
        familiar = self._is_backdrop(vitals.colours, 0.6) | self._is_backdrop(as_taught, 0.6)
        strange = vitals.plain & ~familiar
        if not strange.any():
            return 0
        labels = cv2.connectedComponents(strange.astype(np.uint8), connectivity=4)[1]
        patch = labels == np.bincount(labels[strange]).argmax()
        border = np.concatenate([patch[0], patch[-1], patch[:, 0], patch[:, -1]])
        from_outside = border.mean() >= _COVERED_BORDER or patch.mean() > _LARGEST_FINDING
        return float(patch.mean()) if from_outside else 0

    def _is_backdrop(self, colours: Pixels, octaves: float) -> Pixels:
        if self.backdrop is None:
            return np.zeros(colours.shape[:2], bool)
        ratios = np.log2((colours + 16.0) / (np.array(self.backdrop) + 16))
        return (np.abs(ratios.mean(axis=2)) < octaves) & (np.ptp(ratios, axis=2) < 0.5)


def _only_shapes_are_left(vitals: Vitals) -> bool:
    """Heavy blur sinks every edge below the noise. A cover would leave no light and shade."""
    if vitals.plain.mean() < _BLANK:
        return False
    return bool(np.abs(cv2.Laplacian(Frame(vitals.colours).grey(), cv2.CV_32F)).mean() > 1.5)


def _backdrop(sound: Sequence[Vitals]) -> list[float] | None:
    colours = [np.median(v.colours[v.plain], axis=0) for v in sound if v.plain.mean() > 0.3]
    return np.median(colours, axis=0).tolist() if len(colours) > len(sound) / 2 else None

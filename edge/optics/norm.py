"""What sound frames of one view are like, and the fault of a frame that is not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.optics.frame import Pixels
from edge.optics.vitals import NOISE_SHAPES, Vitals

# Night is no fault, even to a norm that was taken by day.
_READABLE_HIGHLIGHT = 40
_BLANK = 0.99
# Smooth steel is plain, and still has more texture than this.
_NO_TEXTURE = 0.55
# A cover comes in from outside the frame. A lump, a defect or a part lies within it.
_COVERED_BORDER = 0.3
_LARGEST_FINDING = 0.8


@dataclass(frozen=True)
class Norm:
    """Limits on vitals. The defaults suit any view, and so catch only plain faults."""

    least_highlight: float = 32
    most_clipped: float = 0.7
    # Back-lit pieces on white cast this much shadow, and an overexposed frame does not.
    backlit_shadow: float = 0.02
    most_blur: float = 2.9
    most_cover: float = 1
    most_smooth_cover: float = 1
    # Whether all sound frames show light and shade, so that one of noise alone is covered.
    has_shapes: bool = False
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
            least_highlight=float(np.clip(0.5 * share("highlight", 0), 4, _READABLE_HIGHLIGHT)),
            most_clipped=float(np.clip(clipped, 0.3, max(0.95, share("clipped", 100) + 0.02))),
            backlit_shadow=1,
            most_blur=max(1.7, 1.35 * share("blur", 99)),
            has_shapes=share("shapes", 0) > 1.5 * NOISE_SHAPES,
            backdrop=_backdrop(sound),
            highlight=max(share("highlight", 50), 1),
        )
        covers = np.percentile([norm._covers(vitals) for vitals in sound], 98, axis=0)
        plain, smooth = np.maximum(0.4, covers + 0.12).tolist()
        return replace(norm, most_cover=plain, most_smooth_cover=smooth)

    def fault(self, vitals: Vitals) -> str | None:
        return self.light_fault(vitals) or self.sight_fault(vitals)

    def light_fault(self, vitals: Vitals) -> str | None:
        if vitals.highlight < self.least_highlight:
            return "dark"
        if vitals.clipped > self.most_clipped and not self._is_backlit(vitals):
            return "overexposed"
        return None

    def _is_backlit(self, vitals: Vitals) -> bool:
        """Pieces on white leave few levels in between, where an overexposed frame has most."""
        left, well_below = 1 - vitals.clipped, 1 - vitals.nearly_clipped
        black = vitals.shadow >= max(self.backlit_shadow, left / 2)
        return black or well_below >= max(self.backlit_shadow, 0.85 * left)

    def sight_fault(self, vitals: Vitals) -> str | None:
        blank = vitals.plain.mean() >= _BLANK
        if self.is_bare(vitals):
            return None
        # Behind a cover, a camera turns up its gain.
        if self.has_shapes and vitals.is_noise:
            return "blocked"
        # Heavy blur sinks every edge below the noise. A cover would leave no light and shade.
        if vitals.blur > self.most_blur or (blank and vitals.shapes > 1.2):
            return "blurred"
        plain, smooth = self._covers(vitals)
        covered = plain > self.most_cover or smooth > self.most_smooth_cover
        return "blocked" if blank or covered else None

    def is_bare(self, vitals: Vitals) -> bool:
        """Whether this is the belt, with its load gone."""
        empty = vitals.plain.mean() > 0.9 or vitals.is_noise
        return bool(empty and self._is_backdrop(vitals.colours, 0.4).mean() > 0.97)

    def _covers(self, vitals: Vitals) -> tuple[float, float]:
        """The shares of the frame that a plain thing hides, and one with no texture at all."""
        # The backdrop grows brighter and dimmer with the rest of the frame.
        as_taught = vitals.colours * (self.highlight / max(vitals.highlight, 1))
        familiar = self._is_backdrop(vitals.colours, 0.6) | self._is_backdrop(as_taught, 0.6)
        return _cover(vitals.plain & ~familiar), _cover((vitals.texture < _NO_TEXTURE) & ~familiar)

    def _is_backdrop(self, colours: Pixels, octaves: float) -> Pixels:
        if self.backdrop is None:
            return np.zeros(colours.shape[:2], bool)
        ratios = np.log2((colours + 16.0) / (np.array(self.backdrop) + 16))
        return (np.abs(ratios.mean(axis=2)) < octaves) & (np.ptp(ratios, axis=2) < 0.5)


def ground_of(vitals: Vitals) -> list[float] | None:
    """The colour of a plain belt, if it shows all round the pieces on it, as no cover does."""
    # To a noisy sensor nothing is plain, but a belt is still even, and far calmer than the pieces.
    calmest, busiest = np.percentile(vitals.texture, (10, 97))
    belt = vitals.texture < max(1, 1.2 * calmest) if busiest > 4.5 * calmest else vitals.plain
    all_round = _sides(belt).mean(axis=1).min() > 0.2
    return _colour(vitals, belt) if vitals.has_detail and all_round else None


def _cover(cells: Pixels) -> float:
    """The share of the frame in the largest patch of these cells, if that comes from outside."""
    if not cells.any():
        return 0
    labels = cv2.connectedComponents(cells.astype(np.uint8), connectivity=4)[1]
    patch = labels == np.bincount(labels[cells]).argmax()
    from_outside = _sides(patch).mean() >= _COVERED_BORDER or patch.mean() > _LARGEST_FINDING
    return float(patch.mean()) if from_outside else 0


def _sides(cells: Pixels) -> Pixels:
    return np.array([cells[0], cells[-1], cells[:, 0], cells[:, -1]])


def _colour(vitals: Vitals, cells: Pixels) -> list[float]:
    return list(map(float, np.median(vitals.colours[cells], axis=0)))


def _backdrop(sound: Sequence[Vitals]) -> list[float] | None:
    colours = [_colour(vitals, vitals.plain) for vitals in sound if vitals.plain.mean() > 0.3]
    return np.median(colours, axis=0).tolist() if len(colours) > len(sound) / 2 else None

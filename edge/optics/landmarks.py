"""Small patches of a view's fixed surroundings, and where they are in a later thumbnail.

Only the patches are kept, and they make no picture: the surroundings may show people.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.optics.calibration import transform
from edge.optics.frame import Frame, Pixels

FEWEST = 6

_HALF = 8
_GRID = 8
_REACH = 3
_LIKENESS = 0.6
_AGREEMENT_PX = 0.8
_SCOUTS = 32
# A patch still matches when it is turned by half a step.
_TURNS = (0, -10, 10, -20, 20)


def relief_of(small: Pixels) -> Pixels:
    """A thumbnail without its noise and its shading."""
    grey = cv2.GaussianBlur(Frame(small).grey().astype(np.float32), (5, 5), 0.8)
    return grey - cv2.blur(grey, (13, 13))


@dataclass(frozen=True, eq=False)
class Match:
    """`pose` is the homography from the landmarks' places to the thumbnail."""

    pose: Pixels
    found: Pixels
    # How crisp the found patches are now, where 1 is as they were.
    crispness: float


@dataclass(frozen=True, eq=False)
class Landmarks:
    places: Pixels
    patches: Pixels

    @classmethod
    def pick(cls, relief: Pixels, changing: Pixels, pose: Pixels, before: Pixels) -> "Landmarks":
        """The best corner in each cell of a grid, clear of the outline `changing`.

        What differs in the relief `before`, as a belt's load does, is passed over.
        """
        change, power = (cv2.blur(np.square(r), (13, 13)) for r in (relief - before, relief))
        strength = cv2.cornerMinEigenVal(relief, 7) * (change < 0.5 * power)
        allowed = np.zeros(relief.shape, np.uint8)
        rim = _HALF + _REACH + 1
        allowed[rim:-rim, rim:-rim] = 1
        hole = np.round(changing).astype(np.int32)
        cv2.fillConvexPoly(allowed, hole, 0)
        cv2.polylines(allowed, [hole], True, 0, 2 * _HALF)
        peaks = (strength == cv2.dilate(strength, np.ones((9, 9)))) & (strength > 0.03)
        spots = np.argwhere(peaks & (allowed > 0))
        spots = spots[np.argsort(-strength[tuple(spots.T)])]
        firsts = np.unique(spots * _GRID // relief.shape, axis=0, return_index=True)[1]
        spots = spots[np.sort(firsts), ::-1]
        patches = np.array([_around(relief, spot, _HALF) for spot in spots], np.float32)
        return cls(transform(np.linalg.inv(pose), spots), patches)

    def only(self, chosen: Pixels) -> "Landmarks":
        return Landmarks(self.places[chosen], self.patches[chosen])

    def span(self, chosen: Pixels) -> float:
        """The area that these landmarks enclose."""
        return cv2.contourArea(cv2.convexHull(self.places[chosen].astype(np.float32)))

    def near(self, relief: Pixels, pose: Pixels) -> Match | None:
        """Look for each landmark within a few pixels of where `pose` puts it."""
        seen, shifts = self._seek(relief, pose)
        still, found = shifts < _AGREEMENT_PX / 2, shifts < _AGREEMENT_PX
        agreed = _agree(self.places, seen, _AGREEMENT_PX, FEWEST)
        if agreed is None:
            return None
        # What stayed outvotes a belt or a neighbouring bin that shifted, however large that is.
        apart = (still & ~agreed[1]).sum() >= FEWEST
        if not apart and still.sum() < agreed[1].sum() / 2:
            pose, found = agreed
        if found.sum() < FEWEST:
            return None
        now = np.array([_around(relief, s, _HALF) for s in np.round(seen[found]).astype(int)])
        crispness = np.median(_crispness(now) / _crispness(self.patches[found]))
        return Match(pose, found, float(crispness))

    def mostly_stay(self, relief: Pixels, pose: Pixels) -> bool:
        """Whether half of them are in place, even if those are too few to give a pose."""
        return bool((self._seek(relief, pose)[1] < _AGREEMENT_PX).mean() >= 0.5)

    def anywhere(self, relief: Pixels) -> Match | None:
        """Look all over the thumbnail, which is slow. A third of those in view must agree."""
        height, width = relief.shape
        scouts = self.only(np.unique(np.linspace(0, len(self.places) - 1, _SCOUTS).astype(int)))
        for turn in _TURNS:
            back = np.vstack([cv2.getRotationMatrix2D((width / 2, height / 2), turn, 1), (0, 0, 1)])
            upright = cv2.warpAffine(relief, back[:2], (width, height))
            spots = [_best(upright, patch) for patch in scouts.patches]
            seen = np.array([(np.nan, np.nan) if spot is None else spot + _HALF for spot in spots])
            guess = _agree(scouts.places, seen, 2, 4)
            if guess and (match := self.near(upright, guess[0])):
                pose = np.linalg.inv(back) @ match.pose
                places = transform(pose, self.places)
                in_view = ((places > _HALF) & (places < (width - _HALF, height - _HALF))).all(1)
                if match.found.sum() >= in_view.sum() / 3:
                    return Match(pose, match.found, match.crispness)
        return None

    def _seek(self, relief: Pixels, pose: Pixels) -> tuple[Pixels, Pixels]:
        """Where each is, and how far that is from its place. NaN for one that is not near it."""
        expected = transform(pose, self.places)
        spots = np.round(expected).astype(int)
        seen = np.full(expected.shape, np.nan)
        for row, spot in enumerate(spots.tolist()):
            window = _around(relief, spot, _HALF + _REACH)
            if window.size and (offset := _best(window, self.patches[row])) is not None:
                seen[row] = offset
        seen += spots - _REACH
        return seen, np.linalg.norm(seen - expected, axis=1)


def _around(relief: Pixels, spot: Pixels, half: int) -> Pixels:
    """Empty if it would reach outside."""
    x, y = spot
    if not (half <= x < relief.shape[1] - half and half <= y < relief.shape[0] - half):
        return relief[:0]
    return relief[y - half : y + half + 1, x - half : x + half + 1]


def _best(window: Pixels, patch: Pixels) -> Pixels | None:
    """Where the patch's corner fits in the window, to a fraction of a pixel."""
    scores = cv2.matchTemplate(window, patch, cv2.TM_CCORR_NORMED)
    return peak_of(scores, _LIKENESS)


def peak_of(scores: Pixels, least: float) -> Pixels | None:
    """The x and y of the highest score, between pixels. None if it is low or on the rim."""
    _, top, _, (x, y) = cv2.minMaxLoc(scores)
    if top < least or not (0 < x < scores.shape[1] - 1 and 0 < y < scores.shape[0] - 1):
        return None
    sides = scores[y, x - 1 : x + 2 : 2].tolist(), scores[y - 1 : y + 2 : 2, x].tolist()
    fractions = [
        (after - before) / (4 * top - 2 * (before + after) + 1e-9) for before, after in sides
    ]
    return np.array([x + fractions[0], y + fractions[1]])


def _crispness(patches: Pixels) -> Pixels:
    steps = patches[:, 1:, 1:] - patches[:, :-1, :-1]
    return np.linalg.norm(steps, axis=(1, 2)) / np.linalg.norm(patches, axis=(1, 2)) + 1e-6


def _agree(
    places: Pixels, seen: Pixels, within_px: float, fewest: int
) -> tuple[Pixels, Pixels] | None:
    """The shift, turn and zoom that most of the seen landmarks share, and which those are."""
    usable = np.isfinite(seen[:, 0])
    if usable.sum() < fewest:
        return None
    pose, _ = cv2.estimateAffinePartial2D(
        places[usable], seen[usable], ransacReprojThreshold=within_px
    )
    if pose is None or not 0.7 < np.hypot(*pose[0, :2]) < 1.4:
        return None
    pose = np.vstack([pose, (0, 0, 1)])
    found = np.linalg.norm(transform(pose, places) - seen, axis=1) < within_px
    return (pose, found) if found.sum() >= fewest else None

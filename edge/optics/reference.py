"""A camera's view as it was set up, learnt from its own sound frames, and how a frame differs."""

from dataclasses import dataclass, replace

import numpy as np

from edge.optics.belt import KnownBelt
from edge.optics.calibration import transform
from edge.optics.frame import Frame, Pixels
from edge.optics.landmarks import FEWEST, Landmarks, Match, relief_of
from edge.optics.norm import Norm
from edge.optics.vitals import Vitals
from edge.optics.warp import outline

# The largest knock that is corrected, as a share of the frame's diagonal.
_SMALL_KNOCK = 0.03

_MOST_LOOKS = 4
_MOST_PROOFS = 5
_INTACT = 0.7
_FRAMES_BETWEEN_LOOKS = 20


@dataclass(frozen=True, eq=False)
class Look:
    """The view in one kind of light."""

    landmarks: Landmarks
    norm: Norm


@dataclass(frozen=True, eq=False)
class Sighting:
    """One frame beside the reference."""

    relief: Pixels
    vitals: Vitals
    match: Match | None

    @property
    def intact(self) -> bool:
        """Whether the surroundings are in sight and in focus, and so the lens is clear."""
        return bool(
            self.match and self.match.found.mean() >= _INTACT and self.match.crispness > 0.85
        )

    @property
    def moved(self) -> bool:
        if self.match is None:
            return False
        size = Frame(self.relief).size
        shifts = transform(self.match.pose, outline(size)) - outline(size)
        return bool(np.linalg.norm(shifts, axis=1).max() > _SMALL_KNOCK * np.hypot(*size))


class Reference:
    """Places are pixels of the thumbnail. `region` is None where the whole frame is measured.

    A camera that is not `fixed` may show unrelated scenes, so losing the view is no fault in it.
    Goods that can `fill` the view may be what was taken for its surroundings.
    """

    def __init__(self, region: Pixels | None, fixed: bool, fill: bool) -> None:
        self.looks: tuple[Look, ...] = ()
        # Whether the surroundings have been seen to stay while the region's contents changed.
        self.settled = False
        # Whether what was taken for surroundings has been seen to move on.
        self.flows = False
        self.belt = KnownBelt()
        self.pose: Pixels = np.eye(3)
        self._region = region
        self._fixed = fixed
        # With no region, a shift misplaces nothing. A folder's photos jump about at will.
        without_region = 0 if fill else 1
        self._most_moves = (without_region if region is None else 3) if fixed else 10
        self._latest = 0
        self._contents: Pixels | None = None
        self._last_relief: Pixels | None = None
        self._astray: Look | None = None
        # A look counts once its landmarks are found again, which those on a running belt are not.
        self._candidate: Look | None = None
        self._proofs = self._failures = self._frames_to_wait = self._moves = 0

    def sight(self, small: Pixels, vitals: Vitals) -> Sighting:
        relief = relief_of(small)
        best = Sighting(relief, vitals, None)
        for row in np.roll(range(len(self.looks)), -self._latest):
            sighting = replace(best, match=self._in_place(self.looks[row], relief))
            if sighting.match and (sighting.intact or not best.match):
                best, self._latest = sighting, row
            if best.intact:
                break
        if best.match or not self.looks or self.fault(best, vitals):
            return best
        found = (look.landmarks.anywhere(relief) for look in self.looks)
        return replace(best, match=next(filter(None, found), None))

    def fault(self, sighting: Sighting, region: Vitals) -> str | None:
        """A fault by every look. Light that spoils only the surroundings is none."""
        faults = [
            (look.norm.light_fault(sighting.vitals) and look.norm.light_fault(region))
            or (None if sighting.intact else look.norm.sight_fault(sighting.vitals))
            for look in self.looks
        ]
        return faults[self._latest] if faults and all(faults) else None

    def is_bare(self, vitals: Vitals, fault: str | None) -> bool:
        """Whether a frame that seems `blocked` or `blurred` may be a belt with nothing on it."""
        if not (self.looks or self.belt.has_seen_detail):
            return fault == "blocked"
        return fault in ("blurred", "blocked") and Norm(backdrop=self.belt.ground).is_bare(vitals)

    def follow(self, sighting: Sighting, region: Vitals) -> bool:
        """Learn from a frame that has no other fault. False if the camera has moved."""
        colours = region.colours if self._region is not None else region.colours[4:-4, 4:-4]
        contents = colours / max(colours.mean(), 1)
        if sighting.match and not sighting.moved:
            self.settled |= sighting.match.pose is self.pose and self._changed(contents)
            self.pose, self._moves = sighting.match.pose, 0
            self._astray = None
        elif sighting.moved or self._has_lost_the_view(sighting):
            if not self._keeps_flowing(sighting):
                return False
            self._forget()
            self.flows = True
        elif self.looks and not (self._fixed and self._region is not None):
            self._forget()
        self.belt.note_frame(sighting.vitals)
        self.belt.note_load(region)
        self._frames_to_wait -= 1
        if sighting.intact:
            self._candidate = None
        elif self._frames_to_wait <= 0:
            self._try_candidate(sighting, contents)
        return True

    def _has_lost_the_view(self, sighting: Sighting) -> bool:
        """Without a region, a swapped bin may fill the frame. A new light can change it all."""
        light = sighting.vitals.highlight
        familiar = any(0.6 < light / look.norm.highlight < 1.7 for look in self.looks)
        if not (familiar and self._fixed and self._region is not None):
            return False
        # Beside a wide belt there are few landmarks, and a spill soon hides one or two.
        return not any(
            look.landmarks.mostly_stay(sighting.relief, self.pose) for look in self.looks
        )

    def _keeps_flowing(self, sighting: Sighting) -> bool:
        """A belt that stood at set-up goes on moving. A camera that was turned comes to rest."""
        if self.settled:
            return False
        if not (self._astray and self._in_place(self._astray, sighting.relief)):
            self._moves += 1
            self._astray = self._look_of(sighting)
        return self._moves > self._most_moves

    def _try_candidate(self, sighting: Sighting, contents: Pixels) -> None:
        candidate = self._candidate
        match = self._in_place(candidate, sighting.relief) if candidate else None
        if candidate is None or match is None or not np.array_equal(match.pose, self.pose):
            self._failures += candidate is not None
            before, self._last_relief = self._last_relief, sighting.relief
            look = self._look_of(sighting, before)
            # Where next to nothing stayed, this is another scene.
            if before is not None and len(look.landmarks.places) < FEWEST:
                look = self._look_of(sighting)
            self._candidate, self._proofs, self._contents = look, 0, contents
            return
        self._candidate = replace(candidate, landmarks=candidate.landmarks.only(match.found))
        self._proofs += 1
        # Among unrelated photos, a few alike in a row are chance. So is a belt that has stopped.
        proven = self._proofs >= min(1 + self._failures, _MOST_PROOFS)
        if proven and (self._changed(contents) or not self.flows):
            self.looks = (*self.looks[:1], *self.looks[1:][2 - _MOST_LOOKS :], self._candidate)
            self._latest, self._candidate = len(self.looks) - 1, None
            self._frames_to_wait = _FRAMES_BETWEEN_LOOKS

    def _changed(self, contents: Pixels) -> bool:
        if self._contents is None:
            self._contents = contents
        return bool(np.abs(contents - self._contents).mean() > 0.1)

    def _look_of(self, sighting: Sighting, before: Pixels | None = None) -> Look:
        if self._region is None:
            frame = outline(Frame(sighting.relief).size)
            changing = (frame + frame.mean(axis=0)) / 2
        else:
            changing = transform(self.pose, self._region)
        before = sighting.relief if before is None else before
        landmarks = Landmarks.pick(sighting.relief, changing, self.pose, before)
        return Look(landmarks, Norm.of([sighting.vitals]))

    def _in_place(self, look: Look, relief: Pixels) -> Match | None:
        if len(look.landmarks.places) < FEWEST:
            return None
        match = look.landmarks.near(relief, self.pose)
        # Landmarks close together may all be on one part, or on a camera's time stamp.
        least = 0.04 if self._region is not None or self.looks else 0.3
        return match if match and look.landmarks.span(match.found) > least * relief.size else None

    def _forget(self) -> None:
        self.looks, self.pose, self.settled = (), np.eye(3), False
        self._candidate = self._astray = self._contents = self._last_relief = None
        self._latest = self._frames_to_wait = self._moves = 0
        self._failures += 1

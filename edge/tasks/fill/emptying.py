"""Tells each emptying once, whether the bin is tipped at a stroke or dug out bit by bit."""

from dataclasses import dataclass

# A fall is over once the level has risen this much again.
_REFILL_POINTS = 5
# A reading drifts with the light, so a slow fall must be deeper than a sudden one.
_LEAST_SLOW_POINTS = 30
_NEARLY_EMPTY_PCT = 15


@dataclass
class Fall:
    """The filtered level since it last rose."""

    top: float = 0
    bottom: float = 0
    told: bool = False

    @property
    def being_dug(self) -> bool:
        return not self.told and self.top - self.bottom > 2 * _REFILL_POINTS

    def follow(self, level: float, sudden: bool, unseen: float) -> tuple[float, float] | None:
        """The levels before and after, if this one shows that the bin was emptied.

        `unseen` points may have gone in since then, while nobody looked.
        """
        top, bottom = self.top, min(self.bottom, level)
        over = level > min(bottom + _REFILL_POINTS, top)
        dug_out = top - bottom > _LEAST_SLOW_POINTS and (over or bottom <= _NEARLY_EMPTY_PCT)
        emptied = not self.told and (sudden or dug_out) and bottom - sudden * unseen <= top / 2
        self.bottom, self.told = bottom, self.told or emptied
        if over:
            self.top, self.bottom, self.told = level, level, False
        return (top, bottom) if emptied else None

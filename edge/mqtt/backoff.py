"""How long to wait before another try."""

import random

_FIRST_S = 0.25
_LONGEST_S = 30.0


class Backoff:
    """Delays that grow, with jitter so that a fleet does not come back in step."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._ceiling_s = _FIRST_S

    def next_s(self) -> float:
        delay_s = random.uniform(self._ceiling_s / 2, self._ceiling_s)
        self._ceiling_s = min(self._ceiling_s * 1.5, _LONGEST_S)
        return delay_s

"""What cameras with a sensor of their own share: its settings, and its raw pixels."""

from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from edge.cameras.live import LiveSettings
from edge.optics.frame import Pixels

Side = Annotated[int, Field(ge=8, le=20_000)]

# OpenCV's two-letter names start from the second row, and would swap red and blue.
_DEMOSAIC = {
    "RG": cv2.COLOR_BayerRGGB2RGB,
    "GR": cv2.COLOR_BayerGRBG2RGB,
    "GB": cv2.COLOR_BayerGBRG2RGB,
    "BG": cv2.COLOR_BayerBGGR2RGB,
}


class SensorSettings(LiveSettings):
    """What is left out stays as the camera has it."""

    size: tuple[Side, Side] | None = None
    pixel_format: str | None = None
    fps: float | None = Field(None, gt=0, le=1000)
    exposure_ms: float | None = Field(None, gt=0, le=10_000)
    gain: float | None = None


def from_raw(raw: Pixels, bits: int, mosaic: str | None = None) -> Pixels:
    """Grey or RGB over its type's whole range. `mosaic` is the colours of the first two pixels."""
    if 8 < bits < 16:
        raw = np.minimum(raw, 2**bits - 1)
        # The top bits fill the gap below, so that white stays white.
        raw = raw << (16 - bits) | raw >> (2 * bits - 16)
    return raw if mosaic is None else cv2.cvtColor(raw, _DEMOSAIC[mosaic])

"""From a V4L2 buffer to pixels, by the format's four-character code."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.cameras.live import BadFrameError
from edge.cameras.sensor import from_raw
from edge.optics.frame import Pixels
from edge.optics.photos import decode_jpeg

MJPEG = "MJPG"


@dataclass(frozen=True)
class _Layout:
    bits: int = 8
    channels: int = 1
    mosaic: str | None = None
    to_rgb: int | None = None


_BAYER = {
    8: ("RGGB", "GRBG", "GBRG", "BA81"),
    10: ("RG10", "BA10", "GB10", "BG10"),
    12: ("RG12", "BA12", "GB12", "BG12"),
    16: ("RG16", "GR16", "GB16", "BYR2"),
}
_LAYOUTS = {
    "YUYV": _Layout(channels=2, to_rgb=cv2.COLOR_YUV2RGB_YUYV),
    "UYVY": _Layout(channels=2, to_rgb=cv2.COLOR_YUV2RGB_UYVY),
    "RGB3": _Layout(channels=3),
    "BGR3": _Layout(channels=3, to_rgb=cv2.COLOR_BGR2RGB),
    "GREY": _Layout(),
    **{f"Y{bits}": _Layout(bits) for bits in (10, 12, 16)},
    **{
        code: _Layout(bits, mosaic=mosaic)
        for bits, codes in _BAYER.items()
        for code, mosaic in zip(codes, ("RG", "GR", "GB", "BG"), strict=True)
    },
}

FORMATS = (MJPEG, *_LAYOUTS)


def decode(
    buffer: bytes, code: str, size: tuple[int, int], row_bytes: int, bits: int | None = None
) -> Pixels:
    """`bits` is how many of a 16-bit format's the camera fills. Raises BadFrameError."""
    if code == MJPEG:
        return _decode_mjpeg(buffer)
    layout, (width, height) = _LAYOUTS[code], size
    if len(buffer) < height * row_bytes:
        raise BadFrameError("a frame was cut short; try a smaller size or another USB port")
    rows = np.frombuffer(buffer, np.uint8, height * row_bytes).reshape(height, row_bytes)
    raw = rows.view("<u2" if layout.bits > 8 else np.uint8)[:, : width * layout.channels]
    if layout.channels == 1:
        return from_raw(raw, bits if bits and layout.bits == 16 else layout.bits, layout.mosaic)
    packed = raw.reshape(height, width, layout.channels)
    return packed if layout.to_rgb is None else cv2.cvtColor(packed, layout.to_rgb)


def _decode_mjpeg(buffer: bytes) -> Pixels:
    try:
        return decode_jpeg(np.frombuffer(buffer, np.uint8))
    except (ValueError, cv2.error):
        raise BadFrameError(
            "a JPEG frame was damaged; try a smaller size or another USB port"
        ) from None

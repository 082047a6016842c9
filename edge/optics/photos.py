"""Photos on disk, to frames and back."""

import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError

from edge.errors import InputError
from edge.optics.frame import Frame, Pixels, to_8_bits

MAX_PIXELS = 100_000_000
SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})

_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP")

# Both libraries would report on standard error what we raise as one line.
Image.MAX_IMAGE_PIXELS = None
warnings.filterwarnings("ignore", module=r"PIL\.")
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def list_photos(folder: Path) -> list[Path]:
    """The photos in a folder and below it, by name. Raises InputError if there is none."""
    photos = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not path.name.lower().endswith(".mask.png")
        and not path.is_dir()
    )
    if not photos:
        cause = (
            "holds no photos (JPEG, PNG, TIFF, BMP, WebP)" if folder.is_dir() else "is no folder"
        )
        raise InputError(f"{folder}: {cause}; name a folder with photos in it")
    return photos


def read_photo(path: Path) -> Frame:
    """Decode a photo upright, at full depth, without its alpha. Raises InputError."""
    pixels = _decode(path)
    if pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(f"{path}: has {pixels.dtype} pixels; save it with 8 or 16 bits")
    return Frame(pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB))


def read_mask(path: Path) -> Pixels:
    """Decode a mask as one integer a pixel, with 0 for the background. Raises InputError."""
    pixels = _decode(path).astype(np.int32)
    if pixels.ndim == 2:
        return pixels
    if (pixels == pixels[..., :1]).all():
        return pixels[..., 0]
    # Labelling tools paint each object in a colour of its own.
    return pixels[..., 0] << 16 | pixels[..., 1] << 8 | pixels[..., 2]


def encode_jpeg(frame: Frame, quality: int = 90) -> bytes:
    pixels = to_8_bits(frame.pixels)
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def _decode(path: Path) -> Pixels:
    damaged = f"{path}: the image is damaged or cut short; copy or save it again"
    try:
        with Image.open(path, formats=_FORMATS) as header:
            width, height = header.size
            if width * height > MAX_PIXELS:
                raise InputError(
                    f"{path}: {width}x{height} is over the limit of 100 megapixels; scale it down"
                )
            header.verify()
        content = np.fromfile(path, np.uint8)
    except UnidentifiedImageError:
        raise InputError(f"{path}: not an image that Perch reads; save it as JPEG or PNG") from None
    except (OSError, SyntaxError, ValueError) as error:
        cause = getattr(error, "strerror", None)
        raise InputError(f"{path}: {cause}; check the path" if cause else damaged) from None
    pixels = cv2.imdecode(content, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if pixels is None:
        raise InputError(damaged)
    return pixels

"""Photos on disk, to frames and back."""

import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from edge.errors import InputError
from edge.optics.frame import Frame, Pixels, to_8_bits

MAX_PIXELS = 100_000_000
# The most pixels, uncompressed, in four channels of 16 bits, and room for metadata.
MAX_BYTES = 1_000_000_000
SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})

_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP")
_JPEG = ("JPEG", "MPO")
_DAMAGE = (OSError, SyntaxError, ValueError, struct.error, cv2.error)
_JPEG_DAMAGE = re.compile("premature end|bad huffman|instead of RST", re.IGNORECASE)
# By EXIF orientation: whether rows and columns swap, and then the axes of cv2.flip.
_TRANSPOSED = 5, 6, 7, 8
_FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}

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
        and not path.name.lower().endswith((".mask.png", ".overlay.jpg"))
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
    with _opened(path) as header:
        content = np.fromfile(path, np.uint8)
        if header.format in _JPEG:
            return Frame(_upright(decode_jpeg(content, grey=header.mode == "L"), header))
        header.verify()
        pixels = _decode(content, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(f"{path}: has {pixels.dtype} pixels; save it with 8 or 16 bits")
    if _has_twelve_bits(pixels):
        pixels = pixels * 16
    if pixels.ndim == 3:
        cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)
    return Frame(pixels)


def read_mask(path: Path) -> Pixels:
    """Decode a mask as one integer a pixel, with 0 for the background. Raises InputError."""
    with _opened(path) as image:
        if image.format in _JPEG:
            raise InputError(f"{path}: JPEG smears a mask's numbers; export it as PNG")
        upright = ImageOps.exif_transpose(image)
        # A palette image gives its indices, whatever colours they are shown in.
        numbers = np.asarray(upright).astype(np.int32)
    if numbers.ndim == 2:
        return numbers
    colours = numbers[..., : 3 if numbers.shape[2] >= 3 else 1]
    if upright.has_transparency_data:
        colours = colours * (numbers[..., -1:] > 0)
    if (colours == colours[..., :1]).all():
        numbers = colours[..., 0]
    else:
        # Labelling tools paint each object in a colour of its own.
        numbers = colours[..., 0] << 16 | colours[..., 1] << 8 | colours[..., 2]
    if numbers.all() and (colours == 255).all(axis=2).any():
        raise InputError(f"{path}: has white and no black; make the mask's background black")
    return numbers


def decode_jpeg(content: Pixels, grey: bool = False) -> Pixels:
    """RGB, unless `grey`. Raises ValueError, also on the damage that decoders paint over."""
    try:
        pixels: Pixels = simplejpeg.decode_jpeg(content, "GRAY" if grey else "RGB", strict=True)
    except ValueError as warning:
        if _JPEG_DAMAGE.search(str(warning)):
            raise
        # Phones and webcams draw other warnings with sound photos, which only OpenCV reads past.
        colours = cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_COLOR_RGB
        return _decode(content, colours | cv2.IMREAD_IGNORE_ORIENTATION)
    return pixels[..., 0] if grey else pixels


def encode_jpeg(frame: Frame, quality: int = 90) -> bytes:
    pixels = np.ascontiguousarray(np.atleast_3d(to_8_bits(frame.pixels)))
    colours = "RGB" if frame.pixels.ndim == 3 else "GRAY"
    return bytes(simplejpeg.encode_jpeg(pixels, quality, colours, colorsubsampling="420"))


def encode_png(frame: Frame) -> bytes:
    """At the frame's full depth."""
    pixels = frame.pixels if frame.pixels.ndim == 2 else frame.pixels[..., ::-1]
    return cv2.imencode(".png", pixels)[1].tobytes()


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    """The image, not yet decoded. Damage that the block meets is raised as InputError too."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: over the limit of 1 GB; is it a photo?")
        with Image.open(path, formats=_FORMATS) as image:
            width, height = image.size
            if width * height > MAX_PIXELS:
                raise InputError(
                    f"{path}: {width}x{height} is over the limit of 100 megapixels; scale it down"
                )
            yield image
    except UnidentifiedImageError:
        raise InputError(f"{path}: not an image that Perch reads; save it as JPEG or PNG") from None
    except MemoryError:
        raise InputError(f"{path}: damaged, or too large for this memory; scale it down") from None
    except _DAMAGE as error:
        if cause := getattr(error, "strerror", None):
            raise InputError(f"{path}: {cause}; check the path") from None
        raise InputError(f"{path}: the image is damaged or cut short; copy it again") from None


def _decode(content: Pixels, flags: int) -> Pixels:
    pixels = cv2.imdecode(content, flags)
    if pixels is None:
        raise ValueError
    return pixels


def _upright(pixels: Pixels, header: Image.Image) -> Pixels:
    orientation = 1
    # A flaw in the metadata is no flaw in the photo.
    with suppress(*_DAMAGE):
        # getexif() would add an orientation from XMP, which can be stale and which OpenCV ignores.
        exif = Image.Exif()
        exif.load(header.info.get("exif", b""))
        orientation = exif.get(ExifTags.Base.Orientation, 1)
    if orientation in _TRANSPOSED:
        pixels = cv2.transpose(pixels)
    return cv2.flip(pixels, _FLIPS[orientation]) if orientation in _FLIPS else pixels


def _has_twelve_bits(pixels: Pixels) -> bool:
    """Industrial cameras save 10 or 12 bits unscaled. A dark photo made from 8 bits is not one."""
    if pixels.dtype != np.uint16 or not 256 <= pixels.max() < 4096:
        return False
    return bool((pixels % 257).any() and (pixels % 256).any())

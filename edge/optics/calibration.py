"""The files that `perch calibrate` writes and a station names.

Points are pixels of the camera's own frame, counted from the first pixel's centre, so that a lens
file can be added or redone without making the others again.
"""

from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

import cv2
import numpy as np
import yaml
from pydantic import (
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    ValidationInfo,
    model_validator,
)

from edge.config.reader import read_section
from edge.config.section import LocalPath, Section, wrong_keys
from edge.errors import InputError
from edge.files import write_atomically
from edge.optics.frame import Pixels

FORMAT = 1

_FARTHEST = 1e9

Pair = tuple[float, float, float, float]


class Calibration(Section):
    KIND: ClassVar[str]

    # Width and height of the frames that it was made with.
    size: tuple[PositiveInt, PositiveInt]

    @model_validator(mode="wrap")
    @classmethod
    def _check_heading(cls, given: Any, validate: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, dict) or info.context is None:
            return validate(given)
        if str(given.get("kind")).lower() != cls.KIND:
            cure = f"name a file made by `perch calibrate {cls.KIND}`"
            raise wrong_keys([(("kind",), f"is not '{cls.KIND}'; {cure}")])
        if given.get("format") != str(FORMAT):
            raise wrong_keys([(("format",), f"this release reads {FORMAT}; upgrade Perch")])
        return validate({k: v for k, v in given.items() if k not in ("kind", "format")})

    def save(self, path: Path) -> None:
        """Raises InputError."""
        content = {"kind": self.KIND, "format": FORMAT, **self.model_dump(mode="json")}
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            text = yaml.safe_dump(content, sort_keys=False, default_flow_style=None)
            write_atomically(path, text.encode())
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}; choose another place") from None


class Lens(Calibration):
    """OpenCV's pinhole camera, with the distortion coefficients k1, k2, p1, p2 and k3."""

    KIND = "lens"

    focal_px: tuple[PositiveFloat, PositiveFloat]
    centre_px: tuple[float, float]
    distortion: tuple[float, float, float, float, float]
    rms_px: float
    views_used: int

    def matrix(self, size: tuple[int, int]) -> Pixels:
        """For frames of this size."""
        (fx, fy), (cx, cy) = self.focal_px, self.centre_px
        return stretch(self.size, size) @ np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    def straighten(self, points: Pixels, size: tuple[int, int]) -> Pixels:
        """Where a lens without distortion would have shown these points."""
        matrix = self.matrix(size)
        guess = points.astype(np.float64)
        # One pass leaves pixels of error in the corners of a wide lens.
        for _ in range(4):
            ideal = cv2.undistortPoints(guess[:, None], matrix, np.array(self.distortion), P=matrix)
            guess = guess + points - self.bend(ideal[:, 0], size)
        return ideal[:, 0]

    def bend(self, points: Pixels, size: tuple[int, int]) -> Pixels:
        matrix, still = self.matrix(size), np.zeros(3)
        rays = np.column_stack([transform(np.linalg.inv(matrix), points), np.ones(len(points))])
        return cv2.projectPoints(rays, still, still, matrix, np.array(self.distortion))[0][:, 0]


class Scale(Calibration):
    """Each point is x and y in pixels, then in mm. Two give a scale, and more a perspective."""

    KIND = "scale"

    points: tuple[Pair, ...] = Field(min_length=2)

    @model_validator(mode="after")
    def _points_are_spread(self) -> "Scale":
        _check_spread(self.points, 1 if len(self.points) == 2 else 2)
        return self


class Alignment(Calibration):
    """Each point is x and y in the base band, then in this one. `size` is this band's."""

    KIND = "bands"

    base_size: tuple[PositiveInt, PositiveInt]
    points: tuple[Pair, ...] = Field(min_length=4)

    @property
    def homography(self) -> Pixels:
        """From the base band's pixels to this one's, as if neither lens distorted."""
        there, here = np.hsplit(np.array(self.points), 2)
        return cv2.findHomography(there, here)[0]

    @model_validator(mode="after")
    def _points_are_spread(self) -> "Alignment":
        _check_spread(self.points, 2)
        return self


def _check_spread(points: tuple[Pair, ...], directions: int) -> None:
    if np.abs(points).max() > _FARTHEST:
        raise wrong_keys([(("points",), "lie far outside any picture; calibrate again")])
    offsets = np.array(points) - points[0]
    spread = min(np.linalg.matrix_rank(half) for half in np.hsplit(offsets, 2))
    if spread < directions or len(points) == 3:
        raise wrong_keys([(("points",), "are too few or lie on one line; calibrate again")])


def stretch(old: tuple[int, int], new: tuple[int, int]) -> Pixels:
    """The homography from a picture's pixels to those of the same picture at another size."""
    x, y = new[0] / old[0], new[1] / old[1]
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def transform(homography: Pixels, points: Pixels) -> Pixels:
    rays = points @ homography[:, :2].T + homography[:, 2]
    return rays[:, :2] / rays[:, 2:]


AnyCalibration = TypeVar("AnyCalibration", bound=Calibration)


def _from_file(kind: type[AnyCalibration]) -> BeforeValidator:
    def read(given: Any, info: ValidationInfo) -> AnyCalibration:
        if not isinstance(given, str):
            raise ValueError(f"needs the path of a file made by `perch calibrate {kind.KIND}`")
        path = TypeAdapter(LocalPath).validate_python(given, context=info.context)
        try:
            return read_section(path, kind)
        except InputError as error:
            raise ValueError(str(error).splitlines()[0]) from None

    return BeforeValidator(read)


# Settings hold what the files say, so that reloading them notices a file that was made again.
LensFile = Annotated[Lens, _from_file(Lens)]
ScaleFile = Annotated[Scale, _from_file(Scale)]
AlignmentFile = Annotated[Alignment, _from_file(Alignment)]

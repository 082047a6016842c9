"""USB and other Video4Linux cameras, by a stable path, through linuxpy."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from linuxpy.video import device as video
from linuxpy.video.raw import ControlID, ExposureAutoType
from pydantic import Field, field_validator

from edge.cameras.live import POLL_S, BadFrameError, Picture, Pictures
from edge.cameras.protocol import Attached, CameraError
from edge.cameras.sensor import SensorSettings
from edge.cameras.v4l2_formats import FORMATS, decode
from edge.config.section import LocalPath, unknown
from edge.formats.records import Values

_CAPTURE = video.BufferType.VIDEO_CAPTURE
_BUFFERS = 4
_EXPOSURE_STEPS_PER_MS = 10


class Settings(SensorSettings):
    path: LocalPath
    # In kelvin.
    white_balance: int | None = Field(None, ge=1000, le=20_000)
    bits: int | None = Field(None, ge=9, le=16)

    @field_validator("pixel_format")
    @classmethod
    def _can_be_decoded(cls, typed: str) -> str:
        code = typed.strip().upper().replace("MJPEG", "MJPG")
        if code not in FORMATS:
            raise ValueError(unknown("format", typed, FORMATS))
        return code

    @property
    def identity(self) -> str:
        return f"v4l2 {self.path}"

    def warnings(self) -> list[str]:
        if re.fullmatch(r"/dev/video\d+", str(self.path)):
            return [f"{self.path} follows the order of plugging; take a path from 'perch cameras'"]
        return []

    def pictures(self) -> Pictures:
        device = video.Device(self.path)
        try:
            device.open()
            yield from _capture(device, self)
        except OSError as error:
            raise CameraError(f"{self.path}: {error.strerror}; see 'perch cameras'") from None
        except video.V4L2Error as error:
            raise CameraError(f"{self.path}: {error}; see 'perch cameras'") from None
        finally:
            device.close()


def attached(_: str) -> Iterator[Attached]:
    found = {node: seen for node in sorted(Path("/dev").glob("video*")) if (seen := _look_at(node))}
    descriptions = [description for _, description in found.values()]
    for node, (keys, description) in found.items():
        # Twins often have one serial, or none, and then fight over one name under by-id.
        kinds = ("by-id", "by-path") if descriptions.count(description) == 1 else ("by-path",)
        links = (link for kind in kinds for link in sorted(Path("/dev/v4l", kind).glob("*")))
        path = next((link for link in links if link.resolve() == node), node)
        yield Attached({"driver": "v4l2", "path": str(path), **keys}, description)


def _look_at(node: Path) -> tuple[Values, str] | None:
    try:
        with video.Device(node) as device:
            # A USB camera has a second node, for metadata.
            if video.Capability.VIDEO_CAPTURE not in device.info.device_capabilities:
                return None
            if not (codes := _offered(device)):
                return {}, f"{device.info.card}; it has no format that Perch reads"
            own = device.get_format(_CAPTURE)
            keys = {"size": [own.width, own.height], "pixel_format": _preferred(own, codes)}
            return keys, f"{device.info.card}; formats: {' '.join(codes)}"
    except OSError as error:
        return {}, f"{error.strerror}; is this user in the group 'video'?"


def _code(pixel_format: int) -> str:
    return pixel_format.to_bytes(4, "little").decode("latin-1").strip()


def _offered(device: Any) -> list[str]:
    codes = (_code(entry.pixel_format) for entry in device.info.buffer_formats(_CAPTURE))
    return [code for code in codes if code in FORMATS]


def _preferred(own: Any, codes: list[str]) -> str:
    return _code(own.pixel_format) if _code(own.pixel_format) in codes else codes[0]


def _set_format(device: Any, settings: Settings) -> Any:
    codes = _offered(device)
    if not codes:
        raise video.V4L2Error("gives no pictures in a format that Perch reads")
    own = device.get_format(_CAPTURE)
    code, size = settings.pixel_format or _preferred(own, codes), settings.size or own[:2]
    if code not in codes:
        raise CameraError(f"pixel_format: this camera has only {', '.join(codes)}")
    device.set_format(_CAPTURE, *size, code.ljust(4))
    given = device.get_format(_CAPTURE)
    # A driver picks the nearest size without complaint, and regions would then be wrong.
    if settings.size not in (None, (given.width, given.height)):
        raise CameraError(f"size: the nearest that this camera has is {list(given[:2])}")
    if settings.fps is not None:
        device.set_fps(_CAPTURE, settings.fps)
    return given


def _set_controls(device: Any, settings: Settings) -> None:
    exposure = settings.exposure_ms and settings.exposure_ms * _EXPOSURE_STEPS_PER_MS
    wanted = {
        "exposure_ms": (exposure, ControlID.EXPOSURE_ABSOLUTE, ControlID.EXPOSURE_AUTO),
        "gain": (settings.gain, ControlID.GAIN, ControlID.AUTOGAIN),
        "white_balance": (
            settings.white_balance,
            ControlID.WHITE_BALANCE_TEMPERATURE,
            ControlID.AUTO_WHITE_BALANCE,
        ),
    }
    offered = {control.id: control for control in device.info.controls}
    for key, (value, control, automatic) in wanted.items():
        if value is None:
            continue
        if control not in offered:
            raise CameraError(f"{key}: this camera cannot set it; leave the key out")
        low, high = offered[control].minimum, offered[control].maximum
        if not low <= round(value) <= high:
            unit = _EXPOSURE_STEPS_PER_MS if key == "exposure_ms" else 1
            raise CameraError(f"{key}: this camera takes {low / unit:g} to {high / unit:g}")
        if automatic in offered:
            off = ExposureAutoType.MANUAL if automatic == ControlID.EXPOSURE_AUTO else 0
            video.set_control(device, automatic, off)
        video.set_control(device, control, round(value))


def _capture(device: Any, settings: Settings) -> Pictures:
    given = _set_format(device, settings)
    _set_controls(device, settings)
    layout = _code(given.pixel_format), given[:2], given.bytes_per_line, settings.bits
    capture = video.VideoCapture(device, _BUFFERS, video.MemoryMap)
    try:
        capture.open()
        while True:
            frame = capture.buffer.frame_reader.read(POLL_S)
            if frame is None:
                yield None
            elif video.BufferFlag.ERROR in frame.flags:
                yield BadFrameError("the driver marked a frame as damaged")
            else:
                yield Picture(_taken_ns(frame), partial(decode, frame.data, *layout))
    finally:
        # Its own close stops short on a camera that has gone, and a mapped buffer keeps that busy.
        for buffer in (capture.buffer and capture.buffer.buffers) or ():
            buffer.close()
        with suppress(OSError):
            capture.stream_off()


def _taken_ns(frame: Any) -> int:
    now_ns = time.monotonic_ns()
    if video.BufferFlag.TIMESTAMP_MONOTONIC in frame.flags:
        return min(now_ns, round(frame.timestamp * 1e9))
    return now_ns

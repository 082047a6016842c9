"""The cameras that the console can add, and what it lets each one be pointed at."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from edge.console.fields import Field
from edge.errors import InputError


@dataclass(frozen=True)
class Driver:
    title: str
    purpose: str
    fields: Sequence[Field]


_AS_IT_IS = "Left empty, it stays as the camera has it."
_SENSOR = (
    Field("exposure_ms", "Exposure", f"In milliseconds. {_AS_IT_IS}"),
    Field("gain", "Gain", _AS_IT_IS),
    Field("size", "Picture size", "Width and height, such as 1280 x 720.", "list", rare=True),
    Field("pixel_format", "Pixel format", "Such as Mono12 or MJPG.", rare=True),
    Field("fps", "Frames a second", rare=True),
)
_INTERFACES = {"": "USB, then GigE", "usb": "USB", "gige": "GigE", "emulator": "Emulator"}
_SCENES = {"hall": "Two bins", "belt": "A belt", "panels": "Panels", "parts": "Parts on a table"}
_KEPT = "A saved one is never shown. Leave this empty to keep it."

DRIVERS = {
    "basler": Driver(
        "Basler camera",
        "An industrial camera on USB or GigE.",
        (
            Field("serial", "Serial number", "It is on the camera's label."),
            Field("interface", "Connection", choices=_INTERFACES),
            *_SENSOR,
        ),
    ),
    "v4l2": Driver(
        "USB camera",
        "A webcam, a thermal core or another Video4Linux camera.",
        (Field("path", "Device", "Such as /dev/v4l/by-id/…; a search fills it in."), *_SENSOR),
    ),
    "rtsp": Driver(
        "Network camera",
        "A surveillance camera with an RTSP stream.",
        (
            Field("url", "Stream address", "Such as rtsp://192.168.1.64:554/stream1"),
            Field("user", "User name", _KEPT),
            Field("password", "Password", _KEPT, "secret"),
        ),
    ),
    "folder": Driver(
        "Folder of photos",
        "Plays photos that lie in the device's data folder.",
        (
            Field("path", "Folder", "Within the data folder, such as trial/bins."),
            Field("loop", "Play them again and again", kind="switch"),
        ),
    ),
    "simulated": Driver(
        "Simulated camera",
        "A drawn scene, to try Perch with no camera.",
        (
            Field("scene", "Scene", choices=_SCENES),
            Field("speed", "Speed", "Simulated seconds in a real one."),
        ),
    ),
}


def photo_folder(data_dir: Path, typed: str) -> Path:
    """The live view would show any picture on the device. Raises InputError."""
    root = data_dir.resolve()
    try:
        folder = (root / typed).resolve()
        if root in folder.parents and folder.is_dir():
            return folder
    except (OSError, ValueError, RuntimeError):
        pass
    # One answer for both, so that it tells nothing of the other folders.
    raise InputError(f"Folder: name one that exists within {data_dir}")


def video_device(typed: str) -> str:
    """Merely opening another device, such as a watchdog, can set it off. Raises InputError."""
    if not re.fullmatch(r"/dev/(video\d+|v4l/by-(id|path)/[^/\0.][^/\0]*)", typed):
        raise InputError("Device: give /dev/videoN, or a path in /dev/v4l/by-id or by-path")
    return typed


def stream_url(address: str, user: str, password: str, saved: str) -> str:
    """A saved login goes only to the camera that it was given for. Raises InputError."""
    scheme, _, place = address.partition("://")
    if "=***" in place:
        raise InputError("Stream address: type what *** stands for, since a saved one is hidden")
    if "@" in place:
        return address
    old_login, _, old_place = saved.removeprefix("rtsp://").rpartition("@")
    old_user, _, old_password = old_login.partition(":")
    if old_login and not password and _server(place) != _server(old_place):
        raise InputError("Password: type it again, since the camera's address has changed")
    user, password = quote(user, safe="") or old_user, quote(password, safe="") or old_password
    if password and not user:
        raise InputError("User name: a password needs one")
    return f"{scheme}://{user}:{password}@{place}" if user else address


def _server(place: str) -> str:
    return re.split("[/?#]", place)[0]

"""Basler cameras on USB or GigE, by serial number, through pypylon."""

import re
import time
import warnings
from collections.abc import Iterable, Iterator
from functools import cache, partial
from threading import Lock
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from edge.cameras.live import POLL_S, BadFrameError, Picture, Pictures
from edge.cameras.protocol import Attached, CameraError
from edge.cameras.sensor import SensorSettings, from_raw
from edge.optics.frame import Pixels

with warnings.catch_warnings():
    # Where warnings are errors, those of its bindings crash the interpreter.
    warnings.simplefilter("ignore", DeprecationWarning)
    from pypylon import genicam, pylon

Ratio = Annotated[float, Field(gt=0, le=16)]

_LAYERS = {"usb": "BaslerUsb", "gige": "BaslerGigE", "emulator": "BaslerCamEmu"}
_BUFFERS = 4
_making_layer = Lock()


class Settings(SensorSettings):
    serial: str
    # Left out: USB, then GigE.
    interface: Literal["usb", "gige", "emulator"] | None = None
    # Red, green and blue.
    white_balance: tuple[Ratio, Ratio, Ratio] | None = None

    @property
    def identity(self) -> str:
        return f"basler {self.serial}"

    def pictures(self) -> Pictures:
        camera = pylon.InstantCamera()
        try:
            camera.Attach(_create_device(self))
            camera.Open()
            _configure(camera, self)
            yield from _grab(camera)
        except genicam.GenericException as error:
            raise CameraError(_without_source(error)) from None
        finally:
            camera.DestroyDevice()


def attached(interface: str) -> Iterator[Attached]:
    for _, found in _enumerate([interface]):
        keys = {"driver": "basler", "serial": found.GetSerialNumber(), "interface": interface}
        yield Attached(keys, f"Basler {found.GetModelName()}")


@cache
def _layer(interface: str) -> Any:
    return pylon.TlFactory.GetInstance().CreateTl(_LAYERS[interface])


def _enumerate(interfaces: Iterable[str]) -> Iterator[tuple[Any, Any]]:
    # Layer by layer, because a search of GigE broadcasts on every network.
    for interface in interfaces:
        with _making_layer:
            layer = _layer(interface)
        for found in layer.EnumerateDevices() if layer else ():
            yield layer, found


def _create_device(settings: Settings) -> Any:
    for layer, found in _enumerate([settings.interface] if settings.interface else ["usb", "gige"]):
        if found.GetSerialNumber() == settings.serial:
            return layer.CreateDevice(found)
    raise CameraError(f"no Basler camera has the serial {settings.serial}; see 'perch cameras'")


def _configure(camera: Any, settings: Settings) -> None:
    if settings.pixel_format is not None:
        offered = camera.PixelFormat.Symbolics
        if settings.pixel_format not in offered:
            raise CameraError(f"pixel_format: this camera has only {', '.join(offered)}")
        camera.PixelFormat.Value = settings.pixel_format
    if settings.size is not None:
        camera.OffsetX.TrySetToMinimum()
        camera.OffsetY.TrySetToMinimum()
        _set(camera, "size", settings.size[0], "Width")
        _set(camera, "size", settings.size[1], "Height")
    # The second names are those of older GigE models.
    if settings.exposure_ms is not None:
        camera.ExposureAuto.TrySetValue("Off")
        _set(camera, "exposure_ms", settings.exposure_ms * 1000, "ExposureTime", "ExposureTimeAbs")
    if settings.gain is not None:
        camera.GainAuto.TrySetValue("Off")
        _set(camera, "gain", settings.gain, "Gain", "GainRaw")
    if settings.fps is not None:
        camera.AcquisitionFrameRateEnable.TrySetValue(True)
        _set(camera, "fps", settings.fps, "AcquisitionFrameRate", "AcquisitionFrameRateAbs")
    if settings.white_balance is not None:
        camera.BalanceWhiteAuto.TrySetValue("Off")
        for colour, ratio in zip(("Red", "Green", "Blue"), settings.white_balance, strict=True):
            _set(camera, "white_balance", colour, "BalanceRatioSelector")
            _set(camera, "white_balance", ratio, "BalanceRatio", "BalanceRatioAbs")


def _set(camera: Any, key: str, value: Any, *names: str) -> None:
    feature = next((f for name in names if (f := getattr(camera, name)).IsWritable()), None)
    if feature is None:
        raise CameraError(f"{key}: this camera cannot set {names[0]}; leave the key out")
    try:
        feature.Value = round(value) if isinstance(feature, pylon.IntegerParameter) else value
    except genicam.GenericException as error:
        raise CameraError(f"{key}: {names[0]}: {_without_source(error)}") from None


def _grab(camera: Any) -> Pictures:
    pixel_format = camera.PixelFormat.Value
    camera.MaxNumBuffer.Value = _BUFFERS
    camera.StartGrabbing(pylon.GrabStrategy_LatestImageOnly)
    previous_ns = time.monotonic_ns()
    while not camera.IsCameraDeviceRemoved():
        result = camera.RetrieveResult(round(POLL_S * 1000), pylon.TimeoutHandling_Return)
        if not result.IsValid():
            yield None
            continue
        # The camera's clock is its own. A frame's exposure starts about when the last one arrives.
        taken_ns, previous_ns = previous_ns, time.monotonic_ns()
        with result:
            if result.GrabSucceeded():
                yield Picture(taken_ns, partial(_develop, result, pixel_format))
            else:
                yield BadFrameError(result.ErrorDescription)
    raise CameraError("the camera was unplugged")


def _develop(result: Any, pixel_format: str) -> Pixels:
    bits = pylon.BitDepth(result.PixelType)
    if raw := re.match(r"Mono|Bayer(..)", pixel_format):
        return from_raw(result.GetArray(), bits, raw[1])
    converter = pylon.ImageFormatConverter()
    converter.OutputPixelFormat = (
        pylon.PixelType_RGB16packed if bits > 8 else pylon.PixelType_RGB8packed
    )
    # GetArray knows no RGB of 16 bits.
    values = np.frombuffer(converter.Convert(result).GetBuffer(), "<u2" if bits > 8 else np.uint8)
    return values.reshape(result.Height, result.Width, 3)


def _without_source(error: Exception) -> str:
    return re.split(r" : \w+Exception thrown", str(error))[0]

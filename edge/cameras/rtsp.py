"""Network cameras over RTSP, through PyAV."""

import re
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import av
from pydantic import SecretStr, field_validator

from edge.cameras.live import BadFrameError, LiveSettings, Picture, Pictures
from edge.cameras.protocol import CameraError
from edge.cameras.video import Decoder, StreamClock

_OPTIONS = {
    # UDP loses packets, and a decoder paints over the holes.
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    # In microseconds. The default looks at five seconds of the stream before it gives a frame.
    "analyzeduration": "1",
    "fpsprobesize": "0",
}
# Some cameras take their login in the path or the query.
_SECRET = re.compile(r"(?i)(pass\w*|pwd|token|key|secret|auth\w*)=[^&/]*?(?=[&/]|_[a-z]+=|$)")
_CURES = {
    av.HTTPUnauthorizedError: "the login was refused; check the user and password",
    av.HTTPNotFoundError: "the camera has no such stream; check the path",
    av.ExitError: "no answer in time",
}


class Settings(LiveSettings):
    url: SecretStr

    @field_validator("url")
    @classmethod
    def _is_a_stream(cls, secret: SecretStr) -> SecretStr:
        scheme, _, rest = secret.get_secret_value().strip().partition("://")
        login, _, place = rest.rpartition("@")
        if re.search(r"[/?#]", login):
            raise ValueError("write / ? # in a login as %2F %3F %23, and @ in a path as %40")
        try:
            address = urlsplit(f"//{place}")
            is_valid = scheme.lower() == "rtsp" and address.hostname and address.port != 0
        except ValueError:
            is_valid = False
        if not is_valid:
            raise ValueError("needs the form rtsp://user:password@host:554/path")
        login = quote(unquote(login), safe=":")
        return SecretStr(f"rtsp://{login}@{place}" if login else f"rtsp://{place}")

    @property
    def identity(self) -> str:
        place = self.url.get_secret_value().removeprefix("rtsp://").rpartition("@")[2]
        return "rtsp://" + _SECRET.sub(r"\1=***", place)

    def pictures(self) -> Pictures:
        url = self.url.get_secret_value()
        try:
            with av.open(url, format="rtsp", options=_OPTIONS, timeout=self.timeout) as source:
                if not source.streams.video or source.streams.video[0].codec_context is None:
                    raise CameraError(f"{self.identity}: has no video that Perch can decode")
                yield from _read(source.streams.video[0], source.demux(video=0))
        except av.FFmpegError as error:
            # The error's own text quotes the URL.
            cause = _CURES.get(type(error), error.strerror)
            raise CameraError(f"{self.identity}: {cause}") from None
        raise CameraError(f"{self.identity}: the stream ended")


def _read(stream: Any, packets: Iterator[Any]) -> Pictures:
    decoder, clock = Decoder(stream.codec_context), StreamClock()
    asked_ns = time.monotonic_ns()
    for packet in packets:
        if not packet.size:
            return
        stamp = packet.pts if packet.dts is None else packet.dts
        stamp_ns = None if stamp is None else round(stamp * stream.time_base * 10**9)
        taken_ns = clock.taken_ns(stamp_ns, asked_ns, time.monotonic_ns())
        try:
            is_usable = decoder.add(packet)
        except BadFrameError as error:
            yield error
        else:
            yield Picture(taken_ns, decoder.newest, packet.is_keyframe) if is_usable else None
        asked_ns = time.monotonic_ns()

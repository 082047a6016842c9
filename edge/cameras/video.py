"""Compressed video, decoded only when a frame is wanted, and dated by its own clock."""

from collections.abc import Iterable
from typing import Any

import av

from edge.cameras.live import BadFrameError
from edge.optics.frame import Pixels

# Bounds the memory, and the wait for a frame, where key frames are rare.
_MOST_WAITING = 100
_IN_STEP_AFTER = 3


class Decoder:
    """Keeps the packets since the last key frame: all before it never need decoding."""

    def __init__(self, codec: Any) -> None:
        self._codec = codec
        if codec.name == "mjpeg":
            # Unlike H.264's decoder, it marks no damaged frame as corrupt.
            codec.options = {"err_detect": "explode"}
        self._waiting: list[Any] = []
        self._is_sound = False

    def add(self, packet: Any) -> bool:
        """False until a key frame has come, at first and after damage. Raises BadFrameError."""
        if packet.is_keyframe:
            self._waiting, self._is_sound = [], True
        if len(self._waiting) >= _MOST_WAITING:
            self._decode(self._take_waiting())
        if self._is_sound:
            self._waiting.append(packet)
        return self._is_sound

    def newest(self) -> Pixels | None:
        """None while the codec holds frames back for reordering. Raises BadFrameError."""
        if self._waiting[-1].is_keyframe:
            # The None drains the codec. The packet stays, for the frames that build on it.
            frames = self._decode([self._waiting[-1], None])
        else:
            frames = self._decode(self._take_waiting())
        if not frames:
            return None
        is_deep = frames[-1].format.components[0].bits > 8
        return frames[-1].to_ndarray(format="rgb48le" if is_deep else "rgb24")

    def _take_waiting(self) -> list[Any]:
        packets, self._waiting = self._waiting, []
        return packets

    def _decode(self, packets: Iterable[Any]) -> list[Any]:
        """At most one frame: the last."""
        newest: list[Any] = []
        try:
            for packet in packets:
                if packet is not None and packet.is_keyframe:
                    self._codec.flush_buffers()
                for frame in self._codec.decode(packet):
                    # The codec has painted over damage with parts of older frames.
                    self._is_sound &= not frame.is_corrupt
                    newest = [frame]
        except av.FFmpegError:
            self._is_sound = False
        if not self._is_sound:
            self._waiting = []
            raise BadFrameError("the video was damaged")
        return newest


class StreamClock:
    """When a network clears, old frames arrive in a rush. Their stamps still show their age."""

    def __init__(self) -> None:
        self._stamp_ns: int | None = None
        self._taken_ns = 0
        self._in_step = 0

    def taken_ns(self, stamp_ns: int | None, asked_ns: int, arrived_ns: int) -> int:
        """The monotonic time of a packet that was waited for from `asked_ns`."""
        if stamp_ns is None or self._stamp_ns is None:
            self._taken_ns = arrived_ns
        else:
            step_ns = max(0, stamp_ns - self._stamp_ns)
            was_awaited = step_ns / 2 <= arrived_ns - asked_ns <= 3 * step_ns or not step_ns
            self._in_step = self._in_step + 1 if was_awaited else 0
            # Frames that each had to be waited for are no backlog, however the clocks drift.
            is_live = self._in_step >= _IN_STEP_AFTER
            self._taken_ns = arrived_ns if is_live else min(arrived_ns, self._taken_ns + step_ns)
        self._stamp_ns = stamp_ns
        return self._taken_ns

"""A network camera on loopback: H.264 over RTSP on TCP, with the faults of real ones."""

import base64
import re
import socket
import struct
import time
from contextlib import suppress
from fractions import Fraction
from itertools import count
from threading import Event, Thread

import av

FPS = 25

_FRAGMENT_BYTES = 1400
_SDP = (
    "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=camera\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\n"
    "a=rtpmap:96 H264/90000\r\na=fmtp:96 packetization-mode=1\r\na=control:video\r\n"
)


def encode(pictures, keyframe_every=5, tuning="zerolatency"):
    """Each RGB picture's packet, in the order of decoding, as its frame's number and its bytes."""
    codec = av.CodecContext.create("libx264", "w")
    codec.pix_fmt, codec.time_base, codec.thread_count = "yuv420p", Fraction(1, FPS), 1
    codec.gop_size = keyframe_every
    codec.options = {"preset": "veryfast", "tune": tuning, "qp": "23", "sc_threshold": "0"}
    for number, pixels in enumerate(pictures):
        frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
        if not number:
            codec.width, codec.height = frame.width, frame.height
        frame.pts = number
        for packet in codec.encode(frame.reformat(format="yuv420p")):
            yield packet.pts, bytes(packet)


class RtspCamera:
    """`film()` gives a client's packets. While `flowing` is clear, they pile up unsent."""

    def __init__(self, film, login=None):
        self.film = film
        self.flowing = Event()
        self.flowing.set()
        self.is_damaging = False
        self.sessions = 0
        self.port = 0
        self._login = login and base64.b64encode(login.encode()).decode()

    def __enter__(self):
        self._sockets = [socket.create_server(("127.0.0.1", self.port))]
        self.port = self._sockets[0].getsockname()[1]
        Thread(target=self._accept, args=(self._sockets,), daemon=True).start()
        return self

    def __exit__(self, *_):
        for own in self._sockets:
            with suppress(OSError):
                own.shutdown(socket.SHUT_RDWR)
            own.close()

    @property
    def url(self):
        return f"rtsp://127.0.0.1:{self.port}/stream"

    def _accept(self, sockets):
        with suppress(OSError):
            while True:
                sockets.append(sockets[0].accept()[0])
                Thread(target=self._serve, args=(sockets[-1],), daemon=True).start()

    def _serve(self, client):
        with suppress(OSError), client, client.makefile("rb") as lines:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while request := b"".join(iter(lambda: lines.readline().lstrip(), b"")).decode():
                if self._answer(client, request) == "PLAY":
                    self.sessions += 1
                    self._play(client)

    def _answer(self, client, request):
        method, status, body = request.split()[0], "200 OK", ""
        headers = {"CSeq": re.search(r"CSeq: (\d+)", request)[1], "Session": "1"}
        if self._login and f"Basic {self._login}" not in request:
            method, status = None, "401 Unauthorized"
            headers["WWW-Authenticate"] = 'Basic realm="camera"'
        elif method == "DESCRIBE":
            body = _SDP
            headers |= {"Content-Type": "application/sdp", "Content-Length": len(body)}
        elif method == "SETUP":
            headers["Transport"] = "RTP/AVP/TCP;unicast;interleaved=0-1"
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        client.sendall(f"RTSP/1.0 {status}\r\n{head}\r\n{body}".encode())
        return method

    def _play(self, client):
        started, sequence, backlog = time.monotonic(), count(), b""
        for sent, (number, packet) in enumerate(self.film(), 1):
            if self.is_damaging:
                packet = packet[: len(packet) // 2]
            payloads = list(_payloads(packet))
            for index, payload in enumerate(payloads, 1):
                kind = 96 | (index == len(payloads)) << 7
                stamp = number * 90_000 // FPS
                rtp = struct.pack(">BBHII", 0x80, kind, next(sequence) % 2**16, stamp, 1) + payload
                backlog += struct.pack(">cBH", b"$", 0, len(rtp)) + rtp
            if self.flowing.is_set() or client.fileno() < 0:
                client.sendall(backlog)
                backlog = b""
            time.sleep(max(0, started + sent / FPS - time.monotonic()))


def _payloads(packet):
    """RFC 6184: a unit goes whole, or in fragments that mark its start and end."""
    for unit in filter(None, re.split(b"\0?\0\0\1", packet)):
        if len(unit) <= _FRAGMENT_BYTES:
            yield unit
            continue
        for start in range(1, len(unit), _FRAGMENT_BYTES):
            ends = (start == 1) << 7 | (start + _FRAGMENT_BYTES >= len(unit)) << 6
            header = bytes([unit[0] & 0xE0 | 28, ends | unit[0] & 0x1F])
            yield header + unit[start : start + _FRAGMENT_BYTES]
